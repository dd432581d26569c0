//! Takes the locks on a set of devices, or on one share of a device.

use std::fs::File;

use super::board::{Access, Board};
use super::names::{LockNames, Nesting};
use super::notice::{Notice, Posted, held_names};
use crate::error::Mistake;

/// The locks on one set of devices. Dropping them frees the devices.
#[derive(Debug, Default)]
pub struct Locks {
    pub devices: Vec<u32>,
    /// Which of a shared device's groups it has.
    pub share: Option<u32>,
    /// The names of the devices' files.
    pub file_names: Vec<String>,
    pub notice: Option<Posted>,
    files: Vec<File>,
}

/// What came of trying to lock a set.
pub enum Attempt {
    Locked(Locks),
    /// Another lease has this device, so none is kept.
    Taken(u32),
}

impl Locks {
    /// For devices that something else keeps apart.
    pub fn none_on(devices: Vec<u32>) -> Self {
        Self { devices, ..Self::default() }
    }

    /// Locks each of the devices or, with `shares`, one of that many groups of the one device.
    pub fn try_on(
        board: &Board,
        names: &LockNames,
        devices: &[u32],
        shares: Option<u32>,
    ) -> Result<Attempt, Mistake> {
        let mut locks = Self::none_on(devices.to_vec());
        locks.file_names = names.file_names(devices);
        for &device in devices {
            let file_names = names.file_names(&[device]);
            let is_locked = match shares {
                None => locks.add(board, &file_names, "", Access::Exclusive)?,
                Some(shares) => locks.add_share(board, &file_names, shares)?,
            };
            if !is_locked {
                return Ok(Attempt::Taken(device));
            }
        }
        Ok(Attempt::Locked(locks))
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().chain(self.notice.iter().map(|notice| &notice.file))
    }

    /// Frees the devices, even if another process has inherited the files.
    pub fn unlock(&self) {
        for file in self.files() {
            file.unlock().ok();
        }
    }

    /// Whether a nested lease has outlived its parent, and still has one of these devices.
    pub fn meets_an_orphan(
        &self,
        board: &Board,
        notices: &[Notice],
        shares: Option<u32>,
    ) -> Result<bool, Mistake> {
        for name in &self.file_names {
            for inner in held_names(notices) {
                let Some(Nesting::Inside(share)) = Nesting::of(inner, name) else { continue };
                // We have the lock, so its parent can only be alive in another share of our division.
                let has_parent = match (share, shares) {
                    (Some(share), Some(shares)) if Some(share) != self.share => {
                        board.is_locked(&format!("{name}{}", share_ending(share, shares)))?
                    }
                    _ => false,
                };
                if !has_parent {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Locks each name with this ending. If one is taken, it locks none and gives false.
    fn add(
        &mut self,
        board: &Board,
        names: &[String],
        ending: &str,
        access: Access,
    ) -> Result<bool, Mistake> {
        let mut files = Vec::new();
        for name in names {
            match board.lock(&format!("{name}{ending}"), access)? {
                Some(file) => files.push(file),
                None => return Ok(false),
            }
        }
        self.files.append(&mut files);
        Ok(true)
    }

    fn add_share(&mut self, board: &Board, names: &[String], shares: u32) -> Result<bool, Mistake> {
        // All who share a device lock it together, which keeps out anyone who wants it whole.
        let division = format!("+of{shares}");
        if !self.add(board, names, "", Access::Shared)?
            || !self.add(board, names, &division, Access::Shared)?
        {
            return Ok(false);
        }
        // The groups of different divisions overlap, so only one division may be in use.
        for other in board.names()? {
            let is_division = names.iter().any(|name| other.starts_with(&format!("{name}+of")));
            if is_division && !other.ends_with(&division) && board.is_locked(&other)? {
                return Ok(false);
            }
        }
        for share in 0..shares {
            if self.add(board, names, &share_ending(share, shares), Access::Exclusive)? {
                self.share = Some(share);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn share_ending(share: u32, shares: u32) -> String {
    format!("+{share}of{shares}")
}
