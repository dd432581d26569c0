//! Reads the TOML of a configuration.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Config, Section, supplied_key};
use crate::sandbox::wit;
use crate::{Mistake, text};

const MAX_FILE_MIB: u64 = 1;
const MAX_SETTINGS: usize = 4096;

/// The tables that hold the standard policies' settings: table, policy, and the prefix of its keys.
const STANDARD_TABLES: &[(&str, &str, &str)] =
    &[("define", "require", "define"), ("devices", "devices", ""), ("marks", "marks", "")];

type Item<'i> = Spanned<DeValue<'i>>;

/// `None` for a `pyproject.toml` that has nothing for us.
pub fn read(path: &Path) -> Result<Option<Config>, Mistake> {
    let text = text::read_text(path, MAX_FILE_MIB)?;
    let is_pyproject = path.file_name().is_some_and(|name| name == "pyproject.toml");
    if is_pyproject && !text.contains("hwpolicy") {
        return Ok(None);
    }
    let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let file = File { path, text: &text, line_starts };
    let whole = DeTable::parse(&text).map_err(|error| {
        Mistake::new(error.message()).in_file(path.display(), &text, error.span().unwrap_or(0..0))
    })?;
    let whole = whole.get_ref();
    let nested = whole.get("tool").and_then(|tool| tool.get_ref().get("hwpolicy"));
    match nested {
        Some(table) => file.config(file.table(table)?).map(Some),
        None if is_pyproject => Ok(None),
        None => file.config(whole).map(Some),
    }
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl File<'_> {
    fn config(&self, table: &DeTable<'_>) -> Result<Config, Mistake> {
        let mut config = Config::default();
        for (key, item) in table {
            match key.get_ref().as_ref() {
                "set" => self.supplied(item, &mut config.supplied)?,
                "targets" => {
                    let targets = match self.value(item)? {
                        wit::Value::Texts(targets) => targets,
                        _ => Vec::new(),
                    };
                    config = config.targets_from(targets, self.place(item))?;
                }
                name => {
                    let Some((_, policy, prefix)) =
                        STANDARD_TABLES.iter().find(|(table, ..)| *table == name)
                    else {
                        let tables = STANDARD_TABLES.iter().map(|(table, ..)| *table);
                        let known: Vec<_> = tables.chain(["set", "targets"]).collect();
                        return Err(self.mistake(key, text::unknown("key", name, &known)));
                    };
                    config.standard.push((policy, self.section(prefix, item)?));
                }
            }
        }
        Ok(config)
    }

    fn supplied(&self, table: &Item<'_>, section: &mut Section) -> Result<(), Mistake> {
        for (key, item) in self.leaves("", table)? {
            let key = supplied_key(&key).map_err(|cause| self.mistake(item, cause))?;
            let value = match item.get_ref() {
                DeValue::String(text) => text.as_ref(),
                DeValue::Array(_) => {
                    return Err(self.mistake(item, "a supplied fact is one value, not a list"));
                }
                // As typed, so that 12.10 stays 12.10.
                _ => self.text.get(item.span()).unwrap_or_default(),
            };
            section.push(key, wit::Value::Text(value.into()), self.place(item));
        }
        Ok(())
    }

    fn section(&self, prefix: &str, table: &Item<'_>) -> Result<Section, Mistake> {
        let mut section = Section::default();
        for (key, item) in self.leaves(prefix, table)? {
            section.push(key, self.value(item)?, self.place(item));
        }
        Ok(section)
    }

    /// Every value in a table and the tables inside it, under a dotted key.
    fn leaves<'t, 'i>(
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

    fn value(&self, item: &Item<'_>) -> Result<wit::Value, Mistake> {
        let integer = |item: &Item<'_>| {
            let integer = item.get_ref().as_integer()?;
            i64::from_str_radix(integer.as_str(), integer.radix()).ok()
        };
        Ok(match item.get_ref() {
            DeValue::String(text) => wit::Value::Text(text.to_string()),
            DeValue::Boolean(flag) => wit::Value::Flag(*flag),
            DeValue::Integer(_) => wit::Value::Integer(
                integer(item).ok_or_else(|| self.mistake(item, "the number is too large"))?,
            ),
            DeValue::Array(items) => {
                let texts = items.iter().map(|item| item.get_ref().as_str().map(String::from));
                let numbers = || {
                    items.iter().map(|item| integer(item)?.try_into().ok()).collect::<Option<_>>()
                };
                let list = texts
                    .collect::<Option<_>>()
                    .map(wit::Value::Texts)
                    .or_else(|| numbers().map(wit::Value::Indices));
                list.ok_or_else(|| {
                    self.mistake(
                        item,
                        "a list holds only texts in quotes, or only whole numbers from 0 up",
                    )
                })?
            }
            _ => wit::Value::Text(self.text.get(item.span()).unwrap_or_default().into()),
        })
    }

    fn table<'t, 'i>(&self, item: &'t Item<'i>) -> Result<&'t DeTable<'i>, Mistake> {
        let found = item.get_ref().type_str();
        item.get_ref().as_table().ok_or_else(|| {
            self.mistake(item, format!("expected a table such as [define], but found this {found}"))
        })
    }

    fn place<T>(&self, item: &Spanned<T>) -> String {
        let line = self.line_starts.partition_point(|&start| start <= item.span().start) + 1;
        format!("{}:{line}", self.path.display())
    }

    fn mistake<T>(&self, item: &Spanned<T>, message: impl AsRef<str>) -> Mistake {
        Mistake::new(message).pointing(self.text, item.span()).at(self.place(item))
    }
}
