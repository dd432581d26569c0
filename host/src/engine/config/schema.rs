//! The shape of a configuration file, from which its JSON Schema is generated.
//!
//! No value of these types is ever made. `file.rs` reads the TOML itself, to keep each value's line
//! and its text as it was typed, and the standard policies read their own tables. Tests check that
//! they take the keys that are listed here.

#![expect(dead_code, reason = "these types only describe a file")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::{Map, Value as Json};

use super::{MAX_PLUGINS, MAX_TARGETS};
use crate::machine::Platform;
use crate::sandbox::{CompileLimits, Limits, StandardPolicy};

/// A project's words, facts, GPUs, marks and plugins.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct ConfigFile {
    /// Your own words, each a requirement.
    define: Option<TextsByName>,
    /// Your own GPUs.
    devices: Option<Devices>,
    /// Standard policies to switch off.
    disable: Option<Vec<StandardPolicy>>,
    /// Files that apply beneath this one, in order.
    extends: Option<Vec<Extends>>,
    /// What each sign of sickness makes of a device.
    health: Option<Health>,
    /// The decision log. Only a site's file may have it.
    log: Option<String>,
    /// Resources and mark names.
    marks: Option<Marks>,
    /// The import names of Python packages whose installed versions become `sw.` facts.
    packages: Option<Vec<String>>,
    /// Accelerators that hwpolicy does not probe. A project's file gives only their names.
    platforms: Option<BTreeMap<String, PlatformEntry>>,
    /// Plugins, in the order that they run.
    #[schemars(length(max = MAX_PLUGINS))]
    policy: Option<Vec<PluginEntry>>,
    /// What a project's plugins may take to compile. Only a site's file may have it.
    project_limits: Option<ProjectLimits>,
    /// Facts such as `sw.cuda`.
    set: Option<Map<String, Json>>,
    /// Facts of single devices, each by its index, UUID or PCI address.
    set_on: Option<BTreeMap<String, Map<String, Json>>>,
    /// The architectures that `hwpolicy archs` lists.
    #[schemars(length(min = 1, max = MAX_TARGETS))]
    targets: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[schemars(rename = "extends", untagged, deny_unknown_fields)]
enum Extends {
    Path(String),
    Pinned {
        /// Relative to this file.
        path: String,
        /// Refuses the file unless `hwpolicy config` lists it with this digest.
        #[schemars(pattern("^[0-9a-fA-F]{64}$"))]
        sha256: Option<String>,
    },
}

#[derive(JsonSchema)]
#[schemars(rename = "own-platform", deny_unknown_fields)]
struct PlatformEntry {
    /// A snapshot, which the site's collector keeps fresh.
    devices: Option<String>,
    /// The visibility variable, which holds a comma list of positions.
    variable: Option<String>,
    /// An older snapshot is a fault. Default: 300.
    #[schemars(range(min = 1))]
    max_age_seconds: Option<u64>,
}

#[derive(JsonSchema)]
#[schemars(rename = "project-limits", deny_unknown_fields)]
struct ProjectLimits {
    /// For all of a project's plugins together. Default: 120.
    #[schemars(range(min = 1, max = CompileLimits::MOST.seconds))]
    compile_seconds: Option<u64>,
    /// Default: 1,024.
    #[schemars(range(min = 1, max = CompileLimits::MOST.memory_mib))]
    compile_memory_mib: Option<u64>,
}

/// In TOML, a name with a dot makes a table inside this one.
#[derive(JsonSchema)]
#[schemars(rename = "texts-by-name")]
struct TextsByName(BTreeMap<String, TextOrTable>);

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
enum TextOrTable {
    Text(String),
    Table(TextsByName),
}

#[derive(JsonSchema)]
#[schemars(rename = "policy", deny_unknown_fields)]
struct PluginEntry {
    /// The component's file, relative to this one.
    path: String,
    /// Refuses the component unless it has this digest.
    #[schemars(pattern("^[0-9a-fA-F]{64}$"))]
    sha256: Option<String>,
    /// The plugin's own.
    settings: Option<Map<String, Json>>,
    limits: Option<PluginLimits>,
    /// The standard policy whose place and settings it takes.
    replaces: Option<StandardPolicy>,
}

