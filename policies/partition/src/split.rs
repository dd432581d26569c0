//! The sizes of groups: the arithmetic that HIP and CUDA share.

use hwpolicy_sdk::{Device, PlanRequest, Problem};

use crate::item::{Item, Size, WHOLE, number};
use crate::refusal::{bad_value, does_not_fit, with_nearest, wrong_type};

/// The most units that a device may have. The largest real one has 304, and the size of a plan's
/// masks grows with the square of this number.
const MAX_UNITS: u32 = 4096;

/// The rules that an architecture has for the size of a group.
#[derive(Clone, Copy)]
pub struct SizeRules {
    pub alignment: u32,
    pub minimum: u32,
}

/// A device's units, and the rules for a group of them.
pub struct Resource {
    /// `CUs` or `SMs`.
    pub unit: &'static str,
    pub total: u64,
    /// A group's size is a multiple of this.
    pub alignment: u64,
    /// The fewest units that a group may have.
    pub minimum: u64,
    /// The alignment that holds even for a group with backfill.
    pub backfill_alignment: u64,
}

impl Resource {
    /// `usual` are the rules of the device's architecture, if it is known. Probed ones outrank them.
    pub fn of(
        device: Device<'_>,
        unit: &'static str,
        usual: Option<SizeRules>,
    ) -> Result<Self, Problem> {
        let Some(total) = device.fact("units").as_integer::<u32>() else {
            return Err(not_known(device, &format!("number of {unit}")));
        };
        if !(1..=MAX_UNITS).contains(&total) {
            return Err(wrong_type(format!(
                "a device with {total} {unit} cannot be divided; it takes 1 to {MAX_UNITS}"
            )));
        }
        let mut rules = match (device.probed("unit_alignment").as_integer::<u32>(), usual) {
            (Some(alignment), _) => SizeRules { alignment: alignment.max(1), minimum: 1 },
            (None, Some(usual)) => usual,
            (None, None) => return Err(not_known(device, "architecture")),
        };
        if let Some(minimum) = device.probed("min_units").as_integer() {
            rules.minimum = minimum;
        }
        Ok(Self {
            unit,
            total: total.into(),
            alignment: rules.alignment.into(),
            minimum: rules.minimum.max(rules.alignment).into(),
            backfill_alignment: 1,
        })
    }

    /// The size of each group, in the request's order.
    pub fn sizes(&self, request: &PlanRequest) -> Result<Vec<u32>, Problem> {
        let first_item = request.items.first().map_or("", String::as_str);
        let sizes = match request.kind.as_str() {
            "min-count" => {
                let max_groups = match request.option("max-groups").as_text() {
                    Some(text) => number(text)?,
                    None => u64::MAX,
                };
                self.groups_of_at_least(number(first_item)?, max_groups)
            }
            "equal" => self.equal_groups(number(first_item)?)?,
            _ => {
                let mut items = Vec::new();
                for text in &request.items {
                    items.push(Item::parse(text)?);
                }
                self.listed_groups(&items)?
            }
        };
        // No group is larger than the device, so each size fits.
        Ok(sizes.into_iter().map(|size| size as u32).collect())
    }

    fn groups_of_at_least(&self, units: u64, max_groups: u64) -> Vec<u64> {
        let size = units.max(self.minimum).next_multiple_of(self.alignment);
        let count = (self.total / size).min(max_groups);
        vec![size; count as usize]
    }

    fn equal_groups(&self, count: u64) -> Result<Vec<u64>, Problem> {
        let Self { unit, total, .. } = self;
        let smallest = self.smallest();
        let max_groups = total / smallest;
        if (1..=max_groups).contains(&count) {
            return Ok(vec![round_down(total / count, self.alignment); count as usize]);
        }
        let problem = if count == 0 {
            bad_value("a device cannot be divided into 0 groups")
        } else {
            does_not_fit(format!(
                "group {} does not fit: {total} {unit} hold {max_groups} groups of the smallest \
                 size, {smallest}",
                max_groups + 1,
            ))
        };
        if max_groups == 0 {
            return Err(problem);
        }
        Err(with_nearest(problem, format!("--equal {}", count.clamp(1, max_groups))))
    }

