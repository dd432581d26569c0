//! AMD Instinct's compute and memory partition modes, which make a card several devices.

use hwpolicy_sdk::{Device, Group, Layout, Machine, Problem};

use crate::{bad_value, does_not_fit, selector, with_nearest, wrong_type};

struct Card {
    models: &'static [&'static str],
    units: u32,
    /// A compute mode, the devices that it makes, and the memory modes that go with it.
    modes: &'static [(&'static str, u32, &'static [&'static str])],
}

#[rustfmt::skip]
const CARDS: &[Card] = &[
    Card { models: &["mi300x", "mi325x"], units: 304, modes: &[
        ("SPX", 1, &["NPS1"]), ("DPX", 2, &["NPS1", "NPS2"]), ("QPX", 4, &["NPS1", "NPS4"]), ("CPX", 8, &["NPS1", "NPS4"]),
    ] },
    Card { models: &["mi300a"], units: 228, modes: &[
        ("SPX", 1, &["NPS1"]), ("TPX", 3, &["NPS1"]), ("CPX", 6, &["NPS1"]),
    ] },
    Card { models: &["mi350x", "mi355x"], units: 256, modes: &[
        ("SPX", 1, &["NPS1"]), ("DPX", 2, &["NPS2"]), ("QPX", 4, &["NPS2"]), ("CPX", 8, &["NPS2"]),
    ] },
];

/// Lists the modes, or lays out the one that is `chosen`, as `CPX` or `CPX/NPS4`.
pub fn plan(
    machine: &Machine,
    device: Device<'_>,
    chosen: Option<&String>,
) -> Result<Layout, Problem> {
    let card = card(device)?;
    let pairs = card.modes.iter().flat_map(|(compute, _, memory)| {
        memory.iter().map(move |memory| format!("{compute}/{memory}"))
    });
    let pairs: Vec<_> = pairs.collect();
    let mut layout = Layout::new("CUs", card.units, Vec::new());
    layout.warnings.push(
        "the firmware decides which modes are offered, and a change needs root and an idle GPU"
            .into(),
    );
    let Some(chosen) = chosen.map(|mode| mode.trim().to_ascii_uppercase()) else {
        return Ok(layout.with("modes", pairs));
    };
    let (compute, memory) = chosen.split_once('/').map_or((&*chosen, None), |(a, b)| (a, Some(b)));
    let Some(&(compute, count, offered)) = card.modes.iter().find(|(own, ..)| *own == compute)
    else {
        return Err(bad_value(format!(
            "`{chosen:.40}` is not a mode of this model; it has {}",
            pairs.join(", ")
        )));
    };
    let usual = offered.first().copied().unwrap_or_default();
    let memory = memory.unwrap_or(usual);
    if !offered.contains(&memory) {
        let problem =
            does_not_fit(format!("{compute} is not known to go with {memory:.40} on this model"));
        return Err(with_nearest(problem, format!("--mode {compute}/{usual}")));
    }
    let size = card.units / count;
    layout.groups = (0..count).map(|at| Group::placed(at * size, size)).collect();
    layout.warnings.push("the first two commands are for a new memory mode only, and stop every AMD GPU of the machine".into());
    let gpu = selector(machine, device, &["pci_address"]);
    let commands = vec![
        format!("sudo amd-smi set --memory-partition {memory}"),
        "sudo modprobe -r amdgpu && sudo modprobe amdgpu".into(),
        format!("sudo amd-smi set --gpu {gpu} --compute-partition {compute}"),
    ];
    Ok(layout.with("commands", commands))
}

fn card(device: Device<'_>) -> Result<&'static Card, Problem> {
    let model = device.fact("model");
    let listed = |card: &&Card| model.as_text().is_some_and(|model| card.models.contains(&model));
    let is_without = ["rdna", "cdna1", "cdna2", "gfx900", "gfx906"]
        .iter()
        .any(|word| device.has(word) == Some(true));
    CARDS.iter().find(listed).ok_or_else(|| match is_without {
        true => wrong_type("this device has no partition modes; they came with the MI300"),
        false => Problem::undecided(
            "this model's partition modes are not known; `amd-smi partition` lists them",
        ),
    })
}
