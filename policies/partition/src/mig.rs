//! MIG layouts. Sums are not enough, since each profile may start only at certain memory slices.

use hwpolicy_sdk::{Device, Group, Layout, Machine, Problem};
use itertools::Itertools;

use crate::mig_tables::{BOARDS, Board, Shape};
use crate::refusal::{bad_value, does_not_fit, with_nearest, wrong_type};
use crate::selector::selector;

const UNIT: &str = "memory slices";

/// The most memory slices that any GPU has.
const MAX_SLICES: u32 = 8;

/// How many groups of a refused request are tried for the nearest one that works.
const MAX_TRIED: usize = 16;

/// A MIG instance in its place.
struct Instance {
    shape: &'static Shape,
    /// Its first memory slice.
    start: u32,
}

/// The board that a device was found to be.
struct Found {
    board: &'static Board,
    /// False if it may also be another board, which has the same profiles with other SM counts.
    is_certain: bool,
}

/// Lists the device's profiles.
pub fn profiles(device: Device<'_>) -> Result<Layout, Problem> {
    let board = find_board(device)?.board;
    Ok(Layout::new(UNIT, board.memory_slices(), Vec::new()).with("modes", board.names()))
}

/// Places an instance of each named profile.
pub fn plan(machine: &Machine, device: Device<'_>, names: &[String]) -> Result<Layout, Problem> {
    let Found { board, is_certain } = find_board(device)?;
    let instances = match place_named(board, names) {
        Ok(instances) => instances,
        Err(problem) => return Err(with_nearest(problem, nearest(board, names))),
    };
    let mut layout = Layout::new(UNIT, board.memory_slices(), Vec::new());
    if instances.is_empty() {
        return Ok(layout);
    }
    for &Instance { shape, start } in &instances {
        let group = Group::placed(start, shape.size)
            .with("profile", board.name(shape))
            .with("start", start)
            .with("size", shape.size)
            .with("sms", if is_certain { board.sms(shape) } else { None });
        layout.groups.push(group);
    }
    Ok(layout.with("commands", commands(machine, device, &instances)))
}

/// Adds one profile at a time, so that a refusal names the first group that fails.
fn place_named(board: &Board, names: &[String]) -> Result<Vec<Instance>, Problem> {
    let mut shapes = Vec::new();
    let mut instances = Vec::new();
    for (number, name) in (1..).zip(names) {
        let fails = format!("group {number} (`{name:.40}`) fails");
        let Some(shape) = board.shape(name) else {
            let profiles = board.names().join(", ");
            return Err(bad_value(format!("{fails}: this GPU's profiles are {profiles}")));
        };
        shapes.push(shape);
        let Some(placed) = place(&shapes) else {
            let cause = "no placement holds it beside the groups before it";
            return Err(does_not_fit(format!("{fails}: {cause}")));
        };
        instances = placed;
    }
    Ok(instances)
}

