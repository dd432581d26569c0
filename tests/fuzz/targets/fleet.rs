//! A fleet file and, after a zero byte, the test list or the saved audit that it calls `data`.
#![no_main]

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use hwpolicy::fleet::{Fleet, PlanOptions};
use hwpolicy::{Config, MachineSource, Session};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static SESSION: LazyLock<Session> =
    LazyLock::new(|| Session::new(Config::default(), MachineSource::Named("cpu".into())).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (fleet_file, data) = text.split_once('\0').unwrap_or((text, ""));
    // Those could name files outside the folder.
    if fleet_file.contains('/') || fleet_file.contains("..") {
        return;
    }
    let path = FOLDER.path().join("fleet.toml");
    std::fs::write(&path, fleet_file).unwrap();
    std::fs::write(FOLDER.path().join("data"), data).unwrap();
    if let Ok(fleet) = Fleet::read(&path)
        && let Ok(coverage) = SESSION.coverage(&fleet, NonZeroUsize::MIN)
    {
        coverage.check();
        coverage.plan(&PlanOptions::default()).ok();
    }
});
