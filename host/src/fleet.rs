//! Many tests against many runners: which tests run nowhere, and where each should run.
//!
//! Nothing here needs a GPU or schedules a job, and only an [audit](crate::Session::audit) runs a
//! command. Reports and plans are data, which the caller prints or hands to a real scheduler.
//! docs/fleet.md describes the files.
//!
//! ```
//! use std::num::NonZeroUsize;
//!
//! use hwpolicy::fleet::{Coverage, Fleet, GapKind, PlanOptions};
//! use hwpolicy::{Config, Engine};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("fleet.toml");
//! # std::fs::write(&path, "tests = 'all.jsonl'\n[[runner]]\nname = 'small'\nmachine = 'L4'")?;
//! # let list = r#"{"id": "test_gemm", "needs": "cuda"}
//! # {"id": "test_fa3", "needs": "hopper"}"#;
//! # std::fs::write(folder.path().join("all.jsonl"), list)?;
//! let fleet = Fleet::read(&path)?;
//! let engine = Engine::new(Config::default())?;
//! let coverage = Coverage::judge(&fleet, &engine, NonZeroUsize::MIN)?;
//!
//! let report = coverage.check();
//! let gap = &report.gaps()[0];
//! assert_eq!((gap.id, gap.kind), ("test_fa3", GapKind::Nowhere));
//!
//! let plan = coverage.plan(&PlanOptions::default())?;
//! assert_eq!(plan.jobs[0].runner, "small");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod coverage;
mod ctest;
mod fates;
mod file;
mod flips;
mod gaps;
mod kubernetes;
mod labels;
mod list;
mod node;
mod report;
mod schedulers;
mod shards;
mod suite;

pub(crate) use audit::Handover;
pub use audit::{Audit, AuditError, AuditOptions, AuditProgress, SuiteFailure};
pub use coverage::Coverage;
pub(crate) use ctest::ctest_resources;
pub(crate) use file::FleetFile;
pub use flips::Flip;
pub use gaps::{Baseline, Gap, GapKind, Report};
pub use list::ListedTest;
pub use node::Node;
pub use report::Section;
pub use schedulers::{OutputFile, Scheduler, Submission};
pub use shards::{FleetPlan, Job, PlanOptions};
pub use suite::Fleet;