/// Finds a start for each shape, such that none overlap.
fn place(shapes: &[&'static Shape]) -> Option<Vec<Instance>> {
    let with_media = shapes.iter().filter(|shape| shape.has_media).count();
    let slices: u32 = shapes.iter().map(|shape| shape.size).sum();
    if with_media > 1 || slices > MAX_SLICES {
        return None;
    }
    place_around(shapes, 0)
}

/// Tries each start of the first shape, and then places the others. `taken` has a bit set for each
/// memory slice that is in use.
fn place_around(shapes: &[&'static Shape], taken: u32) -> Option<Vec<Instance>> {
    let Some((&shape, others)) = shapes.split_first() else { return Some(Vec::new()) };
    for &start in shape.starts {
        let needed = ((1 << shape.size) - 1) << start;
        if taken & needed == 0
            && let Some(mut instances) = place_around(others, taken | needed)
        {
            instances.insert(0, Instance { shape, start });
            return Some(instances);
        }
    }
    None
}

/// The commands that make the instances.
fn commands(machine: &Machine, device: Device<'_>, instances: &[Instance]) -> Vec<String> {
    let is_partitioned = device.has("partitioned") == Some(true);
    let card_key = if is_partitioned { "parent" } else { "uuid" };
    let gpu = selector(machine, device, &[card_key, "pci_address"]);

    let mut commands = Vec::new();
    if is_partitioned {
        // Destroy the compute instances and the GPU instances that it has now.
        commands.push(format!("sudo nvidia-smi mig -i {gpu} -dci"));
        commands.push(format!("sudo nvidia-smi mig -i {gpu} -dgi"));
    } else {
        commands.push(format!("sudo nvidia-smi -i {gpu} -mig 1"));
    }
    let places =
        instances.iter().map(|Instance { shape, start }| format!("{}:{start}", shape.id)).join(",");
    commands.push(format!("sudo nvidia-smi mig -i {gpu} -cgi {places} -C"));
    commands
}

/// A request that works. It keeps each group that fits, takes the largest smaller profile for one
/// that does not, and drops it if none does.
fn nearest(board: &Board, names: &[String]) -> String {
    let mut kept = Vec::new();
    for name in names.iter().take(MAX_TRIED) {
        let Some(wanted) = nearest_shape(board, name) else { continue };
        let smaller =
            board.shapes.iter().filter(|shape| !shape.has_media && shape.column <= wanted.column);
        for shape in [wanted].into_iter().chain(smaller.rev()) {
            kept.push(shape);
            if place(&kept).is_some() {
                break;
            }
            kept.pop();
        }
    }
    format!("--mig {}", kept.iter().map(|shape| board.name(shape)).join(","))
}

/// Another GPU's profile stands for this one's with as many compute slices, and any other unknown
/// name for the smallest profile.
fn nearest_shape(board: &Board, name: &str) -> Option<&'static Shape> {
    if let Some(shape) = board.shape(name) {
        return Some(shape);
    }
    let slices = name.trim().split(['g', 'G']).next().unwrap_or_default();
    if let Ok(slices) = slices.parse::<u32>()
        && let Some(shape) = board.shapes.iter().find(|shape| shape.slices == slices)
    {
        return Some(shape);
    }
    board.shapes.first()
}

fn find_board(device: Device<'_>) -> Result<Found, Problem> {
    let model = device.fact("model");
    let model = model.as_text().unwrap_or("device");
    let name = model.to_ascii_uppercase();
    let boards: Vec<&Board> = BOARDS
        .iter()
        .filter(|board| board.models.contains(&model) && may_be(device, board))
        .collect();
    let Some(&board) = boards.first() else {
        if lacks_mig(device, model) {
            return Err(wrong_type(format!("the {name} has no MIG")));
        }
        return Err(Problem::undecided(format!(
            "this {name}'s MIG profiles are not known; `nvidia-smi mig -lgipp` lists them"
        )));
    };
    if !boards.iter().copied().map(Board::names).all_equal() {
        return Err(Problem::undecided(format!(
            "the {name}'s MIG profiles depend on its memory; say which it is, as in {name}-80GB"
        )));
    }
    Ok(Found { board, is_certain: boards.len() == 1 })
}

/// Whether all that is known of the device agrees with this board of its model.
fn may_be(device: Device<'_>, board: &Board) -> bool {
    // A MIG instance's figures are not the board's, but its profile is one of the board's.
    if let Some(profile) = device.fact("partition").as_text() {
        return profile == "MIG" || board.names().iter().any(|name| profile.ends_with(name));
    }
    if let Some(bytes) = device.fact("memory").as_size()
        && (bytes >> 20).abs_diff(board.memory_mib) >= board.memory_mib / 16
    {
        return false;
    }
    match device.fact("units").as_integer::<u32>() {
        Some(units) => units == board.units,
        None => true,
    }
}

fn lacks_mig(device: Device<'_>, model: &str) -> bool {
    const WITHOUT_MIG: &[&str] =
        &["kepler", "maxwell", "pascal", "volta", "turing", "sm_86", "sm_87", "ada", "sm_121"];
    // The GeForce 50 series shares its architecture with RTX PRO boards, which have MIG.
    model.starts_with("rtx-50") || WITHOUT_MIG.iter().any(|word| device.has(word) == Some(true))
}
