//! The values of a TOML file, each with its line.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Place, Section};
use crate::error::Mistake;
use crate::text;
use crate::value::Value;

pub(super) const MAX_SETTINGS: usize = 4096;

pub type Item<'i> = Spanned<DeValue<'i>>;

/// What becomes of a list of tables among settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TableLists {
    /// Each table is named by its position, as in `rules.0.model`.
    Numbered,
    Refused,
}

/// A file's text, kept so that a mistake in any of its values can name its line.
pub struct File<'a> {
    pub path: &'a Path,
    text: &'a str,
    /// The offset at which each line but the first starts.
    line_starts: Vec<usize>,
    is_extended: bool,
}

impl<'a> File<'a> {
    /// The file, and its top-level table.
    pub fn parse(path: &'a Path, text: &'a str) -> Result<(Self, DeTable<'a>), Mistake> {
        Self::parse_as(path, text, false)
    }

    /// Like [`parse`](Self::parse). If another file extends this one, no mistake quotes it.
    pub fn parse_as(
        path: &'a Path,
        text: &'a str,
        is_extended: bool,
    ) -> Result<(Self, DeTable<'a>), Mistake> {
        let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        let file = Self { path, text, line_starts, is_extended };
        match DeTable::parse(text) {
            Ok(whole) => Ok((file, whole.into_inner())),
            Err(error) => {
                Err(file.mistake(&Spanned::new(error.span().unwrap_or(0..0), ()), error.message()))
            }
        }
    }

    /// A table's keys and values as one text, which comments, line endings and spacing do not change.
    pub fn content(&self, table: &DeTable<'_>) -> String {
        let entries =
            table.iter().map(|(key, item)| quoted(key.get_ref()) + "=" + &self.content_of(item));
        format!("{{{}}}", entries.format(","))
    }

