//! AMD: groups as runs of CUs, and the masks that confine a process or a stream to one.

use std::ops::Range;

use hwpolicy_sdk::{Device, Group, Layout, Machine, PlanRequest, Problem};

use crate::split::Resource;

/// The CUs that an XCD may have, by architecture.
const XCD_SIZES: &[(&str, u32)] = &[("gfx942", 38), ("gfx942", 20), ("gfx950", 32)];

pub fn plan(
    machine: &Machine,
    device: Device<'_>,
    request: &PlanRequest,
) -> Result<Layout, Problem> {
    let arch = device.fact("arch");
    let arch = arch.as_text();
    // From gfx10 on, two CUs make a WGP, which the kernel will not split.
    let has_pairs = arch.map(|arch| arch.len() > "gfx942".len() && !arch.starts_with("gfx125"));
    let wgp_mode = machine.env("GPU_ENABLE_WGP_MODE").is_none_or(|mode| mode != "0");
    let alignment = has_pairs.map(|has_pairs| if has_pairs && wgp_mode { 2 } else { 1 });
    let resource = Resource::of(device, "CUs", alignment.zip(alignment))?;
    let has_pairs = has_pairs.unwrap_or(resource.alignment == 2);
    let total = resource.total as u32;
    let ordinal = request.option("ordinal").as_integer::<u32>();

    let mut layout = Layout::new(resource.unit, total, Vec::new());
    let (mut start, mut split_pairs) = (0, Vec::new());
    for (number, size) in (1..).zip(resource.sizes(request)?) {
        let own = start..start + size;
        start = own.end;
        let pairs = own.start.div_ceil(2)..own.end / 2;
        let enforced = if has_pairs { 2 * pairs.start..2 * pairs.end } else { own.clone() };
        let hip = if has_pairs && wgp_mode {
            words(&pairs, total.div_ceil(2))
        } else {
            words(&own, total)
        };
        let mut group =
            Group::placed(own.start, size).with("mask", hex(&own)).with("hip_mask", hip);
        if let Some(gpu) = ordinal.filter(|_| !enforced.is_empty()) {
            group =
                group.env("HSA_CU_MASK", format!("{gpu}:{}-{}", enforced.start, enforced.end - 1));
        }
        split_pairs.extend((enforced != own).then_some(number));
        layout.groups.push(group);
    }

    if !split_pairs.is_empty() {
        layout.warnings.push(format!(
            "{} cannot be enforced as planned: the hardware masks pairs of CUs, so HSA_CU_MASK keeps only a \
             group's whole pairs, and is left out if there are none; use even sizes",
            groups(&split_pairs)
        ));
    }
    if ordinal.is_none() {
        layout.warnings.push(
            "the plan cannot be enforced: the device is hidden, so HSA_CU_MASK cannot name it"
                .into(),
        );
    }
    layout.warnings.extend(imbalance(arch, &layout));
    Ok(layout)
}

/// The kernel deals a mask's bits to the XCDs in turn, and workgroups likewise.
fn imbalance(arch: Option<&str>, layout: &Layout) -> Option<String> {
    let fits =
        |(own, each): &&(&str, u32)| Some(*own) == arch && layout.total.is_multiple_of(*each);
    let xcds = layout.total / XCD_SIZES.iter().find(fits)?.1;
    let uneven = (1..).zip(&layout.groups).filter(|(_, group)| !group.size.is_multiple_of(xcds));
    let uneven: Vec<_> = uneven.map(|(number, _)| number).collect();
    (!uneven.is_empty()).then(|| {
        format!(
            "{} would be unbalanced across the {xcds} XCDs, and the XCD with the fewest CUs sets the pace; \
             use multiples of {xcds}",
            groups(&uneven)
        )
    })
}

fn groups(numbers: &[u32]) -> String {
    let listed: Vec<_> = numbers.iter().take(8).map(u32::to_string).collect();
    let more = if numbers.len() > listed.len() { " and more" } else { "" };
    format!("group{} {}{more}", if numbers.len() == 1 { "" } else { "s" }, listed.join(", "))
}

/// A mask of `length` bits, lowest word first.
fn words(bits: &Range<u32>, length: u32) -> Vec<u32> {
    let below = |bit: u32, word: u32| ((1_u64 << bit.saturating_sub(32 * word).min(32)) - 1) as u32;
    (0..length.div_ceil(32)).map(|word| below(bits.end, word) & !below(bits.start, word)).collect()
}

fn hex(bits: &Range<u32>) -> String {
    let digits: String =
        words(bits, bits.end).iter().rev().map(|word| format!("{word:08x}")).collect();
    format!("0x{}", digits.trim_start_matches('0'))
}
