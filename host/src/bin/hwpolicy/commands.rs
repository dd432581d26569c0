//! The subcommands. Each has its own arguments and a `run`.

pub mod archs;
pub mod audit;
pub mod config;
pub mod devices;
pub mod doctor;
pub mod eval;
pub mod export;
pub mod fleet;
pub mod generate;
#[cfg(target_os = "linux")]
pub mod lease;
pub mod marks;
pub mod name;
pub mod plan;
pub mod policy;
pub mod replay;
pub mod serve;
pub mod snapshot;
