//! Generated from the WIT.

wasmtime::component::bindgen!({
    world: "all",
    imports: { default: trappable },
    additional_derives: [PartialEq],
});

pub use self::hwpolicy::policy::facts::{self, Subject};
pub use self::hwpolicy::policy::types::{
    self, Answer, Finding, Outcome, Pairs, Problem, Term, Test, TestContext, Value, Verdict,
    Withheld,
};
pub use exports::hwpolicy::policy::{admit, decide, describe, mark, name, plan, plugin};
