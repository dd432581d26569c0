//! `hwpolicy ctest`.

use std::ffi::OsString;

use anyhow::{Context, Result};

use super::run::{become_command, confined};
use crate::Exit;
use crate::lease::{Lease, keeper};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// The test's command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args, setup: &Setup<'_>) -> Result<Exit> {
    let judge = setup.judge()?;
    let groups = std::env::var("CTEST_RESOURCE_GROUP_COUNT")
        .ok()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0_u16);
    let mut devices = Vec::new();
    for variable in (0..groups).map(|group| format!("CTEST_RESOURCE_GROUP_{group}_GPUS")) {
        for allocation in std::env::var(&variable).unwrap_or_default().split_terminator(';') {
            let id = allocation.split(',').find_map(|item| item.strip_prefix("id:")?.parse().ok());
            let id = id.filter(|id| judge.visible().contains(id)).with_context(|| {
                format!("{variable} is `{allocation}`, which is no visible device; run `hwpolicy export ctest` again")
            })?;
            devices.extend((!devices.contains(&id)).then_some(id));
        }
    }
    // Without a resource file, CTest allocates nothing and the test sees all.
    let (command, snapshot) = confined(
        &args.command,
        judge.machine(),
        if groups == 0 { judge.visible() } else { &devices },
    )?;
    if snapshot.is_some() {
        keeper::keep(Lease::default(), snapshot)?;
    }
    Ok(become_command(command))
}
