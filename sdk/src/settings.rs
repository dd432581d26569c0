//! A policy's part of the configuration.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::value::{Pairs, find};
use crate::{Policy, Problem, Value, did_you_mean};

/// A policy's settings. Nested tables have dotted keys, as in `models.x1.arch`.
pub struct Settings {
    pairs: Pairs,
    asked: RefCell<BTreeSet<String>>,
}

impl Settings {
    /// Builds the policy, and refuses any setting that it did not ask for.
    pub(crate) fn configure<P: Policy>(pairs: Pairs) -> Result<P, Problem> {
        let settings = Self { pairs, asked: RefCell::default() };
        let policy = P::configure(&settings)?;
        let asked = settings.asked.take();
        match settings.pairs.iter().find(|(key, _)| !asked.contains(key)) {
            None => Ok(policy),
            Some((key, _)) => {
                let hint = did_you_mean(key, asked);
                Err(Problem::new(format!("unknown setting `{key}`{hint}")).in_setting(key))
            }
        }
    }

    /// The setting, if it is there. A value of another type is a problem.
    pub fn get<T: Setting>(&self, key: &str) -> Result<Option<T>, Problem> {
        self.asked.borrow_mut().insert(key.into());
        match find(&self.pairs, key) {
            Value::Unknown => Ok(None),
            value => typed(key, value).map(Some),
        }
    }

    /// Replaces a default with the setting, if it is there.
    pub fn update<T: Setting>(&self, key: &str, slot: &mut T) -> Result<(), Problem> {
        if let Some(value) = self.get(key)? {
            *slot = value;
        }
        Ok(())
    }

    /// The setting, which must be there.
    pub fn require<T: Setting>(&self, key: &str) -> Result<T, Problem> {
        self.get(key)?.ok_or_else(|| {
            Problem::new(format!("the setting `{key}` is missing; it takes {}", T::EXPECTED))
                .in_setting(key)
        })
    }

    /// Every key and value in a table, in the file's order.
    pub fn entries<T: Setting>(&self, table: &str) -> Result<Vec<(String, T)>, Problem> {
        let entries = self.pairs.iter().filter_map(|(key, value)| {
            let name = key.strip_prefix(table)?.strip_prefix('.')?;
            self.asked.borrow_mut().insert(key.clone());
            Some(typed(key, value).map(|value| (name.to_owned(), value)))
        });
        entries.collect()
    }

    /// The names of the tables inside a table, in the file's order.
    pub fn tables(&self, table: &str) -> Vec<&str> {
        self.asked.borrow_mut().insert(table.into());
        let mut names = Vec::new();
        for (key, _) in &self.pairs {
            let inner = key.strip_prefix(table).and_then(|rest| rest.strip_prefix('.'));
            if let Some((name, _)) = inner.and_then(|inner| inner.split_once('.'))
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }
}

fn typed<T: Setting>(key: &str, value: &Value) -> Result<T, Problem> {
    T::from_value(value)
        .ok_or_else(|| Problem::new(format!("`{key}` takes {}", T::EXPECTED)).in_setting(key))
}

/// A type that a setting can have.
pub trait Setting: Sized {
    /// The type as a message names it.
    const EXPECTED: &'static str;

    /// The value, if it has this type.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! setting {
    ($type:ty, $expected:literal, $read:expr) => {
        impl Setting for $type {
            const EXPECTED: &'static str = $expected;

            fn from_value(value: &Value) -> Option<Self> {
                $read(value)
            }
        }
    };
}

setting!(bool, "true or false", Value::as_flag);
setting!(i64, "a whole number", Value::as_integer);
setting!(u32, "a whole number from 0 to 4294967295", Value::as_integer);
setting!(String, "text in quotes", |value| Value::as_text(value).map(String::from));
setting!(Vec<String>, "a list of texts in quotes", |value: &Value| match value {
    Value::Texts(texts) => Some(texts.clone()),
    _ => None,
});
setting!(Vec<u32>, "a list of whole numbers", |value: &Value| match value {
    Value::Indices(numbers) => Some(numbers.clone()),
    Value::Texts(texts) if texts.is_empty() => Some(Vec::new()),
    _ => None,
});
