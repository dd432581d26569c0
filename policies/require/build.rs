//! Gives the policy a memory of one fixed size.
//!
//! The sandbox checks the bounds of every access. If the memory cannot grow, the bound is a constant
//! and the memory never moves, which saves nearly a quarter of this policy's instructions. Pages that
//! are never touched take only address space.

/// The largest requirement on the largest machine holds 16 bytes for each of 4,096 words and about
/// 1,024 devices, which is 64 MiB.
const MEMORY_BYTES: usize = 80 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg=--initial-memory={MEMORY_BYTES}");
        println!("cargo::rustc-link-arg=--no-growable-memory");
    }
}
