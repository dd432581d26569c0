//! A policy's part of the configuration.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::value::Pairs;
use crate::{Policy, Problem, Value, did_you_mean};

/// A policy's settings. Nested tables have dotted keys, as in `models.x1.arch`.
///
/// The SDK notes which keys [`Policy::configure`] asks for, and refuses any other as a typo. So ask
/// for every setting there, even one that you will not use this time.
///
/// ```
/// use hwpolicy_sdk::harness::Harness;
/// use hwpolicy_sdk::{Policy, Problem, Settings};
///
/// struct Limits {
///     most_cards: u32,
/// }
///
/// impl Policy for Limits {
///     fn configure(settings: &Settings) -> Result<Self, Problem> {
///         Ok(Self { most_cards: settings.get("most_cards")?.unwrap_or(8) })
///     }
/// }
/// # impl hwpolicy_sdk::Mark for Limits {
/// #     fn mark(&self, _: &hwpolicy_sdk::Machine, _: &hwpolicy_sdk::MarkRequest)
/// #         -> Option<Result<hwpolicy_sdk::Marking, Problem>> { None }
/// # }
/// # hwpolicy_sdk::export!(Limits: mark);
///
/// let problem = Harness::new().setting("most_card", 4).start::<Limits>().err().unwrap();
/// assert_eq!(problem.message, "unknown setting `most_card`; did you mean `most_cards`?");
/// ```
pub struct Settings {
    pairs: Pairs,
    /// Where each key is in `pairs`, of which there may be thousands.
    positions: BTreeMap<String, usize>,
    asked: RefCell<BTreeSet<String>>,
    /// What [`word`](Self::word) has read, as the host wants to be told of it.
    words: RefCell<Pairs>,
}

impl Settings {
    /// Builds the policy, and refuses any setting that it did not ask for. It also gives the settings
    /// that must be words.
    pub(crate) fn configure<P: Policy>(pairs: Pairs) -> Result<(P, Pairs), Problem> {
        let mut positions = BTreeMap::new();
        for (position, (key, _)) in pairs.iter().enumerate() {
            positions.entry(key.clone()).or_insert(position);
        }
        let settings =
            Self { pairs, positions, asked: RefCell::default(), words: RefCell::default() };
        let policy = P::configure(&settings)?;
        let asked = settings.asked.take();
        for (key, _) in &settings.pairs {
            if !asked.contains(key) {
                let hint = did_you_mean(key, asked);
                return Err(Problem::new(format!("unknown setting `{key}`{hint}")).in_setting(key));
            }
        }
        Ok((policy, settings.words.take()))
    }

    /// The setting, or `None` if it is not there.
    ///
    /// # Errors
    /// If its value is not a `T`.
    pub fn get<T: Setting>(&self, key: &str) -> Result<Option<T>, Problem> {
        self.note_asked(key);
        match self.positions.get(key).and_then(|&position| self.pairs.get(position)) {
            None | Some((_, Value::Unknown)) => Ok(None),
            Some((_, value)) => Ok(Some(typed(key, value)?)),
        }
    }

    /// A setting for [`Device::has`](crate::Device::has), such as `H100` or `fp8`. The host refuses one
    /// that is no such word, since that would be unknown on every device.
    ///
    /// # Errors
    /// If its value is not a text.
    pub fn word(&self, key: &str) -> Result<Option<String>, Problem> {
        let word: Option<String> = self.get(key)?;
        if let Some(word) = &word {
            self.words.borrow_mut().push((format!("word.{key}"), word.as_str().into()));
        }
        Ok(word)
    }

    /// Replaces the default in `slot` with the setting, if it is there.
    ///
    /// # Errors
    /// If its value is not a `T`.
    pub fn update<T: Setting>(&self, key: &str, slot: &mut T) -> Result<(), Problem> {
        if let Some(value) = self.get(key)? {
            *slot = value;
        }
        Ok(())
    }

    /// A setting that has no default.
    ///
    /// # Errors
    /// If it is not there, or its value is not a `T`.
    pub fn require<T: Setting>(&self, key: &str) -> Result<T, Problem> {
        let Some(value) = self.get(key)? else {
            let message = format!("the setting `{key}` is missing; it takes {}", T::EXPECTED);
            return Err(Problem::new(message).in_setting(key));
        };
        Ok(value)
    }

    /// Every key and value in a table, in the file's order. The keys lack the table's name.
    ///
    /// # Errors
    /// If some value is not a `T`.
    pub fn entries<T: Setting>(&self, table: &str) -> Result<Vec<(String, T)>, Problem> {
        let mut entries = Vec::new();
        for (key, value) in &self.pairs {
            if let Some(name) = key_within(table, key) {
                self.note_asked(key);
                entries.push((name.to_owned(), typed(key, value)?));
            }
        }
        Ok(entries)
    }

    /// The names of the tables inside a table, in the file's order. With the key `models.x1.arch`,
    /// `tables("models")` holds `x1`. The tables of a list, as in `[[policy.settings.rules]]`, are
    /// named `0`, `1` and so on.
    pub fn tables(&self, table: &str) -> Vec<&str> {
        self.note_asked(table);
        let mut names = Vec::new();
        let mut seen = BTreeSet::new();
        for (key, _) in &self.pairs {
            if let Some(inner_key) = key_within(table, key)
                && let Some((name, _)) = inner_key.split_once('.')
                && seen.insert(name)
            {
                names.push(name);
            }
        }
        names
    }

    fn note_asked(&self, key: &str) {
        self.asked.borrow_mut().insert(key.into());
    }
}

/// The rest of `key` after `table` and a dot, if the key is in that table.
fn key_within<'k>(table: &str, key: &'k str) -> Option<&'k str> {
    key.strip_prefix(table)?.strip_prefix('.')
}

fn typed<T: Setting>(key: &str, value: &Value) -> Result<T, Problem> {
    match T::from_value(value) {
        Some(setting) => Ok(setting),
        None => Err(Problem::new(format!("`{key}` takes {}", T::EXPECTED)).in_setting(key)),
    }
}

/// A type that a setting can have.
pub trait Setting: Sized {
    /// The type as a message names it.
    const EXPECTED: &'static str;

    /// The value, if it has this type.
    fn from_value(value: &Value) -> Option<Self>;
}

impl Setting for bool {
    const EXPECTED: &'static str = "true or false";

    fn from_value(value: &Value) -> Option<Self> {
        value.as_flag()
    }
}

impl Setting for i64 {
    const EXPECTED: &'static str = "a whole number";

    fn from_value(value: &Value) -> Option<Self> {
        value.as_integer()
    }
}

impl Setting for u32 {
    const EXPECTED: &'static str = "a whole number from 0 to 4294967295";

    fn from_value(value: &Value) -> Option<Self> {
        value.as_integer()
    }
}

impl Setting for String {
    const EXPECTED: &'static str = "text in quotes";

    fn from_value(value: &Value) -> Option<Self> {
        value.as_text().map(String::from)
    }
}

impl Setting for Vec<String> {
    const EXPECTED: &'static str = "a list of texts in quotes";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Texts(texts) => Some(texts.clone()),
            _ => None,
        }
    }
}

impl Setting for Vec<u32> {
    const EXPECTED: &'static str = "a list of whole numbers";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Indices(numbers) => Some(numbers.clone()),
            // The host cannot tell what an empty list is a list of, and sends it as texts.
            Value::Texts(texts) if texts.is_empty() => Some(Vec::new()),
            _ => None,
        }
    }
}
