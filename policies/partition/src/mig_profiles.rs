//! A device's MIG profiles: those that its driver listed, or else its board's in the catalogue.

use hwpolicy_catalogue::{Board, MigProfile};
use hwpolicy_sdk::{Device, Problem};
use itertools::Itertools;

use crate::boards;
use crate::refusal::wrong_type;

/// The most memory slices that any GPU has.
pub const MAX_SLICES: u32 = 8;

#[derive(Clone, PartialEq)]
pub struct Profile {
    /// Such as `1g.10gb+me`.
    pub name: String,
    /// The number that `nvidia-smi mig -cgi` takes.
    pub id: u32,
    pub sms: Option<u32>,
    /// How many memory slices it takes.
    pub size: u32,
    /// The memory slices at which it may start.
    pub starts: Vec<u32>,
}

impl Profile {
    /// Whether it takes media engines of which there is one set, so that only one instance can.
    pub fn has_media(&self) -> bool {
        self.name.contains("+me")
    }

    pub fn has_suffix(&self) -> bool {
        self.name.contains(['+', '-'])
    }

    pub fn compute_slices(&self) -> Option<u32> {
        compute_slices(&self.name)
    }

    fn of_catalogue(listed: &MigProfile) -> Self {
        let &MigProfile { name, id, size, starts, sms } = listed;
        Self { name: name.into(), id, sms, size, starts: starts.into() }
    }

    /// Reads `2g.20gb id=14 sms=32 size=2 starts=0,2,4`.
    fn parse(text: &str) -> Option<Self> {
        let (name, id, sms, size, starts) = text.split_whitespace().collect_tuple()?;
        let number = |field: &str, key: &str| field.strip_prefix(key)?.parse::<u32>().ok();
        let size = number(size, "size=").filter(|size| (1..=MAX_SLICES).contains(size))?;
        let starts = starts.strip_prefix("starts=")?.split(',');
        let starts = starts.map(|start| start.parse().ok().filter(|&it| it <= MAX_SLICES - size));
        Some(Self {
            name: name.into(),
            id: number(id, "id=")?,
            sms: Some(number(sms, "sms=")?),
            size,
            starts: starts.unique().collect::<Option<_>>()?,
        })
    }
}

/// The 3 of `3g.40gb`.
pub fn compute_slices(name: &str) -> Option<u32> {
    name.trim().split(['g', 'G']).next()?.parse().ok()
}

/// Smallest first.
pub fn of(device: Device<'_>) -> Result<Vec<Profile>, Problem> {
    match device.facts().get("mig_profiles").as_text() {
        Some(listed) => read_fact(listed, device.index()),
        None => from_catalogue(device),
    }
}

fn read_fact(listed: &str, index: u32) -> Result<Vec<Profile>, Problem> {
    let mut profiles = Vec::new();
    for entry in listed.split(';') {
        let Some(profile) = Profile::parse(entry) else {
            return Err(Problem::new(format!(
                "devices[{index}].facts.mig_profiles: `{:.60}` is not of the form \
                 `2g.20gb id=14 sms=32 size=2 starts=0,2,4`, within {MAX_SLICES} slices",
                entry.trim()
            )));
        };
        profiles.push(profile);
    }
    profiles.sort_by_key(|profile| (profile.compute_slices(), profile.size, profile.has_suffix()));
    Ok(profiles)
}

fn from_catalogue(device: Device<'_>) -> Result<Vec<Profile>, Problem> {
    let model = device.fact("model");
    let model = model.as_text().unwrap_or("device");
    let name = model.to_ascii_uppercase();
    let mut boards = boards::candidates(device);
    boards.retain(|board| !board.extras.mig.is_empty() && may_be(device, board));
    let Some((first, others)) = boards.split_first() else {
        if lacks_mig(device, model) {
            return Err(wrong_type(format!("the {name} has no MIG")));
        }
        return Err(Problem::undecided(format!(
            "this {name}'s MIG profiles are not known; `nvidia-smi mig -lgipp` lists them"
        )));
    };

    let mut profiles: Vec<Profile> = first.extras.mig.iter().map(Profile::of_catalogue).collect();
    for other in others {
        if !other.extras.mig.iter().map(|it| it.name).eq(profiles.iter().map(|it| &it.name)) {
            let size = other.sold_gb.first().unwrap_or(&80);
            return Err(Problem::undecided(format!(
                "the {name}'s MIG profiles depend on its memory; say which it is, as in {name}-{size}GB"
            )));
        }
        for (profile, listed) in profiles.iter_mut().zip(other.extras.mig) {
            if profile.sms != listed.sms {
                profile.sms = None;
            }
        }
    }
    Ok(profiles)
}

/// Whether the device's figures agree with this board of its model.
fn may_be(device: Device<'_>, board: &Board) -> bool {
    // A MIG instance's figures are not the board's, but its profile is one of the board's.
    if let Some(profile) = device.fact("partition").as_text() {
        return profile == "MIG"
            || board.extras.mig.iter().any(|listed| profile.ends_with(listed.name));
    }
    if let Some(bytes) = device.fact("memory").as_size()
        && !board.may_report_memory(bytes)
    {
        return false;
    }
    match (device.fact("units").as_integer::<u32>(), board.units) {
        (Some(probed), Some(listed)) => probed == listed,
        _ => true,
    }
}

fn lacks_mig(device: Device<'_>, model: &str) -> bool {
    const WITHOUT_MIG: &[&str] =
        &["kepler", "maxwell", "pascal", "volta", "turing", "sm_86", "sm_87", "ada", "sm_121"];
    // The GeForce 50 series shares its architecture with RTX PRO boards, which have MIG.
    model.starts_with("rtx-50") || WITHOUT_MIG.iter().any(|word| device.has(word) == Some(true))
}
