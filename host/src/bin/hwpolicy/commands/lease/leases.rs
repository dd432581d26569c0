//! `hwpolicy leases`.

use std::io;
use std::time::Duration;

use anyhow::Result;
use hwpolicy::lease::Occupancy;

use super::show_waiting;
use crate::exit::Exit;
use crate::output::{Output, Table};
use crate::setup::Setup;

const HOLD_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct Args {
    /// Lease every visible device until standard input ends, for a program that shares them out itself
    #[arg(long, value_name = "HOLDER")]
    hold: Option<String>,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let session = setup.session_on_machine()?;
    if let Some(holder) = &args.hold {
        let hold = session.pool()?.hold_all(holder, HOLD_TIMEOUT, show_waiting)?;
        out.json(&hold);
        out.flush();
        io::copy(&mut io::stdin(), &mut io::sink())?;
    } else if out.is_json {
        for device in session.occupancy()? {
            out.json(&device);
        }
    } else {
        table(session.occupancy()?).show(out);
    }
    Ok(Exit::Success)
}

fn table(devices: Vec<Occupancy>) -> Table {
    let mut table = Table::new(["DEVICE", "STATE", "SECONDS", "USER", "PID", "COMMAND"]);
    for device in devices {
        let index = device.index.to_string();
        if device.holders.is_empty() {
            table.row([&index, "free"]);
        }
        for (state, occupants) in [("held", device.holders), ("awaited", device.waiters)] {
            for occupant in occupants {
                let (seconds, pid) = (occupant.seconds.to_string(), occupant.pid.to_string());
                table.row([&index, state, &seconds, &occupant.user, &pid, &occupant.command]);
            }
        }
    }
    table
}
