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
pub use engine::config::{Config, Layer, Plugin};
pub use engine::inspect::{Inspection, PluginUsage};
pub use engine::judge::{
    Ailment, ArchVerdict, Checkup, DeviceHealth, DeviceSummary, Diagnosis, Finding, Group, Health,
    Judge, Mark, Marking, Plan, Verdict,
};
pub use engine::listing::{ListedFile, ListedSetting, Listing};
pub use error::{Error, Failure, Mistake, Refusal};
pub use input::{parse_toml, read_text};
pub use machine::{Device, Fact, Facts, Fault, Machine, Platform, SitePlatform};
pub use platform::mask::MaskStyle;
pub use platform::probe::Probe;
pub use sandbox::answers::Outcome;
pub use sandbox::requests::{MarkRequest, PlanRequest, Test};
pub use sandbox::{Compiling, LogLine, OnProgress, StandardPolicy};
pub use session::{
    Answer, ArchList, Awaited, DeviceList, MachineSource, Named, Replayed, Reply, Schema, Session,
    SessionOptions,
};
#[cfg(target_os = "linux")]
pub use session::{LeaseState, LeaseStatus};
pub use text::{device_list, printable};
pub use value::{Fields, Value};
