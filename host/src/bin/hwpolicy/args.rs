//! The arguments, and their help.

use clap::{Parser, Subcommand};

use crate::commands::{
    archs, audit, eval, export, fleet, generate, marks, name, plan, policy, replay, snapshot,
};
use crate::common::{Common, TestContext};

/// Decides whether a test runs on this machine's accelerators, and says why.
#[derive(Parser)]
#[command(
    name = "hwpolicy",
    version,
    after_help = "Exit codes: 0 run or success, 77 skip, 99 undecided or a policy failed, 2 bad input, 1 no."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten, next_help_heading = "Common options")]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge a requirement: run, skip or undecided
    #[command(after_help = "Example: hwpolicy eval --machine 8xH100 'cc >= 9.0 and count >= 2'")]
    Eval(eval::Args),
    /// List the visible devices
    #[command(after_help = "Example: hwpolicy devices --machine 2xA100-80GB,L4")]
    Devices(TestContext),
    /// Say what each platform's probe looked for and found, and what would help
    #[command(after_help = "Example: hwpolicy doctor --platform rocm")]
    Doctor,
    /// Write the machine's facts as JSON, for --machine
    #[command(after_help = "Example: hwpolicy snapshot > runner.json")]
    Snapshot(snapshot::Args),
    /// Identify device names
    #[command(after_help = "Example: hwpolicy name 'NVIDIA H100 80GB HBM3' nvidia-tesla-a100")]
    Name(name::Args),
    /// List the architectures that meet a requirement
    #[command(after_help = "Example: hwpolicy archs 'fp8 and not cuda'")]
    Archs(archs::Args),
    /// Give a test its marks, from the hardware that it is written for
    #[command(after_help = "Example: hwpolicy marks --res cuda=H100 --res rocm=MI325 --cards 2")]
    Marks(marks::Args),
    /// Divide a device into groups; nothing is changed
    #[command(after_help = "Example: hwpolicy plan --machine MI300X --groups 25%,64,rest")]
    Plan(plan::Args),
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    Lease(crate::commands::lease::Command),
    /// Stands in for `run`, `leases` and `ctest`, to tell the user that they need Linux
    #[cfg(not(target_os = "linux"))]
    #[command(hide = true, aliases = ["leases", "ctest"])]
    Run {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Find the tests of any pytest suite that never run, with no GPU
    #[command(
        after_help = "Example: hwpolicy audit --runner 4xA10G --runner 4xH100 --try B200 -- pytest test"
    )]
    Audit(audit::Args),
    /// Judge many tests against many runners
    #[command(subcommand)]
    Fleet(fleet::Command),
    /// Write the machine's facts for a scheduler
    #[command(after_help = "Example: hwpolicy export buildkite --feature fp8")]
    Export(export::Args),
    /// Answer requests, one JSON object a line, on standard input and output
    #[command(after_help = r#"Example: echo '{"op": "eval", "needs": "fp8"}' | hwpolicy serve"#)]
    Serve,
    /// Show the effective configuration, with the source of each line and the digests
    #[command(after_help = "Example: hwpolicy config --json")]
    Config,
    /// Judge the lines of a decision log again
    #[command(after_help = "Example: hwpolicy replay decisions.jsonl")]
    Replay(replay::Args),
    /// Write completions, man pages or schemas
    #[command(subcommand)]
    Generate(generate::Command),
    /// Work on a plugin
    #[command(subcommand)]
    Policy(policy::Command),
}
