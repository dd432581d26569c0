//! Refuses a plugin before the compiler sees it. Fuel does not cover compiling, and a 14 KB file can
//! keep Cranelift busy for half a minute.

use wasmparser::{CanonicalFunction, FunctionBody, Operator, Parser, Payload};

use super::Role;

pub const PACKAGE: &str = "hwpolicy:policy/";
/// The newest interface that this host has.
pub const VERSION: &str = "1.0.0";

const MAX_LOOP_DEPTH: usize = 32;
const MAX_BLOCK_DEPTH: usize = 512;
const MAX_FUNCTION_BYTES: usize = 96 << 10;

/// Something that makes compiling dearer, and the most of it that a whole component may have.
struct Budget {
    what: &'static str,
    most: u64,
    spent: u64,
}

impl Budget {
    fn new(what: &'static str, most: u64) -> Self {
        Self { what, most, spent: 0 }
    }

    fn spend(&mut self, amount: impl TryInto<u64>) -> wasmtime::Result<()> {
        self.spent = self.spent.saturating_add(amount.try_into().unwrap_or(u64::MAX));
        wasmtime::ensure!(
            self.spent <= self.most,
            "it is too costly to compile: it has more than {} {}",
            self.most,
            self.what
        );
        Ok(())
    }
}

pub fn check(wasm: &[u8]) -> wasmtime::Result<()> {
    wasmtime::ensure!(
        !Parser::is_core_wasm(wasm),
        "it is a core module; `hwpolicy policy build FILE` wraps one as a component"
    );
    wasmtime::ensure!(Parser::is_component(wasm), "it is not a WebAssembly component");
    let mut code = Budget::new("bytes of code", 640 << 10);
    let mut functions = Budget::new("functions", 4096);
    let mut branches = Budget::new("branches and calls", 65_536);
    let mut flow = Budget::new("pairs of a value and a branch within a function", 24_000_000);
    let mut declarations =
        Budget::new("bytes of types, imports, exports, globals and tables", 64 << 10);
    let mut segments = Budget::new("data segments", 256);
    let mut parts = Budget::new("modules, instances and adapters", 128);
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload
            .map_err(|error| wasmtime::format_err!("it is damaged or cut short: {error}"))?;
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            // Instances of components that make instances multiply.
            Payload::ModuleSection { .. }
            | Payload::ComponentSection { .. }
            | Payload::InstanceSection(_)
            | Payload::ComponentInstanceSection(_)
                if depth > 1 =>
            {
                wasmtime::bail!(
                    "it is composed of other components; a policy is one wrapped module"
                )
            }
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => parts.spend(1)?,
            Payload::InstanceSection(all) => parts.spend(all.count())?,
            Payload::ComponentInstanceSection(all) => parts.spend(all.count())?,
            Payload::ComponentCanonicalSection(all) => {
                parts.spend(all.count())?;
                for function in all {
                    let is_plain = matches!(
                        function?,
                        CanonicalFunction::Lift { .. } | CanonicalFunction::Lower { .. }
                    );
                    wasmtime::ensure!(
                        is_plain && depth == 1,
                        "it uses resources, tasks or inner adapters, which the interface has none of"
                    );
                }
            }
            Payload::ComponentImportSection(all) if depth == 1 => {
                all.into_iter().try_for_each(|import| check_import(import?.name.name))?;
            }
            Payload::ComponentExportSection(all) if depth == 1 => {
                all.into_iter().try_for_each(|export| check_export(export?.name.name))?;
            }
            Payload::CodeSectionStart { count, size, .. } => {
                functions.spend(count).and(code.spend(size))?
            }
            Payload::CodeSectionEntry(body) => {
                let (own_branches, values) = measure(&body)?;
                branches.spend(own_branches)?;
                flow.spend(own_branches.saturating_mul(values))?;
            }
            Payload::DataSection(all) => segments.spend(all.count())?,
            Payload::CustomSection(_) => {}
            other => declarations.spend(other.as_section().map_or(0, |(_, range)| range.len()))?,
        }
    }
    Ok(())
}

/// A function's branches and calls, and a bound on the values that may be live across them.
fn measure(body: &FunctionBody<'_>) -> wasmtime::Result<(u64, u64)> {
    let size = body.range().len();
    wasmtime::ensure!(
        size <= MAX_FUNCTION_BYTES,
        "it is too costly to compile: a function is larger than {} KiB",
        MAX_FUNCTION_BYTES >> 10
    );
    let mut values = size as u64 / 32;
    for locals in body.get_locals_reader()? {
        values += u64::from(locals?.0);
    }
    let (mut open, mut loops, mut branches) = (Vec::new(), 0, 16);
    for operator in body.get_operators_reader()? {
        match operator? {
            Operator::Loop { .. } => {
                open.push(true);
                loops += 1;
                branches += 4;
            }
            Operator::Block { .. } | Operator::If { .. } => {
                open.push(false);
                branches += 1;
            }
            Operator::End => loops -= usize::from(open.pop() == Some(true)),
            Operator::BrTable { targets } => branches += u64::from(targets.len()),
            Operator::BrIf { .. } | Operator::Call { .. } => branches += 1,
            Operator::CallIndirect { .. }
            | Operator::MemoryCopy { .. }
            | Operator::MemoryFill { .. } => branches += 4,
            _ => {}
        }
        wasmtime::ensure!(
            loops <= MAX_LOOP_DEPTH && open.len() <= MAX_BLOCK_DEPTH,
            "it is too costly to compile: loops are nested more than {MAX_LOOP_DEPTH} deep, or blocks more than {MAX_BLOCK_DEPTH}"
        );
    }
    Ok((branches, values))
}

fn check_import(name: &str) -> wasmtime::Result<()> {
    wasmtime::ensure!(
        name.starts_with(PACKAGE),
        "it imports `{name:.100}`, and a policy gets no WASI or other import; build it for wasm32-unknown-unknown"
    );
    check_version(name)
}

/// A role that we would never call must not pass for one that had no objection.
fn check_export(name: &str) -> wasmtime::Result<()> {
    let Some(interface) = name.strip_prefix(PACKAGE).and_then(|rest| rest.split('@').next()) else {
        return Ok(());
    };
    check_version(name)?;
    let is_known = interface == "plugin" || Role::ALL.iter().any(|role| role.name() == interface);
    wasmtime::ensure!(
        is_known,
        "it exports the role `{interface:.100}`, which this hwpolicy does not have"
    );
    Ok(())
}

fn check_version(name: &str) -> wasmtime::Result<()> {
    let version = name.split_once('@').map_or("", |(_, version)| version);
    wasmtime::ensure!(
        version == VERSION,
        "it was built for interface version `{version:.40}`, and this hwpolicy has {VERSION}; upgrade hwpolicy, or rebuild the plugin"
    );
    Ok(())
}
