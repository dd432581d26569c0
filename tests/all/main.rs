//! Black-box tests: the built binary and the library's public surface.
//!
//! `cargo test` runs those that need only Rust and a C compiler, and `scripts/test` runs them all.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic fails the test")]

mod additions;
mod agent;
mod archs;
mod bad_input;
mod batches;
mod broken;
mod cache;
mod decision_log;
mod docs;
mod drivers;
mod embedding;
mod eval;
mod extends;
mod facts;
mod fleet;
mod health;
mod imports;
mod language;
mod layers;
mod lease_search;
mod lease_storm;
mod lease_waits;
mod library_fleet;
mod library_lease;
mod limits;
mod lost;
mod marks;
mod masks;
mod mig;
mod missing;
mod names;
mod nested;
mod nvidia;
mod nvidia_health;
mod other_health;
mod plans;
mod platforms;
mod plugins;
mod prebuilt;
mod python_plugins;
mod refusals;
mod released;
mod remedies;
mod rocm;
mod run;
mod sandbox;
mod schedulers;
mod schemes;
mod serve;
mod site;
mod site_platforms;
mod support;
mod surfaces;
mod surroundings;
mod tiles;
mod toolchains;
mod tools;
mod visibility;
