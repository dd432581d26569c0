//! Settings as a policy gets them: dotted keys, each with the place that it was read from.

use crate::sandbox::requests::Pairs;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
struct Setting {
    key: String,
    value: Value,
    /// What a mistake in it should name, such as its file and line.
    place: Option<String>,
}

impl Section {
    pub fn push(&mut self, key: String, value: Value, place: String) {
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
    pub fn with(mut self, later: &Self) -> Self {
        self.settings.retain(|setting| later.get(&setting.key).is_none());
        self.settings.extend_from_slice(&later.settings);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_empty()
    }

    /// Each key with its value, in order.
    pub fn pairs(&self) -> Pairs {
        self.settings.iter().map(|setting| (setting.key.clone(), setting.value.clone())).collect()
    }

    /// Where its first setting was made. `None` if it has none.
    pub fn first_place(&self) -> Option<&str> {
        self.settings.first()?.place.as_deref()
    }

    /// Where a key was set. A key that is missing is placed at the table that lacks it.
    pub fn place(&self, key: &str) -> Option<&str> {
        if let Some(setting) = self.get(key) {
            return setting.place.as_deref();
        }
        let (table, _) = key.rsplit_once('.').unwrap_or_default();
        for neighbour in &self.settings {
            if neighbour.key.starts_with(table) && neighbour.place.is_some() {
                return neighbour.place.as_deref();
            }
        }
        None
    }

    fn get(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }
}
