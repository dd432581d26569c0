//! The keys of a configuration file.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use toml::de::DeTable;

use super::load::absolute;
use super::plugin::LIMIT_KEYS;
use super::toml_file::{File, Item, TableLists};
use super::{
    Config, FactOf, Layer, Place, Plugin, ProjectLimits, Section, platforms, supplied_key,
};
use crate::error::Mistake;
use crate::sandbox::StandardPolicy;
use crate::value::Value;
use crate::{input, text};

const MAX_FILE_MIB: u64 = 1;

const KEYS: &[&str] = &[
    "define",
    "devices",
    "disable",
    "extends",
    "health",
    "log",
    "marks",
    "packages",
    "platforms",
    "policy",
    "project_limits",
    "set",
    "set_on",
    "targets",
];
const PYPROJECT_KEYS: &[&str] = &["build-system", "dependency-groups", "project", "tool"];
const PLUGIN_KEYS: &[&str] = &["path", "sha256", "settings", "limits", "replaces"];

/// How a file came to be read.
#[derive(Clone, Copy)]
pub struct Origin {
    pub layer: Layer,
    /// Whether another file's `extends` named it.
    pub is_extended: bool,
}

/// What one file says, without what it extends.
pub struct Parsed {
    pub config: Config,
    pub extends: Vec<Extends>,
    /// Its keys and values, without comments or layout.
    pub content: String,
}

/// One entry of `extends`.
pub struct Extends {
    pub path: PathBuf,
    pub sha256: Option<String>,
    pub place: Place,
}

/// `None` for a `pyproject.toml` that has nothing for us.
pub fn read(path: &Path, origin: Origin) -> Result<Option<Parsed>, Mistake> {
    let text = input::read_text(path, MAX_FILE_MIB)?;
    let is_pyproject = path.ends_with("pyproject.toml");
    // A mistake in a file that is not for us is not ours to report.
    if is_pyproject && !text.contains("hwpolicy") {
        return Ok(None);
    }
    let (file, whole) = File::parse_as(path, &text, origin.is_extended)?;
    let table = match whole.get("tool").and_then(|tool| tool.get_ref().get("hwpolicy")) {
        Some(table) => {
            refuse_keys_beside_tool_table(&file, &whole)?;
            file.table(table)?
        }
        None if is_pyproject => return Ok(None),
        None => &whole,
    };
    let config = config(&file, table, origin.layer)?;
    let mut extends = Vec::new();
    if let Some(list) = table.get("extends") {
        for entry in file.list(list, r#"extends = ["../hwpolicy.toml"]"#)? {
            extends.push(extended(&file, entry)?);
        }
    }
    Ok(Some(Parsed { config, extends, content: file.content(table) }))
}

/// An entry is a path, or a table with the path and its pin.
fn extended(file: &File<'_>, entry: &Item<'_>) -> Result<Extends, Mistake> {
    let place = file.place(entry);
    if !entry.get_ref().is_table() {
        return Ok(Extends { path: file.path_in(entry)?, sha256: None, place });
    }
    let table = file.table_with_keys(entry, &["path", "sha256"])?;
    let Some(path) = table.get("path") else {
        return Err(file.mistake(entry, "this entry has no path"));
    };
    let sha256 = match table.get("sha256") {
        Some(digest) => Some(file.text(digest)?.trim().to_ascii_lowercase()),
        None => None,
    };
    Ok(Extends { path: file.path_in(path)?, sha256, place })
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

fn config(file: &File<'_>, table: &DeTable<'_>, layer: Layer) -> Result<Config, Mistake> {
    let mut config = Config::default();
    let section = |prefix, item| file.section(prefix, item, TableLists::Refused);
    for (key, item) in table {
        match key.get_ref().as_ref() {
            "define" => {
                config.standard.insert(StandardPolicy::Require, section("define", item)?);
            }
            "devices" => {
                config.standard.insert(StandardPolicy::Devices, section("", item)?);
            }
            "health" => {
                config.standard.insert(StandardPolicy::Health, section("", item)?);
            }
            "marks" => {
                config.standard.insert(StandardPolicy::Marks, section("", item)?);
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
                    let added = config.package_from(file.text(name)?, file.place(name));
                    config = added.map_err(|mistake| file.mistake(name, mistake.message()))?;
                }
            }
            "disable" => {
                for name in file.list(item, r#"disable = ["marks"]"#)? {
                    config.disabled.push(file.place(name).of(standard(file, name)?));
                }
            }
            "policy" => {
                for entry in file.list(item, "[[policy]]")? {
                    config.plugins.push(plugin(file, entry)?);
                }
            }
            "platforms" => config.platforms = platforms::read(file, item, layer)?,
            "log" if layer == Layer::Project => {
                let cause = "only a site's file may name a log; set HWPOLICY_LOG instead";
                return Err(file.mistake(key, cause));
            }
            "log" => config.logs.push(file.place(item).of(absolute(&file.path_in(item)?))),
            "project_limits" if layer == Layer::Project => {
                return Err(file.mistake(key, "only a site's file may set the limits of projects"));
            }
            "project_limits" => config.project_limits = ProjectLimits::read(file, item)?,
            // `read` handles this key.
            "extends" => {}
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
    for (key, item) in file.leaves("", table, TableLists::Refused)? {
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
    // Unknown keys come first, so that a misspelt `path` is not reported as a missing one.
    let table = file.table_with_keys(entry, PLUGIN_KEYS)?;
    let Some(path) = table.get("path") else {
        return Err(file.mistake(entry, "this [[policy]] has no `path`"));
    };
    let mut plugin = Plugin::new(file.path_in(path)?);
    plugin.place = Some(file.place(path));
    if let Some(digest) = table.get("sha256") {
        plugin = plugin.sha256(file.text(digest)?);
    }
    if let Some(name) = table.get("replaces") {
        plugin = plugin.replaces(standard(file, name)?);
    }
    if let Some(settings) = table.get("settings") {
        plugin.settings = file.section("", settings, TableLists::Numbered)?;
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
            "compile_seconds" => Plugin::compile_seconds,
            "compile_memory_mib" => Plugin::compile_memory_mib,
            other => return Err(file.mistake(key, text::unknown("limit", other, LIMIT_KEYS))),
        };
        // Anything but a positive number counts as 0, which is refused with the limit's range.
        let limit = file.value(item)?.as_integer().unwrap_or(0).try_into().unwrap_or(0);
        plugin =
            set_limit(plugin, limit).map_err(|mistake| file.mistake(item, mistake.message()))?;
    }
    Ok(plugin)
}
