//! `nvidia-smi -q -x`.

mod facts;

use std::fmt::Display;

use roxmltree::{Document, Node, ParsingOptions};

use super::{Field, add_device, is_missing, note_no_instances, runtime_uuid, set_versions};
use crate::machine::{Device, Machine, Platform};
use crate::platform::import::BadLine;
use crate::text::line_of;

/// The parser recurses, so deep nesting could overflow the stack. Real output is 7 deep.
const MAX_DEPTH: usize = 32;

/// The keys that a GPU shares with its MIG instances, by their paths under `<gpu>`.
const SHARED_KEYS: &[(&str, Field)] = &[
    ("product_name", Field::Name),
    ("pci/pci_device_id", Field::PciId),
    ("pci/pci_bus_id", Field::PciAddress),
];
/// The keys that each device has for itself, whether it is a `<gpu>` or an instance.
const DEVICE_KEYS: &[(&str, Field)] = &[
    ("uuid", Field::Uuid),
    ("fb_memory_usage/total", Field::Memory),
    ("fb_memory_usage/free", Field::FreeMemory),
    ("device_attributes/shared/multiprocessor_count", Field::Units),
];

pub fn read(text: &str) -> Result<Machine, BadLine> {
    let mut machine = Machine::default();
    let text = without_process_names(text);
    let (start, xml) = document_in(&text);
    let line_at = |offset: usize| line_of(&text, start + offset);

    if let Some(offset) = first_hazard(xml) {
        let reason = format!("it has entities, or is nested more than {MAX_DEPTH} deep");
        return Err(not_the_tools_output(line_at(offset), reason));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = match Document::parse_with_options(xml, options) {
        Ok(document) => document,
        Err(error) => {
            let line = line_at(0) + error.pos().row as usize - 1;
            return Err(not_the_tools_output(line, error));
        }
    };
    let root = document.root_element();
    if !root.has_tag_name("nvidia_smi_log") {
        return Err(not_the_tools_output(
            line_at(root.range().start),
            "it has no <nvidia_smi_log>",
        ));
    }

    let gpus: Vec<_> = root.children().filter(|node| node.has_tag_name("gpu")).collect();
    for (index, &gpu) in gpus.iter().enumerate() {
        if let Err(message) = add_gpu(&mut machine, index, gpu) {
            let line = line_at(gpu.range().start);
            return Err(BadLine::new(line, format!("in this GPU, {message}")));
        }
    }
    let listed = gpus.len().to_string();
    if let Some(attached) = value_at(root, "attached_gpus")
        && attached != listed
    {
        let note = format!("cuda: the driver has {attached:.20} GPUs, and the file lists {listed}");
        machine.notes.push(note);
    }
    set_versions(&mut machine, value_at(root, "driver_version"), value_at(root, "cuda_version"));
    Ok(machine)
}

/// The tool does not escape a process's name, and may print any bytes there.
fn without_process_names(text: &str) -> String {
    const START: &str = "<process_name>";
    const END: &str = "</process_name>";
    let mut pieces = text.split(START);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once(END).unwrap_or(("", piece));
        kept.extend(name.matches('\n'));
        kept.push_str(rest);
    }
    kept
}

/// The XML without the prompts and warnings around it, and the offset at which it starts.
fn document_in(text: &str) -> (usize, &str) {
    const END: &str = "</nvidia_smi_log>";
    let starts = ["<?xml", "<!DOCTYPE", "<nvidia_smi_log"].map(|tag| text.find(tag));
    let start = starts.into_iter().flatten().min().unwrap_or(0);
    let end = text.rfind(END).map_or(text.len(), |offset| offset + END.len());
    (start, text.get(start..end).unwrap_or_default())
}

fn not_the_tools_output(line: usize, reason: impl Display) -> BadLine {
    BadLine::new(line, format!("this is not the output of `nvidia-smi -q -x`: {reason}"))
}

/// Adds the GPU itself or, if it is in MIG mode, its instances.
fn add_gpu(machine: &mut Machine, index: usize, gpu: Node<'_, '_>) -> Result<(), String> {
    let instances: Vec<_> = gpu.descendants().filter(|it| it.has_tag_name("mig_device")).collect();
    let mut whole = Device::new(Platform::Cuda);
    whole.facts = facts::of_gpu(gpu);
    if instances.is_empty() {
        let mode = value_at(gpu, "mig_mode/current_mig").unwrap_or_default();
        if mode.eq_ignore_ascii_case("enabled") {
            note_no_instances(machine, index);
            return Ok(());
        }
        let values = [values_of(gpu, SHARED_KEYS), values_of(gpu, DEVICE_KEYS)].concat();
        whole.facts.set_known("processes", facts::process_count(gpu, None));
        return add_device(machine, whole, &values);
    }
    for instance in instances {
        let mut device = whole.clone();
        device.facts.set_known("processes", facts::process_count(gpu, Some(instance)));
        device.partition = Some("MIG".into());
        device.parent = value_at(gpu, "uuid").map(runtime_uuid);
        if let Some(gpu_instance) = value_at(instance, "gpu_instance_id")
            && let Some(compute_instance) = value_at(instance, "compute_instance_id")
        {
            device.instance = Some(format!("{gpu_instance}/{compute_instance}"));
        }
        let values = [values_of(gpu, SHARED_KEYS), values_of(instance, DEVICE_KEYS)].concat();
        add_device(machine, device, &values)?;
    }
    Ok(())
}

/// Follows a path of tag names, such as `pci/pci_bus_id`.
fn element_at<'a, 'input>(start: Node<'a, 'input>, path: &str) -> Option<Node<'a, 'input>> {
    let mut element = start;
    for tag in path.split('/') {
        element = element.children().find(|child| child.has_tag_name(tag))?;
    }
    Some(element)
}

/// The trimmed text at a path. `None` if there is none, or it is `N/A` or the like.
fn value_at<'a>(start: Node<'a, '_>, path: &str) -> Option<&'a str> {
    let text = element_at(start, path)?.text()?.trim();
    if is_missing(text) { None } else { Some(text) }
}

fn values_of<'a>(element: Node<'a, '_>, keys: &[(&str, Field)]) -> Vec<(Field, &'a str)> {
    let mut values = Vec::new();
    for &(path, field) in keys {
        if let Some(value) = element_at(element, path).and_then(|found| found.text()) {
            values.push((field, value));
        }
    }
    values
}

/// The offset of the first thing that the parser must not meet: the declaration of an entity, which
/// could expand to anything, or a tag that is nested past [`MAX_DEPTH`].
fn first_hazard(xml: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (offset, _) in xml.match_indices('<') {
        let after_bracket = xml.get(offset + 1..).unwrap_or_default();
        let tag = after_bracket.split(['<', '>']).next().unwrap_or_default();
        if tag.starts_with("!ENTITY") {
            return Some(offset);
        }
        let opens_element = !tag.starts_with(['/', '?', '!']) && !tag.ends_with('/');
        if opens_element {
            depth += 1;
        } else if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        }
        if depth > MAX_DEPTH {
            return Some(offset);
        }
    }
    None
}
