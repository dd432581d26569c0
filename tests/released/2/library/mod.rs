//! Programs that embed the library, and together use every item that it gained.
//!
//! Results are bound to their types, so that a change of type does not compile.

mod configs;
mod fleets;
#[expect(dead_code, reason = "it only has to compile")]
mod front_end;
mod leases;
mod machines;
mod sessions;
mod traits;

use std::path::Path;

use hwpolicy::{Config, Error, MachineSource, Session};

/// What a program found, as rows of JSON.
pub type Rows = Result<Vec<serde_json::Value>, Box<dyn std::error::Error + Send + Sync>>;

/// Runs the program with this name. `folder` is a copy of the folder above this file, and
/// `executable` is `hwpolicy`, which compiles the plugin.
pub fn run(program: &str, folder: &Path, executable: &Path) -> Rows {
    match program {
        "rules in code" => configs::rules_in_code(folder),
        "plugin in code" => configs::plugin_in_code(folder, executable),
        "site" => configs::site(folder, executable),
        "facts" => machines::facts(folder),
        "health" => machines::health(folder),
        "questions" => sessions::questions(),
        "changes" => sessions::changes(folder),
        "leases" => leases::taken(folder),
        "gaps" => fleets::gaps(folder),
        "plan" => fleets::plan(folder),
        "flips" => fleets::flips(folder),
        "node" => fleets::node(),
        "saved audit" => fleets::saved_audit(folder),
        _ => Err(format!("there is no program `{program}`").into()),
    }
}

fn session_of(config: Config, machine: &str) -> Result<Session, Error> {
    Session::new(config, MachineSource::Named(machine.to_owned()))
}
