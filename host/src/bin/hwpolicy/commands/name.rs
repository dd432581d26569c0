//! `hwpolicy name`.

use anyhow::Result;

use crate::exit::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// Names as a driver, a scheduler or a person spells them [default: the visible devices]
    names: Vec<String>,
    /// What to answer: model, key, helion, helion-0.35, jax, jax-0.11, jax-0.12, jax-version, or a plugin's own scheme
    #[arg(long, default_value = "model")]
    scheme: String,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let rows = if args.names.is_empty() {
        let session = setup.session_on_machine()?;
        output::faults(&session.faults()?);
        session.name_devices(&args.scheme)?
    } else {
        setup.session()?.name(&args.scheme, &args.names)?
    };
    if out.is_json {
        out.json_rows(&rows);
        return Ok(Exit::Success);
    }
    // A name that is not known may have fewer fields, so the fullest row gives the columns.
    let Some(widest) = rows.iter().max_by_key(|row| row.fields.iter().count()) else {
        out.line("No accelerator is visible.");
        return Ok(Exit::Success);
    };
    let keys: Vec<_> = widest.fields.iter().map(|(key, _)| key).collect();
    let mut table = Table::new(["input"].iter().chain(&keys).map(|key| key.to_uppercase()));
    for row in &rows {
        let mut cells = vec![row.input.as_deref().unwrap_or("-").to_owned()];
        for key in &keys {
            cells.push(row.fields.get(key).to_string());
        }
        table.row(cells);
    }
    table.show(out);
    Ok(Exit::Success)
}
