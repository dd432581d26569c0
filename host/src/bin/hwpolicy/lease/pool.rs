//! Leases on devices, as file locks in a shared folder. There is no daemon, and nothing to clean up.
//!
//! Each device has an empty file, which is locked for as long as it is leased. A run that must wait
//! posts a notice of the devices that it could use, and later runs leave those alone. A waiter holds
//! nothing and the oldest yields to nobody, so there is neither deadlock nor starvation.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::Result;
use hwpolicy::{Device, Machine, device_list};

use super::board::{Board, Notice, Posted};
use crate::output;

/// Tells a nested run its parent's devices: a scope, a colon, and their keys.
pub const VARIABLE: &str = "HWPOLICY_LEASE";
const POLL: Duration = Duration::from_millis(25);
const FIRST_REMARK: Duration = Duration::from_secs(1);
const LATER_REMARKS: Duration = Duration::from_secs(30);

/// The devices that this process may lease, with the names of their lock files.
pub struct Pool {
    keys: BTreeMap<u32, String>,
    /// Nested runs share out their parent's devices under names of their own.
    scope: String,
}

#[derive(Default)]
pub struct Lease {
    pub devices: Vec<u32>,
    /// Which of a shared device's groups it has.
    pub share: Option<u32>,
    pub locks: Vec<File>,
    pub notice: Option<Posted>,
}

pub struct Wish<'a> {
    /// Any one will do.
    pub sets: &'a [Vec<u32>],
    /// Into how many groups a device is divided, if it is.
    pub shares: Option<u32>,
    pub timeout: Duration,
    pub command: String,
}

impl Pool {
    pub fn new(machine: &Machine, visible: &[u32]) -> Self {
        let parent = std::env::var(VARIABLE).ok();
        let parent = parent.as_deref().and_then(|text| text.split_once(':'));
        let is_ours =
            |key: &String| parent.is_none_or(|(_, keys)| keys.split(',').any(|own| own == key));
        let keys = visible
            .iter()
            .map(|&index| (index, key(machine, index)))
            .filter(|(_, key)| is_ours(key));
        Self {
            keys: keys.collect(),
            scope: parent.map(|(scope, _)| plain(scope)).unwrap_or_default(),
        }
    }

    pub fn devices(&self) -> Vec<u32> {
        self.keys.keys().copied().collect()
    }

    pub fn key(&self, device: u32) -> &str {
        self.keys.get(&device).map_or("", String::as_str)
    }

    /// The value of [`VARIABLE`] for a command that has these devices.
    pub fn variable(&self, devices: &[u32], share: Option<u32>) -> String {
        let keys: Vec<_> = devices.iter().map(|&device| self.key(device)).collect();
        format!(
            "{}.in{}:{}",
            self.scope,
            share.map(|share| share.to_string()).unwrap_or_default(),
            keys.join(",")
        )
    }

    /// `None` once the time is up.
    pub fn acquire(&self, wish: &Wish<'_>) -> Result<Option<Lease>> {
        if wish.sets.iter().any(Vec::is_empty) {
            return Ok(Some(Lease::default()));
        }
        let board = Board::open()?;
        // In the order of the sets, which is the caller's preference.
        let mut seen = BTreeSet::new();
        let wanted: Vec<u32> =
            wish.sets.iter().flatten().copied().filter(|&device| seen.insert(device)).collect();
        let notice = Notice::new(&wish.command);
        let about = |devices: &mut dyn Iterator<Item = &u32>, holds| Notice {
            holds,
            devices: devices.map(|&device| self.file_name(device)).collect(),
            ..notice.clone()
        };
        let (start, mut remark, mut waiting) = (Instant::now(), FIRST_REMARK, None);
        loop {
            let older: Vec<_> = board
                .notices()?
                .into_iter()
                .filter(|other| !other.holds && other.ticket < notice.ticket)
                .collect();
            let is_promised = |device: &u32| {
                older.iter().any(|other| other.devices.contains(&self.file_name(*device)))
            };
            let mut taken = BTreeMap::new();
            for &device in wanted.iter().filter(|device| !is_promised(device)) {
                taken.extend(self.take(&board, device, wish.shares)?.map(|locks| (device, locks)));
                if let Some(set) =
                    wish.sets.iter().find(|set| set.iter().all(|device| taken.contains_key(device)))
                {
                    let (shares, locks): (Vec<_>, Vec<_>) =
                        set.iter().filter_map(|device| taken.remove(device)).unzip();
                    let notice = Some(board.post(&about(&mut set.iter(), true))?);
                    let (share, locks) = (
                        shares.into_iter().flatten().next(),
                        locks.into_iter().flatten().collect(),
                    );
                    return Ok(Some(Lease { devices: set.clone(), share, locks, notice }));
                }
            }
            drop(taken);
            if start.elapsed() >= wish.timeout {
                return Ok(None);
            } else if waiting.is_none() {
                waiting = Some(board.post(&about(&mut wanted.iter(), false))?);
            } else if start.elapsed() >= remark {
                remark += LATER_REMARKS;
                output::note(&format!(
                    "waiting {} s for {} of {}, with {} runs ahead; `hwpolicy leases` shows them",
                    start.elapsed().as_secs(),
                    wish.sets.first().map_or(0, Vec::len),
                    device_list(&wanted),
                    older.len()
                ));
            }
            std::thread::sleep(POLL);
        }
    }

    /// The locks on a device, or on one of its groups.
    fn take(
        &self,
        board: &Board,
        device: u32,
        shares: Option<u32>,
    ) -> Result<Option<(Option<u32>, Vec<File>)>> {
        let name = self.file_name(device);
        let Some(whole) = board.lock(&name, shares.is_none())? else { return Ok(None) };
        let Some(shares) = shares else { return Ok(Some((None, vec![whole]))) };
        // The groups of different divisions overlap, so only one division may be in use.
        let own = format!("{name}+of{shares}");
        let Some(division) = board.lock(&own, false)? else { return Ok(None) };
        for other in board
            .names()?
            .iter()
            .filter(|other| other.starts_with(&format!("{name}+of")) && **other != own)
        {
            if board.lock(other, true)?.is_none() {
                return Ok(None);
            }
        }
        for share in 0..shares {
            if let Some(group) = board.lock(&format!("{name}+{share}of{shares}"), true)? {
                return Ok(Some((Some(share), vec![whole, division, group])));
            }
        }
        Ok(None)
    }

    fn file_name(&self, device: u32) -> String {
        format!("{}{}", self.key(device), self.scope)
    }
}

/// Indices differ between containers, so a device goes by its UUID or its PCI address if it has one.
fn key(machine: &Machine, index: u32) -> String {
    let id = |device: &Device| {
        let own = device.uuid.as_ref().or(device.pci_address.as_ref());
        (device.platform, own.map(|own| plain(own)).unwrap_or_default())
    };
    let mut upto = machine.devices.iter().take(index as usize + 1).map(id).rev();
    let Some((platform, own)) = upto.next() else { return String::new() };
    // A card's partitions may share both.
    let twins = upto.filter(|other| other.0 == platform && other.1 == own).count();
    if own.is_empty() { format!("{platform}-{twins}") } else { format!("{platform}-{own}-{twins}") }
}

fn plain(text: &str) -> String {
    text.chars()
        .take(80)
        .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' })
        .collect()
}
