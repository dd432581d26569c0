//! Many tests against many runners. It schedules nothing: plans go to real schedulers.

pub mod file;
pub mod gaps;
pub mod grid;
pub mod report;
pub mod schedulers;
pub mod shards;
