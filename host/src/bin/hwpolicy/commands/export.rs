//! `hwpolicy export`.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::common::TestContext;
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    format: Format,
    /// Also export this word, such as fp8 or one of [define], if the machine meets it
    #[arg(long, value_name = "WORD")]
    feature: Vec<String>,
    /// For Slurm: the node's name [default: this host's]
    #[arg(long)]
    node: Option<String>,
    /// For Slurm: the device files, such as '/dev/dri/renderD[128-135]'
    #[arg(long, value_name = "PATTERN")]
    files: Option<String>,
    #[command(flatten)]
    context: TestContext,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Tags for buildkite-agent
    Buildkite,
    /// Lines for slurm.conf and gres.conf
    Slurm,
    /// A feature file for Node Feature Discovery
    Nfd,
    /// A file for `ctest --resource-spec-file`
    Ctest,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    ensure!(
        args.context.is_empty() || matches!(args.format, Format::Ctest),
        "only `export ctest` takes --id and --label; a node's labels are the same for every test"
    );
    let session = setup.session_on_machine()?;
    let node = session.node(&args.feature)?;
    setup.show_ailments();
    let text = match args.format {
        Format::Buildkite => node.buildkite_tags(),
        Format::Nfd => node.nfd_features(),
        Format::Slurm => {
            let name = args.node.clone().unwrap_or_else(short_host_name);
            node.slurm_lines(&name, args.files.as_deref())?
        }
        Format::Ctest => {
            out.json(&session.ctest_resources(&args.context.any_test())?);
            return Ok(Exit::Success);
        }
    };
    if node.is_mixed() {
        output::warning(
            "the devices differ, so only a job that is planned for just this mix will ask for it",
        );
    }
    if out.is_json {
        out.json(&json!({"text": text}));
    } else {
        out.line(text);
    }
    Ok(Exit::Success)
}

/// Without its domain, as Slurm names a node.
fn short_host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    name.trim().split('.').next().unwrap_or_default().into()
}
