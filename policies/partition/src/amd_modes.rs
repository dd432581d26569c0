//! AMD Instinct's compute and memory partition modes, which make a card several devices.

use hwpolicy_sdk::{Device, Group, Layout, Machine, Problem};

use crate::refusal::{bad_value, does_not_fit, with_nearest, wrong_type};
use crate::selector::selector;

struct Card {
    models: &'static [&'static str],
    units: u32,
    modes: &'static [ComputeMode],
}

struct ComputeMode {
    name: &'static str,
    /// How many devices the card becomes.
    devices: u32,
    /// The memory modes that go with it, the usual one first.
    memory_modes: &'static [&'static str],
}

const CARDS: &[Card] = &[
    Card {
        models: &["mi300x", "mi325x"],
        units: 304,
        modes: &[
            ComputeMode { name: "SPX", devices: 1, memory_modes: &["NPS1"] },
            ComputeMode { name: "DPX", devices: 2, memory_modes: &["NPS1", "NPS2"] },
            ComputeMode { name: "QPX", devices: 4, memory_modes: &["NPS1", "NPS4"] },
            ComputeMode { name: "CPX", devices: 8, memory_modes: &["NPS1", "NPS4"] },
        ],
    },
    Card {
        models: &["mi300a"],
        units: 228,
        modes: &[
            ComputeMode { name: "SPX", devices: 1, memory_modes: &["NPS1"] },
            ComputeMode { name: "TPX", devices: 3, memory_modes: &["NPS1"] },
            ComputeMode { name: "CPX", devices: 6, memory_modes: &["NPS1"] },
        ],
    },
    Card {
        models: &["mi350x", "mi355x"],
        units: 256,
        modes: &[
            ComputeMode { name: "SPX", devices: 1, memory_modes: &["NPS1"] },
            ComputeMode { name: "DPX", devices: 2, memory_modes: &["NPS2"] },
            ComputeMode { name: "QPX", devices: 4, memory_modes: &["NPS2"] },
            ComputeMode { name: "CPX", devices: 8, memory_modes: &["NPS2"] },
        ],
    },
];

const FIRMWARE_WARNING: &str =
    "the firmware decides which modes are offered, and a change needs root and an idle GPU";
const RELOAD_WARNING: &str =
    "the first two commands are for a new memory mode only, and stop every AMD GPU of the machine";

/// Lists the modes, or lays out the one that is `chosen`, as `CPX` or `CPX/NPS4`.
pub fn plan(
    machine: &Machine,
    device: Device<'_>,
    chosen: Option<&String>,
) -> Result<Layout, Problem> {
    let card = find_card(device)?;
    let mut layout = Layout::new("CUs", card.units, Vec::new());
    layout.warnings.push(FIRMWARE_WARNING.into());
    let Some(chosen) = chosen else {
        return Ok(layout.with("modes", card.mode_names()));
    };

    let (compute, memory) = card.read_mode(chosen)?;
    let size = card.units / compute.devices;
    for index in 0..compute.devices {
        layout.groups.push(Group::placed(index * size, size));
    }
    layout.warnings.push(RELOAD_WARNING.into());
    let gpu = selector(machine, device, &["pci_address"]);
    let commands = vec![
        format!("sudo amd-smi set --memory-partition {memory}"),
        "sudo modprobe -r amdgpu && sudo modprobe amdgpu".into(),
        format!("sudo amd-smi set --gpu {gpu} --compute-partition {}", compute.name),
    ];
    Ok(layout.with("commands", commands))
}

impl Card {
    /// Each pair of a compute mode and a memory mode, as in `CPX/NPS4`.
    fn mode_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for compute in self.modes {
            for memory in compute.memory_modes {
                names.push(format!("{}/{memory}", compute.name));
            }
        }
        names
    }

    /// The compute mode and the memory mode that a user chose.
    fn read_mode(&self, typed: &str) -> Result<(&ComputeMode, String), Problem> {
        let typed = typed.trim().to_ascii_uppercase();
        let (name, memory) = match typed.split_once('/') {
            Some((name, memory)) => (name, Some(memory)),
            None => (typed.as_str(), None),
        };
        let Some(compute) = self.modes.iter().find(|mode| mode.name == name) else {
            let choices = self.mode_names().join(", ");
            let message = format!("`{typed:.40}` is not a mode of this model; it has {choices}");
            return Err(bad_value(message));
        };
        let usual = compute.memory_modes.first().copied().unwrap_or_default();
        let memory = memory.unwrap_or(usual);
        if !compute.memory_modes.contains(&memory) {
            let message = format!("{name} is not known to go with {memory:.40} on this model");
            return Err(with_nearest(does_not_fit(message), format!("--mode {name}/{usual}")));
        }
        Ok((compute, memory.into()))
    }
}

fn find_card(device: Device<'_>) -> Result<&'static Card, Problem> {
    const WITHOUT_MODES: &[&str] = &["rdna", "cdna1", "cdna2", "gfx900", "gfx906"];
    if let Some(model) = device.fact("model").as_text()
        && let Some(card) = CARDS.iter().find(|card| card.models.contains(&model))
    {
        return Ok(card);
    }
    if WITHOUT_MODES.iter().any(|word| device.has(word) == Some(true)) {
        return Err(wrong_type("this device has no partition modes; they came with the MI300"));
    }
    Err(Problem::undecided(
        "this model's partition modes are not known; `amd-smi partition` lists them",
    ))
}
