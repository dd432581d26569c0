//! `HSA_OVERRIDE_GFX_VERSION` changes the code that the runtime loads, but sysfs does not show it.
//!
//! With `_N` at its end it is for one node. The runtime numbers the CPUs and the GPUs that it can
//! open, so in a container `N` is not the node's number in sysfs.

use super::node::{self, Node};
use crate::machine::Device;
use crate::platform::probe::Context;
use crate::platform::probe::cause::Cause;

const VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// `position` is the number that the runtime gives the device's node.
pub fn apply(device: &mut Device, position: usize, context: &Context<'_>) {
    if let Some((_, version)) = setting(position, context)
        && let Some(arch) = arch_of_version(version)
        && device.arch.as_ref() != Some(&arch)
    {
        device.hardware_arch = device.arch.replace(arch);
    }
}

/// The first setting for one of these nodes that the runtime would refuse.
pub fn mistake(offered: &[&Node], context: &Context<'_>) -> Option<String> {
    for (position, node) in offered.iter().enumerate() {
        if node.is_gpu()
            && let Some((variable, version)) = setting(position, context)
            && arch_of_version(version).is_none()
        {
            return Some(format!("{variable} is `{version:.40}`, and {}", Cause::BadGfxOverride));
        }
    }
    None
}

/// The variable that holds for a node, and its value.
fn setting<'a>(position: usize, context: &Context<'a>) -> Option<(&'a String, &'a String)> {
    let for_this_node = context.env.get_key_value(&format!("{VARIABLE}_{position}"));
    for_this_node.or_else(|| context.env.get_key_value(VARIABLE))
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
