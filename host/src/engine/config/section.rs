//! Settings as a policy gets them: dotted keys, each with the place that it was read from.

use std::collections::HashSet;

use super::Place;
use crate::sandbox::requests::Pairs;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub key: String,
    pub value: Value,
    /// What a mistake in it should name, such as its file and line.
    pub place: Option<Place>,
}

impl Section {
    pub fn push(&mut self, key: String, value: Value, place: Place) {
        self.settings.push(Setting { key, value, place: Some(place) });
    }

    /// Sets a value that comes from no file.
    pub fn replace(&mut self, key: String, value: Value) {
        self.remove(&key);
        self.settings.push(Setting { key, value, place: None });
    }

    pub fn remove(&mut self, key: &str) {
        self.settings.retain(|setting| setting.key != key);
    }

    /// These settings, with later ones replacing those that have the same key.
    pub fn with(self, later: &Self) -> Self {
        let mut merged = self.without(later);
        merged.settings.extend_from_slice(&later.settings);
        merged
    }

    /// These settings, but for the keys that `other` has.
    pub fn without(mut self, other: &Self) -> Self {
        let keys: HashSet<&str> = other.iter().map(|setting| setting.key.as_str()).collect();
        self.settings.retain(|setting| !keys.contains(setting.key.as_str()));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Setting> {
        self.settings.iter()
    }

    /// Each key with its value, in order.
    pub fn pairs(&self) -> Pairs {
        self.iter().map(|setting| (setting.key.clone(), setting.value.clone())).collect()
    }

    /// Where its first setting was made. `None` if it has none.
    pub fn first_place(&self) -> Option<&Place> {
        self.settings.first()?.place.as_ref()
    }

    /// Where a key was set. A key that is missing is placed at the table that lacks it.
    pub fn place(&self, key: &str) -> Option<&Place> {
        if let Some(setting) = self.get(key) {
            return setting.place.as_ref();
        }
        let (table, _) = key.rsplit_once('.').unwrap_or_default();
        for neighbour in &self.settings {
            if neighbour.key.starts_with(table) && neighbour.place.is_some() {
                return neighbour.place.as_ref();
            }
        }
        None
    }

    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.iter().find(|setting| setting.key == key)
    }
}

impl Setting {
    /// Its file and line, or else "an option".
    pub fn source(&self) -> Place {
        self.place.clone().unwrap_or_else(Place::option)
    }
}
