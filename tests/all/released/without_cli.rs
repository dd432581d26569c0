//! The released library programs as a crate of their own, which `.ci/run` checks with
//! `--no-default-features`. An embedder leaves the command line out, and must lose nothing by it.

#[path = "../../released/1-programs/library/mod.rs"]
#[expect(clippy::indexing_slicing, reason = "a panic fails the test")]
#[expect(clippy::missing_errors_doc, reason = "released programs are never edited")]
pub mod library;

#[path = "../../released/2/library/mod.rs"]
#[expect(clippy::indexing_slicing, reason = "a panic fails the test")]
#[expect(clippy::missing_errors_doc, reason = "released programs are never edited")]
pub mod second_library;
