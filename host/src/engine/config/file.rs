//! The keys of a configuration file.

use std::path::Path;
use std::str::FromStr;

use toml::de::DeTable;

use super::toml_file::{File, Item};
use super::{Config, FactOf, Plugin, Section, supplied_key};
use crate::error::Mistake;
use crate::sandbox::StandardPolicy;
use crate::value::Value;
use crate::{input, text};

const MAX_FILE_MIB: u64 = 1;

const KEYS: &[&str] = &[
    "define", "devices", "disable", "health", "marks", "packages", "policy", "set", "set_on",
    "targets",
];
const PYPROJECT_KEYS: &[&str] = &["build-system", "dependency-groups", "project", "tool"];
const PLUGIN_KEYS: &[&str] = &["path", "sha256", "settings", "limits", "replaces"];
const LIMIT_KEYS: &[&str] = &["fuel", "memory_mib", "result_mib"];

/// `None` for a `pyproject.toml` that has nothing for us.
pub fn read(path: &Path) -> Result<Option<Config>, Mistake> {
    let text = input::read_text(path, MAX_FILE_MIB)?;
    let is_pyproject = path.ends_with("pyproject.toml");
    // A mistake in a file that is not for us is not ours to report.
    if is_pyproject && !text.contains("hwpolicy") {
        return Ok(None);
    }
    let (file, whole) = File::parse(path, &text)?;
    match whole.get("tool").and_then(|tool| tool.get_ref().get("hwpolicy")) {
        Some(table) => {
            refuse_keys_beside_tool_table(&file, &whole)?;
            config(&file, file.table(table)?).map(Some)
        }
        None if is_pyproject => Ok(None),
        None => config(&file, &whole).map(Some),
    }
}

/// Only `[tool.hwpolicy]` is read of such a file, so a key of ours beside it would be lost.
fn refuse_keys_beside_tool_table(file: &File<'_>, whole: &DeTable<'_>) -> Result<(), Mistake> {
    let is_all_ours = file.path.ends_with("hwpolicy.toml");
    for key in whole.keys() {
        let name = key.get_ref().as_ref();
        if KEYS.contains(&name) || (is_all_ours && !PYPROJECT_KEYS.contains(&name)) {
            let message = format!(
                "`{name}` would go unread, because the file has [tool.hwpolicy]; \
                 write `tool.hwpolicy.{name}`, or leave `tool.hwpolicy` out everywhere"
            );
            return Err(file.mistake(key, message));
        }
    }
    Ok(())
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
            "health" => {
                config.standard.insert(StandardPolicy::Health, file.section("", item)?);
            }
            "marks" => {
                config.standard.insert(StandardPolicy::Marks, file.section("", item)?);
            }
            "set" => config.supplied = machine_facts(file, item)?,
            "set_on" => {
                for (device, facts) in file.table(item)? {
                    let facts = supplied(file, facts, FactOf::Device)?;
                    config.supplied_on.push((device.get_ref().to_string(), facts));
                }
            }
            "targets" => {
                let mut names = Vec::new();
                for name in file.list(item, r#"targets = ["gfx942"]"#)? {
                    names.push(file.text(name)?.to_owned());
                }
                config = config.targets_from(names, file.place(item))?;
            }
            "packages" => {
                for name in file.list(item, r#"packages = ["flash_attn"]"#)? {
                    let added = config.package(file.text(name)?);
                    config = added.map_err(|mistake| file.mistake(name, mistake.message()))?;
                }
            }
            "disable" => {
                for name in file.list(item, r#"disable = ["marks"]"#)? {
                    config.disabled.push(standard(file, name)?);
                }
            }
            "policy" => {
                for entry in file.list(item, "[[policy]]")? {
                    config.plugins.push(plugin(file, entry)?);
                }
            }
            other => return Err(file.mistake(key, text::unknown("key", other, KEYS))),
        }
    }
    Ok(config)
}

/// A `set` table: the facts of a whole machine.
pub fn machine_facts(file: &File<'_>, table: &Item<'_>) -> Result<Section, Mistake> {
    supplied(file, table, FactOf::Machine)
}

fn supplied(file: &File<'_>, table: &Item<'_>, fact_of: FactOf) -> Result<Section, Mistake> {
    let mut section = Section::default();
    for (key, item) in file.leaves("", table)? {
        let key = supplied_key(key.trim(), fact_of).map_err(|cause| file.mistake(item, cause))?;
        if item.get_ref().is_array() {
            return Err(file.mistake(item, "a supplied fact is one value, not a list"));
        }
        section.push(key, Value::Text(file.typed(item).trim().into()), file.place(item));
    }
    Ok(section)
}

fn standard(file: &File<'_>, item: &Item<'_>) -> Result<StandardPolicy, Mistake> {
    StandardPolicy::from_str(file.text(item)?)
        .map_err(|mistake| file.mistake(item, mistake.message()))
}

fn plugin(file: &File<'_>, entry: &Item<'_>) -> Result<Plugin, Mistake> {
    let table = file.table(entry)?;
    // Unknown keys come first, so that a misspelt `path` is not reported as a missing one.
    for key in table.keys() {
        if !PLUGIN_KEYS.contains(&key.get_ref().as_ref()) {
            return Err(file.mistake(key, text::unknown("key", key.get_ref(), PLUGIN_KEYS)));
        }
    }
    let path = match table.get("path") {
        Some(path) => file.text(path)?,
        None => "",
    };
    if path.is_empty() {
        return Err(file.mistake(entry, "this [[policy]] has no `path`"));
    }
    let files_folder = file.path.with_file_name("");
    let mut plugin = Plugin::new(files_folder.join(path));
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
        // Anything but a positive number counts as 0, which is refused with the limit's range.
        let limit = file.value(item)?.as_integer().unwrap_or(0).try_into().unwrap_or(0);
        plugin =
            set_limit(plugin, limit).map_err(|mistake| file.mistake(item, mistake.message()))?;
    }
    Ok(plugin)
}
