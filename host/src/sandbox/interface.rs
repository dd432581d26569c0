//! Checks that a plugin imports only what we offer, and exports only what we will call.

use wasmparser::{CanonicalFunction, Parser, Payload};
use wasmtime::component::Component;
use wasmtime::component::types::ComponentItem;
use wasmtime::{Result, bail, ensure};

use super::{Role, wasi};

pub const PACKAGE: &str = "hwpolicy:policy/";
/// The newest interface that this host has.
const VERSION: &str = "1.0.0";
/// How the versions start that this host can serve, as far as a plugin keeps to what it has.
const COMPATIBLE: &str = "1.";
/// The interface that every policy exports.
const BASE: &str = "plugin";

/// What a compiled plugin exports.
pub struct Exported {
    pub roles: Vec<Role>,
    /// The version of the WIT that it was built for.
    pub version: String,
}

/// The checks that need no compiler. The error says why the plugin is refused.
pub fn check(wasm: &[u8]) -> Result<()> {
    ensure!(
        !Parser::is_core_wasm(wasm),
        "it is a core module; `hwpolicy policy build FILE` wraps one as a component"
    );
    ensure!(Parser::is_component(wasm), "it is not a WebAssembly component");
    // 1 in the component itself, and more in the modules and components inside it.
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload
            .map_err(|error| wasmtime::format_err!("it is damaged or cut short: {error}"))?
        {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            Payload::ComponentCanonicalSection(functions) => {
                for function in functions {
                    check_builtin(&function?)?;
                }
            }
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    check_import(import?.name.name)?;
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    check_export(export?.name.name)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The other built-in functions make handles and tasks in the host's memory, which no limit covers.
fn check_builtin(function: &CanonicalFunction) -> Result<()> {
    match function {
        CanonicalFunction::Lift { .. }
        | CanonicalFunction::Lower { .. }
        | CanonicalFunction::ResourceDrop { .. } => Ok(()),
        _ => bail!("it makes resources or tasks of its own, which the interface has none of"),
    }
}

fn check_import(name: &str) -> Result<()> {
    if name.starts_with(wasi::NAMESPACE) {
        return Ok(());
    }
    ensure!(
        name.starts_with(PACKAGE),
        "it imports `{name:.100}`, and a policy gets only {PACKAGE}facts and stubs for WASI"
    );
    check_version(name)
}

/// Refuses a role that this host does not have. We would never call it, and so would silently ignore
/// whatever it forbids.
fn check_export(name: &str) -> Result<()> {
    let Some((interface, _)) = split(name) else { return Ok(()) };
    check_version(name)?;
    ensure!(
        interface == BASE || Role::named(interface).is_some(),
        "it exports the role `{interface:.100}`, which this hwpolicy does not have"
    );
    Ok(())
}

fn check_version(name: &str) -> Result<()> {
    let (_, version) = split(name).unwrap_or_default();
    ensure!(
        version.starts_with(COMPATIBLE) && !version.contains('-'),
        "it was built for interface version `{version:.40}`, and this hwpolicy has {VERSION}; upgrade hwpolicy, or rebuild the plugin"
    );
    Ok(())
}

/// The interface and the version in one of our names, such as `hwpolicy:policy/admit@1.0.0`.
fn split(name: &str) -> Option<(&str, &str)> {
    let versioned = name.strip_prefix(PACKAGE)?;
    Some(versioned.split_once('@').unwrap_or((versioned, "")))
}

/// A later version may add a function to a role. It is refused for the same reason as a new role.
pub fn exported(component: &Component) -> Result<Exported> {
    let engine = component.engine();
    let mut roles = Vec::new();
    let mut base_version = None;
    for (name, export) in component.component_type().exports(engine) {
        let (Some((interface, version)), ComponentItem::ComponentInstance(instance)) =
            (split(name), export.ty)
        else {
            continue;
        };
        let role = Role::named(interface);
        let known_functions = role.map_or(&["configure"][..], Role::functions);
        for (function, item) in instance.exports(engine) {
            let is_function = matches!(item.ty, ComponentItem::ComponentFunc(_));
            ensure!(
                !is_function || known_functions.contains(&function),
                "its `{interface}` has the function `{function:.100}` of interface version {version:.40}, and this hwpolicy has {VERSION}; upgrade hwpolicy"
            );
        }
        match role {
            Some(role) => roles.push(role),
            None => base_version = Some(version.to_owned()),
        }
    }
    roles.sort_unstable();
    roles.dedup();
    match base_version {
        Some(version) if !roles.is_empty() => Ok(Exported { roles, version }),
        _ => bail!("it must export {PACKAGE}{BASE} and at least one role"),
    }
}
