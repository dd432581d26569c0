//! `hwpolicy serve`.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result};
use hwpolicy::{Error, Mistake};
use serde_json::json;

use crate::exit::Exit;
use crate::output::Output;
use crate::setup::Setup;

const MAX_LINE_BYTES: u64 = 64 << 20;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    let session = setup.session()?;
    let mut input = io::stdin().lock();
    while out.is_open() {
        let mut line = Vec::new();
        let length = input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .context("cannot read a request")?;
        if length == 0 {
            break;
        } else if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n').context("cannot read a request")?;
            let mistake = Mistake::new("the line is longer than the limit of 64 MiB");
            out.json(&json!({"error": Error::from(mistake)}));
        } else if !line.trim_ascii().is_empty() {
            out.line(session.answer(&line));
        }
        out.flush();
    }
    Ok(Exit::Success)
}
