//! Reading and making [`Value`]s.

use crate::Value;

pub(crate) type Pairs = Vec<(String, Value)>;

/// The value under `key`, or unknown.
pub(crate) fn find<'a>(pairs: &'a [(String, Value)], key: &str) -> &'a Value {
    for (name, value) in pairs {
        if name == key {
            return value;
        }
    }
    &Value::Unknown
}

/// Whether the value under `key` is the flag `true`.
pub(crate) fn is_true(pairs: &[(String, Value)], key: &str) -> bool {
    matches!(find(pairs, key), Value::Flag(true))
}

impl Value {
    /// The flag, if this is one.
    pub fn as_flag(&self) -> Option<bool> {
        match self {
            Self::Flag(flag) => Some(*flag),
            _ => None,
        }
    }

    /// The integer, if this is one and fits `T`.
    pub fn as_integer<T: TryFrom<i64>>(&self) -> Option<T> {
        match self {
            Self::Integer(integer) => T::try_from(*integer).ok(),
            _ => None,
        }
    }

    /// The size in bytes, if this is one.
    pub fn as_size(&self) -> Option<u64> {
        match self {
            Self::Size(bytes) => Some(*bytes),
            _ => None,
        }
    }

    /// The text, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $case:ident),+) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$case(source.into())
            }
        }
    )+};
}

value_from!(bool => Flag, i32 => Integer, u32 => Integer, i64 => Integer);
value_from!(&str => Text, String => Text, Vec<String> => Texts, Vec<u32> => Indices);

impl<const N: usize> From<[&str; N]> for Value {
    fn from(texts: [&str; N]) -> Self {
        Self::Texts(texts.map(String::from).into())
    }
}

/// `None` is unknown.
impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Self {
        source.map_or(Self::Unknown, Into::into)
    }
}

/// The named fields of an answer, in order. An unknown value is `null` in JSON.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub(crate) Pairs);

impl Fields {
    /// No fields yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a field.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.push((key.into(), value.into()));
        self
    }

    /// A field's value, or unknown.
    pub fn get(&self, key: &str) -> &Value {
        find(&self.0, key)
    }
}
