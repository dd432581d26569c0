//! The name of each platform. How each one behaves is in the `platform` layer.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::list::for_all_platforms;
use crate::error::Mistake;
use crate::text;

macro_rules! declare_platform {
    ($($variant:ident = $word:ident, $doc:literal;)+) => {
        /// A vendor's runtime.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "&str")]
        #[non_exhaustive]
        pub enum Platform {
            $(#[doc = $doc] $variant,)+
        }

        impl Platform {
            /// Every platform, in the order that they are probed.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its word in requirements and snapshots.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($word),)+
                }
            }
        }
    };
}

for_all_platforms!(declare_platform);

impl Platform {
    /// The word of every platform.
    pub(crate) fn names() -> Vec<&'static str> {
        Self::ALL.iter().map(|platform| platform.name()).collect()
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Platform {
    type Err = Mistake;

    fn from_str(typed: &str) -> Result<Self, Mistake> {
        for &platform in Self::ALL {
            if platform.name().eq_ignore_ascii_case(typed.trim()) {
                return Ok(platform);
            }
        }
        Err(Mistake::new(text::unknown("platform", typed, &Self::names())))
    }
}

impl TryFrom<String> for Platform {
    type Error = Mistake;

    fn try_from(text: String) -> Result<Self, Mistake> {
        text.parse()
    }
}

impl From<Platform> for &'static str {
    fn from(platform: Platform) -> Self {
        platform.name()
    }
}

impl JsonSchema for Platform {
    fn schema_name() -> Cow<'static, str> {
        "platform".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": Self::names()})
    }
}
