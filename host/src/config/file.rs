//! The keys of a configuration file.

use std::path::Path;

use toml::de::DeTable;

use super::toml_file::{File, Item};
use super::{Config, Plugin, Section, supplied_key};
use crate::sandbox::{Limits, STANDARD, wit};
use crate::{Mistake, text};

const MAX_FILE_MIB: u64 = 1;

const KEYS: &[&str] =
    &["define", "devices", "disable", "marks", "policy", "set", "set_on", "targets"];
const PLUGIN_KEYS: &[&str] = &["path", "sha256", "settings", "limits", "replaces"];

/// `None` for a `pyproject.toml` that has nothing for us.
pub fn read(path: &Path) -> Result<Option<Config>, Mistake> {
    let text = crate::input::read_text(path, MAX_FILE_MIB)?;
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
            "define" => config.standard.push(("require", file.section("define", item)?)),
            "devices" => config.standard.push(("devices", file.section("", item)?)),
            "marks" => config.standard.push(("marks", file.section("", item)?)),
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
        section.push(key, wit::Value::Text(file.typed(item).into()), file.place(item));
    }
    Ok(section)
}

fn standard(file: &File<'_>, item: &Item<'_>) -> Result<&'static str, Mistake> {
    let (typed, names) = (file.text(item)?, STANDARD.each_ref().map(|standard| standard.name));
    let found = names.into_iter().find(|name| name.eq_ignore_ascii_case(typed));
    found.ok_or_else(|| file.mistake(item, text::unknown("standard policy", typed, &names)))
}

fn plugin(file: &File<'_>, entry: &Item<'_>) -> Result<Plugin, Mistake> {
    let mut plugin = Plugin::new("");
    for (key, item) in file.table(entry)? {
        match key.get_ref().as_ref() {
            "path" => plugin.path = file.path.with_file_name("").join(file.text(item)?),
            "sha256" => plugin = plugin.sha256(file.text(item)?),
            "replaces" => plugin.replaces = Some(standard(file, item)?),
            "settings" => plugin.settings = file.section("", item)?,
            "limits" => plugin.limits = limits(file, item)?,
            other => return Err(file.mistake(key, text::unknown("key", other, PLUGIN_KEYS))),
        }
    }
    match plugin.path.as_os_str().is_empty() {
        true => Err(file.mistake(entry, "this [[policy]] has no `path`")),
        false => Ok(plugin),
    }
}

/// The file may be a stranger's too, so limits have limits.
fn limits(file: &File<'_>, table: &Item<'_>) -> Result<Limits, Mistake> {
    let mut limits = Limits::PLUGIN;
    for (key, item) in file.table(table)? {
        let (slot, most) = match key.get_ref().as_ref() {
            "fuel" => (&mut limits.fuel, Limits::MOST.fuel),
            "memory_mib" => (&mut limits.memory_mib, Limits::MOST.memory_mib),
            "result_mib" => (&mut limits.result_mib, Limits::MOST.result_mib),
            other => {
                return Err(file.mistake(
                    key,
                    text::unknown("limit", other, &["fuel", "memory_mib", "result_mib"]),
                ));
            }
        };
        *slot = match file.value(item)? {
            wit::Value::Integer(limit @ 1..) if limit.cast_unsigned() <= most => {
                limit.cast_unsigned()
            }
            _ => {
                return Err(file.mistake(
                    item,
                    format!("`{}` takes a whole number from 1 to {most}", key.get_ref()),
                ));
            }
        };
    }
    Ok(limits)
}