#[derive(JsonSchema)]
#[schemars(rename = "limits", deny_unknown_fields)]
struct PluginLimits {
    /// The work of one call, at about one unit an instruction.
    #[schemars(range(min = 1, max = Limits::MOST.fuel))]
    fuel: Option<u64>,
    #[schemars(range(min = 1, max = Limits::MOST.memory_mib))]
    memory_mib: Option<u64>,
    /// The size of one call's answer.
    #[schemars(range(min = 1, max = Limits::MOST.result_mib))]
    result_mib: Option<u64>,
    /// Processor time for compiling it. A large plugin needs this.
    #[schemars(range(min = 1, max = CompileLimits::MOST.seconds))]
    compile_seconds: Option<u64>,
    #[schemars(range(min = 1, max = CompileLimits::MOST.memory_mib))]
    compile_memory_mib: Option<u64>,
}

// A plugin that replaces the policy gets its table, so these tables allow other keys.
#[derive(JsonSchema)]
#[schemars(rename = "devices")]
struct Devices {
    /// Other names for models.
    aliases: Option<TextsByName>,
    archs: Option<BTreeMap<String, Arch>>,
    models: Option<BTreeMap<String, Model>>,
}

#[derive(JsonSchema)]
#[schemars(rename = "arch", deny_unknown_fields)]
struct Arch {
    /// A known architecture to start from.
    like: Option<String>,
    /// Features and families that it has.
    has: Option<Vec<String>>,
    /// Those that it lacks.
    lacks: Option<Vec<String>>,
    warp: Option<u32>,
    shared_memory_kib: Option<u32>,
}

#[derive(JsonSchema)]
#[schemars(rename = "model", deny_unknown_fields)]
struct Model {
    arch: Option<String>,
    /// Needed for a new model with no `arch`.
    platform: Option<Platform>,
    memory_mib: Option<u32>,
    /// SMs, CUs or EUs.
    units: Option<u32>,
    /// Such as `10de:2330`.
    pci_ids: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[schemars(rename = "health")]
struct Health {
    /// The driver cannot describe the device. Default: broken.
    error: Option<HealthLevel>,
    /// The driver asks for a reset, a reboot or a drain. Default: broken.
    recovery_action: Option<HealthLevel>,
    /// Bad memory could not be replaced. Default: broken.
    remap_failed: Option<HealthLevel>,
    /// Bad memory waits to be replaced. Default: warn.
    remap_pending: Option<HealthLevel>,
    /// There were memory errors that could not be corrected. Default: warn.
    ecc_uncorrected: Option<HealthLevel>,
    /// The device has an alarm that is not critical. Default: warn.
    alarm: Option<HealthLevel>,
    /// The device has not joined its fabric. Default: broken.
    fabric: Option<HealthLevel>,
    /// No process may compute on the device. Default: broken.
    compute_mode: Option<HealthLevel>,
    /// A visibility variable may not really show the device. Default: broken.
    mask: Option<HealthLevel>,
}

#[derive(JsonSchema)]
#[schemars(rename = "health-level", rename_all = "lowercase")]
enum HealthLevel {
    Broken,
    Warn,
    Ignore,
}

#[derive(JsonSchema)]
#[schemars(rename = "marks")]
struct Marks {
    /// The generation of vllm-omni's helper that the defaults follow.
    preset: Option<MarkPreset>,
    /// What a resource means as a requirement, where that is not the word of its name.
    routes: Option<TextsByName>,
    /// Skips a test unless the machine meets one of its entries.
    strict: Option<bool>,
    /// The mark for several cards. It may hold `{platform}` and `{count}`.
    count_mark: Option<String>,
    /// That mark's keyword argument.
    count_argument: Option<String>,
    /// Gives that mark for one card too.
    mark_one_card: Option<bool>,
    platforms: Option<BTreeMap<String, MarkPlatform>>,
}

#[derive(JsonSchema)]
#[schemars(rename = "mark-preset", rename_all = "lowercase")]
enum MarkPreset {
    Distributed,
    Cards,
}

#[derive(JsonSchema)]
#[schemars(rename = "mark-platform", deny_unknown_fields)]
struct MarkPlatform {
    resources: Option<Vec<String>>,
    /// They may hold `{platform}` and `{resource}`.
    marks: Option<Vec<String>>,
    /// The platforms whose resources it takes too.
    borrows: Option<Vec<String>>,
    /// Takes a resource that is not listed.
    allow_unknown: Option<bool>,
    /// Whether too few cards skip a test, outside strict mode.
    skips: Option<bool>,
}
