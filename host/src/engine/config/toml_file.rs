//! The values of a TOML file, each with its line.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Section;
use crate::error::Mistake;
use crate::value::Value;

const MAX_SETTINGS: usize = 4096;

pub type Item<'i> = Spanned<DeValue<'i>>;

/// A file's text, kept so that a mistake in any of its values can name its line.
pub struct File<'a> {
    pub path: &'a Path,
    text: &'a str,
    /// The offset at which each line but the first starts.
    line_starts: Vec<usize>,
}

impl<'a> File<'a> {
    /// The file, and its top-level table.
    pub fn parse(path: &'a Path, text: &'a str) -> Result<(Self, DeTable<'a>), Mistake> {
        let whole = DeTable::parse(text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            Mistake::new(error.message()).in_file(path.display(), text, span)
        })?;
        let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        Ok((Self { path, text, line_starts }, whole.into_inner()))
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
    pub fn section(&self, prefix: &str, table: &Item<'_>) -> Result<Section, Mistake> {
        let mut section = Section::default();
        for (key, item) in self.leaves(prefix, table)? {
            section.push(key, self.value(item)?, self.place(item));
        }
        Ok(section)
    }

    /// Every value in a table and the tables inside it, under a dotted key.
    pub fn leaves<'t, 'i>(
        &self,
        prefix: &str,
        table: &'t Item<'i>,
    ) -> Result<Vec<(String, &'t Item<'i>)>, Mistake> {
        let mut leaves = Vec::new();
        for (key, item) in self.table(table)? {
            let key = if prefix.is_empty() {
                key.get_ref().to_string()
            } else {
                format!("{prefix}.{}", key.get_ref())
            };
            match item.get_ref() {
                DeValue::Table(_) => leaves.extend(self.leaves(&key, item)?),
                _ => leaves.push((key, item)),
            }
            if leaves.len() > MAX_SETTINGS {
                return Err(
                    self.mistake(item, format!("a table holds at most {MAX_SETTINGS} settings"))
                );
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

    /// The file and line of a key or a value.
    pub fn place<T>(&self, item: &Spanned<T>) -> String {
        let line = self.line_starts.partition_point(|&start| start <= item.span().start) + 1;
        format!("{}:{line}", self.path.display())
    }

    pub fn mistake<T>(&self, item: &Spanned<T>, message: impl AsRef<str>) -> Mistake {
        Mistake::new(message).pointing(self.text, item.span()).at(self.place(item))
    }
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
