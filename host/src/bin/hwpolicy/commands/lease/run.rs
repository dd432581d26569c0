//! `hwpolicy run`.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result};
use hwpolicy::lease::{LeaseRequest, Leased};
use itertools::Itertools;

use super::{Descendants, child, keeper, reaper, show_waiting};
use crate::common::{TestContext, seconds};
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// What the command needs, such as 'H100 and linked >= 2'
    requirement: String,
    /// Lease one of N equal groups of a device, and confine the command to it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    share: Option<u32>,
    /// Give up with exit 99 after waiting this long
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    timeout: Duration,
    /// What becomes of processes that the command leaves behind
    #[arg(long, value_name = "FATE", default_value = "leave", ignore_case = true)]
    descendants: Descendants,
    #[command(flatten)]
    context: TestContext,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let mut request = LeaseRequest::new(args.context.test(&args.requirement))
        .timeout(args.timeout)
        .holder(args.command.iter().map(|word| word.display()).join(" "));
    if let Some(groups) = args.share {
        request = request.share(groups);
    }
    setup.note_inherited_machine();
    match setup.session()?.lease(&request, show_waiting)? {
        Leased::Held(lease) => {
            let command = child::command(&args.command, &lease)?;
            setup.show_ailments();
            setup.show_logs();
            if args.descendants != Descendants::Leave {
                return reaper::run(command, lease, args.descendants)
                    .context("cannot keep the lease");
            }
            keeper::keep(lease).context("cannot keep the lease")?;
            Ok(child::exec(command))
        }
        Leased::Denied(verdict) => {
            if out.is_json {
                out.json(&verdict);
            } else {
                let outcome = out.paint(output::style(verdict.outcome), verdict.outcome.name());
                out.line(format_args!("{outcome}: {}", verdict.reason));
            }
            Ok(verdict.outcome.into())
        }
    }
}
