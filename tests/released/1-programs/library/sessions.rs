//! A session, asked in Rust and in JSON.

use std::path::Path;
use std::sync::Arc;

use hwpolicy::{ArchVerdict, Config, Engine, Error, Judge, MachineSource, Session};
use serde_json::json;

use super::Rows;
use super::machines::probe_of;

pub fn asked(folder: &Path) -> Rows {
    let source = MachineSource::Named(String::from("2xMI300X"));
    let session: Result<Session, Error> = Session::new(Config::default(), source);
    let session = session?;
    let engine: Engine = session.engine();
    let judge: Arc<Judge> = session.judge()?;
    let archs: Vec<ArchVerdict> = session.archs("mfma", true)?;
    let mut rows = vec![json!({
        "other_machine": engine.machine("3xL4")?.devices.len(),
        "devices": judge.eval("count == 2")?.devices,
        "archs": archs.iter().map(|met| &met.arch).collect::<Vec<_>>(),
    })];

    let line: String = session.answer(br#"{"id": 1, "op": "eval", "needs": "cuda"}"#);
    rows.push(serde_json::from_str(&line)?);

    let live = Session::new(Config::default(), MachineSource::Live(probe_of(folder)))?;
    rows.push(json!({"probed": live.judge()?.machine().devices.len()}));
    Ok(rows)
}
