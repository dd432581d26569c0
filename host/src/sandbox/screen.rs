//! Tells what a plugin would cost to compile, before the compiler sees it. Fuel does not cover
//! compiling, and a 14 KB file can keep Cranelift busy for half a minute.

use wasmparser::{FunctionBody, Operator, Parser, Payload};

const MAX_FILE_MIB: usize = 4;
/// Modules, instances and adapters. A wrapped module has about 30.
const MAX_PARTS: u32 = 128;
const MAX_LOOP_DEPTH: usize = 32;
const MAX_BLOCK_DEPTH: usize = 512;
/// A unit is about a microsecond of compiling, as measured on modules that repeat one instruction.
const MAX_WORK: u64 = 1_600_000;
/// The work of one branch or call.
const BRANCH_WORK: u64 = 25;
/// The work of a function with nothing in it.
const FUNCTION_WORK: u64 = 300;

pub enum Cost {
    /// Under two seconds.
    Low,
    /// Its code is small, but it has many parts or is composed of other components. Nesting lets a
    /// small file make exponentially many instances and adapters.
    Unknown,
    /// With the cause.
    High(String),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct TooCostly(String);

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
        if self.spent > self.most {
            return Err(TooCostly(format!("it has more than {} {}", self.most, self.what)).into());
        }
        Ok(())
    }
}

/// The error is for a file that cannot be parsed.
pub fn cost(wasm: &[u8]) -> wasmtime::Result<Cost> {
    if wasm.len() > MAX_FILE_MIB << 20 {
        return Ok(Cost::High(format!("it is larger than the limit of {MAX_FILE_MIB} MiB")));
    }
    match measure_all(wasm) {
        Ok(cost) => Ok(cost),
        Err(error) => error.downcast().map(|TooCostly(cause)| Cost::High(cause)),
    }
}

fn measure_all(wasm: &[u8]) -> wasmtime::Result<Cost> {
    let mut work = Budget::new("units of work", MAX_WORK);
    let mut flow = Budget::new("pairs of a value and a branch within a function", 24_000_000);
    let mut declarations =
        Budget::new("bytes of types, imports, exports, globals and tables", 64 << 10);
    let mut segments = Budget::new("data segments", 256);
    let mut parts = 0_u32;
    let mut is_composed = false;
    // 1 in the component itself, and more in the modules and components inside it.
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(wasm) {
        let mut new_parts = 0;
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => new_parts = 1,
            Payload::InstanceSection(all) => new_parts = all.count(),
            Payload::ComponentInstanceSection(all) => new_parts = all.count(),
            Payload::ComponentCanonicalSection(all) => new_parts = all.count(),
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
        parts = parts.saturating_add(new_parts);
        is_composed |= new_parts > 0 && depth > 1;
    }
    Ok(if is_composed || parts > MAX_PARTS { Cost::Unknown } else { Cost::Low })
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
        if open_loops > MAX_LOOP_DEPTH || open_blocks.len() > MAX_BLOCK_DEPTH {
            return Err(TooCostly(format!(
                "loops are nested more than {MAX_LOOP_DEPTH} deep, or blocks more than {MAX_BLOCK_DEPTH}"
            ))
            .into());
        }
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
