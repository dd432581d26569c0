//! `hwpolicy archs`.

use anyhow::Result;
use hwpolicy::Outcome;

use crate::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// What an architecture must have, such as 'mfma and fp8' [default: list all]
    requirement: Option<String>,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let judged = setup.engine()?.archs(args.requirement.as_deref().unwrap_or("count >= 1"))?;
    let with = |outcome| judged.iter().filter(move |judged| judged.verdict.outcome == outcome);
    for met in with(Outcome::Run) {
        if out.is_json {
            out.json(&serde_json::json!({"arch": met.arch}));
        } else {
            out.line(hwpolicy::printable(&met.arch));
        }
    }
    out.flush();
    if let Some(first) = with(Outcome::Undecided).next() {
        let archs: Vec<_> = with(Outcome::Undecided).map(|judged| judged.arch.as_str()).collect();
        output::warning(&format!(
            "undecided, and not listed: {} ({})",
            archs.join(", "),
            first.verdict.reason
        ));
    }
    Ok(Exit::Success)
}
