//! The lease that this process runs inside, as its variables tell.
//!
//! Variables outlast leases: a shell keeps them, and so does a process that its launcher left
//! behind. So a parent counts only while the board shows that it still holds its devices.

use std::env;

use super::board::Board;
use super::names::{Scope, plain};
use super::notice::Notice;
use crate::error::Mistake;
use crate::sys;

/// A scope, a colon, and the keys of the parent's devices.
pub const LEASE_VARIABLE: &str = "HWPOLICY_LEASE";
/// `SCOPE=ID` for the parent and each lease around it, with commas between.
pub const ID_VARIABLE: &str = "HWPOLICY_LEASE_ID";

#[derive(Clone, Debug)]
pub struct Parent {
    /// The scope in which nested leases lock their devices.
    pub scope: Scope,
    pub keys: Vec<String>,
    /// The value of [`ID_VARIABLE`].
    pub ids: String,
    /// Whether it stands in for an inner lease that has ended.
    pub is_stand_in: bool,
}

impl Parent {
    pub fn from_env() -> Option<Self> {
        let value = env::var(LEASE_VARIABLE).ok()?;
        let (scope, keys) = value.split_once(':')?;
        Some(Self {
            scope: Scope::new(scope),
            keys: keys.split_terminator(',').map(plain_key).collect(),
            ids: env::var(ID_VARIABLE).unwrap_or_default(),
            is_stand_in: false,
        })
    }

    /// This lease if it is still held, or else the nearest one around it that is.
    pub fn or_nearest_alive(mut self, board: &Board) -> Result<Option<Self>, Mistake> {
        let notices = board.notices()?;
        while let Some(outer) = self.scope.outer() {
            if self.is_alive(board, &notices)? {
                return Ok(Some(self));
            }
            self.scope = outer;
            self.is_stand_in = true;
        }
        Ok(None)
    }

    pub fn is_alive(&self, board: &Board, notices: &[Notice]) -> Result<bool, Mistake> {
        // A lease of no device locks nothing, and has nothing to lose.
        let (Some(key), Some(outer)) = (self.keys.first(), self.scope.outer()) else {
            return Ok(true);
        };
        let file_name = outer.file_name(key);
        let mut holders: Vec<&Notice> = notices.iter().collect();
        holders.retain(|notice| notice.holds && notice.devices.contains(&file_name));
        if let Some(id) = self.id() {
            return Ok(holders.iter().any(|holder| holder.id() == id));
        }
        if holders.is_empty() {
            return board.is_locked(&file_name);
        }
        // We have no id. The holder may have given none, as in the first release, or a tool such as
        // tox may have dropped it on the way down to us.
        Ok(holders.iter().any(|holder| !holder.passes_id || sys::descends_from(holder.pid())))
    }

    /// Whether a share is among the leases that have ended, given the nearest that is `alive`.
    pub fn has_lost_a_share(&self, alive: Option<&Self>) -> bool {
        self.scope.shares() > alive.map_or(0, |alive| alive.scope.shares())
    }

    fn id(&self) -> Option<&str> {
        let mut entries = self.ids.rsplit(',').filter_map(|entry| entry.split_once('='));
        entries.find(|(scope, _)| *scope == self.scope.as_str()).map(|(_, id)| id)
    }
}

/// A key becomes a file's name, so it must not lead out of the folder.
fn plain_key(key: &str) -> String {
    key.split('-').map(plain).collect::<Vec<_>>().join("-")
}
