//! What a front end of one's own uses, as the command line and the C library do. It only has to
//! compile, since the commands' recordings hold its results.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use hwpolicy::fleet::{Report, Section};
use hwpolicy::lease::{HeldDevice, Hold, Lease, LeaseRequest, Pool, Waiting};
use hwpolicy::{
    Awaited, Compiling, Config, Engine, Error, Layer, LeaseState, LeaseStatus, ListedFile,
    ListedSetting, Listing, Mistake, OnProgress, Plugin, Probe, Replayed, Reply, Schema, Session,
    SessionOptions, Test,
};
use serde_json::Value;

pub fn options(mut options: SessionOptions, folder: &Path) -> Result<(), Error> {
    let listener: OnProgress = |Compiling { policy, elapsed, .. }| {
        let _: (&str, Duration) = (policy, elapsed);
    };
    options.on_progress = Some(listener);
    let _: (bool, Option<String>) = (options.is_live(), options.inherited_machine());
    let _: Probe = options.probe()?;
    let config: Config = options.load_config_near(folder)?.on_progress(listener);
    for plugin in config.all_plugins() {
        let _: (&Plugin, Vec<(&'static str, u64)>) = (plugin, config.limits_to_load(plugin)?);
    }
    let _: fn() = Probe::reap_children;
    Ok(())
}

pub fn files(path: &Path) -> Result<(), Mistake> {
    let text: String = hwpolicy::read_text(path, 1)?;
    let _: BTreeMap<String, u32> = hwpolicy::parse_toml(path, &text)?;
    let _: String = hwpolicy::device_list(&[0, 1]);
    let _: [Value; 3] = [Schema::Snapshot, Schema::Config, Schema::Fleet].map(Schema::generate);
    let _: [Value; 3] = [Schema::TestList, Schema::Request, Schema::Response].map(Schema::generate);
    Ok(())
}

pub fn listings(engine: &Engine, session: &Session) -> Result<(), Error> {
    let _: Listing = engine.listing()?;
    let Listing { digest, site_digest, files, settings, .. } = session.listing()?;
    let _: (String, Option<String>, [Layer; 2]) =
        (digest, site_digest, [Layer::Site, Layer::Project]);
    for ListedFile { path, layer, sha256, .. } in files {
        let _: (String, Layer, String) = (path, layer, sha256);
    }
    for ListedSetting { key, value, source, layer, .. } in settings {
        let _: (String, Value, String, Layer) = (key, value, source, layer);
    }
    Ok(())
}

pub fn replay(session: &Session, log: &Path) -> Result<(), Error> {
    for replayed in session.replay(log)? {
        let Replayed { line, id, needs, logged, verdict, reason, agrees, same_policies, .. } =
            replayed?;
        let _: (usize, Option<String>, [String; 4]) = (line, id, [needs, logged, verdict, reason]);
        let _: [bool; 2] = [agrees, same_policies];
    }
    Ok(())
}

pub fn serve(session: &Session, request: &[u8]) -> String {
    let _: Duration = Awaited::POLL_INTERVAL;
    match session.begin(request) {
        Reply::Now(line) => line,
        Reply::Later(mut awaited) => awaited.poll().unwrap_or_else(|| awaited.give_up()),
    }
}

pub fn named_lease(session: &Session, request: &LeaseRequest) -> Result<bool, Error> {
    let LeaseStatus { name, state, reason, devices, share, env, pause_ms, .. } =
        session.lease_as("job", request)?;
    let _: (LeaseState, String, Vec<u32>, Option<u32>) = (state, reason, devices, share);
    let _: (BTreeMap<String, String>, u32) = (env, pause_ms);
    let _ = [LeaseState::Held, LeaseState::Waiting, LeaseState::Busy, LeaseState::Cancelled];
    let _ = [LeaseState::Skip, LeaseState::Undecided];
    Ok(session.release(&name))
}

pub fn ctest(session: &Session, pool: &Pool, test: &Test) -> Result<(), Error> {
    let _: Value = session.ctest_resources(test)?;
    let lease: Lease = pool.allocated_by_ctest(test)?;
    let _: (Option<&Path>, bool) = (lease.snapshot(), lease.has_nested());
    let _: Vec<&File> = lease.locked_files().collect();

    let Hold { devices, lease_id, .. } = pool.hold_all("job", Duration::ZERO, |_: &Waiting| {})?;
    let _: String = lease_id;
    for HeldDevice { index, lease, .. } in devices {
        let _: (u32, String) = (index, lease);
    }
    Ok(())
}

pub fn tables(report: &Report<'_>) {
    let _: (Option<Section>, Vec<String>) = (report.machines(), report.notes());
    for Section { title, headings, rows, .. } in report.sections_within(10) {
        let _: (String, &'static [&'static str], Vec<Vec<String>>) = (title, headings, rows);
    }
}
