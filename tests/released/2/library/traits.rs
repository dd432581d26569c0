//! The traits that the new types have. This file only has to compile.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use hwpolicy::fleet::{
    Audit, AuditError, AuditOptions, AuditProgress, Baseline, Coverage, Fleet, FleetPlan, Flip,
    Gap, GapKind, Job, ListedTest, Node, OutputFile, PlanOptions, Report, Scheduler, Submission,
    SuiteFailure,
};
use hwpolicy::lease::{
    Lease, LeaseRequest, Leased, Occupancy, Occupant, Pool, Progress, Ticket, Waiting,
};
use hwpolicy::{
    Ailment, ArchList, Checkup, DeviceHealth, DeviceList, Fact, Facts, MaskStyle, Named,
    PluginUsage, SessionOptions, SitePlatform, StandardPolicy, Test,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const fn is_shareable<T: Send + Sync>() {}
const fn is_debug<T: Debug>() {}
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
    is_shareable::<(Audit, Coverage<'_>, Fleet, Lease, Node, Pool, Report<'_>, Ticket)>();
    is_debug::<(Audit, Fleet, Lease, Leased, Node, Progress, Ticket)>();
    is_copy::<(Baseline, DeviceHealth, GapKind, MaskStyle, Scheduler, SitePlatform, StandardPolicy)>(
    );
    is_default::<(AuditOptions, AuditProgress, Facts, MaskStyle, PlanOptions, SessionOptions, Test)>(
    );
    is_input::<(AuditOptions, LeaseRequest, ListedTest, PlanOptions, SessionOptions)>();
    is_data::<(Ailment, ArchList, AuditProgress, Baseline, Checkup, DeviceHealth, DeviceList)>();
    is_data::<(Fact, Facts, Flip<'_>, Gap<'_>, GapKind, MaskStyle, Named, Occupancy, Occupant)>();
    is_data::<(OutputFile, PluginUsage, Scheduler, Submission, SuiteFailure, Waiting)>();
    is_key::<(GapKind, SitePlatform, StandardPolicy)>();

    is_shown::<Ailment>();
    is_shown::<Waiting>();
    is_error::<AuditError>();
    is_error::<SuiteFailure>();

    is_written::<(Ailment, Audit, Baseline, Checkup, DeviceHealth, Fact, Facts, FleetPlan<'_>)>();
    is_written::<(Flip<'_>, Gap<'_>, GapKind, Job<'_>, ListedTest, Named, Occupancy, Occupant)>();
    is_written::<(PluginUsage, Report<'_>)>();
    is_read::<(Audit, AuditProgress, Facts, GapKind, ListedTest, PluginUsage)>();
};
