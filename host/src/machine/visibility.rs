//! Which devices a process sees, by each vendor's reading of its variables.
//!
//! The runtimes disagree on nearly every edge: docs/machines.md has the table.

use super::{Device, Machine, Platform};

/// The variables that a snapshot records.
pub(crate) const VARIABLES: &[&str] = &[
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "GPU_ENABLE_WGP_MODE",
    "HSA_OVERRIDE_GFX_VERSION",
    "ZE_AFFINITY_MASK",
    "ZE_FLAT_DEVICE_HIERARCHY",
    "ASCEND_RT_VISIBLE_DEVICES",
    "MUSA_VISIBLE_DEVICES",
];

pub(crate) fn is_recorded(variable: &str) -> bool {
    VARIABLES.contains(&variable) || variable.starts_with("HSA_OVERRIDE_GFX_VERSION_")
}

/// A machine's devices as a process sees them.
pub(crate) struct View {
    /// Each platform's are in its runtime's order, in the places that its devices have in the machine.
    pub visible: Vec<u32>,
    /// For each device, the variable or option that hides it.
    pub hidden_by: Vec<Option<&'static str>>,
    /// Each platform's devices after its first layer alone, which is how its runtime numbers them.
    lowest: Vec<Vec<u32>>,
}

/// Reads a variable's value, and gives positions in the devices that it applies to.
type Rule = fn(&str, &[&Device], &Machine) -> Vec<usize>;

impl Machine {
    /// The indices of the devices that its variables let a process see, in that order.
    pub fn visible(&self) -> Vec<u32> {
        self.view(None).visible
    }

    pub(crate) fn view(&self, only: Option<Platform>) -> View {
        let mut view = View {
            visible: Vec::new(),
            hidden_by: vec![None; self.devices.len()],
            lowest: Vec::new(),
        };
        let mut placed = Vec::new();
        for &platform in Platform::ALL {
            let mut left: Vec<_> = (0..)
                .zip(&self.devices)
                .filter(|(_, device)| device.platform == platform)
                .collect();
            if only.is_some_and(|only| only != platform) {
                left = view.keep(&left, &[], "--platform");
            }
            for (depth, (variable, rule)) in self.layers(platform).into_iter().enumerate() {
                if let Some(value) = self.env.get(variable) {
                    let devices: Vec<_> = left.iter().map(|(_, device)| *device).collect();
                    left = view.keep(&left, &rule(value, &devices, self), variable);
                }
                if depth == 0 {
                    view.lowest.push(left.iter().map(|(index, _)| *index).collect());
                }
            }
            let mut places: Vec<_> = left.iter().map(|(index, _)| *index).collect();
            places.sort_unstable();
            placed.extend(places.into_iter().zip(left.iter().map(|(index, _)| *index)));
        }
        placed.sort_unstable();
        view.visible = placed.into_iter().map(|(_, index)| index).collect();
        view
    }

    /// Each layer counts within the one before it.
    fn layers(&self, platform: Platform) -> Vec<(&'static str, Rule)> {
        match platform {
            Platform::Cuda => vec![("CUDA_VISIBLE_DEVICES", cuda)],
            Platform::Rocm => {
                let own = self.env.contains_key("HIP_VISIBLE_DEVICES");
                let upper = if own { "HIP_VISIBLE_DEVICES" } else { "CUDA_VISIBLE_DEVICES" };
                vec![("ROCR_VISIBLE_DEVICES", rocr), (upper, hip)]
            }
            Platform::Xpu => vec![("ZE_AFFINITY_MASK", level_zero)],
            Platform::Npu => vec![("ASCEND_RT_VISIBLE_DEVICES", ascend)],
            // Its edge cases are undocumented, and the runtime mirrors CUDA's.
            Platform::Musa => vec![("MUSA_VISIBLE_DEVICES", cuda)],
        }
    }
}

impl View {
    /// The number by which a variable such as `HSA_CU_MASK` names a device.
    pub fn ordinal(&self, device: u32) -> Option<u32> {
        self.lowest
            .iter()
            .flat_map(|order| (0..).zip(order))
            .find(|(_, own)| **own == device)
            .map(|(at, _)| at)
    }

