//! AMD, from the KFD driver's sysfs alone. It follows ROCr in which nodes become devices.

mod card;
mod node;

use std::io;
use std::path::Path;

use crate::machine::Device;
use crate::platform::probe::bus::Bus;
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};
use crate::sys;
use node::Node;
pub use node::is_apu;

pub const DRIVER: Driver = Driver {
    libraries: &[],
    obeys: &[],
    sysfs: &[TOPOLOGY],
    device_node: "dev/kfd",
    is_accelerator: |function| function.vendor == 0x1002,
    read: |context| read(context).unwrap_or_else(Report::failed),
    remedies: &[
        ("permission denied", "join the group that owns it, usually `render`, and log in again"),
        ("is offered", "load the amdgpu module; in a container, pass /dev/kfd and /dev/dri"),
        ("/dev/kfd is not", "start the container with `--device /dev/kfd --device /dev/dri`"),
        ("HSA_OVERRIDE", "unset or correct the variable"),
    ],
};

const TOPOLOGY: &str = "sys/class/kfd/kfd/topology/nodes";
const VGA: u32 = 0x0300;

fn read(context: &Context<'_>) -> Result<Report, String> {
    let mut report = Report::default();
    let all = match gpu_nodes(&context.root.join(TOPOLOGY), &mut report) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        nodes => nodes.map_err(|error| format!("/{TOPOLOGY}: {error}"))?,
    };
    if all.is_empty() {
        // Old display cards have the driver and no node, so only an Instinct's absence is telling.
        let has_instinct =
            || Bus::read(context.root).accelerators(&DRIVER).any(|function| function.class != VGA);
        let is_idle = report.notes.is_empty()
            && context.root.join(DRIVER.device_node).exists()
            && has_instinct();
        report.idle = is_idle.then(|| "the driver lists no GPU".into());
        return Ok(report);
    }
    if !is_offered(context.root, "kfd")? {
        report.notes.push(format!(
            "the driver has {} GPUs, but /dev/kfd is not offered to this process",
            all.len()
        ));
        return Ok(report);
    }
    let mut nodes = Vec::new();
    for node in &all {
        let render = format!("dri/renderD{}", node.get("drm_render_minor").unwrap_or_default());
        if is_offered(context.root, &render)? {
            nodes.push(node);
        } else {
            report.notes.push(format!(
                "node {} is left out: /dev/{render} is not offered to this process",
                node.number
            ));
        }
    }
    let names = card::Names::read(context.root);
    for node in &nodes {
        let mut device = node.device(&all);
        card::complete(&mut device, context.root, &names);
        override_arch(&mut device, node, context)?;
        report.devices.push(device);
    }
    report::link(&mut report.devices, |a, b| nodes.get(a)?.is_linked_to(nodes.get(b)?));
    report.driver = card::line(&context.root.join("sys/module/amdgpu/version"));
    Ok(report)
}

/// In node order, which is the runtime's and not the PCI bus's.
fn gpu_nodes(folder: &Path, report: &mut Report) -> io::Result<Vec<Node>> {
    let mut numbers: Vec<u32> = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        numbers.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u32>().ok()));
    }
    numbers.sort_unstable();
    let mut nodes = Vec::new();
    for number in numbers {
        match Node::read(folder, number) {
            Ok(node) if node.get("simd_count").is_none() => {
                report.faults.push(format!("node {number} has no simd_count"))
            }
            Ok(node) => nodes.extend((node.get("simd_count") > Some(0)).then_some(node)),
            Err(error) if sys::is_not_ours(&error) => {
                report.notes.push(format!("node {number} is not offered to this process"));
            }
            Err(error) => report.faults.push(format!("node {number}: {error}")),
        }
    }
    Ok(nodes)
}

/// Whether a node under `/dev` can be opened. ROCr passes over one that is missing or that a cgroup
/// denies, but any other error fails its whole enumeration, and so is a fault.
fn is_offered(root: &Path, node: &str) -> Result<bool, String> {
    let dev = root.join("dev");
    match sys::can_open(&dev.join(node)) {
        Ok(()) => Ok(true),
        Err(error) if sys::is_not_ours(&error) => Ok(false),
        Err(error) => match error.kind() {
            io::ErrorKind::NotFound => Ok(!dev.exists()),
            io::ErrorKind::PermissionDenied => Err(format!("/dev/{node}: permission denied")),
            _ => Err(format!("/dev/{node}: {error}")),
        },
    }
}

/// `HSA_OVERRIDE_GFX_VERSION` changes the code that the runtime loads, and not sysfs.
fn override_arch(device: &mut Device, node: &Node, context: &Context<'_>) -> Result<(), String> {
    let variables =
        [format!("HSA_OVERRIDE_GFX_VERSION_{}", node.number), "HSA_OVERRIDE_GFX_VERSION".into()];
    let Some((variable, value)) =
        variables.iter().find_map(|variable| context.env.get_key_value(variable))
    else {
        return Ok(());
    };
    let parts: Option<Vec<u8>> = value.split('.').map(|part| part.parse().ok()).collect();
    let Some(&[major @ 1..=63, minor, step]) = parts.as_deref() else {
        return Err(format!(
            "{variable} is `{value:.40}`, and the runtime needs three numbers such as 10.3.0"
        ));
    };
    let arch = Some(node::arch(major.into(), minor.into(), step.into()));
    if arch != device.arch {
        device.hardware_arch = std::mem::replace(&mut device.arch, arch);
    }
    Ok(())
}
