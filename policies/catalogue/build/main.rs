//! Checks the files under `data/`, and writes them out as constant tables.

mod archs;
mod boards;
mod clouds;
mod files;
mod sources;
#[path = "../src/squash.rs"]
mod squash;
#[allow(dead_code, reason = "this script only writes the records, and the library reads them")]
#[path = "../src/types.rs"]
mod types;
mod vendors;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

/// The error names the file and the entry that is wrong.
type Result<T> = std::result::Result<T, String>;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=data");
    match write_tables() {
        Ok(()) => ExitCode::SUCCESS,
        Err(mistake) => {
            eprintln!("{mistake}");
            ExitCode::FAILURE
        }
    }
}

fn write_tables() -> Result<()> {
    let data = Path::new("data");
    let vendors = vendors::read_all(data)?;
    let instance_types = clouds::read_all(&data.join("clouds"))?;
    let code = format!(
        "/// Every platform's products.\n\
         pub static VENDORS: &[Vendor] = {};\n\
         /// The clouds' kinds of machine, in the order of their letters and digits.\n\
         pub static INSTANCE_TYPES: &[InstanceType] = {};\n",
        as_rust(&vendors),
        as_rust(&instance_types)
    );
    let folder = PathBuf::from(env::var("OUT_DIR").map_err(|error| error.to_string())?);
    fs::write(folder.join("tables.rs"), code).map_err(|error| error.to_string())
}

/// A record's debug form is Rust already, except that a reference needs its `&`.
fn as_rust(records: &impl std::fmt::Debug) -> String {
    format!("{records:#?}")
        .replace("[\n", "&[\n")
        .replace("[]", "&[]")
        .replace("Extras {", "&Extras {")
}
