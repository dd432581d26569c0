//! `[project_limits]`: what a site allows its projects for compiling.

use super::Placed;
use super::plugin::checked_limit;
use super::toml_file::{File, Item};
use crate::error::Mistake;
use crate::sandbox::CompileLimits;

/// Each limit may come from another of the site's files.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProjectLimits {
    pub seconds: Option<Placed<u64>>,
    pub memory_mib: Option<Placed<u64>>,
}

impl ProjectLimits {
    pub(super) fn read(file: &File<'_>, table: &Item<'_>) -> Result<Self, Mistake> {
        let table = file.table_with_keys(table, &["compile_seconds", "compile_memory_mib"])?;
        let limit = |key: &str, most: u64| {
            let Some(item) = table.get(key) else { return Ok(None) };
            match checked_limit(key, file.positive_number(item)?, most) {
                Ok(limit) => Ok(Some(file.place(item).of(limit))),
                Err(mistake) => Err(file.mistake(item, mistake.message())),
            }
        };
        Ok(Self {
            seconds: limit("compile_seconds", CompileLimits::MOST.seconds)?,
            memory_mib: limit("compile_memory_mib", CompileLimits::MOST.memory_mib)?,
        })
    }

    /// Puts a later file's limits on top.
    pub(super) fn add(&mut self, later: Self) {
        self.seconds = later.seconds.or(self.seconds.take());
        self.memory_mib = later.memory_mib.or(self.memory_mib.take());
    }

    /// These limits, with the usual ceiling for any that no file sets.
    pub(super) fn ceiling(&self) -> CompileLimits {
        let usual = CompileLimits::CEILING;
        CompileLimits {
            seconds: self.seconds.as_ref().map_or(usual.seconds, |limit| limit.value),
            memory_mib: self.memory_mib.as_ref().map_or(usual.memory_mib, |limit| limit.value),
        }
    }
}
