//! AMD: groups as runs of CUs, and the masks that confine a process or a stream to one.

use std::ops::Range;

use hwpolicy_sdk::{Device, Group, Layout, Machine, PlanRequest, Problem};
use itertools::Itertools;

use crate::split::{Resource, SizeRules};

/// The most groups that a warning names.
const MAX_NAMED_GROUPS: usize = 8;

pub fn plan(
    machine: &Machine,
    device: Device<'_>,
    request: &PlanRequest,
) -> Result<Layout, Problem> {
    let arch = device.fact("arch");
    let arch = arch.as_text();
    // In WGP mode, which is the default, HIP counts a pair of CUs as one unit.
    let is_wgp_mode = machine.env("GPU_ENABLE_WGP_MODE").is_none_or(is_on);
    let usual_rules = match arch {
        Some(arch) if has_cu_pairs(arch) && is_wgp_mode => {
            Some(SizeRules { alignment: 2, minimum: 2 })
        }
        Some(_) => Some(SizeRules { alignment: 1, minimum: 1 }),
        None => None,
    };
    let resource = Resource::of(device, "CUs", usual_rules)?;
    let has_pairs = arch.map_or(resource.alignment == 2, has_cu_pairs);
    let total = resource.total as u32;
    let ordinal = request.option("ordinal").as_integer::<u32>();

    let mut layout = Layout::new(resource.unit, total, Vec::new());
    let mut groups_that_split_pairs = Vec::new();
    let mut start = 0;
    for (number, size) in (1..).zip(resource.sizes(request)?) {
        let cus = start..start + size;
        let whole_pairs = cus.start.div_ceil(2)..cus.end / 2;
        let hip_mask = if has_pairs && is_wgp_mode {
            mask_words(&whole_pairs, total.div_ceil(2))
        } else {
            mask_words(&cus, total)
        };
        let mut group =
            Group::placed(start, size).with("mask", hex_mask(&cus)).with("hip_mask", hip_mask);

        let enforced =
            if has_pairs { 2 * whole_pairs.start..2 * whole_pairs.end } else { cus.clone() };
        if let Some(gpu) = ordinal
            && !enforced.is_empty()
        {
            let mask = format!("{gpu}:{}-{}", enforced.start, enforced.end - 1);
            group = group.env("HSA_CU_MASK", mask);
        }
        if enforced != cus {
            groups_that_split_pairs.push(number);
        }
        layout.groups.push(group);
        start = cus.end;
    }

    if !groups_that_split_pairs.is_empty() {
        layout.warnings.push(format!(
            "{} cannot be enforced as planned: the hardware masks pairs of CUs, so HSA_CU_MASK keeps only a \
             group's whole pairs, and is left out if there are none; use even sizes",
            name_groups(&groups_that_split_pairs)
        ));
    }
    if ordinal.is_none() {
        layout.warnings.push(
            "the plan cannot be enforced: the device is hidden, so HSA_CU_MASK cannot name it"
                .into(),
        );
    }
    if let Some(warning) = imbalance_warning(arch, &layout) {
        layout.warnings.push(warning);
    }
    Ok(layout)
}

/// HIP takes a flag to be on if it is `true`, or starts with a number other than 0.
fn is_on(flag: &str) -> bool {
    let number = flag.trim_start();
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    flag == "true" || unsigned.chars().take_while(char::is_ascii_digit).any(|digit| digit != '0')
}

/// From gfx10 on, two CUs make a workgroup processor (WGP), which the kernel will not split.
fn has_cu_pairs(arch: &str) -> bool {
    let is_gfx10_or_later = arch.len() > "gfx942".len();
    is_gfx10_or_later && !arch.starts_with("gfx125")
}

/// How many compute dies (XCDs) a device has, where that is known.
fn count_xcds(arch: &str, total_cus: u32) -> Option<u32> {
    let cus_per_xcd: &[u32] = match arch {
        "gfx942" => &[38, 20],
        "gfx950" => &[32],
        _ => &[],
    };
    let cus = cus_per_xcd.iter().find(|&&cus| total_cus.is_multiple_of(cus))?;
    Some(total_cus / cus)
}

/// The kernel deals a mask's bits to the XCDs in turn, and gives each XCD as many workgroups. So a
/// group whose size is not a multiple of their number waits for the XCD with the fewest CUs.
fn imbalance_warning(arch: Option<&str>, layout: &Layout) -> Option<String> {
    let xcds = count_xcds(arch?, layout.total)?;
    let mut uneven = Vec::new();
    for (number, group) in (1..).zip(&layout.groups) {
        if !group.size.is_multiple_of(xcds) {
            uneven.push(number);
        }
    }
    if uneven.is_empty() {
        return None;
    }
    Some(format!(
        "{} would be unbalanced across the {xcds} XCDs, and the XCD with the fewest CUs sets the pace; \
         use multiples of {xcds}",
        name_groups(&uneven)
    ))
}

/// Writes `group 2` or `groups 1, 3`.
fn name_groups(numbers: &[u32]) -> String {
    let noun = if numbers.len() == 1 { "group" } else { "groups" };
    let named = numbers.iter().take(MAX_NAMED_GROUPS).join(", ");
    let more = if numbers.len() > MAX_NAMED_GROUPS { " and more" } else { "" };
    format!("{noun} {named}{more}")
}

/// A mask of `length` bits in which `bits` are set, as 32-bit words with the lowest first.
fn mask_words(bits: &Range<u32>, length: u32) -> Vec<u32> {
    let mut words = vec![0; length.div_ceil(32) as usize];
    for bit in bits.clone() {
        if let Some(word) = words.get_mut(bit as usize / 32) {
            *word |= 1 << (bit % 32);
        }
    }
    words
}

fn hex_mask(bits: &Range<u32>) -> String {
    let digits = mask_words(bits, bits.end).iter().rev().map(|word| format!("{word:08x}")).join("");
    format!("0x{}", digits.trim_start_matches('0'))
}
