//! Refuses a plugin before the compiler sees it. Fuel does not cover compiling, and a 14 KB file can
//! keep Cranelift busy for half a minute.

use wasmparser::{CanonicalFunction, FunctionBody, Operator, Parser, Payload};

use super::Role;

pub const PACKAGE: &str = "hwpolicy:policy/";
/// The newest interface that this host has.
pub const VERSION: &str = "1.0.0";

const MAX_LOOP_DEPTH: usize = 32;
const MAX_BLOCK_DEPTH: usize = 512;
/// A unit is about a microsecond of compiling, as measured on modules that repeat one instruction.
const MAX_WORK: u64 = 1_600_000;
/// The work of one branch or call.
const BRANCH_WORK: u64 = 25;
/// The work of a function with nothing in it.
const FUNCTION_WORK: u64 = 300;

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

/// The error says why the plugin is refused.
pub fn check(wasm: &[u8]) -> wasmtime::Result<()> {
    wasmtime::ensure!(
        !Parser::is_core_wasm(wasm),
        "it is a core module; `hwpolicy policy build FILE` wraps one as a component"
    );
    wasmtime::ensure!(Parser::is_component(wasm), "it is not a WebAssembly component");
    let mut work = Budget::new("units of work", MAX_WORK);
    let mut flow = Budget::new("pairs of a value and a branch within a function", 24_000_000);
    let mut declarations =
        Budget::new("bytes of types, imports, exports, globals and tables", 64 << 10);
    let mut segments = Budget::new("data segments", 256);
    let mut parts = Budget::new("modules, instances and adapters", 128);
    // 1 in the component itself, and more in the modules and components inside it.
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload
            .map_err(|error| wasmtime::format_err!("it is damaged or cut short: {error}"))?;
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            // Nesting would let a small file make exponentially many instances.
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
                for import in all {
                    check_import(import?.name.name)?;
                }
            }
            Payload::ComponentExportSection(all) if depth == 1 => {
                for export in all {
                    check_export(export?.name.name)?;
                }
            }
            Payload::CodeSectionEntry(body) => {
                let function = measure(wasm, &body)?;
                work.spend(function.work)?;
                // We do not count branches, but the work is enough for at most this many.
                let most_branches = function.work / BRANCH_WORK;
                flow.spend(most_branches.saturating_mul(function.live_values))?;
            }
            Payload::DataSection(all) => segments.spend(all.count())?,
            Payload::CustomSection(_) | Payload::CodeSectionStart { .. } => {}
            other => {
                if let Some((_, bytes)) = other.as_section() {
                    declarations.spend(bytes.len())?;
                }
            }
        }
    }
    Ok(())
}

/// What one function would cost to compile.
struct FunctionCost {
    work: u64,
    /// A bound on the values that may be live across its branches.
    live_values: u64,
}

/// Something that a later `end` closes.
#[derive(PartialEq)]
enum Block {
    Loop,
    Other,
}

fn measure(wasm: &[u8], body: &FunctionBody<'_>) -> wasmtime::Result<FunctionCost> {
    // Its locals, and an allowance for values on the stack that grows with its length.
    let mut live_values = body.range().len() as u64 / 32;
    for locals in body.get_locals_reader()? {
        let (count, _type) = locals?;
        live_values += u64::from(count);
    }
    let mut work = Budget::new("units of work in one function", MAX_WORK / 4);
    work.spend(FUNCTION_WORK + live_values)?;

    let mut open_blocks = Vec::new();
    let mut open_loops = 0;
    for instruction in body.get_operators_reader()?.into_iter_with_offsets() {
        let (operator, offset) = instruction?;
        if let Some(&opcode) = wasm.get(offset) {
            work.spend(weight(opcode))?;
        }
        match operator {
            Operator::Loop { .. } => {
                open_blocks.push(Block::Loop);
                open_loops += 1;
            }
            Operator::Block { .. } | Operator::If { .. } => open_blocks.push(Block::Other),
            Operator::End => {
                let closed = open_blocks.pop();
                if closed == Some(Block::Loop) {
                    open_loops -= 1;
                }
            }
            Operator::BrTable { targets } => work.spend(10 * u64::from(targets.len()))?,
            _ => {}
        }
        wasmtime::ensure!(
            open_loops <= MAX_LOOP_DEPTH && open_blocks.len() <= MAX_BLOCK_DEPTH,
            "it is too costly to compile: loops are nested more than {MAX_LOOP_DEPTH} deep, or blocks more than {MAX_BLOCK_DEPTH}"
        );
    }
    Ok(FunctionCost { work: work.spent, live_values })
}

/// The work of compiling one instruction. Branches cost the most, and since we use no signal
/// handlers, every instruction that may trap becomes one.
fn weight(opcode: u8) -> u64 {
    match opcode {
        // Indirect calls, memory.grow, truncations, and the bulk operations.
        0x11 | 0x13 | 0x40 | 0xa8..=0xab | 0xae..=0xb1 | 0xd2 | 0xfc => 250,
        // Loops, tables and divisions.
        0x03 | 0x14 | 0x15 | 0x25 | 0x26 | 0x6d..=0x70 | 0x7f..=0x82 | 0xd4..=0xd6 => 90,
        // Loads and stores, bit counts, and floating point.
        0x28..=0x3e | 0x67..=0x69 | 0x79..=0x7b | 0x8b..=0xa6 | 0xb2..=0xbb => 40,
        // Traps, branches and calls.
        0x00 | 0x04 | 0x0d | 0x0f | 0x10 | 0x12 => BRANCH_WORK,
        // Locals and integer constants.
        0x20..=0x22 | 0x41 | 0x42 => 1,
        _ => 6,
    }
}

fn check_import(name: &str) -> wasmtime::Result<()> {
    wasmtime::ensure!(
        name.starts_with(PACKAGE),
        "it imports `{name:.100}`, and a policy gets no WASI or other import; build it for wasm32-unknown-unknown"
    );
    check_version(name)
}

/// Refuses a role that this host does not have. We would never call it, and so would silently ignore
/// whatever it forbids.
fn check_export(name: &str) -> wasmtime::Result<()> {
    let Some(versioned) = name.strip_prefix(PACKAGE) else {
        return Ok(());
    };
    let interface = versioned.split('@').next().unwrap_or_default();
    check_version(name)?;
    let is_known = interface == "plugin" || Role::ALL.iter().any(|role| role.name() == interface);
    wasmtime::ensure!(
        is_known,
        "it exports the role `{interface:.100}`, which this hwpolicy does not have"
    );
    Ok(())
}

fn check_version(name: &str) -> wasmtime::Result<()> {
    let (_, version) = name.split_once('@').unwrap_or_default();
    wasmtime::ensure!(
        version == VERSION,
        "it was built for interface version `{version:.40}`, and this hwpolicy has {VERSION}; upgrade hwpolicy, or rebuild the plugin"
    );
    Ok(())
}
