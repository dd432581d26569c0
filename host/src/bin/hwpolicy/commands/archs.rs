//! `hwpolicy archs`.

use anyhow::Result;
use hwpolicy::{Outcome, printable};
use serde_json::json;

use crate::Exit;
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

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let mut config = setup.config()?;
    if let Some(list) = &args.targets {
        // CMake joins its lists with semicolons.
        config = config.targets(list.split([',', ';', ' ']).filter(|target| !target.is_empty()))?;
    }
    let is_chosen = args.local || config.has_targets();
    let engine = setup.engine_with(config)?;
    let needs = args.requirement.as_deref().unwrap_or("count >= 1");
    let judged =
        if args.local { engine.archs_of(setup.machine()?, needs)? } else { engine.archs(needs)? };
    let with = |outcome| judged.iter().filter(move |judged| judged.verdict.outcome == outcome);
    let mut table = Table::new(["ARCH", "FACT", "VALUE"]);
    for met in with(Outcome::Run) {
        if out.is_json {
            out.json(&json!({"arch": met.arch, "numbers": met.numbers}));
        } else if args.numbers {
            met.numbers
                .iter()
                .for_each(|(fact, value)| table.row([&met.arch, fact, &value.to_string()]));
        } else {
            out.line(printable(&met.arch));
        }
    }
    if args.numbers && !out.is_json {
        table.show(out);
    }
    out.flush();
    let Some(first) = with(Outcome::Undecided).next() else { return Ok(Exit::Success) };
    let archs: Vec<_> = with(Outcome::Undecided).map(|judged| judged.arch.as_str()).collect();
    output::warning(&format!(
        "undecided, and not listed: {} ({})",
        archs.join(", "),
        first.verdict.reason
    ));
    // The whole catalogue always has gaps, but an architecture that was asked for must not vanish.
    Ok(if is_chosen { Exit::Undecided } else { Exit::Success })
}
