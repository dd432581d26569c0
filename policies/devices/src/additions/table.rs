//! Reads one table of the settings, such as `[devices.models.h300]`.

use hwpolicy_sdk::{Problem, Settings};

pub struct Table<'a> {
    settings: &'a Settings,
    /// `archs` or `models`.
    section: &'static str,
    /// The name of the architecture or model, as it was typed.
    pub name: &'a str,
}

impl<'a> Table<'a> {
    /// Every table in a section.
    pub fn all(settings: &'a Settings, section: &'static str) -> Vec<Self> {
        settings.tables(section).into_iter().map(|name| Self { settings, section, name }).collect()
    }

    /// A text setting, trimmed and in lower case.
    pub fn text(&self, key: &str) -> Result<Option<String>, Problem> {
        let text: Option<String> = self.settings.get(&self.path(key))?;
        Ok(text.map(|text| text.trim().to_ascii_lowercase()))
    }

    /// A list setting, which is empty if it is not set.
    pub fn list(&self, key: &str) -> Result<Vec<String>, Problem> {
        Ok(self.settings.get(&self.path(key))?.unwrap_or_default())
    }

    /// Replaces `number` if the table sets the key. Zero makes it unknown.
    pub fn update(&self, key: &str, number: &mut Option<u32>) -> Result<(), Problem> {
        if let Some(given) = self.settings.get::<u32>(&self.path(key))? {
            *number = if given == 0 { None } else { Some(given) };
        }
        Ok(())
    }

    /// A problem that points to one of the table's keys.
    pub fn bad_key(&self, key: &str, message: String) -> Problem {
        Problem::new(message).in_setting(&self.path(key))
    }

    /// A problem that points to the table's header.
    pub fn bad_name(&self, message: String) -> Problem {
        self.bad_key("", message)
    }

    fn path(&self, key: &str) -> String {
        format!("{}.{}.{key}", self.section, self.name)
    }
}
