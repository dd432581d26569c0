//! Machines from the output of vendors' tools, for hosts on which nothing can be installed.

pub mod paste;

use std::path::Path;

use super::{snapshot, vendors};
use crate::error::Mistake;
use crate::machine::Machine;
use crate::{input, text};

const MAX_FILE_MIB: u64 = 16;

/// Converts the output of one tool.
pub(crate) struct Importer {
    /// Its name after `hwpolicy snapshot --from`.
    pub format: &'static str,
    pub read: fn(&str) -> Result<Machine, BadLine>,
}

/// Why a tool's output cannot be read, and where.
pub(crate) struct BadLine {
    /// From 1.
    number: usize,
    message: String,
}

impl BadLine {
    pub fn new(number: usize, message: impl Into<String>) -> Self {
        Self { number, message: message.into() }
    }
}

impl Machine {
    /// The formats that [`import`](Self::import) reads, such as `nvidia-smi-xml` and `rocminfo`.
    pub fn import_formats() -> Vec<&'static str> {
        importers().map(|importer| importer.format).collect()
    }

    /// Reads a file that holds the output of a vendor's tool. If the tool reports that the driver is
    /// broken, that becomes a fault.
    ///
    /// # Errors
    /// If the format is unknown, or the file is not in it or is larger than 16 MiB.
    pub fn import(format: &str, path: &Path) -> Result<Self, Mistake> {
        let Some(importer) = importers().find(|known| known.format.eq_ignore_ascii_case(format))
        else {
            return Err(Mistake::new(text::unknown("format", format, &Self::import_formats())));
        };
        // A tool may print any bytes as the name of a process, which we never read.
        let bytes = input::read_bytes(path, MAX_FILE_MIB)?;
        let text = paste::cleaned(&String::from_utf8_lossy(&bytes));
        let imported = if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            Err(BadLine::new(1, "this is UTF-16, as PowerShell writes; save the file as UTF-8"))
        } else if text.trim().is_empty() {
            Err(BadLine::new(1, "the file is empty"))
        } else {
            (importer.read)(&text)
        };
        match imported {
            Ok(machine) => snapshot::checked(machine).map_err(|mistake| mistake.at(path.display())),
            Err(BadLine { number, message }) => {
                Err(Mistake::new(message).at(format!("{}:{number}", path.display())))
            }
        }
    }
}

fn importers() -> impl Iterator<Item = &'static Importer> {
    vendors().flat_map(|vendor| vendor.importers)
}

/// Whether a line holds any of these phrases, whatever its letter case. Give them in lower case.
pub fn mentions(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

/// Refuses a value that had bytes which are not UTF-8.
pub fn check_text(value: &str) -> Result<(), String> {
    if value.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!("`{value:.60}` is not UTF-8 text; save the file as UTF-8"));
    }
    Ok(())
}
