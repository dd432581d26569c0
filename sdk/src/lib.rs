//! Write policies for hwpolicy.
//!
//! A policy is a type that implements [`Policy`] and some of the six roles ([`Describe`], [`Admit`],
//! [`Decide`], [`Name`], [`Mark`], [`Plan`]), and lists them in [`export!`]. The same code builds
//! natively, where [`harness`] runs it under `cargo test`.
//!
//! ```
//! use hwpolicy_sdk::harness::{FakeDevice, Harness};
//! use hwpolicy_sdk::{Admit, Machine, Policy, Problem, Settings, Test, Withheld};
//!
//! struct Reserved {
//!     uuids: Vec<String>,
//! }
//!
//! impl Policy for Reserved {
//!     fn configure(settings: &Settings) -> Result<Self, Problem> {
//!         Ok(Self { uuids: settings.get("uuids")?.unwrap_or_default() })
//!     }
//! }
//!
//! impl Admit for Reserved {
//!     fn admit(&self, machine: &Machine, _: &Test) -> Vec<Withheld> {
//!         let mut withheld = Vec::new();
//!         for device in machine.visible() {
//!             let Some(uuid) = device.uuid() else { continue };
//!             if self.uuids.iter().any(|listed| listed == uuid) {
//!                 withheld.push(device.withhold("reserved"));
//!             }
//!         }
//!         withheld
//!     }
//! }
//!
//! hwpolicy_sdk::export!(Reserved: admit);
//!
//! let policy = Harness::new()
//!     .setting("uuids", ["GPU-1"])
//!     .device(FakeDevice::new("cuda").probed("uuid", "GPU-0"))
//!     .device(FakeDevice::new("cuda").probed("uuid", "GPU-1"))
//!     .start::<Reserved>()?;
//! assert_eq!(policy.admit(&Test::new("cuda"))[0].device, 1);
//! # Ok::<(), Problem>(())
//! ```

#[cfg(any(test, all(feature = "allocator", target_family = "wasm")))]
mod allocator;
mod answers;
#[doc(hidden)]
pub mod bindings;
mod export;
mod facts;
mod first_words;
#[doc(hidden)]
#[cfg(target_family = "wasm")]
pub mod guest;
#[cfg(not(target_family = "wasm"))]
pub mod harness;
mod health;
mod machine;
mod mig;
mod platforms;
mod requests;
mod roles;
mod settings;
mod size;
mod tiles;
mod value;
mod words;

pub use bindings::describe::exports::hwpolicy::policy::describe::{Declaration, Description};
pub use bindings::hwpolicy::policy::types::{
    Answer, Finding, Outcome, Problem, Term, Test, Value, Verdict, Withheld,
};
pub use bindings::mark::exports::hwpolicy::policy::mark::{MarkRequest, Marking, TestMark};
pub use bindings::plan::exports::hwpolicy::policy::plan::{Group, Layout, PlanRequest};
#[doc(hidden)]
pub use export::Exported;
pub use facts::{Alarm, ComputeMode, Fabric, Facts, RecoveryAction};
#[doc(hidden)]
pub use first_words::is_first_release_word;
pub use machine::{Device, Machine, log, warn};
pub use requests::{NameInput, Options};
pub use roles::{Admit, Decide, Describe, Mark, Name, Plan, Policy};
pub use settings::{Setting, Settings};
pub use size::{Size, Unit};
pub use value::Fields;
pub use words::{did_you_mean, fold};

macro_rules! declare_platforms {
    ($($variant:ident = $word:ident, $doc:literal;)+) => {
        /// The platforms that this release of hwpolicy can probe, such as `cuda`. A later release
        /// may show a policy devices of others.
        pub const PLATFORMS: &[&str] = &[$(stringify!($word)),+];
    };
}

platforms::for_all_platforms!(declare_platforms);
