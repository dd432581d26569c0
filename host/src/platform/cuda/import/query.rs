//! `nvidia-smi -q`. It says what `-q -x` says, as indented lines of `Key : value`. So it is turned
//! into that XML, line for line, and both are read alike.

use super::xml;
use crate::machine::{Fault, Machine, Platform};
use crate::platform::import::BadLine;

/// Real output is 6 deep. A section that is deeper is passed over.
const MAX_DEPTH: usize = 16;

/// A tag is its key in lower case, with `_` between the words, except for these. Each row has the
/// section, the key and the tag.
const OTHER_TAGS: &[(&str, &str, &str)] = &[
    ("", "kmd_version", "driver_version"),
    ("", "cuda_umd_version", "cuda_version"),
    ("gpu", "gpu_uuid", "uuid"),
    ("mig_mode", "current", "current_mig"),
    ("mig_device", "shared_fb_memory_usage", "fb_memory_usage"),
    ("pci", "device_id", "pci_device_id"),
    ("pci", "bus_id", "pci_bus_id"),
    ("pci", "gpu_link_info", "pci_gpu_link_info"),
    ("pci_gpu_link_info", "link_width", "link_widths"),
    ("link_widths", "max", "max_link_width"),
    ("link_widths", "current", "current_link_width"),
    ("remapped_rows", "pending", "remapped_row_pending"),
    ("remapped_rows", "remapping_failure_occurred", "remapped_row_failure"),
    ("retired_pages", "pending", "pending_retirement"),
    ("retired_pages", "pending_page_blacklist", "pending_retirement"),
    ("clocks_event_reasons", "idle", "gpu_idle"),
    ("clocks_throttle_reasons", "idle", "gpu_idle"),
];

/// An element that is still open.
struct Section {
    tag: String,
    indent: usize,
    /// What is written before its end tag.
    last_child: String,
}

#[derive(Default)]
struct Writer {
    xml: String,
    open: Vec<Section>,
    /// The ids of the process that is being listed. They stand before it, and not in it.
    process_ids: String,
}

/// It has no device if the text has no such output.
pub fn read(text: &str) -> Result<Machine, BadLine> {
    if !text.lines().any(|line| gpu_address(line).is_some()) {
        return Ok(Machine::default());
    }
    let mut writer = Writer::default();
    let mut addresses = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let indent = line.len() - line.trim_start().len();
        if let Some(address) = gpu_address(line) {
            // A second reading of the same GPUs follows, as `--loop` prints.
            if addresses.contains(&address) {
                break;
            }
            addresses.push(address);
            writer.open_gpu(address, indent);
        } else if !line.trim().is_empty() {
            writer.close_from(indent);
            if writer.open.is_empty() && line.trim_start().starts_with("Product Name") {
                let message = "this has lost the indentation that says what each line belongs to";
                return Err(BadLine::new(number, message));
            }
            writer.add(line.trim(), indent);
        }
        writer.xml.push('\n');
    }
    writer.close_from(0);
    let mut machine = xml::read(&format!("<nvidia_smi_log>{}</nvidia_smi_log>", writer.xml))?;
    // People often paste only the first GPU of this long output.
    let attached = text.lines().find_map(|line| line.trim().strip_prefix("Attached GPUs"));
    let attached = attached.and_then(|rest| rest.trim_start_matches([' ', ':']).parse().ok());
    if attached > Some(addresses.len()) {
        machine.faults.push(Fault::new(Platform::Cuda, "the text lacks some attached GPUs"));
    }
    Ok(machine)
}

/// The address in a heading such as `GPU 00000000:65:00.0`.
fn gpu_address(line: &str) -> Option<&str> {
    let address = line.trim().strip_prefix("GPU ")?;
    super::parse_pci_address(address).map(|_| address)
}

impl Writer {
    fn open_gpu(&mut self, address: &str, indent: usize) {
        self.close_from(0);
        self.xml.push_str("<gpu>");
        // `-q -d memory` and the like give the address only in the heading.
        let last_child = element("pci", &element("pci_bus_id", address));
        self.open.push(Section { tag: "gpu".into(), indent, last_child });
    }

    /// Ends the sections that a line with this indent is not in.
    fn close_from(&mut self, indent: usize) {
        while let Some(section) = self.open.pop_if(|section| section.indent >= indent) {
            self.xml.push_str(&format!("{}</{}>", section.last_child, section.tag));
        }
    }

    fn add(&mut self, line: &str, indent: usize) {
        let section = self.open.last().map_or("", |section| &section.tag);
        let (key, value) = line.split_once(": ").unwrap_or((line, ""));
        let Some(tag) = tag_for(section, key) else { return };
        let value = value.trim().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        match (section, tag.as_str()) {
            ("processes", "gpu_instance_id" | "compute_instance_id") => {
                self.process_ids.push_str(&element(&tag, &value));
            }
            ("processes", "type") => {
                let content = std::mem::take(&mut self.process_ids) + &element(&tag, &value);
                self.xml.push_str(&element("process_info", &content));
            }
            ("processes", _) => {}
            ("gpu", "processes") if value == "None" => self.xml.push_str("<processes/>"),
            _ if !value.is_empty() => self.xml.push_str(&element(&tag, &value)),
            // Outside a GPU, a line without a value is a title, a prompt or a remark.
            _ if section.is_empty() || self.open.len() == MAX_DEPTH => {}
            _ => {
                self.xml.push_str(&format!("<{tag}>"));
                self.open.push(Section { tag, indent, last_child: String::new() });
            }
        }
    }
}

/// `None` if the key does not start with a letter, as every tag does.
fn tag_for(section: &str, key: &str) -> Option<String> {
    let words = key.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let tag = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    match OTHER_TAGS.iter().find(|(parent, own, _)| *parent == section && *own == tag) {
        Some((_, _, other)) => Some((*other).into()),
        None => tag.starts_with(char::is_alphabetic).then_some(tag),
    }
}

fn element(tag: &str, content: &str) -> String {
    format!("<{tag}>{content}</{tag}>")
}
