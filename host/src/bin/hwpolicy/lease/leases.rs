//! `hwpolicy leases`.

use std::io;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::Exit;
use crate::lease::board::Board;
use crate::lease::{Pool, Wish};
use crate::output::{Output, Table};
use crate::setup::Setup;

const HOLD_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct Args {
    /// Lease every visible device until standard input ends, for a program that shares them out itself
    #[arg(long, value_name = "HOLDER")]
    hold: Option<String>,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let judge = setup.judge()?;
    let pool = Pool::new(judge.machine(), judge.visible());
    if let Some(holder) = &args.hold {
        let wish = Wish {
            sets: &[pool.devices()],
            shares: None,
            timeout: HOLD_TIMEOUT,
            command: holder.clone(),
        };
        let lease = pool.acquire(&wish)?.ok_or_else(|| super::run::timed_out(HOLD_TIMEOUT))?;
        let each = lease
            .devices
            .iter()
            .map(|&index| json!({"index": index, "lease": pool.variable(&[index], None)}));
        out.json(&json!({"devices": each.collect::<Vec<_>>()}));
        out.flush();
        io::copy(&mut io::stdin(), &mut io::sink())?;
        return Ok(Exit::Success);
    }
    let notices = Board::open()?.notices()?;
    let mut table = Table::new(["DEVICE", "STATE", "SECONDS", "USER", "PID", "COMMAND"]);
    for index in pool.devices() {
        // A nested run's name has its scope at the end.
        let is_on_it = |name: &String| {
            name.strip_prefix(pool.key(index))
                .is_some_and(|scope| scope.is_empty() || scope.starts_with('.'))
        };
        let (holders, waiters): (Vec<_>, Vec<_>) = notices
            .iter()
            .filter(|notice| notice.devices.iter().any(is_on_it))
            .partition(|notice| notice.holds);
        if out.is_json {
            let [holders, waiters] = [holders, waiters].map(|notices| {
                let row = |own: &&crate::lease::board::Notice| json!({"pid": own.ticket.1, "user": own.user, "seconds": own.age_seconds(), "command": own.command});
                notices.iter().map(row).collect::<Vec<_>>()
            });
            out.json(&json!({"index": index, "holders": holders, "waiters": waiters}));
            continue;
        }
        if holders.is_empty() {
            table.row([index.to_string(), "free".into()]);
        }
        for notice in holders.into_iter().chain(waiters) {
            let state = if notice.holds { "held" } else { "awaited" };
            table.row([
                &index.to_string(),
                state,
                &notice.age_seconds().to_string(),
                &notice.user,
                &notice.ticket.1.to_string(),
                &notice.command,
            ]);
        }
    }
    if !out.is_json {
        table.show(out);
    }
    Ok(Exit::Success)
}
