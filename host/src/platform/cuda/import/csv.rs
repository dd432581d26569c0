//! `nvidia-smi --query-gpu=… --format=csv`, with any columns.

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Field, add, finish, is_missing, split_failures};
use crate::machine::{Device, Machine, Platform};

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
/// Every other column has a `.` or a `_` in its name.
const PLAIN_COLUMNS: &[&str] =
    &["name", "uuid", "index", "count", "serial", "pstate", "timestamp", "hostname"];
/// These tell a second GPU from a second reading of the first, as `--loop` prints.
const IDENTIFYING: &[&str] = &["index", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id"];

pub fn read(text: &str) -> Result<Machine, (usize, String)> {
    let (mut machine, text) = split_failures(text);
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    // The reader places a record at the blank lines before it.
    let line = |row: &StringRecord| {
        let rest = row
            .position()
            .and_then(|at| Some((at.line() as usize, text.get(at.byte() as usize..)?)));
        rest.map_or(1, |(line, rest)| line + rest.bytes().take_while(|&byte| byte == b'\n').count())
    };
    let rows: Vec<_> =
        reader.into_records().collect::<Result<_, _>>().map_err(|error| (1, error.to_string()))?;
    let mut rows = rows.iter().filter(|row| row.iter().any(|cell| !cell.is_empty()));
    let Some(header) = rows.next() else { return Ok(machine) };
    let columns = columns(header).map_err(|cause| (line(header), cause))?;
    let cell =
        |row, name: &str| StringRecord::get(row, columns.iter().position(|own| own == name)?);

    let mut rows: Vec<_> = rows.filter(|row| *row != header).collect();
    if rows.is_empty() && machine.faults.is_empty() {
        return Err((
            line(header),
            "there is a header and no GPU; the output may be cut short".into(),
        ));
    }
    rows.sort_by_key(|row| cell(row, "index").and_then(|index| index.parse::<u32>().ok()));
    let mut seen = std::collections::HashSet::new();
    for &row in &rows {
        if row.len() != columns.len() {
            return Err((
                line(row),
                format!("the row has {} values, and the header {}", row.len(), columns.len()),
            ));
        }
        let identity: Vec<_> = IDENTIFYING
            .iter()
            .filter_map(|name| cell(row, name))
            .filter(|id| !is_missing(id))
            .collect();
        if !identity.is_empty() && !seen.insert(identity) {
            continue;
        }
        if cell(row, "mig.mode.current").is_some_and(|mode| mode.eq_ignore_ascii_case("enabled")) {
            machine.notes.push(format!(
                "cuda: GPU {} is in MIG mode, and CSV lists no instances; XML does",
                machine.devices.len()
            ));
        }
        let values: Vec<_> =
            COLUMNS.iter().filter_map(|(name, field)| Some((*field, cell(row, name)?))).collect();
        add(&mut machine, Device::new(Platform::Cuda), &values)
            .map_err(|cause| (line(row), cause))?;
    }
    Ok(finish(machine, rows.first().and_then(|row| cell(row, "driver_version"))))
}

/// Their names, without units.
fn columns(header: &StringRecord) -> Result<Vec<String>, String> {
    let name = |cell: &str| {
        let lower = cell.to_ascii_lowercase();
        let (name, unit) =
            lower.split_once('[').map_or((&*lower, "mib]"), |(name, unit)| (name.trim_end(), unit));
        let is_column = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
            && (name.contains(['.', '_']) || PLAIN_COLUMNS.contains(&name));
        match is_column && (unit == "mib]" || !name.starts_with("memory.")) {
            true => Ok(name.into()),
            false => Err(format!(
                "`{cell:.60}` is not a column of nvidia-smi; the first line must be the header of --format=csv, with commas"
            )),
        }
    };
    header.iter().map(name).collect()
}
