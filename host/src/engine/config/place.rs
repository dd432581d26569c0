//! Where a part of a configuration was written.

use std::fmt;

use crate::error::Mistake;

/// A file and a line, or an option.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    name: String,
    /// A stranger's `extends` may name any file, so a mistake never shows such a file's text.
    is_in_extended_file: bool,
}

/// A value, with where it was given.
#[derive(Clone, Debug)]
pub(crate) struct Placed<T> {
    pub value: T,
    pub place: Place,
}

impl Place {
    pub fn new(name: impl fmt::Display) -> Self {
        Self { name: name.to_string(), is_in_extended_file: false }
    }

    pub fn in_file(name: String, is_extended: bool) -> Self {
        Self { name, is_in_extended_file: is_extended }
    }

    /// For what came from no file.
    pub fn option() -> Self {
        Self::new("an option")
    }

    pub fn of<T>(self, value: T) -> Placed<T> {
        Placed { value, place: self }
    }

    /// Says that a mistake is here.
    pub fn blame(&self, mistake: Mistake) -> Mistake {
        let mistake = mistake.at(self);
        if self.is_in_extended_file { mistake.without_quotations() } else { mistake }
    }

    pub fn mistake(&self, message: impl AsRef<str>) -> Mistake {
        self.blame(Mistake::new(message))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}
