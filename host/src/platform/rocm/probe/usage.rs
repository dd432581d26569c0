//! The processes that use each GPU, from the folder that KFD keeps for each process.
//!
//! That folder shows the whole host's processes, in a container too. We keep counts, and never ids.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::card::read_number;

const PROCESSES: &str = "sys/class/kfd/kfd/proc";

/// What all processes together take of one GPU or partition.
#[derive(Clone, Copy, Default)]
pub struct GpuUsage {
    pub processes: i64,
    pub bytes: u64,
}

pub struct Usage {
    by_gpu_id: BTreeMap<u64, GpuUsage>,
}

impl Usage {
    /// `None` if the processes cannot be listed.
    pub fn read(root: &Path) -> Option<Self> {
        let mut by_gpu_id = BTreeMap::<u64, GpuUsage>::new();
        for process in fs::read_dir(root.join(PROCESSES)).ok()?.flatten() {
            // A process has a memory file for every GPU that it can see. It uses only those on
            // which it has memory or a queue.
            let mut used = gpus_with_a_queue(&process.path());
            for (gpu_id, bytes) in memory_by_gpu(&process.path()) {
                if bytes > 0 {
                    used.insert(gpu_id);
                    let usage = by_gpu_id.entry(gpu_id).or_default();
                    usage.bytes = usage.bytes.saturating_add(bytes);
                }
            }
            for gpu_id in used {
                by_gpu_id.entry(gpu_id).or_default().processes += 1;
            }
        }
        Some(Self { by_gpu_id })
    }

    pub fn of_gpu(&self, gpu_id: u64) -> GpuUsage {
        self.by_gpu_id.get(&gpu_id).copied().unwrap_or_default()
    }
}

fn gpus_with_a_queue(process: &Path) -> BTreeSet<u64> {
    paths_in(&process.join("queues"))
        .filter_map(|queue| read_number(&queue.join("gpuid")))
        .collect()
}

/// Pairs of a GPU's id and a size in bytes, from the files named `vram_ID`.
fn memory_by_gpu(process: &Path) -> impl Iterator<Item = (u64, u64)> {
    paths_in(process).filter_map(|file| {
        let gpu_id = file.file_name()?.to_str()?.strip_prefix("vram_")?.parse().ok()?;
        Some((gpu_id, read_number(&file)?))
    })
}

/// A process may end while we read, and its folder is then as good as empty.
fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
