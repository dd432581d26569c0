//! What a lease says of itself on the board, while it holds devices or awaits them.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// A waiter that has not renewed its notice for this long is stopped or stuck.
const MAX_SILENCE: Duration = Duration::from_secs(10);

/// It counts only while its file is locked, so a killed run leaves nothing that matters. Releases
/// read each other's notices, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    /// Its place in the queue: when it began, in nanoseconds, and its process id to break ties.
    pub ticket: (u64, u32),
    /// False while it waits.
    pub holds: bool,
    /// The names of the devices' lock files.
    pub devices: Vec<String>,
    pub user: String,
    pub command: String,
    /// When its wait times out, in nanoseconds. A waiter with this field renews its notice.
    #[serde(default)]
    pub gives_up: Option<u64>,
    /// Whether its commands are told its [`id`](Self::id).
    #[serde(default)]
    pub passes_id: bool,
    /// When its file was last written or renewed.
    #[serde(skip)]
    pub renewed: Option<SystemTime>,
}

impl Notice {
    pub fn new(command: &str, timeout: Duration) -> Self {
        let user = std::env::var("USER")
            .unwrap_or_else(|_| rustix::process::geteuid().as_raw().to_string());
        let began = unique_time();
        let timeout = u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX);
        Self {
            ticket: (began, std::process::id()),
            holds: false,
            devices: Vec::new(),
            user,
            command: format!("{command:.200}"),
            gives_up: Some(began.saturating_add(timeout)),
            passes_id: false,
            renewed: None,
        }
    }

    /// Tells it from every other lease.
    pub fn id(&self) -> String {
        let (began, process) = self.ticket;
        format!("{began}-{process}")
    }

    pub fn pid(&self) -> u32 {
        self.ticket.1
    }

    pub fn age_seconds(&self) -> u64 {
        now().saturating_sub(self.ticket.0) / 1_000_000_000
    }

    /// Whether a later request must leave its devices alone. One that is stopped would never take
    /// them. It has its place back as soon as it goes on.
    pub fn is_waiting(&self) -> bool {
        let Some(gives_up) = self.gives_up else { return !self.holds };
        let silence = self.renewed.and_then(|renewed| renewed.elapsed().ok());
        !self.holds && now() <= gives_up && silence.is_none_or(|silence| silence < MAX_SILENCE)
    }
}

/// The names of the lock files that these notices hold.
pub fn held_names(notices: &[Notice]) -> impl Iterator<Item = &String> {
    notices.iter().filter(|notice| notice.holds).flat_map(|notice| &notice.devices)
}

/// A notice on the board. Dropping it takes it down.
#[derive(Debug)]
pub struct Posted {
    pub file: File,
    pub path: PathBuf,
}

impl Posted {
    /// Shows that its waiter is still running. If this fails, the waiter only loses its turn.
    pub fn renew(&self) {
        self.file.set_modified(SystemTime::now()).ok();
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// The time, or a little later if another thread has just had the same.
pub fn unique_time() -> u64 {
    static LATEST: AtomicU64 = AtomicU64::new(0);
    LATEST.fetch_max(now(), Ordering::Relaxed);
    LATEST.fetch_add(1, Ordering::Relaxed)
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}
