//! The keys of a configuration file.

use std::path::Path;

use toml::de::DeTable;

use super::toml_file::{File, Item};
use super::{Config, Plugin, Section, supplied_key};
use crate::error::Mistake;
use crate::sandbox::StandardPolicy;
use crate::value::Value;
use crate::{input, text};

const MAX_FILE_MIB: u64 = 1;

const KEYS: &[&str] =
    &["define", "devices", "disable", "marks", "policy", "set", "set_on", "targets"];
const PLUGIN_KEYS: &[&str] = &["path", "sha256", "settings", "limits", "replaces"];
const LIMIT_KEYS: &[&str] = &["fuel", "memory_mib", "result_mib"];

/// `None` for a `pyproject.toml` that has nothing for us.
pub fn read(path: &Path) -> Result<Option<Config>, Mistake> {
    let text = input::read_text(path, MAX_FILE_MIB)?;
    let is_pyproject = path.file_name().is_some_and(|name| name == "pyproject.toml");
    if is_pyproject && !text.contains("hwpolicy") {
        return Ok(None);
    }
    let (file, whole) = File::parse(path, &text)?;
    match whole.get("tool").and_then(|tool| tool.get_ref().get("hwpolicy")) {
        Some(table) => config(&file, file.table(table)?).map(Some),
        None if is_pyproject => Ok(None),
        None => config(&file, &whole).map(Some),
    }
}

fn config(file: &File<'_>, table: &DeTable<'_>) -> Result<Config, Mistake> {
    let mut config = Config::default();
    for (key, item) in table {
        match key.get_ref().as_ref() {
            "define" => {
                config.standard.insert(StandardPolicy::Require, file.section("define", item)?);
            }
            "devices" => {
                config.standard.insert(StandardPolicy::Devices, file.section("", item)?);
            }
            "marks" => {
                config.standard.insert(StandardPolicy::Marks, file.section("", item)?);
            }
            "set" => config.supplied = supplied(file, item, false)?,
            "set_on" => {
                for (device, facts) in file.table(item)? {
                    config
                        .supplied_on
                        .push((device.get_ref().to_string(), supplied(file, facts, true)?));
                }
            }
            "targets" => {
                let targets = file.list(item, r#"targets = ["gfx942"]"#)?.iter();
                let targets = targets.map(|target| file.text(target).map(String::from));
                config =
                    config.targets_from(targets.collect::<Result<_, _>>()?, file.place(item))?;
            }
            "disable" => {
                let names = file.list(item, r#"disable = ["marks"]"#)?.iter();
                config.disabled =
                    names.map(|name| standard(file, name)).collect::<Result<_, _>>()?;
            }
            "policy" => {
                let entries = file.list(item, "[[policy]]")?.iter();
                config.plugins =
                    entries.map(|entry| plugin(file, entry)).collect::<Result<_, _>>()?;
            }
            other => return Err(file.mistake(key, text::unknown("key", other, KEYS))),
        }
    }
    Ok(config)
}

fn supplied(file: &File<'_>, table: &Item<'_>, is_on_device: bool) -> Result<Section, Mistake> {
    let mut section = Section::default();
    for (key, item) in file.leaves("", table)? {
        let key = supplied_key(&key, is_on_device).map_err(|cause| file.mistake(item, cause))?;
        if item.get_ref().is_array() {
            return Err(file.mistake(item, "a supplied fact is one value, not a list"));
        }
        section.push(key, Value::Text(file.typed(item).into()), file.place(item));
    }
    Ok(section)
}

fn standard(file: &File<'_>, item: &Item<'_>) -> Result<StandardPolicy, Mistake> {
    file.text(item)?.parse().map_err(|mistake: Mistake| file.mistake(item, mistake.message()))
}

fn plugin(file: &File<'_>, entry: &Item<'_>) -> Result<Plugin, Mistake> {
    let table = file.table(entry)?;
    // A misspelt `path` is better reported as that than as a missing one.
    for key in table.keys() {
        if !PLUGIN_KEYS.contains(&key.get_ref().as_ref()) {
            return Err(file.mistake(key, text::unknown("key", key.get_ref(), PLUGIN_KEYS)));
        }
    }
    let Some(path) = table.get("path").filter(|path| path.get_ref().as_str() != Some("")) else {
        return Err(file.mistake(entry, "this [[policy]] has no `path`"));
    };
    let mut plugin = Plugin::new(file.path.with_file_name("").join(file.text(path)?));
    if let Some(digest) = table.get("sha256") {
        plugin = plugin.sha256(file.text(digest)?);
    }
    if let Some(name) = table.get("replaces") {
        plugin = plugin.replaces(standard(file, name)?);
    }
    if let Some(settings) = table.get("settings") {
        plugin.settings = file.section("", settings)?;
    }
    if let Some(limits) = table.get("limits") {
        plugin = with_limits(plugin, file, limits)?;
    }
    Ok(plugin)
}

fn with_limits(mut plugin: Plugin, file: &File<'_>, table: &Item<'_>) -> Result<Plugin, Mistake> {
    for (key, item) in file.table(table)? {
        let set_limit = match key.get_ref().as_ref() {
            "fuel" => Plugin::fuel,
            "memory_mib" => Plugin::memory_mib,
            "result_mib" => Plugin::result_mib,
            other => return Err(file.mistake(key, text::unknown("limit", other, LIMIT_KEYS))),
        };
        // What is no positive number is refused as 0 is, with the limit's range.
        let limit = file.value(item)?.as_integer().unwrap_or(0).try_into().unwrap_or(0);
        plugin =
            set_limit(plugin, limit).map_err(|mistake| file.mistake(item, mistake.message()))?;
    }
    Ok(plugin)
}
