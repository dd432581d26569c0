//! The values of a TOML file, each with its line.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Section;
use crate::error::Mistake;
use crate::value::Value;

const MAX_SETTINGS: usize = 4096;

pub type Item<'i> = Spanned<DeValue<'i>>;

pub struct File<'a> {
    pub path: &'a Path,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> File<'a> {
    pub fn parse(path: &'a Path, text: &'a str) -> Result<(Self, DeTable<'a>), Mistake> {
        let whole = DeTable::parse(text).map_err(|error| {
            Mistake::new(error.message()).in_file(
                path.display(),
                text,
                error.span().unwrap_or(0..0),
            )
        })?;
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Ok((Self { path, text, line_starts }, whole.into_inner()))
    }

    /// A value as it was typed, so that 12.10 stays 12.10.
    pub fn typed<'t>(&'t self, item: &'t Item<'_>) -> &'t str {
        item.get_ref().as_str().or(self.text.get(item.span())).unwrap_or_default()
    }

    pub fn text<'t>(&self, item: &'t Item<'_>) -> Result<&'t str, Mistake> {
        item.get_ref().as_str().ok_or_else(|| self.mistake(item, "expected text in quotes"))
    }

    pub fn list<'t, 'i>(
        &self,
        item: &'t Item<'i>,
        example: &str,
    ) -> Result<&'t [Item<'i>], Mistake> {
        let list = item.get_ref().as_array().map(|items| &**items);
        list.ok_or_else(|| self.mistake(item, format!("expected a list, as in {example}")))
    }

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

    pub fn value(&self, item: &Item<'_>) -> Result<Value, Mistake> {
        let integer = |item: &Item<'_>| {
            let integer = item.get_ref().as_integer()?;
            i64::from_str_radix(integer.as_str(), integer.radix()).ok()
        };
        Ok(match item.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Boolean(flag) => Value::Flag(*flag),
            DeValue::Integer(_) => Value::Integer(
                integer(item).ok_or_else(|| self.mistake(item, "the number is too large"))?,
            ),
            DeValue::Array(items) => {
                let texts = items.iter().map(|item| item.get_ref().as_str().map(String::from));
                let numbers = || {
                    items.iter().map(|item| integer(item)?.try_into().ok()).collect::<Option<_>>()
                };
                let list = texts
                    .collect::<Option<_>>()
                    .map(Value::Texts)
                    .or_else(|| numbers().map(Value::Integers));
                list.ok_or_else(|| {
                    self.mistake(
                        item,
                        "a list holds only texts in quotes, or only whole numbers from 0 up",
                    )
                })?
            }
            _ => Value::Text(self.typed(item).into()),
        })
    }

    pub fn table<'t, 'i>(&self, item: &'t Item<'i>) -> Result<&'t DeTable<'i>, Mistake> {
        let found = item.get_ref().type_str();
        item.get_ref()
            .as_table()
            .ok_or_else(|| self.mistake(item, format!("expected a table, but found this {found}")))
    }

    pub fn place<T>(&self, item: &Spanned<T>) -> String {
        let line = self.line_starts.partition_point(|&start| start <= item.span().start) + 1;
        format!("{}:{line}", self.path.display())
    }

    pub fn mistake<T>(&self, item: &Spanned<T>, message: impl AsRef<str>) -> Mistake {
        Mistake::new(message).pointing(self.text, item.span()).at(self.place(item))
    }
}