    fn content_of(&self, item: &Item<'_>) -> String {
        match item.get_ref() {
            DeValue::Table(table) => self.content(table),
            DeValue::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.content_of(item)).format(","))
            }
            DeValue::String(text) => quoted(&text.replace("\r\n", "\n")),
            _ => self.typed(item).into(),
        }
    }

    /// A path that is given relative to this file.
    pub fn path_in(&self, item: &Item<'_>) -> Result<PathBuf, Mistake> {
        match self.text(item)? {
            "" => Err(self.mistake(item, "the path is empty")),
            path => Ok(self.path.with_file_name("").join(path)),
        }
    }

    pub fn positive_number(&self, item: &Item<'_>) -> Result<u64, Mistake> {
        match integer(item) {
            Some(number @ 1..) => Ok(number.unsigned_abs()),
            _ => Err(self.mistake(item, "expected a whole number from 1 up")),
        }
    }

    /// A value as it was typed, so that 12.10 stays 12.10.
    pub fn typed<'t>(&'t self, item: &'t Item<'_>) -> &'t str {
        match item.get_ref() {
            DeValue::String(text) => text,
            _ => self.text.get(item.span()).unwrap_or_default(),
        }
    }

    pub fn text<'t>(&self, item: &'t Item<'_>) -> Result<&'t str, Mistake> {
        match item.get_ref() {
            DeValue::String(text) => Ok(text),
            _ => Err(self.mistake(item, "expected text in quotes")),
        }
    }

    /// `example` shows how the list is written, for the mistake if this is none.
    pub fn list<'t, 'i>(
        &self,
        item: &'t Item<'i>,
        example: &str,
    ) -> Result<&'t [Item<'i>], Mistake> {
        match item.get_ref() {
            DeValue::Array(items) => Ok(items),
            _ => Err(self.mistake(item, format!("expected a list, as in {example}"))),
        }
    }

    /// A table as a policy's settings. Each key starts with `prefix` and a dot, unless that is empty.
    pub fn section(
        &self,
        prefix: &str,
        table: &Item<'_>,
        lists: TableLists,
    ) -> Result<Section, Mistake> {
        let mut section = Section::default();
        for (key, item) in self.leaves(prefix, table, lists)? {
            section.push(key, self.value(item)?, self.place(item));
        }
        Ok(section)
    }

    /// Every value in a table and the tables inside it, under a dotted key.
    pub fn leaves<'t, 'i>(
        &self,
        prefix: &str,
        table: &'t Item<'i>,
        lists: TableLists,
    ) -> Result<Vec<(String, &'t Item<'i>)>, Mistake> {
        let mut leaves = Vec::new();
        for (key, item) in self.table(table)? {
            let key = if prefix.is_empty() {
                key.get_ref().to_string()
            } else {
                format!("{prefix}.{}", key.get_ref())
            };
            match item.get_ref() {
                DeValue::Table(_) => leaves.extend(self.leaves(&key, item, lists)?),
                DeValue::Array(tables)
                    if lists == TableLists::Numbered
                        && tables.first().is_some_and(|first| first.get_ref().is_table()) =>
                {
                    for (position, table) in tables.iter().enumerate() {
                        leaves.extend(self.leaves(&format!("{key}.{position}"), table, lists)?);
                    }
                }
                _ => leaves.push((key, item)),
            }
            if leaves.len() > MAX_SETTINGS {
                return Err(self.mistake(item, too_many_settings()));
            }
        }
        Ok(leaves)
    }

    /// A float or a date becomes the text that was typed, since policies have no such values.
    pub fn value(&self, item: &Item<'_>) -> Result<Value, Mistake> {
        match item.get_ref() {
            DeValue::Boolean(flag) => Ok(Value::Flag(*flag)),
            DeValue::Integer(_) => match integer(item) {
                Some(integer) => Ok(Value::Integer(integer)),
                None => Err(self.mistake(item, "the number is too large")),
            },
            DeValue::Array(items) => {
                if let Some(texts) = all_texts(items) {
                    return Ok(Value::Texts(texts));
                }
                if let Some(numbers) = all_whole_numbers(items) {
                    return Ok(Value::Integers(numbers));
                }
                let message = "a list holds only texts in quotes, or only whole numbers from 0 up";
                Err(self.mistake(item, message))
            }
            _ => Ok(Value::Text(self.typed(item).into())),
        }
    }

    pub fn table<'t, 'i>(&self, item: &'t Item<'i>) -> Result<&'t DeTable<'i>, Mistake> {
        match item.get_ref() {
            DeValue::Table(table) => Ok(table),
            other => {
                let message = format!("expected a table, but found this {}", other.type_str());
                Err(self.mistake(item, message))
            }
        }
    }

    /// A table that may have only these keys.
    pub fn table_with_keys<'t, 'i>(
        &self,
        item: &'t Item<'i>,
        keys: &[&str],
    ) -> Result<&'t DeTable<'i>, Mistake> {
        let table = self.table(item)?;
        for key in table.keys() {
            if !keys.contains(&key.get_ref().as_ref()) {
                return Err(self.mistake(key, text::unknown("key", key.get_ref(), keys)));
            }
        }
        Ok(table)
    }

    /// The file and line of a key or a value.
    pub fn place<T>(&self, item: &Spanned<T>) -> Place {
        let line = self.line_starts.partition_point(|&start| start <= item.span().start) + 1;
        Place::in_file(format!("{}:{line}", self.path.display()), self.is_extended)
    }

    pub fn mistake<T>(&self, item: &Spanned<T>, message: impl AsRef<str>) -> Mistake {
        self.place(item).blame(Mistake::new(message).pointing(self.text, item.span()))
    }
}

pub(super) fn too_many_settings() -> String {
    format!("a table holds at most {MAX_SETTINGS} settings")
}

/// With its length before it, so that nothing in it needs escaping.
fn quoted(text: &str) -> String {
    format!("{}:{text}", text.len())
}

fn integer(item: &Item<'_>) -> Option<i64> {
    let integer = item.get_ref().as_integer()?;
    i64::from_str_radix(integer.as_str(), integer.radix()).ok()
}

fn all_texts(items: &[Item<'_>]) -> Option<Vec<String>> {
    let mut texts = Vec::new();
    for item in items {
        texts.push(item.get_ref().as_str()?.to_owned());
    }
    Some(texts)
}

fn all_whole_numbers(items: &[Item<'_>]) -> Option<Vec<u32>> {
    let mut numbers = Vec::new();
    for item in items {
        numbers.push(u32::try_from(integer(item)?).ok()?);
    }
    Some(numbers)
}
