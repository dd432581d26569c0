//! MIG layouts. Sums are not enough, since each profile may start only at certain memory slices.

use hwpolicy_sdk::{Device, Group, Layout, Machine, Problem};

use crate::mig_tables::{BOARDS, Board, Shape};
use crate::{bad_value, does_not_fit, selector, with_nearest, wrong_type};

pub fn profiles(device: Device<'_>) -> Result<Layout, Problem> {
    let (board, _) = board(device)?;
    Ok(Layout::new("memory slices", board.memory_slices(), Vec::new()).with("modes", board.names()))
}

pub fn plan(machine: &Machine, device: Device<'_>, names: &[String]) -> Result<Layout, Problem> {
    let (board, is_certain) = board(device)?;
    let find = |name: &String| {
        board.shapes.iter().find(|shape| board.name(shape).eq_ignore_ascii_case(name.trim()))
    };
    let mut shapes = Vec::new();
    let mut starts = Vec::new();
    for (number, name) in (1..).zip(names) {
        let fails = format!("group {number} (`{name:.40}`) fails");
        shapes.extend(find(name));
        let problem = match place(&shapes) {
            _ if shapes.len() < number => {
                bad_value(format!("{fails}: this GPU's profiles are {}", board.names().join(", ")))
            }
            None => {
                does_not_fit(format!("{fails}: no placement holds it beside the groups before it"))
            }
            Some(found) => {
                starts = found;
                continue;
            }
        };
        // A profile of another GPU stands for this GPU's with as many compute slices.
        let alike = |name: &String| {
            let slices = name.trim().split(['g', 'G']).next()?.parse::<u32>().ok()?;
            board.shapes.iter().find(|shape| shape.slices == slices)
        };
        return Err(with_nearest(
            problem,
            nearest(board, names.iter().map(|name| find(name).or(alike(name)))),
        ));
    }
    let placed = || shapes.iter().zip(starts.iter().copied());
    let groups = placed().map(|(shape, start)| {
        Group::placed(start, shape.size)
            .with("profile", board.name(shape))
            .with("start", start)
            .with("size", shape.size)
            .with("sms", board.sms(shape).filter(|_| is_certain))
    });
    let layout = Layout::new("memory slices", board.memory_slices(), groups.collect());
    if shapes.is_empty() {
        return Ok(layout);
    }
    let is_whole = device.has("partitioned") != Some(true);
    let gpu = selector(machine, device, &[if is_whole { "uuid" } else { "parent" }, "pci_address"]);
    let instances: Vec<_> =
        placed().map(|(shape, start)| format!("{}:{start}", shape.id)).collect();
    let prepare = match is_whole {
        true => vec![format!("sudo nvidia-smi -i {gpu} -mig 1")],
        false => {
            ["-dci", "-dgi"].map(|destroy| format!("sudo nvidia-smi mig -i {gpu} {destroy}")).into()
        }
    };
    let create = format!("sudo nvidia-smi mig -i {gpu} -cgi {} -C", instances.join(","));
    Ok(layout.with("commands", [prepare, vec![create]].concat()))
}

/// A start for each shape, such that none overlap.
fn place(shapes: &[&Shape]) -> Option<Vec<u32>> {
    fn search(shapes: &[&Shape], taken: u32) -> Option<Vec<u32>> {
        let Some((shape, rest)) = shapes.split_first() else { return Some(Vec::new()) };
        shape.starts.iter().find_map(|&start| {
            let own = ((1 << shape.size) - 1) << start;
            let later = if taken & own == 0 { search(rest, taken | own)? } else { return None };
            Some([vec![start], later].concat())
        })
    }
    let is_possible = shapes.iter().filter(|shape| shape.has_media).count() <= 1
        && shapes.iter().map(|shape| shape.size).sum::<u32>() <= 8;
    is_possible.then(|| search(shapes, 0))?
}

/// Keeps each group if it fits, else takes the largest smaller profile that does, else drops it.
fn nearest<'a>(board: &'a Board, wishes: impl Iterator<Item = Option<&'a Shape>>) -> String {
    let mut kept = Vec::new();
    for wish in wishes.take(16).filter_map(|wish| wish.or(board.shapes.first())) {
        let is_smaller = |shape: &&Shape| !shape.has_media && shape.column <= wish.column;
        let mut choices = [wish].into_iter().chain(board.shapes.iter().rev().filter(is_smaller));
        kept.extend(choices.find(|choice| place(&[&kept[..], &[*choice]].concat()).is_some()));
    }
    format!("--mig {}", kept.iter().map(|shape| board.name(shape)).collect::<Vec<_>>().join(","))
}

/// The device's profiles, and whether their SM counts are certain too.
fn board(device: Device<'_>) -> Result<(&'static Board, bool), Problem> {
    let (model, partition) = (device.fact("model"), device.fact("partition"));
    let (memory, units) =
        (device.fact("memory").as_size(), device.fact("units").as_integer::<u32>());
    let model = model.as_text();
    let fits = |board: &&Board| match partition.as_text() {
        Some(profile) => {
            profile == "MIG" || board.names().iter().any(|name| profile.ends_with(name))
        }
        None => {
            memory.is_none_or(|bytes| {
                (bytes >> 20).abs_diff(board.memory_mib) < board.memory_mib / 16
            }) && units.is_none_or(|units| units == board.units)
        }
    };
    let of_model =
        BOARDS.iter().filter(|board| model.is_some_and(|model| board.models.contains(&model)));
    let boards: Vec<_> = of_model.filter(fits).collect();
    let name = model.unwrap_or("device").to_ascii_uppercase();
    match boards.first() {
        Some(first) if boards.iter().all(|board| board.names() == first.names()) => {
            Ok((first, boards.len() == 1))
        }
        Some(_) => Err(Problem::undecided(format!(
            "the {name}'s MIG profiles depend on its memory; say which it is, as in {name}-80GB"
        ))),
        None if lacks_mig(device, model) => Err(wrong_type(format!("the {name} has no MIG"))),
        None => Err(Problem::undecided(format!(
            "this {name}'s MIG profiles are not known; `nvidia-smi mig -lgipp` lists them"
        ))),
    }
}

fn lacks_mig(device: Device<'_>, model: Option<&str>) -> bool {
    let is_geforce = model.is_some_and(|model| model.starts_with("rtx-50"));
    let without =
        ["kepler", "maxwell", "pascal", "volta", "turing", "sm_86", "sm_87", "ada", "sm_121"];
    is_geforce || without.iter().any(|word| device.has(word) == Some(true))
}
