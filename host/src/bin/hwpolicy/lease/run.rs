//! `hwpolicy run`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hwpolicy::{Judge, Machine, Outcome, PlanRequest, Test};
use tempfile::TempPath;

use crate::Exit;
use crate::lease::{self, Pool, Wish, keeper};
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
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = crate::args::seconds)]
    timeout: Duration,
    /// The test's id, for plugins
    #[arg(long)]
    id: Option<String>,
    /// A label of the test, for plugins
    #[arg(long)]
    label: Vec<String>,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let judge = setup.judge()?;
    let pool = Pool::new(judge.machine(), judge.visible());
    let test = args.id.iter().fold(Test::new(&args.requirement), Test::id);
    let test = args.label.iter().fold(test, Test::label).among(pool.devices());
    let verdict = judge.eval(test.clone())?;
    if verdict.outcome != Outcome::Run {
        if out.is_json {
            out.json(&verdict);
        } else {
            out.line(format_args!(
                "{}: {}",
                out.paint(output::style(verdict.outcome), verdict.outcome.name()),
                verdict.reason
            ));
        }
        return Ok(if verdict.outcome == Outcome::Skip { Exit::Skip } else { Exit::Undecided });
    }
    let sets = judge.smallest_sets(&test)?;
    let first = sets.first().ok_or(hwpolicy::Error::Undecided(
        "no set of devices gives run when it alone is visible".into(),
    ))?;
    if let Some(shares) = args.share {
        ensure!(
            first.len() == 1,
            "--share divides one device, and the requirement needs {}",
            first.len()
        );
        group(setup, &judge, first, shares, 0)?;
    }
    let words: Vec<_> = args.command.iter().map(|word| word.to_string_lossy()).collect();
    let wish =
        Wish { sets: &sets, shares: args.share, timeout: args.timeout, command: words.join(" ") };
    let lease = pool.acquire(&wish)?.ok_or_else(|| timed_out(args.timeout))?;

    let (mut command, snapshot) = confined(&args.command, judge.machine(), &lease.devices)?;
    command.env(lease::VARIABLE, pool.variable(&lease.devices, lease.share));
    if let Some((shares, share)) = args.share.zip(lease.share) {
        command
            .envs(group(setup, &judge, &lease.devices, shares, share)?.env)
            .env("HWPOLICY_SHARE", share.to_string());
    }
    setup.show_logs();
    keeper::keep(lease, snapshot).context("cannot keep the lease")?;
    Ok(become_command(command))
}

pub fn timed_out(timeout: Duration) -> hwpolicy::Error {
    hwpolicy::Error::Undecided(format!(
        "no device came free in {} s; `hwpolicy leases` shows who has them",
        timeout.as_secs_f32()
    ))
}

/// A command that sees only these devices, and the snapshot that it reads if it does not probe.
pub fn confined(
    words: &[OsString],
    machine: &Machine,
    devices: &[u32],
) -> Result<(Command, Option<TempPath>)> {
    let (program, arguments) = words.split_first().context("no command was given")?;
    let mut command = Command::new(program);
    // The expectation is of the whole runner, and has been checked.
    command.args(arguments).envs(machine.mask(devices)?).env_remove("HWPOLICY_EXPECT");
    if std::env::var_os("HWPOLICY_MACHINE").is_none_or(|name| name.is_empty()) {
        return Ok((command, None));
    }
    let mut file = tempfile::Builder::new().prefix("hwpolicy-").suffix(".json").tempfile()?;
    file.write_all(&serde_json::to_vec(&showing(machine, devices)?)?)?;
    command.env("HWPOLICY_MACHINE", file.path());
    Ok((command, Some(file.into_temp_path())))
}

/// Returns only if the command cannot be started, and then as a shell does.
pub fn become_command(mut command: Command) -> Exit {
    let error = command.exec();
    output::error(&anyhow::anyhow!("cannot run {}: {error}", command.get_program().display()));
    if error.kind() == io::ErrorKind::NotFound { Exit::NotFound } else { Exit::NotExecutable }
}

fn showing(machine: &Machine, devices: &[u32]) -> Result<Machine> {
    let mut shown = machine.clone();
    shown.env.extend(machine.mask(devices)?);
    Ok(shown)
}

/// Planned on the machine as the command will see it, since masks count visible devices.
fn group(
    setup: &Setup<'_>,
    judge: &Judge,
    device: &[u32],
    shares: u32,
    share: u32,
) -> Result<hwpolicy::Group> {
    let plan = setup
        .engine()?
        .judge_other(showing(judge.machine(), device)?)?
        .plan(&PlanRequest::new("equal", [shares]))?;
    plan.groups.into_iter().nth(share as usize).context("the plan has too few groups")
}
