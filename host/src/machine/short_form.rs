//! Machines written as `cpu`, `2xA100-80GB,L4` or `p5.48xlarge`.

mod items;

use std::iter;

use itertools::Itertools;

use super::{Device, Facts, MAX_DEVICES, Machine};
use crate::error::{Error, Mistake};
use items::Item;

/// What a name stands for.
#[derive(Clone)]
pub(crate) struct Named {
    pub device: Device,
    /// The catalogue's id for it.
    pub model: Option<String>,
    /// Up to this many of the model are all linked. With 1, none is.
    pub linked: Option<usize>,
    /// How many devices there are, if the name is a whole machine's.
    pub count: Option<usize>,
    /// That machine's facts.
    pub machine_facts: Facts,
}

/// Gives what each of some names stands for.
type Resolve<'a> = &'a dyn Fn(&[String]) -> Result<Vec<Result<Named, Mistake>>, Error>;

impl Machine {
    pub(crate) fn from_short_form(text: &str, resolve: Resolve<'_>) -> Result<Self, Error> {
        let mut machine = Self::default();
        if text.trim().eq_ignore_ascii_case("cpu") {
            return Ok(machine);
        }
        let items = items::parse(text)?;
        let is_one_item = items.len() == 1;
        let names: Vec<String> = items.iter().map(|item| item.name.to_owned()).collect();

        // What each device came from.
        let mut origins = Vec::new();
        for (item, answer) in items.iter().zip(resolve(&names)?) {
            let at_item = |mistake: Mistake| mistake.pointing(text, item.span.clone());
            let (named, count) = read_item(text, item, answer, resolve)?;
            if named.count.is_some() && (count.is_some() || !is_one_item) {
                let message = format!("`{}` is a whole machine, so it stands alone", item.name);
                return Err(at_item(Mistake::new(message)).into());
            }
            let count = named.count.or(count).unwrap_or(1);
            check_count(count, origins.len()).map_err(at_item)?;
            machine.facts.add(named.machine_facts.clone());
            origins.extend(iter::repeat_n(named, count));
        }
        machine.devices = linked_devices(&origins);
        Ok(machine)
    }
}

/// What an item names, and its count. What looked like a count after the name may be a part of it,
/// as in `Tegra X2`.
fn read_item(
    text: &str,
    item: &Item<'_>,
    answer: Result<Named, Mistake>,
    resolve: Resolve<'_>,
) -> Result<(Named, Option<usize>), Error> {
    let mistake = match answer {
        Ok(_) if item.count_before.is_some() && item.count_after.is_some() => {
            Mistake::new("this has two counts; write one")
        }
        Ok(_) if is_x_perhaps_the_names(item, resolve)? => {
            let name = item.name;
            Mistake::new(format!("this may be `{name}` or `{name}X`; write the count first"))
        }
        Ok(named) => return Ok((named, item.count_before.or(item.count_after))),
        Err(mistake) => mistake,
    };
    if item.count_after.is_some()
        && let Some(Ok(named)) = resolve(&[item.name_with_ending.to_owned()])?.pop()
    {
        return Ok((named, item.count_before));
    }
    Err(mistake.pointing(text, item.span.clone()).into())
}

/// `MI250X4` may be four MI250, or four MI250X. A small `x`, as in `A100x8`, always means "times".
fn is_x_perhaps_the_names(item: &Item<'_>, resolve: Resolve<'_>) -> Result<bool, Error> {
    let with_x = format!("{}X", item.name);
    if !item.name_with_ending.starts_with(&with_x) {
        return Ok(false);
    }
    Ok(resolve(&[with_x])?.iter().all(Result::is_ok))
}

fn check_count(count: usize, so_far: usize) -> Result<(), Mistake> {
    if count == 0 {
        return Err(Mistake::new(
            "a count starts at 1; write `cpu` for a machine with no accelerator",
        ));
    }
    if count.saturating_add(so_far) > MAX_DEVICES {
        return Err(Mistake::new(format!("a machine has at most {MAX_DEVICES} devices")));
    }
    Ok(())
}

/// The devices, with links where all those of a model are known to be linked, or known not to be.
fn linked_devices(origins: &[Named]) -> Vec<Device> {
    let mut devices: Vec<Device> = origins.iter().map(|named| named.device.clone()).collect();
    let models = (0_u32..).zip(origins).map(|(index, named)| (&named.model, (index, named.linked)));
    for group in models.into_group_map().into_values() {
        let Ok(Some(most)) = group.iter().map(|&(_, linked)| linked).all_equal_value() else {
            continue;
        };
        let peers = match group.len() {
            1 => continue,
            _ if most == 1 => Vec::new(),
            count if count <= most => group.iter().map(|&(index, _)| index).collect(),
            _ => continue,
        };
        for &(index, _) in &group {
            if let Some(device) = devices.get_mut(index as usize) {
                device.links = Some(peers.iter().copied().filter(|&peer| peer != index).collect());
            }
        }
    }
    devices
}
