//! Lists AMD's GPUs from the sysfs folders of KFD, the kernel's compute driver. It loads no library.
//!
//! KFD has a node for each CPU, GPU and partition. We follow ROCr, AMD's runtime, in which nodes
//! become devices.

mod access;
mod card;
mod gfx_override;
mod health;
mod node;
mod usage;

use std::path::Path;
use std::{fs, io};

use crate::machine::Device;
use crate::platform::probe::bus::{self, Function};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::links::{self, Unlinked};
use crate::platform::probe::report::Report;
use crate::platform::probe::{Context, Driver};
use crate::sys;
use access::Access;
use health::Health;
use node::Node;
pub use node::is_apu;
use usage::Usage;

pub const PCI_VENDOR: u32 = 0x1002;
const TOPOLOGY: &str = "sys/class/kfd/kfd/topology/nodes";
/// Under WSL, every vendor's runtime reaches Windows' driver through this node.
const WSL_NODE: &str = "dev/dxg";
const ROCM_FOLDER: &str = "opt/rocm";

pub const DRIVER: Driver = Driver {
    libraries: &[],
    libraries_elsewhere: &["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"],
    obeys: &[],
    sysfs: &[TOPOLOGY],
    device_node: "dev/kfd",
    node_prefix: None,
    rivals: &["radeon"],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    function.vendor == PCI_VENDOR && function.displays_or_computes()
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::NodeDenied => "join the group that owns it, usually `render`, and log in again",
        Cause::DriverNotOffered => {
            "load the amdgpu module; in a container, pass /dev/kfd and /dev/dri"
        }
        Cause::KfdNotOffered => "start the container with `--device /dev/kfd --device /dev/dri`",
        Cause::WslHasNoKfd => {
            "import the output of `rocminfo` with `hwpolicy snapshot --from`, and set HWPOLICY_MACHINE"
        }
        Cause::BadGfxOverride => "unset or correct the variable",
        _ => return None,
    };
    Some(advice)
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    let mut report = Report::default();
    let all_nodes = match read_nodes(&context.root.join(TOPOLOGY), &mut report) {
        Ok(nodes) => nodes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(ProbeError::Particular(format!("/{TOPOLOGY}: {error}"))),
    };
    let gpus: Vec<&Node> = all_nodes.iter().filter(|node| node.is_gpu()).collect();
    if gpus.is_empty() {
        if let Some(cause) = why_installed_rocm_has_no_gpu(context) {
            return Ok(Report::failed(format!("ROCm is installed, but {cause}")));
        }
        if report.notes.is_empty() && should_list_a_gpu(context) {
            report.idle = Some("the driver lists no GPU".into());
        }
        return Ok(report);
    }

    let mut access = Access::new(context.root);
    if !access.is_offered("kfd") {
        report.notes.push(format!(
            "the driver has {} GPUs, but {}",
            gpus.len(),
            Cause::KfdNotOffered
        ));
        return Ok(report);
    }
    let offered = access.offered_nodes(&all_nodes, &mut report);
    if let Some(refusal) = &access.refusal
        && gpus.iter().all(|gpu| gpu.is_for_graphics())
        && !has_rocm(context.root)
    {
        report.notes.push(format!("the CPU's graphics are left out: {refusal}"));
        return Ok(report);
    }

    report.devices = devices(&offered, &all_nodes, context);
    // Either of these keeps the runtime from starting at all.
    if let Some(error) = access.refusal.or_else(|| gfx_override::mistake(&offered, context)) {
        report.fail_every_device(&error);
    }
    report.driver = bus::read_line(&context.root.join("sys/module/amdgpu/version"));
    Ok(report)
}

/// A device for each of the `offered` nodes that is a GPU.
fn devices(offered: &[&Node], all_nodes: &[Node], context: &Context<'_>) -> Vec<Device> {
    let names = card::Names::read(context.root);
    let usage = Usage::read(context.root);
    let mut health = Health::new(context);
    let mut found = Vec::new();
    for (position, &node) in offered.iter().enumerate() {
        if !node.is_gpu() {
            continue;
        }
        let mut device = node.device(all_nodes);
        let own_usage = usage.as_ref().zip(node.gpu_id).map(|(usage, id)| usage.of_gpu(id));
        device.facts.set_known("processes", own_usage.map(|own| own.processes));
        card::add_facts(&mut device, context.root, &names, own_usage);
        health.add_facts(&mut device);
        gfx_override::apply(&mut device, position, context);
        found.push(Unlinked { device, endpoint: node });
    }
    links::with_links(&found, |from, to| from.is_linked_to(to))
}

fn has_rocm(root: &Path) -> bool {
    root.join(ROCM_FOLDER).exists()
}

/// `None` if ROCm is not installed, or nothing is known to be wrong. Whoever installs it means to
/// compute, even on the card that shows the boot screen.
fn why_installed_rocm_has_no_gpu(context: &Context<'_>) -> Option<Cause> {
    if !has_rocm(context.root) {
        return None;
    }
    if context.root.join(WSL_NODE).exists() {
        return Some(Cause::WslHasNoKfd);
    }
    let cards = context.bus().accelerators(&DRIVER);
    let is_driverless = |card: &&Function| card.bound_driver().is_none() && !card.is_virtual();
    (!cards.is_empty() && cards.iter().all(is_driverless)).then_some(Cause::NoDriverBound)
}

/// Whether the driver is there and the bus has a compute card for it. An old display card has the
/// driver and no node, so such a card proves nothing.
fn should_list_a_gpu(context: &Context<'_>) -> bool {
    if !context.root.join(DRIVER.device_node).exists() {
        return false;
    }
    context.bus().accelerators(&DRIVER).iter().any(|function| !function.is_vga())
}

/// The nodes by number. That is the runtime's order, which is not the PCI bus's. One that a cgroup
/// keeps from this process gets a note instead.
fn read_nodes(topology: &Path, report: &mut Report) -> io::Result<Vec<Node>> {
    let mut numbers: Vec<u32> = Vec::new();
    for entry in fs::read_dir(topology)? {
        if let Ok(number) = entry?.file_name().to_string_lossy().parse() {
            numbers.push(number);
        }
    }
    numbers.sort_unstable();

    let mut nodes = Vec::new();
    for number in numbers {
        match Node::read(topology, number) {
            Ok(node) => nodes.push(node),
            Err(error) if sys::is_denied_by_cgroup(&error) => {
                report.notes.push(format!("node {number} is not offered to this process"));
            }
            Err(error) => nodes.push(Node::unreadable(topology, number, &error)),
        }
    }
    Ok(nodes)
}
