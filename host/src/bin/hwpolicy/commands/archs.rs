//! `hwpolicy archs`.

use anyhow::Result;
use hwpolicy::printable;
use itertools::Itertools;
use serde_json::json;

use crate::exit::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// What an architecture must have, such as 'mfma and fp8' [default: list all]
    requirement: Option<String>,
    /// List only the architectures of this machine's visible devices
    #[arg(long)]
    local: bool,
    /// List only these, such as gfx90a:xnack+,gfx942 [default: `targets` in the configuration]
    #[arg(long, value_name = "LIST")]
    targets: Option<String>,
    /// Show each architecture's numeric capabilities
    #[arg(long)]
    numbers: bool,
}

pub fn run(args: &Args, setup: &mut Setup, out: &mut Output) -> Result<Exit> {
    if let Some(list) = &args.targets {
        // CMake joins its lists with semicolons.
        let targets = list.split([',', ';', ' ']).filter(|target| !target.is_empty());
        setup.options.targets = Some(targets.map(String::from).collect());
    }
    let session = if args.local { setup.session_on_machine()? } else { setup.session()? };
    let list = session.arch_list(args.requirement.as_deref(), args.local)?;
    let mut table = Table::new(["ARCH", "FACT", "VALUE"]);
    for met in &list.met {
        if out.is_json {
            out.json(&json!({"arch": met.arch, "numbers": met.numbers}));
        } else if args.numbers {
            for (fact, value) in met.numbers.iter() {
                table.row([&met.arch, fact, &value.to_string()]);
            }
        } else {
            out.line(printable(&met.arch));
        }
    }
    if args.numbers && !out.is_json {
        table.show(out);
    }
    out.flush();
    if let Some(first) = list.undecided.first() {
        let archs = list.undecided.iter().map(|judged| &judged.arch).join(", ");
        output::warning(&format!("undecided, and not listed: {archs} ({})", first.verdict.reason));
    }
    Ok(if list.is_settled() { Exit::Success } else { Exit::Undecided })
}
