//! Machines from the output of vendors' tools, for hosts on which nothing can be installed.

mod nvidia;
mod nvidia_csv;
mod nvidia_xml;
mod rocminfo;

use std::path::Path;

use super::Machine;
use crate::{Mistake, text};

const MAX_FILE_MIB: u64 = 16;

/// The error holds a line number and the cause.
type Reader = fn(&str) -> Result<Machine, (usize, String)>;

const FORMATS: &[(&str, Reader)] = &[
    ("nvidia-smi-xml", nvidia_xml::read),
    ("nvidia-smi-csv", nvidia_csv::read),
    ("rocminfo", rocminfo::read),
];

impl Machine {
    /// Reads a file of `nvidia-smi-xml`, `nvidia-smi-csv` or `rocminfo` output. A tool's report that
    /// the driver is broken becomes a fault.
    pub fn import(format: &str, path: &Path) -> Result<Self, Mistake> {
        let names: Vec<_> = FORMATS.iter().map(|(name, _)| *name).collect();
        let (_, read) = FORMATS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(format))
            .ok_or_else(|| Mistake::new(text::unknown("format", format, &names)))?;
        // Web pages turn the spaces of pasted output into no-break ones.
        let text = text::read_text(path, MAX_FILE_MIB)?.replace('\u{a0}', " ");
        let machine =
            if text.trim().is_empty() { Err((1, "the file is empty".into())) } else { read(&text) };
        let machine = machine.map_err(|(line, cause)| {
            Mistake::new(cause).at(format!("{}:{line}", path.display()))
        })?;
        machine.checked().map_err(|mistake| mistake.at(path.display()))
    }
}

/// Whether a line holds any of these lower-case texts, in any case.
fn mentions(line: &str, signs: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    signs.iter().any(|sign| line.contains(sign))
}
