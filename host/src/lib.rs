//! Decides whether a test runs on a machine's accelerators, and says why.
//!
//! An [`Engine`] holds the policies, a [`Machine`] the facts, and a [`Judge`] joins the two.
//!
//! ```
//! use hwpolicy::{Config, Engine, Outcome};
//!
//! let engine = Engine::new(Config::default())?;
//! let judge = engine.judge(engine.machine("L4,2xH100")?)?;
//! let verdict = judge.eval("cc >= 9.0 and count >= 2")?;
//! assert_eq!((verdict.outcome, verdict.devices), (Outcome::Run, vec![1, 2]));
//! # Ok::<(), hwpolicy::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read the real machine | [`Probe`] |
//! | Add words, facts and plugins | [`Config`] and [`Plugin`] |
//! | Get just the answers that the command line would give | [`Session`] |
//! | Keep jobs on one machine apart | `lease`, on Linux |
//! | Find tests that no runner runs, and plan CI jobs | [`fleet`] |

// The library lives in other people's processes, whose output and lifetime are their own.
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod engine;
mod error;
pub mod fleet;
mod input;
#[cfg(target_os = "linux")]
pub mod lease;
mod machine;
mod platform;
mod sandbox;
mod session;
mod sync;
mod sys;
mod text;
mod value;

pub use engine::Engine;
pub use engine::config::{Config, Plugin};
pub use engine::inspect::{Inspection, PluginUsage};
pub use engine::judge::{
    Ailment, ArchVerdict, Checkup, DeviceHealth, DeviceSummary, Diagnosis, Finding, Group, Health,
    Judge, Mark, Marking, Plan, Verdict,
};
pub use error::{Error, Failure, Mistake, Refusal};
pub use machine::{Device, Fact, Facts, Fault, Machine, Platform, SitePlatform};
pub use platform::mask::MaskStyle;
pub use platform::probe::Probe;
pub use sandbox::answers::Outcome;
pub use sandbox::requests::{MarkRequest, PlanRequest, Test};
pub use sandbox::{LogLine, StandardPolicy};
pub use session::{Answer, ArchList, DeviceList, MachineSource, Named, Session, SessionOptions};
pub use text::printable;
pub use value::{Fields, Value};

// The binary and the C library are crates of their own, and need these. Like every item that is
// hidden from the docs, they may change in any release.
#[doc(hidden)]
#[cfg(target_os = "linux")]
pub use session::{LeaseState, LeaseStatus};
#[doc(hidden)]
pub use {
    engine::config::Layer,
    engine::listing::{ListedFile, ListedSetting, Listing},
    input::{parse_toml, read_text},
    sandbox::{Compiling, OnProgress},
    session::{Awaited, Replayed, Reply, Schema},
    text::device_list,
};
