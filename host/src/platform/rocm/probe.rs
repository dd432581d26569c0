//! Lists AMD's GPUs from the sysfs folders of KFD, the kernel's compute driver. It loads no library.
//!
//! KFD has a node for each CPU, GPU and partition. We follow ROCr, AMD's runtime, in which nodes
//! become devices.

mod card;
mod node;

use std::path::Path;
use std::{fs, io};

use crate::machine::Device;
use crate::platform::probe::bus::{Bus, Function};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::links::{self, Unlinked};
use crate::platform::probe::report::Report;
use crate::platform::probe::{Context, Driver};
use crate::sys;
use node::Node;
pub use node::is_apu;

pub const PCI_VENDOR: u32 = 0x1002;
const TOPOLOGY: &str = "sys/class/kfd/kfd/topology/nodes";
/// Under WSL, every vendor's runtime reaches Windows' driver through this node.
const WSL_NODE: &str = "dev/dxg";
const ROCM_FOLDER: &str = "opt/rocm";

pub const DRIVER: Driver = Driver {
    libraries: &[],
    obeys: &[],
    sysfs: &[TOPOLOGY],
    device_node: "dev/kfd",
    node_prefix: None,
    rivals: &[],
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    function.vendor == PCI_VENDOR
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
    let all_nodes = match gpu_nodes(&context.root.join(TOPOLOGY), &mut report) {
        Ok(nodes) => nodes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(ProbeError::Particular(format!("/{TOPOLOGY}: {error}"))),
    };
    if all_nodes.is_empty() {
        if context.root.join(WSL_NODE).exists() && context.root.join(ROCM_FOLDER).exists() {
            return Ok(Report::failed(format!("ROCm is installed, but {}", Cause::WslHasNoKfd)));
        }
        if report.notes.is_empty() && should_list_a_gpu(context.root) {
            report.idle = Some("the driver lists no GPU".into());
        }
        return Ok(report);
    }
    if !is_offered(context.root, "kfd")? {
        let count = all_nodes.len();
        report.notes.push(format!("the driver has {count} GPUs, but {}", Cause::KfdNotOffered));
        return Ok(report);
    }

    let names = card::Names::read(context.root);
    let mut found = Vec::new();
    for node in offered_nodes(&all_nodes, context.root, &mut report)? {
        let mut device = node.device(&all_nodes);
        card::add_facts(&mut device, context.root, &names);
        override_arch(&mut device, node, context)?;
        found.push(Unlinked { device, endpoint: node });
    }
    report.devices = links::with_links(&found, |from, to| from.is_linked_to(to));
    report.driver = card::read_line(&context.root.join("sys/module/amdgpu/version"));
    Ok(report)
}

/// Whether the driver is there and the bus has a compute card for it. An old display card has the
/// driver and no node, so such a card proves nothing.
fn should_list_a_gpu(root: &Path) -> bool {
    if !root.join(DRIVER.device_node).exists() {
        return false;
    }
    Bus::read(root).accelerators(&DRIVER).iter().any(|function| !function.is_vga())
}

/// The nodes that are GPUs, by number. That is the runtime's order, which is not the PCI bus's.
/// A node that cannot be read becomes a fault or a note of the report.
fn gpu_nodes(topology: &Path, report: &mut Report) -> io::Result<Vec<Node>> {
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
            Ok(node) => match node.get("simd_count") {
                // A CPU.
                Some(0) => {}
                Some(_) => nodes.push(node),
                None => report.faults.push(format!("node {number} has no simd_count")),
            },
            Err(error) if sys::is_denied_by_cgroup(&error) => {
                report.notes.push(format!("node {number} is not offered to this process"));
            }
            Err(error) => report.faults.push(format!("node {number}: {error}")),
        }
    }
    Ok(nodes)
}

/// The nodes whose render device this process may open. Each of the others gets a note.
fn offered_nodes<'a>(
    nodes: &'a [Node],
    root: &Path,
    report: &mut Report,
) -> Result<Vec<&'a Node>, ProbeError> {
    let mut offered = Vec::new();
    for node in nodes {
        let render = format!("dri/renderD{}", node.get("drm_render_minor").unwrap_or_default());
        if is_offered(root, &render)? {
            offered.push(node);
        } else {
            let number = node.number;
            let note =
                format!("node {number} is left out: /dev/{render} is not offered to this process");
            report.notes.push(note);
        }
    }
    Ok(offered)
}

/// Whether a file under `/dev` can be opened. ROCr passes over one that is missing or that a cgroup
/// denies, but any other error fails its whole enumeration, and so is a fault.
fn is_offered(root: &Path, file: &str) -> Result<bool, ProbeError> {
    let dev = root.join("dev");
    let Err(error) = sys::can_open(&dev.join(file)) else {
        return Ok(true);
    };
    if sys::is_denied_by_cgroup(&error) {
        return Ok(false);
    }
    let reason = match error.kind() {
        // A root with no `dev` at all is a copy of another machine's sysfs, so all counts as offered.
        io::ErrorKind::NotFound => return Ok(!dev.exists()),
        io::ErrorKind::PermissionDenied => Cause::NodeDenied.to_string(),
        _ => error.to_string(),
    };
    Err(ProbeError::Particular(format!("/dev/{file}: {reason}")))
}

/// Applies `HSA_OVERRIDE_GFX_VERSION`. It changes the code that the runtime loads, but sysfs does not
/// show it.
fn override_arch(
    device: &mut Device,
    node: &Node,
    context: &Context<'_>,
) -> Result<(), ProbeError> {
    let for_this_node = format!("HSA_OVERRIDE_GFX_VERSION_{}", node.number);
    for variable in [for_this_node.as_str(), "HSA_OVERRIDE_GFX_VERSION"] {
        let Some(version) = context.env.get(variable) else {
            continue;
        };
        let Some(arch) = arch_of_version(version) else {
            let message = format!("{variable} is `{version:.40}`, and {}", Cause::BadGfxOverride);
            return Err(ProbeError::Particular(message));
        };
        if device.arch.as_ref() != Some(&arch) {
            device.hardware_arch = device.arch.replace(arch);
        }
        break;
    }
    Ok(())
}

/// `gfx1030` for `10.3.0`. `None` for a text that the runtime would refuse.
fn arch_of_version(version: &str) -> Option<String> {
    let mut numbers = Vec::new();
    for part in version.split('.') {
        numbers.push(u64::from(part.parse::<u8>().ok()?));
    }
    match numbers.as_slice() {
        &[major @ 1..=63, minor, stepping] => Some(node::arch(major, minor, stepping)),
        _ => None,
    }
}
