//! AMD Instinct's compute and memory partition modes, which make a card several devices.

use hwpolicy_catalogue::{ComputeMode, IdKind};
use hwpolicy_sdk::{Device, Group, Layout, Machine, Problem};

use crate::boards;
use crate::refusal::{bad_value, does_not_fit, with_nearest, wrong_type};
use crate::selector::selector;

struct Card<'m> {
    units: u32,
    modes: &'static [ComputeMode],
    /// The memory modes that the driver offers, as in `NPS1, NPS4`, if it said.
    offered_memory_modes: Option<&'m str>,
    /// The kernel offers no such switch on an APU, or in a virtual machine.
    can_switch_memory: bool,
}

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
    let mut commands = Vec::new();
    if card.can_switch_memory {
        layout.warnings.push(RELOAD_WARNING.into());
        commands.push(format!("sudo amd-smi set --memory-partition {memory}"));
        commands.push("sudo modprobe -r amdgpu && sudo modprobe amdgpu".into());
    }
    let gpu = selector(machine, device, &["pci_address"]);
    commands.push(format!("sudo amd-smi set --gpu {gpu} --compute-partition {}", compute.name));
    Ok(layout.with("commands", commands))
}

impl Card<'_> {
    /// Those that go with a compute mode, the usual one first.
    fn memory_modes(&self, compute: &ComputeMode) -> Vec<&'static str> {
        let mut modes = compute.memory_modes.to_vec();
        if let Some(offered) = self.offered_memory_modes {
            modes.retain(|mode| offered.split(',').any(|it| it.trim().eq_ignore_ascii_case(mode)));
        }
        modes
    }

    /// Each pair of a compute mode and a memory mode, as in `CPX/NPS4`.
    fn mode_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for compute in self.modes {
            for memory in self.memory_modes(compute) {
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
        let memory_modes = self.memory_modes(compute);
        let usual = memory_modes.first().copied().unwrap_or_default();
        let memory = memory.unwrap_or(usual);
        if !memory_modes.contains(&memory) {
            let message = format!("{name} is not known to go with {memory:.40} on this model");
            return Err(with_nearest(does_not_fit(message), format!("--mode {name}/{usual}")));
        }
        Ok((compute, memory.into()))
    }
}

fn find_card(device: Device<'_>) -> Result<Card<'_>, Problem> {
    const WITHOUT_MODES: &[&str] = &["rdna", "cdna1", "cdna2", "gfx900", "gfx906"];
    if let Some(board) = boards::candidates(device).first()
        && let Some(units) = board.units
        && !board.extras.modes.is_empty()
    {
        let is_virtual = boards::pci_id(device, board).is_some_and(|id| id.kind == IdKind::Virtual);
        let has_choice = board.extras.modes.iter().any(|mode| mode.memory_modes.len() > 1);
        return Ok(Card {
            units,
            modes: board.extras.modes,
            offered_memory_modes: device.facts().get("memory_modes").as_text(),
            can_switch_memory: has_choice && !is_virtual,
        });
    }
    if WITHOUT_MODES.iter().any(|word| device.has(word) == Some(true)) {
        return Err(wrong_type("this device has no partition modes; they came with the MI300"));
    }
    Err(Problem::undecided(
        "this model's partition modes are not known; `amd-smi partition` lists them",
    ))
}
