//! Generated from the WIT.

macro_rules! generate_from {
    ($folder:tt) => {
        wasmtime::component::bindgen!({
            path: $folder,
            world: "all",
            imports: { default: trappable },
            additional_derives: [PartialEq],
        });
    };
}

// `build.rs` says why there are two places.
#[cfg(in_checkout)]
generate_from!("../wit");
#[cfg(not(in_checkout))]
generate_from!("wit");

pub use self::hwpolicy::policy::facts::{self, Subject};
pub use self::hwpolicy::policy::types::{
    self, Answer, Finding, Outcome, Pairs, Problem, Term, Test, TestContext, Value, Verdict,
    Withheld,
};
pub use exports::hwpolicy::policy::{admit, decide, describe, mark, name, plan, plugin};
