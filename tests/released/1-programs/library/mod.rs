//! Programs that embed the library, and together use every public item of it.
//!
//! Results are bound to their types, so that a change of type does not compile.

mod answers;
mod configs;
mod errors;
mod machines;
mod sessions;
mod traits;
mod verdicts;

use std::path::Path;

use hwpolicy::{Config, Engine, Error, Judge};

/// What a program found, as rows of JSON.
pub type Rows = Result<Vec<serde_json::Value>, Box<dyn std::error::Error + Send + Sync>>;

/// Runs the program with this name. `folder` is a copy of the folder above this file.
pub fn run(program: &str, folder: &Path) -> Rows {
    match program {
        "configuration" => configs::files_and_facts(folder),
        "plugins" => configs::plugins(folder),
        "machines" => machines::built_and_read(folder),
        "probe" => machines::probed(folder),
        "diagnosis" => machines::diagnosed(folder),
        "verdicts" => verdicts::judged(folder),
        "context" => verdicts::with_context(folder),
        "devices" => answers::devices_and_names(folder),
        "archs" => answers::archs(),
        "marks" => answers::marks(),
        "plans" => answers::plans(),
        "values" => Ok(answers::values()),
        "mistakes" => errors::mistakes(),
        "failures" => errors::failures(folder),
        "refusals" => errors::refusals(),
        "session" => sessions::asked(folder),
        _ => Err(format!("there is no program `{program}`").into()),
    }
}

fn judge_of(config: Config, machine: &str) -> Result<Judge, Error> {
    let engine: Engine = Engine::new(config)?;
    engine.judge(engine.machine(machine)?)
}

/// The configuration in `../plugin`, with its cache inside `folder`.
fn with_plugin(folder: &Path) -> Result<Config, Error> {
    let config = Config::load(&folder.join("plugin/hwpolicy.toml"))?;
    Ok(config.cache(Some(folder.join("cache"))))
}
