//! Every figure says where it came from.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::Result;
use crate::files::{self, in_file};

/// The sources that any file may cite. A file may also have a `[sources]` table of its own.
const SHARED: &str = "data/sources.toml";

/// A figure, written as `{ value = 132, source = "logs" }`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sourced<T> {
    pub value: T,
    #[serde(rename = "source")]
    _source: String,
}

/// The value of a figure that may be left out.
pub fn value<T>(figure: Option<Sourced<T>>) -> Option<T> {
    figure.map(|figure| figure.value)
}

/// The entries of a list that may be left out.
pub fn values<T: Default>(list: Option<Sourced<T>>) -> T {
    value(list).unwrap_or_default()
}

/// Reads a file, and checks that each `source` in it is a known one, or several with commas between.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mut file: Table = files::read(path)?;
    let mut known: Table = files::read(Path::new(SHARED))?;
    if let Some(Value::Table(own)) = file.remove("sources") {
        known.extend(own);
    }
    check(&Value::Table(file), &known).map_err(|mistake| in_file(path, mistake))?;
    // From the text again, since only then does an error name its line.
    files::read(path)
}

fn check(value: &Value, known: &Table) -> Result<()> {
    if let Some(keys) = value.get("source").and_then(Value::as_str)
        && let Some(key) = keys.split(", ").find(|key| !known.contains_key(*key))
    {
        return Err(format!("the source `{key}` is not in {SHARED}"));
    }
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| check(item, known)),
        Value::Table(table) => table.values().try_for_each(|item| check(item, known)),
        _ => Ok(()),
    }
}