    fn keep<'m>(
        &mut self,
        devices: &[(u32, &'m Device)],
        kept: &[usize],
        by: &'static str,
    ) -> Vec<(u32, &'m Device)> {
        for (position, (index, _)) in devices.iter().enumerate() {
            if let Some(slot) =
                self.hidden_by.get_mut(*index as usize).filter(|_| !kept.contains(&position))
            {
                *slot = Some(by);
            }
        }
        kept.iter().filter_map(|&position| devices.get(position).copied()).collect()
    }
}

/// A bad entry ends the list, and a repeat hides everything.
fn cuda(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    // An index or a GPU's UUID selects a GPU's first MIG instance.
    let gpus: Vec<usize> =
        cards(devices, |device| device.parent.as_ref()).iter().map(|card| card.start).collect();
    let gpu_uuid = |at: usize| {
        devices.get(at).and_then(|device| device.parent.as_ref().or(device.uuid.as_ref()))
    };
    let read = |entry: &str| {
        let entry = entry.trim();
        if let Some((gpu, instance)) =
            entry.strip_prefix("MIG-").and_then(|path| path.split_once('/'))
        {
            let is_it = |device: &Device| {
                starts(device.parent.as_ref(), gpu) && device.instance.as_deref() == Some(instance)
            };
            only(positions(devices, is_it))
        } else if entry.starts_with("MIG-") {
            only(positions(devices, |device| starts(device.uuid.as_ref(), entry)))
        } else if entry.starts_with("GPU-") {
            only(gpus.iter().copied().filter(|&at| starts(gpu_uuid(at), entry)))
        } else {
            gpus.get(leading_number(entry, 10)?.0).copied()
        }
    };
    let (listed, repeats) = until_repeat(value.split(',').map_while(read));
    if repeats { Vec::new() } else { listed }
}

/// A bad entry or a repeat ends the list.
fn rocr(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let read = |entry: &str| {
        let entry = entry.trim().to_ascii_uppercase();
        if entry.starts_with('G') {
            let matches = |device: &Device| {
                starts(device.uuid.as_ref().map(|uuid| uuid.to_ascii_uppercase()).as_ref(), &entry)
            };
            return only(positions(devices, matches))
                .filter(|_| (5..=20).contains(&entry.len()) && entry != "GPU-XX");
        }
        c_number(&entry)
            .filter(|(index, rest)| rest.is_empty() && *index < devices.len())
            .map(|(index, _)| index)
    };
    until_repeat(value.split(',').map_while(read)).0
}

/// A bad entry ends the list, and a repeat is skipped.
fn hip(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let read = |entry: &str| {
        if entry.starts_with("GPU-") {
            return positions(devices, |device| starts(device.uuid.as_ref(), entry)).next();
        }
        entry
            .parse()
            .ok()
            .filter(|index: &usize| index.to_string() == entry && *index < devices.len())
    };
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    let mut listed = Vec::new();
    for index in unquoted.split(',').map_while(read) {
        if !listed.contains(&index) {
            listed.push(index);
        }
    }
    listed
}

/// A mask, not an order. A bad entry is skipped, and an empty mask hides nothing.
fn level_zero(value: &str, tiles: &[&Device], machine: &Machine) -> Vec<usize> {
    if value.is_empty() || value == "default" {
        return (0..tiles.len()).collect();
    }
    let cards = cards(tiles, |tile| tile.pci_address.as_ref());
    let counts_tiles = match machine.env.get("ZE_FLAT_DEVICE_HIERARCHY") {
        Some(mode) => !mode.eq_ignore_ascii_case("COMPOSITE"),
        None => cards.len() < tiles.len(),
    };
    let number = |text: &str| c_number(text.trim()).map(|(number, _)| number);
    let read = |entry: &str| match entry.split_once('.') {
        None if counts_tiles => number(entry).map(|tile| tile..tile.saturating_add(1)),
        None => cards.get(number(entry)?).cloned(),
        Some(_) if counts_tiles => None,
        Some((card, tile)) => {
            cards.get(number(card)?)?.clone().nth(number(tile)?).map(|tile| tile..tile + 1)
        }
    };
    let masked: Vec<_> = value.split(',').filter_map(read).collect();
    (0..tiles.len()).filter(|tile| masked.iter().any(|range| range.contains(tile))).collect()
}

/// A bad entry ends the list. CANN 8 refuses a list that does not ascend.
fn ascend(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let read = |entry: &str| {
        entry.parse().ok().filter(|index| *index < devices.len() && !entry.starts_with('+'))
    };
    let listed: Vec<usize> = value.split(',').map_while(read).collect();
    if listed.is_sorted_by(|a, b| a < b) { listed } else { Vec::new() }
}

/// The runs of devices that have the same card. A device with no known card is a card.
pub(super) fn cards(
    devices: &[&Device],
    card: impl Fn(&Device) -> Option<&String>,
) -> Vec<std::ops::Range<usize>> {
    let mut end = 0;
    let runs = devices.chunk_by(|a, b| card(a).is_some() && card(a) == card(b));
    runs.map(|run| {
        end += run.len();
        end - run.len()..end
    })
    .collect()
}

fn positions(
    devices: &[&Device],
    matches: impl Fn(&Device) -> bool,
) -> impl Iterator<Item = usize> {
    devices
        .iter()
        .enumerate()
        .filter(move |(_, device)| matches(device))
        .map(|(position, _)| position)
}

fn starts(uuid: Option<&String>, prefix: &str) -> bool {
    uuid.is_some_and(|uuid| uuid.starts_with(prefix))
}

fn only(mut matches: impl Iterator<Item = usize>) -> Option<usize> {
    matches.next().filter(|_| matches.next().is_none())
}

/// The entries before the first repeat, and whether there is one.
fn until_repeat(entries: impl Iterator<Item = usize>) -> (Vec<usize>, bool) {
    let mut listed = Vec::new();
    for entry in entries {
        if listed.contains(&entry) {
            return (listed, true);
        }
        listed.push(entry);
    }
    (listed, false)
}

/// Reads as C's `strtol` does, and gives what follows. A negative number is no index.
fn leading_number(text: &str, radix: u32) -> Option<(usize, &str)> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, rest) =
        digits.split_at(digits.find(|c: char| !c.is_digit(radix)).unwrap_or(digits.len()));
    let number = usize::from_str_radix(digits, radix).ok()?;
    (number == 0 || !text.starts_with('-')).then_some((number, rest))
}

/// The same with base 0: `0x` starts hex, and `0` octal.
fn c_number(text: &str) -> Option<(usize, &str)> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hex) => leading_number(hex, 16),
        None => leading_number(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}
