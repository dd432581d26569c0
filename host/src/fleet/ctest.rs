//! A machine's devices, described to CTest.

use serde_json::{Value, json};

use crate::engine::judge::Judge;
use crate::error::Error;
use crate::sandbox::requests::Test;

/// Into how many parts CTest may divide a device.
const SLOTS: u32 = 100;

/// A file for `ctest --resource-spec-file`. CTest hands out what it lists, so it has only the
/// devices that this test may use.
///
/// # Errors
/// Those of [`Judge::admitted`], and [`Error::Undecided`] if a driver is broken, or every such
/// device is.
pub fn ctest_resources(judge: &Judge, test: &Test) -> Result<Value, Error> {
    judge.check_no_fault()?;
    let mut gpus = Vec::new();
    for index in judge.leaving_out_broken(&judge.offered_to(&judge.with_refusals(test)?))? {
        gpus.push(json!({"id": index.to_string(), "slots": SLOTS}));
    }
    Ok(json!({"version": {"major": 1, "minor": 0}, "local": [{"gpus": gpus}]}))
}
