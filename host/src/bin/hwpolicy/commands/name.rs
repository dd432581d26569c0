//! `hwpolicy name`.

use anyhow::Result;
use hwpolicy::{Fields, Machine};
use serde::Serialize;

use crate::Exit;
use crate::output::{Output, Table};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// Names as a driver, a scheduler or a person spells them [default: the visible devices]
    names: Vec<String>,
    /// What to answer: model, key, helion, jax, jax-version, or a plugin's own scheme
    #[arg(long, default_value = "model")]
    scheme: String,
}

#[derive(Serialize)]
struct Row {
    input: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<u32>,
    #[serde(flatten)]
    fields: Fields,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let scheme = args.scheme.to_ascii_lowercase();
    let rows: Vec<_> = if args.names.is_empty() {
        let judge = setup.judge()?;
        super::devices::warn_of_faults(judge.machine());
        let named = judge.devices()?.into_iter().zip(judge.name_devices(&scheme)?);
        named
            .map(|(device, fields)| Row { input: device.name, index: Some(device.index), fields })
            .collect()
    } else {
        let named = args
            .names
            .iter()
            .zip(setup.engine()?.judge(Machine::default())?.name(&scheme, &args.names)?);
        named.map(|(name, fields)| Row { input: Some(name.clone()), index: None, fields }).collect()
    };
    if out.is_json {
        rows.iter().for_each(|row| out.json(row));
        return Ok(Exit::Success);
    }
    let Some(widest) = rows.iter().max_by_key(|row| row.fields.iter().count()) else {
        out.line("No accelerator is visible.");
        return Ok(Exit::Success);
    };
    let keys: Vec<_> = widest.fields.iter().map(|(key, _)| key).collect();
    let mut table = Table::new(["input"].iter().chain(&keys).map(|key| key.to_uppercase()));
    for row in &rows {
        let input = row.input.clone().unwrap_or_else(|| "-".into());
        table
            .row([input].into_iter().chain(keys.iter().map(|key| row.fields.get(key).to_string())));
    }
    table.show(out);
    Ok(Exit::Success)
}
