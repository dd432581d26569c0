//! Settings, and the open-ended parts of policies' answers.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

/// One setting, or one value in an answer. It serialises as plain JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Unknown, or it does not apply.
    Null,
    /// True or false.
    Flag(bool),
    /// A count, or a size in bytes.
    Integer(i64),
    /// Text as the policy gave it; pass it through [`printable`](crate::printable) to show it.
    /// Versions are text too.
    #[schemars(description = "A text or a version, as the policy gave it.")]
    Text(String),
    /// A list of texts.
    Texts(Vec<String>),
    /// A list of numbers.
    Integers(Vec<u32>),
}

impl Value {
    /// The text, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The integer, if this is one.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(*integer),
            _ => None,
        }
    }
}

/// For people: `-` for null, and commas in a list.
impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Null => out.write_str("-"),
            Self::Flag(flag) => out.write_str(if *flag { "yes" } else { "no" }),
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Text(text) => out.write_str(text),
            Self::Texts(texts) => out.write_str(&texts.join(", ")),
            Self::Integers(integers) => out.write_str(&integers.iter().join(", ")),
        }
    }
}

/// Named values, in the policy's order. They serialise as a JSON object.
#[derive(Clone, Debug, Default, PartialEq, Eq, JsonSchema)]
#[schemars(with = "BTreeMap<String, Value>", description = "A policy's own fields.")]
pub struct Fields(Vec<(String, Value)>);

impl Fields {
    pub(crate) fn new(pairs: Vec<(String, Value)>) -> Self {
        Self(pairs)
    }

    /// A field's value, or [`Value::Null`] if there is no such field.
    pub fn get(&self, key: &str) -> &Value {
        for (name, value) in &self.0 {
            if name == key {
                return value;
            }
        }
        &Value::Null
    }

    /// Every key and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Whether there are no fields.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Leaves out these keys. The host's own keys stand beside a policy's fields in JSON, so a
    /// policy must not be able to repeat them.
    pub(crate) fn without(mut self, reserved: &[&str]) -> Self {
        self.0.retain(|(key, _)| !reserved.contains(&key.as_str()));
        self
    }
}

impl Serialize for Fields {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
