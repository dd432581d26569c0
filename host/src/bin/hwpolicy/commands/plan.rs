//! `hwpolicy plan`.

use anyhow::Result;
use hwpolicy::{Error, PlanRequest};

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
        let list = |kind, text: &str| {
            PlanRequest::new(kind, text.split(',').filter(|_| !text.trim().is_empty()))
        };
        let one =
            |kind, item: &Option<String>| item.as_ref().map(|item| PlanRequest::new(kind, [item]));
        let own = self.kind.as_deref().map(|text| text.split_once('=').unwrap_or((text, "")));
        None.or(self.groups.as_deref().map(|text| list("groups", text)))
            .or(self.mig.as_deref().map(|text| list("mig", text)))
            .or(own.map(|(kind, text)| list(kind, text)))
            .or(one("min-count", &self.min_count))
            .or(one("equal", &self.equal))
            .unwrap_or(PlanRequest::new("modes", &self.mode))
    }
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let request = args.device.into_iter().fold(args.how.request(), PlanRequest::device);
    let request =
        args.max_groups.iter().fold(request, |request, most| request.option("max-groups", most));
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
