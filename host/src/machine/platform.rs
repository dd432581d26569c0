//! The name of each platform. How each one behaves is in the `platform` layer.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::list::for_all_platforms;
use super::names::{Names, is_identifier};
use crate::error::Mistake;
use crate::text;

const MAX_NAME_BYTES: usize = 32;

static DECLARED: Names = Names::new();

/// The name of a platform that a configuration declared in `[platforms]`.
///
/// Such a name can be parsed, and read from a snapshot, once the process has loaded that
/// configuration. Only an engine whose own configuration declares it accepts it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SitePlatform(u8);

impl SitePlatform {
    fn name(self) -> &'static str {
        DECLARED.get(self.0)
    }
}

/// By name, so that no order depends on which was declared first.
impl Ord for SitePlatform {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for SitePlatform {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for SitePlatform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(out)
    }
}

macro_rules! declare_platform {
    ($($variant:ident = $word:ident, $doc:literal;)+) => {
        /// A vendor's runtime.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "&str")]
        #[non_exhaustive]
        pub enum Platform {
            $(#[doc = $doc] $variant,)+
            /// One that a configuration added.
            Site(SitePlatform),
        }

        impl Platform {
            /// Every platform of hwpolicy's own, in the order that they are probed.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its word in requirements and snapshots.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($word),)+
                    Self::Site(platform) => platform.name(),
                }
            }
        }
    };
}

for_all_platforms!(declare_platform);

impl Platform {
    /// Makes a name known as a platform's. The error says why it cannot be one.
    pub(crate) fn declare(typed: &str) -> Result<Self, String> {
        let name = typed.trim().to_ascii_lowercase();
        if !is_identifier(&name, MAX_NAME_BYTES) {
            return Err(format!(
                "a platform's name is a letter and then letters, digits or _, at most {MAX_NAME_BYTES} in all"
            ));
        }
        if Self::ALL.iter().any(|own| own.name() == name) {
            return Err(format!("`{name}` is one of hwpolicy's own platforms"));
        }
        Ok(Self::Site(SitePlatform(DECLARED.add(&name)?)))
    }

    /// Our own, and all that this process has seen declared.
    fn known() -> impl Iterator<Item = Self> {
        let declared = DECLARED.iter().map(|(position, _)| Self::Site(SitePlatform(position)));
        Self::ALL.iter().copied().chain(declared)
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
        for platform in Self::known() {
            if platform.name().eq_ignore_ascii_case(typed.trim()) {
                return Ok(platform);
            }
        }
        let names: Vec<_> = Self::known().map(Self::name).collect();
        Err(Mistake::new(text::unknown("platform", typed, &names)))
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
        let own: Vec<_> = Self::ALL.iter().map(|platform| platform.name()).collect();
        json_schema!({"anyOf": [
            {"enum": own},
            {"description": "One that [platforms] declares.", "type": "string", "pattern": "^[a-z][a-z0-9_]*$"},
        ]})
    }
}
