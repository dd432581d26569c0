//! `nvidia-smi -q -x`.

use roxmltree::{Document, Node, ParsingOptions};

use super::{Field, add, finish, is_missing, split_failures, uuid};
use crate::machine::{Device, Machine, Platform};
use crate::text;

/// The parser recurses. Real output is 7 deep.
const MAX_DEPTH: usize = 32;

const GPU: &[(&str, Field)] = &[
    ("product_name", Field::Name),
    ("pci/pci_device_id", Field::PciId),
    ("pci/pci_bus_id", Field::PciAddress),
];
/// Of a whole GPU or of an instance.
const OWN: &[(&str, Field)] = &[
    ("uuid", Field::Uuid),
    ("fb_memory_usage/total", Field::Memory),
    ("fb_memory_usage/free", Field::FreeMemory),
    ("device_attributes/shared/multiprocessor_count", Field::Units),
];

pub fn read(text: &str) -> Result<Machine, (usize, String)> {
    let (mut machine, text) = split_failures(text);
    let xml = text.trim_start();
    if xml.is_empty() {
        return Ok(machine);
    }
    let line = |offset: usize| text::line_of(&text, text.len() - xml.len() + offset);
    let not_ours = |cause: &dyn std::fmt::Display| {
        format!("this is not the output of `nvidia-smi -q -x`: {cause}")
    };
    if let Some(offset) = too_deep(xml) {
        return Err((
            line(offset),
            not_ours(&format_args!("it has entities, or is nested more than {MAX_DEPTH} deep")),
        ));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(xml, options)
        .map_err(|error| (line(0) + error.pos().row as usize - 1, not_ours(&error)))?;
    let root = document.root_element();
    if !root.has_tag_name("nvidia_smi_log") {
        return Err((line(root.range().start), not_ours(&"it has no <nvidia_smi_log>")));
    }
    let gpus: Vec<_> = root.children().filter(|node| node.has_tag_name("gpu")).collect();
    for (index, &gpu) in gpus.iter().enumerate() {
        add_gpu(&mut machine, index, gpu)
            .map_err(|cause| (line(gpu.range().start), format!("in this <gpu>, {cause}")))?;
    }
    if let Some(attached) =
        value(root, "attached_gpus").filter(|count| *count != gpus.len().to_string())
    {
        machine.notes.push(format!(
            "cuda: the driver has {attached:.20} GPUs, and the file lists {}",
            gpus.len()
        ));
    }
    Ok(finish(machine, value(root, "driver_version")))
}

fn add_gpu(machine: &mut Machine, index: usize, gpu: Node<'_, '_>) -> Result<(), String> {
    let instances = find(gpu, "mig_devices")
        .into_iter()
        .flat_map(|all| all.children())
        .filter(Node::is_element);
    let instances: Vec<_> = instances.collect();
    if instances.is_empty() {
        if value(gpu, "mig_mode/current_mig")
            .is_some_and(|mode| mode.eq_ignore_ascii_case("enabled"))
        {
            machine.notes.push(format!("cuda: GPU {index} is in MIG mode and has no instances"));
            return Ok(());
        }
        return add(
            machine,
            Device::new(Platform::Cuda),
            &[values(gpu, GPU), values(gpu, OWN)].concat(),
        );
    }
    instances.into_iter().try_for_each(|instance| {
        let mut device = Device::new(Platform::Cuda);
        device.partition = Some("MIG".into());
        device.parent = value(gpu, "uuid").map(uuid);
        let ids = value(instance, "gpu_instance_id").zip(value(instance, "compute_instance_id"));
        device.instance = ids.map(|(gpu, compute)| format!("{gpu}/{compute}"));
        add(machine, device, &[values(gpu, GPU), values(instance, OWN)].concat())
    })
}

fn find<'a, 'i>(node: Node<'a, 'i>, path: &str) -> Option<Node<'a, 'i>> {
    path.split('/')
        .try_fold(node, |node, tag| node.children().find(|child| child.has_tag_name(tag)))
}

fn value<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    find(node, path)?.text().map(str::trim).filter(|text| !is_missing(text))
}

fn values<'a>(node: Node<'a, '_>, fields: &[(&str, Field)]) -> Vec<(Field, &'a str)> {
    fields.iter().filter_map(|(path, field)| Some((*field, value(node, path)?))).collect()
}

/// The offset of the first entity, or tag past the limit.
fn too_deep(xml: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut tags =
        xml.match_indices('<').map(|(at, _)| (at, xml.get(at + 1..).unwrap_or_default()));
    let is_past = |(_, rest): &(usize, &str)| {
        let tag = rest.split(['<', '>']).next().unwrap_or_default();
        match tag.bytes().next() {
            Some(b'/') => depth = depth.saturating_sub(1),
            Some(b'?' | b'!') => return tag.starts_with("!ENTITY"),
            _ => depth += usize::from(!tag.ends_with('/')),
        }
        depth > MAX_DEPTH
    };
    tags.find(is_past).map(|(at, _)| at)
}
