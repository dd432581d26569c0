//! Leases, in a folder of their own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use hwpolicy::lease::{
    Lease, LeaseRequest, Leased, Occupancy, Occupant, Pool, Progress, Ticket, Waiting,
};
use hwpolicy::{Config, Error, MaskStyle, Session, Verdict};
use serde_json::{Value, json};

use super::{Rows, session_of};

fn shown(leased: &Leased) -> Value {
    match leased {
        Leased::Held(lease) => {
            let (devices, share): (&[u32], Option<u32>) = (lease.devices(), lease.share());
            let env: &BTreeMap<String, OsString> = lease.env();
            json!([devices, share, env["CUDA_VISIBLE_DEVICES"].to_str()])
        }
        Leased::Denied(Verdict { outcome, .. }) => json!(outcome),
    }
}

pub fn taken(folder: &Path) -> Rows {
    // These two use the machine's own lock folder, so they only have to compile.
    let _: fn(&Session) -> Result<Vec<Occupancy>, Error> = Session::occupancy;
    let _: fn(&Session, &LeaseRequest) -> Result<Leased, Error> =
        |session, request| session.lease(request, |_: &Waiting| {});

    let session = session_of(Config::default(), "2xH100")?;
    let _: Pool = Pool::new(session.judge()?);
    let pool: Pool = session.pool()?.folder(folder.join("locks")).mask_style(MaskStyle::Plain);
    let pair = LeaseRequest::new("count >= 2").holder("nightly").timeout(Duration::from_secs(600));
    let held: Leased = pool.lease(&pair, |_: &Waiting| {})?;
    let busy: Option<Leased> = pool.try_lease(&pair)?;
    let denied: Leased = pool.lease(&LeaseRequest::new("rocm"), |_| {})?;
    let is_late =
        matches!(pool.request(&pair.clone().timeout(Duration::ZERO))?, Progress::TimedOut);
    let mut rows = vec![json!([shown(&held), busy.is_none(), shown(&denied), is_late])];

    let half = LeaseRequest::new("cuda").share(2).holder(String::from("quick"));
    let ticket: Ticket = match pool.request(&half)? {
        Progress::Waiting(ticket) => ticket,
        Progress::Done(_) | Progress::TimedOut => return Err("it did not wait".into()),
    };
    let Waiting { elapsed, needed, candidates, ahead, .. } = ticket.waiting();
    let _: [Duration; 2] = [elapsed, ticket.pause()];
    let waiting: (usize, Vec<u32>, usize) = (needed, candidates, ahead);
    rows.push(json!(waiting));

    let occupancy: Occupancy = pool.occupancy()?.remove(0);
    let index: u32 = occupancy.index;
    let lists: [Vec<Occupant>; 2] = [occupancy.holders, occupancy.waiters];
    for Occupant { pid, user, seconds, command, .. } in lists.into_iter().flatten() {
        let row: (u32, String, u64, String) = (pid, user, seconds, command);
        rows.push(json!([index, row.0 == std::process::id(), row.3]));
    }

    let Leased::Held(lease) = held else { return Err("nothing is held".into()) };
    let mut command = Command::new("true");
    let confined: &mut Command = lease.confine(&mut command);
    rows.push(json!(confined.get_envs().any(|(name, _)| name == "CUDA_VISIBLE_DEVICES")));
    Lease::release(lease);

    let mut progress = Progress::Waiting(ticket);
    while let Progress::Waiting(ticket) = progress {
        std::thread::sleep(ticket.pause());
        progress = ticket.poll()?;
    }
    let Progress::Done(leased) = progress else { return Err("the wait timed out".into()) };
    // Which device it gets depends on which was freed first.
    rows.push(json!({"share": shown(&leased)[1]}));
    Ok(rows)
}