    /// Sizes the groups from left to right, with nothing held back for later ones.
    fn listed_groups(&self, items: &[Item<'_>]) -> Result<Vec<u64>, Problem> {
        let mut sizes = Vec::new();
        let mut left = self.total;
        for (number, item) in (1..).zip(items) {
            let size = self.size_as_typed(item, left);
            if let Some(cause) = self.broken_rule(item, size, left) {
                let message = format!("group {number} (`{}`) fails: {cause}", item.text);
                return Err(with_nearest(does_not_fit(message), self.nearest(items)));
            }
            sizes.push(size);
            left -= size;
        }
        Ok(sizes)
    }

    /// Why a group cannot have this size, when `left` units are free.
    fn broken_rule(&self, item: &Item<'_>, size: u64, left: u64) -> Option<String> {
        let Self { unit, total, minimum, .. } = self;
        let alignment = self.alignment_of(item);
        if size > left {
            Some(format!("it needs {size} {unit}, and {left} of {total} are left"))
        } else if size < *minimum {
            Some(format!("it would have {size} {unit}, and a group needs {minimum}"))
        } else if !size.is_multiple_of(alignment) {
            Some(format!("{size} is not a multiple of {alignment}"))
        } else {
            None
        }
    }

    /// A request that works: each group moves to the nearest size that leaves room for the later
    /// ones, and groups for which there can be no room are dropped.
    fn nearest(&self, items: &[Item<'_>]) -> String {
        let smallest = self.smallest();
        let max_groups = (self.total / smallest) as usize;
        let items = items.get(..max_groups).unwrap_or(items);
        if items.is_empty() {
            return "--groups ''".into();
        }

        let mut texts = Vec::new();
        let mut left = self.total;
        let mut later_groups = items.len() as u64;
        let mut wanted_later: u64 = items.iter().map(|item| self.least_wanted(item)).sum();
        for item in items {
            later_groups -= 1;
            wanted_later -= self.least_wanted(item);
            let wanted = self.fixed_size(item).unwrap_or(left.saturating_sub(wanted_later));
            let room = left - later_groups * smallest;
            let size = round_down(wanted.min(room), self.alignment_of(item)).max(smallest);
            if size == self.size_as_typed(item, left) {
                texts.push(item.text.to_owned());
            } else if item.backfill {
                texts.push(format!("{size}:backfill"));
            } else {
                texts.push(size.to_string());
            }
            left -= size;
        }
        format!("--groups {}", texts.join(","))
    }

    /// The smallest valid size that gives a group all that it asks for.
    fn least_wanted(&self, item: &Item<'_>) -> u64 {
        let size = self.fixed_size(item).unwrap_or(0).max(self.smallest());
        size.next_multiple_of(self.alignment_of(item))
    }

    /// The size that a group asks for, when `left` units are free.
    fn size_as_typed(&self, item: &Item<'_>, left: u64) -> u64 {
        self.fixed_size(item).unwrap_or(round_down(left, self.alignment_of(item)))
    }

    /// Returns `None` for a group that takes what is left.
    fn fixed_size(&self, item: &Item<'_>) -> Option<u64> {
        match item.size {
            Size::Units(units) => Some(units),
            Size::Share(share) => {
                Some(round_down(self.total * share / WHOLE, self.alignment_of(item)))
            }
            Size::Remainder => None,
        }
    }

    fn alignment_of(&self, item: &Item<'_>) -> u64 {
        if item.backfill { self.backfill_alignment } else { self.alignment }
    }

    /// The size of the smallest aligned group.
    fn smallest(&self) -> u64 {
        self.minimum.next_multiple_of(self.alignment)
    }
}

pub fn round_down(size: u64, alignment: u64) -> u64 {
    size - size % alignment
}

fn not_known(device: Device<'_>, what: &str) -> Problem {
    Problem::undecided(format!(
        "the {what} of device {} is not known; name its model, or give a snapshot",
        device.index()
    ))
}
