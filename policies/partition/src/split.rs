//! The sizes of groups: the arithmetic that HIP and CUDA share.

use hwpolicy_sdk::{Device, PlanRequest, Problem};

use crate::item::{Item, Size, WHOLE, number};
use crate::{bad_value, does_not_fit, with_nearest, wrong_type};

/// Masks grow with the square of this. The largest real device has 304.
const MAX_UNITS: u32 = 4096;

/// A device's units, and the rules for a group of them.
pub struct Resource {
    /// `CUs` or `SMs`.
    pub unit: &'static str,
    pub total: u64,
    pub alignment: u64,
    pub minimum: u64,
    /// The multiple that holds even with backfill.
    pub grain: u64,
}

impl Resource {
    /// `usual` is the architecture's alignment and minimum. Probed ones outrank it.
    pub fn of(
        device: Device<'_>,
        unit: &'static str,
        usual: Option<(u32, u32)>,
    ) -> Result<Self, Problem> {
        let missing = |what: &str| {
            Problem::undecided(format!(
                "the {what} of device {} is not known; name its model, or give a snapshot",
                device.index()
            ))
        };
        let probed = |key| device.probed(key).as_integer::<u32>();
        let total: u32 = device
            .fact("units")
            .as_integer()
            .ok_or_else(|| missing(&format!("number of {unit}")))?;
        if !(1..=MAX_UNITS).contains(&total) {
            return Err(wrong_type(format!(
                "a device with {total} {unit} cannot be divided; it takes 1 to {MAX_UNITS}"
            )));
        }
        let (alignment, minimum) = match probed("unit_alignment") {
            Some(alignment) => (alignment.max(1), alignment.max(1)),
            None => usual.ok_or_else(|| missing("architecture"))?,
        };
        let minimum = probed("min_units").unwrap_or(minimum).max(alignment);
        Ok(Self {
            unit,
            total: total.into(),
            alignment: alignment.into(),
            minimum: minimum.into(),
            grain: 1,
        })
    }

    /// The size of each group, in the request's order.
    pub fn sizes(&self, request: &PlanRequest) -> Result<Vec<u32>, Problem> {
        let first = || number(request.items.first().map_or("", String::as_str));
        let sizes = match request.kind.as_str() {
            "min-count" => {
                let most = request.option("max-groups").as_text().map(number).transpose()?;
                self.by_count(first()?, most)
            }
            "equal" => self.equal(first()?)?,
            _ => {
                let items = request.items.iter().map(|text| Item::parse(text));
                self.explicit(&items.collect::<Result<Vec<_>, _>>()?)?
            }
        };
        Ok(sizes.into_iter().filter_map(|size| size.try_into().ok()).collect())
    }

    fn by_count(&self, least: u64, most_groups: Option<u64>) -> Vec<u64> {
        let size = least.max(self.minimum).next_multiple_of(self.alignment);
        vec![size; (self.total / size).min(most_groups.unwrap_or(u64::MAX)) as usize]
    }

    fn equal(&self, count: u64) -> Result<Vec<u64>, Problem> {
        let Self { unit, total, .. } = self;
        let most = total / self.smallest();
        let problem = match count {
            0 => bad_value("a device cannot be divided into 0 groups"),
            _ if count <= most => {
                return Ok(vec![down(total / count, self.alignment); count as usize]);
            }
            _ => does_not_fit(format!(
                "group {} does not fit: {total} {unit} hold {most} groups of the smallest size, {}",
                most + 1,
                self.smallest()
            )),
        };
        Err(if most == 0 {
            problem
        } else {
            with_nearest(problem, format!("--equal {}", count.clamp(1, most)))
        })
    }

    /// Left to right, with nothing held back for later groups.
    fn explicit(&self, items: &[Item<'_>]) -> Result<Vec<u64>, Problem> {
        let (mut sizes, mut left) = (Vec::new(), self.total);
        for (at, item) in items.iter().enumerate() {
            let size = self.wanted(item).unwrap_or(down(left, self.step(item)));
            let unit = self.unit;
            let cause = if size > left {
                format!("it needs {size} {unit}, and {left} of {} are left", self.total)
            } else if size < self.minimum {
                format!("it would have {size} {unit}, and a group needs {}", self.minimum)
            } else if !size.is_multiple_of(self.step(item)) {
                format!("{size} is not a multiple of {}", self.step(item))
            } else {
                sizes.push(size);
                left -= size;
                continue;
            };
            let problem =
                does_not_fit(format!("group {} (`{}`) fails: {cause}", at + 1, item.text));
            return Err(with_nearest(problem, self.nearest(items)));
        }
        Ok(sizes)
    }

    /// Moves each group to the nearest size that leaves room for the later ones.
    fn nearest(&self, items: &[Item<'_>]) -> String {
        let smallest = self.smallest();
        let kept = items.get(..(self.total / smallest) as usize).unwrap_or(items);
        let needs =
            |item| self.wanted(item).unwrap_or(0).max(smallest).next_multiple_of(self.step(item));
        let mut later_need: u64 = kept.iter().map(needs).sum();
        let (mut texts, mut left) = (Vec::new(), self.total);
        for (item, later) in kept.iter().zip((0..kept.len() as u64).rev()) {
            later_need -= needs(item);
            let step = self.step(item);
            let wish = self.wanted(item).unwrap_or(left.saturating_sub(later_need));
            let size = down(wish.min(left - later * smallest), step).max(smallest);
            let is_as_typed = size == self.wanted(item).unwrap_or(down(left, step));
            let backfill = if item.backfill { ":backfill" } else { "" };
            texts.push(if is_as_typed { item.text.into() } else { format!("{size}{backfill}") });
            left -= size;
        }
        if texts.is_empty() {
            "--groups ''".into()
        } else {
            format!("--groups {}", texts.join(","))
        }
    }

    /// `None` for a group that takes what is left.
    fn wanted(&self, item: &Item<'_>) -> Option<u64> {
        match item.size {
            Size::Units(units) => Some(units),
            Size::Share(share) => Some(down(self.total * share / WHOLE, self.step(item))),
            Size::Discovered => None,
        }
    }

    fn step(&self, item: &Item<'_>) -> u64 {
        if item.backfill { self.grain } else { self.alignment }
    }

    fn smallest(&self) -> u64 {
        self.minimum.next_multiple_of(self.alignment)
    }
}

fn down(size: u64, step: u64) -> u64 {
    size - size % step
}
