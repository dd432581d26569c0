//! Settings as a policy gets them: dotted keys, each with the place that it was read from.

use crate::sandbox::requests::Pairs;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    pub pairs: Pairs,
    /// Keys, with their file and line.
    places: Vec<(String, String)>,
}

impl Section {
    pub fn push(&mut self, key: String, value: Value, place: String) {
        self.places.push((key.clone(), place));
        self.pairs.push((key, value));
    }

    /// Sets a value that comes from no file.
    pub fn replace(&mut self, key: String, value: Value) {
        self.places.retain(|(own, _)| *own != key);
        self.pairs.retain(|(own, _)| *own != key);
        self.pairs.push((key, value));
    }

    /// These settings, with later ones replacing them.
    pub fn with(mut self, later: &Self) -> Self {
        let is_kept = |key: &String| later.pairs.iter().all(|(own, _)| own != key);
        self.pairs.retain(|(key, _)| is_kept(key));
        self.places.retain(|(key, _)| is_kept(key));
        self.pairs.extend(later.pairs.iter().cloned());
        self.places.extend(later.places.iter().cloned());
        self
    }

    /// Where its first setting was made. `None` if it has none.
    pub fn first_place(&self) -> Option<&str> {
        let (key, _) = self.pairs.first()?;
        self.place(key)
    }

    /// Where a key was set. A key that is missing is placed at the table that lacks it.
    pub fn place(&self, key: &str) -> Option<&str> {
        let table = key.rsplit_once('.').map_or("", |(table, _)| table);
        let found = |wanted: &dyn Fn(&str) -> bool| self.places.iter().find(|(own, _)| wanted(own));
        let missing = || {
            found(&|own| own.starts_with(table))
                .filter(|_| self.pairs.iter().all(|(own, _)| own != key))
        };
        found(&|own| own == key).or_else(missing).map(|(_, place)| place.as_str())
    }
}
