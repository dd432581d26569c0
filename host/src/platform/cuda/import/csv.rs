//! `nvidia-smi --query-gpu=… --format=csv`, with any columns.

use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord, Trim};

use super::health::{self, Place};
use super::{Field, add_device, finish, is_missing, set_versions, take_failures};
use crate::machine::{Device, Machine, Platform};
use crate::platform::import::{BadLine, paste};

/// The columns that become a device's keys. `health` reads more, and any others are allowed.
const COLUMNS: &[(&str, Field)] = &[
    ("name", Field::Name),
    ("gpu_name", Field::Name),
    ("uuid", Field::Uuid),
    ("gpu_uuid", Field::Uuid),
    ("pci.device_id", Field::PciId),
    ("pci.bus_id", Field::PciAddress),
    ("gpu_bus_id", Field::PciAddress),
    ("memory.total", Field::Memory),
    ("memory.free", Field::FreeMemory),
    ("compute_cap", Field::Capability),
];
/// The columns whose name is one plain word. Every other has a `.` or a `_` in it.
const PLAIN_COLUMNS: &[&str] =
    &["name", "uuid", "index", "count", "serial", "pstate", "timestamp", "hostname"];
/// These tell a second GPU from a second reading of the first, as `--loop` prints.
const IDENTIFYING: &[&str] = &["index", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id"];

struct Row {
    /// From 1.
    line: usize,
    cells: StringRecord,
}

/// The names of the columns, in lower case and without their units.
struct Header {
    names: Vec<String>,
}

pub fn read(text: &str) -> Result<Machine, BadLine> {
    let mut machine = Machine::default();
    let mut rows = parse_rows(&tools_lines(&take_failures(text, &mut machine)))?;
    if rows.is_empty() {
        if machine.faults.is_empty() {
            return Err(BadLine::new(1, "this has no header of `nvidia-smi --format=csv`"));
        }
        return Ok(machine);
    }
    let first_row = rows.remove(0);
    let header = Header::parse(&first_row)?;
    // Output that was appended to a file repeats the header.
    rows.retain(|row| row.cells != first_row.cells);
    if rows.is_empty() && machine.faults.is_empty() {
        let message = "there is a header and no GPU; the output may be cut short";
        return Err(BadLine::new(first_row.line, message));
    }
    rows.sort_by_key(|row| header.gpu_index(row));

    let mut seen_gpus = HashSet::new();
    for row in &rows {
        let (values, columns) = (row.cells.len(), header.names.len());
        if values != columns {
            let message = format!("the row has {values} values, and the header {columns}");
            return Err(BadLine::new(row.line, message));
        }
        let identity = header.identity(row);
        let is_new_gpu = identity.is_empty() || seen_gpus.insert(identity);
        if is_new_gpu {
            add_gpu(&mut machine, &header, row)?;
        }
    }
    let driver_version = rows.first().and_then(|row| header.cell(row, "driver_version"));
    set_versions(&mut machine, driver_version, None);
    finish(&mut machine);
    Ok(machine)
}

/// Blanks the lines that are not the tool's: remarks, all before the header, and all from the prompt
/// that follows the output. With no header it keeps the rest, so that the error can point to it.
fn tools_lines(text: &str) -> String {
    let header = text.lines().position(is_header);
    let mut kept = "\n".repeat(header.unwrap_or(0));
    for line in text.lines().skip(header.unwrap_or(0)) {
        let is_prompt = paste::is_prompt(line);
        if is_prompt && header.is_some() {
            break;
        }
        if !is_prompt && !paste::is_remark(line) {
            kept.push_str(line);
        }
        kept.push('\n');
    }
    kept
}

/// Whether a line names only columns, and one of those that we read.
fn is_header(line: &str) -> bool {
    let names: Option<Vec<String>> = line.split(',').map(|it| column_name(it.trim())).collect();
    let is_read = |name: &String| COLUMNS.iter().any(|(column, _)| column == name);
    names.is_some_and(|names| names.iter().any(is_read))
}

/// The rows that are not blank.
fn parse_rows(text: &str) -> Result<Vec<Row>, BadLine> {
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(Trim::All);
    let mut rows = Vec::new();
    for record in reader.from_reader(text.as_bytes()).into_records() {
        let cells = record.map_err(|error| BadLine::new(1, error.to_string()))?;
        if !cells.iter().all(str::is_empty) {
            rows.push(Row { line: line_of(&cells, text), cells });
        }
    }
    Ok(rows)
}

fn line_of(record: &StringRecord, text: &str) -> usize {
    let Some(position) = record.position() else {
        return 1;
    };
    // The reader counts the blank lines before a record as a part of it.
    let from_there = text.get(position.byte() as usize..).unwrap_or_default();
    let blank_lines = from_there.len() - from_there.trim_start_matches('\n').len();
    position.line() as usize + blank_lines
}

fn add_gpu(machine: &mut Machine, header: &Header, row: &Row) -> Result<(), BadLine> {
    let mut device = Device::new(Platform::Cuda);
    let find =
        |place: &Place| place.columns.iter().filter_map(|name| header.cell(row, name)).collect();
    device.facts = health::facts(find, row.cells.iter());
    if let Some(mode) = header.cell(row, "mig.mode.current")
        && mode.eq_ignore_ascii_case("enabled")
    {
        let index = machine.devices.len();
        let note =
            format!("cuda: GPU {index} is in MIG mode, and CSV lists no instances; XML does");
        machine.notes.push(note);
        device.partition = Some("MIG".into());
    }
    let mut values = Vec::new();
    for &(name, field) in COLUMNS {
        if let Some(value) = header.cell(row, name) {
            values.push((field, value));
        }
    }
    add_device(machine, device, &values).map_err(|message| BadLine::new(row.line, message))
}

impl Header {
    fn parse(row: &Row) -> Result<Self, BadLine> {
        let mut names = Vec::new();
        for cell in &row.cells {
            let Some(name) = column_name(cell) else {
                let message = format!(
                    "`{cell:.60}` is not a column of nvidia-smi; the first line must be the header \
                     of --format=csv, with commas"
                );
                return Err(BadLine::new(row.line, message));
            };
            names.push(name);
        }
        Ok(Self { names })
    }

    /// A row's value in the first column of this name.
    fn cell<'a>(&self, row: &'a Row, column: &str) -> Option<&'a str> {
        let position = self.names.iter().position(|name| name == column)?;
        row.cells.get(position)
    }

    fn gpu_index(&self, row: &Row) -> Option<u32> {
        self.cell(row, "index")?.parse().ok()
    }

    /// A row's values in the [`IDENTIFYING`] columns. It is empty if there are none.
    fn identity<'a>(&self, row: &'a Row) -> Vec<&'a str> {
        let mut identity = Vec::new();
        for column in IDENTIFYING {
            if let Some(value) = self.cell(row, column)
                && !is_missing(value)
            {
                identity.push(value);
            }
        }
        identity
    }
}

/// `memory.total` for `memory.total [MiB]`. `None` if the cell is no header that the tool prints, or
/// gives memory in another unit.
fn column_name(cell: &str) -> Option<String> {
    let cell = cell.to_ascii_lowercase();
    let (name, has_other_unit) = match cell.split_once('[') {
        Some((name, unit)) => (name.trim_end(), unit != "mib]"),
        None => (cell.as_str(), false),
    };
    if name.starts_with("memory.") && has_other_unit {
        return None;
    }
    let is_identifier = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '_');
    let could_be_column = name.contains(['.', '_']) || PLAIN_COLUMNS.contains(&name);
    if is_identifier && could_be_column { Some(name.to_owned()) } else { None }
}
