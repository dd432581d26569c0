//! Leases, by which jobs that share a machine keep off each other's devices. They need Linux.
//!
//! A lease is a file lock in a folder that all users share, so there is no daemon and nothing to
//! clean up. `hwpolicy run` takes the same locks, so it never gets a device that is leased here.
//! docs/leases.md has the rules.
//!
//! ```
//! use std::process::Command;
//!
//! use hwpolicy::lease::{LeaseRequest, Leased, Pool};
//! use hwpolicy::{Config, Engine};
//!
//! let engine = Engine::new(Config::default())?;
//! let pool = Pool::new(engine.judge(engine.machine("L4,2xH100")?)?);
//! # let folder = tempfile::tempdir()?;
//! # let pool = pool.folder(folder.path());
//! let request = LeaseRequest::new("count >= 2").holder("my agent");
//! match pool.lease(&request, |waiting| eprintln!("{waiting}"))? {
//!     Leased::Held(lease) => {
//!         assert_eq!(lease.devices(), [1, 2]);
//!         lease.confine(&mut Command::new("true")).status()?;
//!         // The devices are free again once `lease` is dropped.
//!     }
//!     Leased::Denied(verdict) => println!("{}: {}", verdict.outcome.name(), verdict.reason),
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// A request passes through these modules:
//
// 1. `pool` probes, and `parent` finds the lease that this process runs inside, if any.
// 2. `offer` judges the request on those facts. `outlook` adds what it could get once holders leave.
// 3. `queue` takes a set's `locks` on the `board`, or posts a `notice` and waits. A `ticket` lets the
//    caller do that waiting.
// 4. `held` turns the locks into the variables for a command.

mod board;
mod ctest;
mod held;
mod hold;
mod locks;
mod names;
mod notice;
mod occupancy;
mod offer;
mod outlook;
mod parent;
mod pool;
mod queue;
mod recent;
mod request;
mod share;
mod ticket;

pub use held::Lease;
pub use hold::{HeldDevice, Hold};
pub use occupancy::{Occupancy, Occupant};
pub use pool::Pool;
pub use request::{LeaseRequest, Leased};
pub use ticket::{Progress, Ticket, Waiting};
