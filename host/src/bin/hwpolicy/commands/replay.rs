//! `hwpolicy replay`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hwpolicy::Replayed;

use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// A decision log, or some of its lines
    log: PathBuf,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let options = &setup.options;
    ensure!(
        options.machine.is_none() && options.facts.is_empty() && options.expect.is_none(),
        "each line has its own machine and facts, so --machine, --set and --expect do not apply"
    );
    let (mut judged, mut differing, mut by_other_policies) = (0, 0, 0);
    let mut error_exit = None;
    for replayed in setup.session()?.replay(&args.log)? {
        match replayed {
            Ok(replayed) => {
                judged += 1;
                differing += usize::from(!replayed.agrees);
                by_other_policies += usize::from(!replayed.same_policies);
                show(&replayed, out);
            }
            Err(error) => {
                let error = error.into();
                out.flush();
                output::error(&error);
                error_exit.get_or_insert(Exit::from(&error));
            }
        }
    }
    ensure!(judged > 0 || error_exit.is_some(), "{} holds no decision", args.log.display());
    if !out.is_json {
        out.line(format_args!("{judged} replayed, {differing} different"));
    }
    out.flush();
    if by_other_policies > 0 {
        output::note(&format!("other policies than these decided {by_other_policies} of them"));
    }
    Ok(error_exit.unwrap_or(if differing == 0 { Exit::Success } else { Exit::No }))
}

fn show(replayed: &Replayed, out: &mut Output) {
    let Replayed { line, id, needs, logged, verdict, reason, .. } = replayed;
    if out.is_json {
        out.json(replayed);
    } else if !replayed.agrees {
        let test = id.as_ref().unwrap_or(needs);
        let now = if verdict == logged { "run on other devices" } else { verdict };
        out.line(format_args!("line {line}: {test:.200}: was {logged}, now {now}: {reason}"));
    }
}
