//! The names of sites' own platforms and variables, kept for the life of the process.
//!
//! That lets [`Platform`](super::Platform) be `Copy`, and give its name as a `&'static str`.

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

const MAX_NAMES: usize = 256;
const MAX_VARIABLE_BYTES: usize = 128;

/// A list that only grows. A name is known by its position.
pub(super) struct Names([OnceLock<String>; MAX_NAMES]);

impl Names {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; MAX_NAMES])
    }

    /// The name's position, which is new if the name is.
    pub fn add(&self, name: &str) -> Result<u8, String> {
        for (position, slot) in (0..=u8::MAX).zip(&self.0) {
            if slot.get_or_init(|| name.into()) == name {
                return Ok(position);
            }
        }
        Err(format!("one process can know at most {MAX_NAMES} such names"))
    }

    pub fn get(&self, position: u8) -> &str {
        self.0.get(usize::from(position)).and_then(OnceLock::get).map_or("", String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u8, &str)> {
        (0..=u8::MAX).zip(self.0.iter().map_while(OnceLock::get).map(String::as_str))
    }
}

/// Whether it is a letter and then letters, digits or `_`, and no longer than `most_bytes`.
pub(super) fn is_identifier(name: &str, most_bytes: usize) -> bool {
    name.len() <= most_bytes
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

static VARIABLES: Names = Names::new();

/// The visibility variable of a site's own platform.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub(crate) struct Variable(u8);

impl Variable {
    pub fn new(name: &str) -> Result<Self, String> {
        if !is_identifier(name, MAX_VARIABLE_BYTES) {
            return Err(format!("`{name:.100}` is not the name of an environment variable"));
        }
        VARIABLES.add(name).map(Self)
    }

    /// Whether some configuration or snapshot has given a platform this variable.
    pub fn is_known(name: &str) -> bool {
        VARIABLES.iter().any(|(_, known)| known == name)
    }

    pub fn name(self) -> &'static str {
        VARIABLES.get(self.0)
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(out)
    }
}

impl TryFrom<String> for Variable {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::new(&name)
    }
}

impl From<Variable> for &'static str {
    fn from(variable: Variable) -> Self {
        variable.name()
    }
}
