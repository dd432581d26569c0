//! `hwpolicy plan`.

use anyhow::Result;
use hwpolicy::{Error, PlanRequest};

use crate::common::TestContext;
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    how: How,
    /// With --min-count, the most groups to make
    #[arg(long, value_name = "N", requires = "min_count", allow_negative_numbers = true)]
    max_groups: Option<String>,
    /// The device's index [default: the first visible one]
    #[arg(long, value_name = "INDEX")]
    device: Option<u32>,
    #[command(flatten)]
    context: TestContext,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct How {
    /// Groups of these sizes: N, N%, N:backfill, auto or rest
    #[arg(long, value_name = "LIST", allow_negative_numbers = true)]
    groups: Option<String>,
    /// As many groups as fit, of at least N units each
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    min_count: Option<String>,
    /// N groups of one size
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    equal: Option<String>,
    /// MIG instances, such as 3g.40gb,2g.20gb
    #[arg(long, value_name = "PROFILES")]
    mig: Option<String>,
    /// An AMD partition mode, such as CPX or CPX/NPS4
    #[arg(long)]
    mode: Option<String>,
    /// List the model's partition modes or MIG profiles
    #[arg(long)]
    modes: bool,
    /// A plugin's own kind of plan
    #[arg(long, value_name = "KIND[=LIST]")]
    kind: Option<String>,
}

impl How {
    fn request(&self) -> PlanRequest {
        if let Some(list) = &self.groups {
            request_of_list("groups", list)
        } else if let Some(list) = &self.mig {
            request_of_list("mig", list)
        } else if let Some(count) = &self.min_count {
            PlanRequest::new("min-count", [count])
        } else if let Some(count) = &self.equal {
            PlanRequest::new("equal", [count])
        } else if let Some(typed) = &self.kind {
            let (kind, list) = typed.split_once('=').unwrap_or((typed, ""));
            request_of_list(kind, list)
        } else {
            // `--mode` asks for one mode, and `--modes` for all by naming none.
            PlanRequest::new("modes", &self.mode)
        }
    }
}

/// A request whose items have commas between them. A blank list has none.
fn request_of_list(kind: &str, list: &str) -> PlanRequest {
    let items = if list.trim().is_empty() { Vec::new() } else { list.split(',').collect() };
    PlanRequest::new(kind, items)
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let mut request = args.how.request().for_test(args.context.any_test());
    if let Some(index) = args.device {
        request = request.device(index);
    }
    if let Some(most) = &args.max_groups {
        request = request.option("max-groups", most);
    }
    match setup.session_on_machine()?.plan(&request) {
        Ok(plan) if out.is_json => out.json(&plan),
        Ok(plan) => output::plan::show(&plan, out),
        Err(Error::Refusal(refusal)) => {
            if out.is_json {
                out.json(&refusal);
            } else {
                out.line(format_args!(
                    "{}: {}",
                    out.paint(output::BAD, &refusal.class),
                    refusal.reason
                ));
            }
            return Ok(Exit::No);
        }
        Err(other) => return Err(other.into()),
    }
    Ok(Exit::Success)
}
