//! The traits that the SDK's types have. This file only has to compile.

use std::error::Error;
use std::fmt::Debug;

use hwpolicy_sdk::harness::{FakeDevice, Harness};
use hwpolicy_sdk::*;

const fn is_data<T: Clone + Debug + PartialEq + Send + Sync>() {}
const fn is_clone<T: Clone>() {}
const fn is_copy<T: Copy>() {}
const fn is_debug<T: Debug>() {}
const fn is_default<T: Default>() {}
const fn is_error<T: Error>() {}
const fn is_ordered<T: Ord>() {}
const fn is_setting<T: Setting>() {}

const _: () = {
    is_data::<(Declaration, Description, Fields, Finding, Group, Layout, MarkRequest, Marking)>();
    is_data::<(Outcome, PlanRequest, Problem, Term, Test, TestMark, Value, Verdict, Withheld)>();
    is_clone::<(FakeDevice, Harness, Options)>();
    is_copy::<(Device<'_>, NameInput<'_>, Outcome)>();
    is_debug::<Options>();
    is_default::<(Fields, Harness, Options)>();
    is_error::<Problem>();
    is_ordered::<Outcome>();

    is_setting::<bool>();
    is_setting::<i64>();
    is_setting::<u32>();
    is_setting::<String>();
    is_setting::<Vec<String>>();
    is_setting::<Vec<u32>>();
};

/// Each role can be a trait object.
const _: Option<&dyn Describe> = None;
const _: Option<&dyn Admit> = None;
const _: Option<&dyn Decide> = None;
const _: Option<&dyn Name> = None;
const _: Option<&dyn Mark> = None;
const _: Option<&dyn Plan> = None;
