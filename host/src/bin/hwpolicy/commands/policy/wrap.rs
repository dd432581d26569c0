//! Makes a component of a core module.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use wasmparser::{Import, Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use super::build::Built;
use super::sdk;

const PACKAGE: &str = "hwpolicy:policy/";
/// The WIT world of the interface that every policy exports.
const BASE_WORLD: &str = "base";

/// Reads a core module and wraps it. A file that is a component already stays as it is.
pub fn build(file: &Path) -> Result<Built> {
    let failure = || format!("cannot make a policy of {}", file.display());
    let bytes = std::fs::read(file).with_context(failure)?;
    if Parser::is_component(&bytes) {
        return Ok(Built { component: bytes, usual_path: file.into() });
    }
    let component = wrap(bytes).with_context(failure)?;
    Ok(Built { component, usual_path: file.with_extension("policy.wasm") })
}

fn wrap(mut module: Vec<u8>) -> Result<Vec<u8>> {
    ensure!(Parser::is_core_wasm(&module), "it is not a core WebAssembly module");
    let mut worlds = BTreeSet::new();
    let mut has_types = false;
    for payload in Parser::new(0).parse_all(&module) {
        match payload? {
            Payload::CustomSection(section) if section.name().starts_with("component-type") => {
                has_types = true;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    check_import(&import?)?;
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    if let Some(world) = world_of(export?.name) {
                        worlds.insert(world);
                    }
                }
            }
            _ => {}
        }
    }
    ensure!(worlds.contains(BASE_WORLD), "it exports no `configure`; in Rust, `export!` does that");
    // A module that was written without wit-bindgen does not carry its types.
    if !has_types {
        add_types(&mut module, &worlds)?;
    }
    ComponentEncoder::default().validate(true).module(&module)?.encode()
}

fn check_import(import: &Import<'_>) -> Result<()> {
    ensure!(
        import.module.starts_with(PACKAGE),
        "it imports {}.{}, and a core module gets no WASI or other import; for WASI, build a component for wasm32-wasip2",
        import.module,
        import.name
    );
    Ok(())
}

/// The WIT world that an export belongs to: `decide-role` for `hwpolicy:policy/decide@1.0.0#decide`.
fn world_of(export: &str) -> Option<String> {
    let interface = export.strip_prefix(PACKAGE)?.split('@').next()?;
    Some(if interface == "plugin" { BASE_WORLD.into() } else { format!("{interface}-role") })
}

fn add_types(module: &mut Vec<u8>, worlds: &BTreeSet<String>) -> Result<()> {
    let mut resolve = wit_parser::Resolve::default();
    let package = resolve.push_str("policy.wit", &wit_as_one_file())?;
    for world in worlds {
        let world = resolve.select_world(&[package], Some(world))?;
        embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)?;
    }
    Ok(())
}

/// Each WIT file starts with the same `package …;`, which one file may have only once.
fn wit_as_one_file() -> String {
    let mut joined = String::new();
    for (_, text) in sdk::files_in("wit") {
        if joined.is_empty() {
            joined.push_str(text);
        } else if let Some((_package, body)) = text.split_once(';') {
            joined.push_str(body);
        }
    }
    joined
}
