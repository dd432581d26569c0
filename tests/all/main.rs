//! Black-box tests: the built binary and the library's public surface. `scripts/test` runs them.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic fails the test")]

mod bad_input;
mod docs;
mod drivers;
mod eval;
mod language;
mod names;
mod nvidia;
mod prebuilt;
mod rocm;
mod support;
mod visibility;
