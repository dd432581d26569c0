//! The traits that the library's types have. This file only has to compile.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use hwpolicy::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

const fn is_shareable<T: Send + Sync + Unpin + 'static>() {}
const fn is_clone<T: Clone>() {}
const fn is_copy<T: Copy>() {}
const fn is_default<T: Default>() {}
const fn is_input<T: Clone + Debug + Send + Sync>() {}
const fn is_data<T: Clone + Debug + Eq + Send + Sync>() {}
const fn is_key<T: Ord + Hash>() {}
const fn is_shown<T: Display>() {}
const fn is_error<T: std::error::Error>() {}
const fn is_written<T: Serialize>() {}
const fn is_read<T: DeserializeOwned>() {}

const _: () = {
    is_shareable::<(Engine, Judge, Session)>();
    is_clone::<Engine>();
    is_copy::<(Health, Outcome, Platform)>();
    is_default::<(Config, Fields, Inspection, Machine, Probe)>();
    is_input::<(Config, Error, MachineSource, MarkRequest, PlanRequest, Plugin, Probe, Test)>();
    is_data::<(ArchVerdict, Device, DeviceSummary, Diagnosis, Failure, Fault, Fields, Finding)>();
    is_data::<(Group, Health, Inspection, LogLine, Machine, Mark, Marking, Mistake, Outcome)>();
    is_data::<(Plan, Platform, Refusal, Value, Verdict)>();
    is_key::<(Outcome, Platform)>();

    is_shown::<Fault>();
    is_shown::<Platform>();
    is_shown::<Value>();
    is_error::<Error>();
    is_error::<Failure>();
    is_error::<Mistake>();
    is_error::<Refusal>();

    is_written::<(Device, DeviceSummary, Diagnosis, Error, Fault, Fields, Finding, Group)>();
    is_written::<(Health, Inspection, LogLine, Machine, Mark, Marking, Outcome, Plan)>();
    is_written::<(Platform, Refusal, Value, Verdict)>();
    is_read::<(Device, Fault, Platform)>();
};
