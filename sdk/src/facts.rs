//! The open facts that a probe or a snapshot records of the machine and of each device.
//!
//! Every accessor gives `None` for a fact that is absent. That means unknown, and never "fine".

use crate::{Device, Machine, Value};

/// How the host marks these among a subject's or the machine's other keys.
pub(crate) const PREFIX: &str = "facts.";

/// The `facts` of a snapshot, or of one of its devices.
///
/// hwpolicy's own keys also have accessors on [`Device`] and [`Machine`].
///
/// ```
/// # fn rack(device: hwpolicy_sdk::Device<'_>) -> Option<&str> {
/// device.facts().get("acme.rack").as_text()
/// # }
/// ```
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub(crate) among: &'a [(String, Value)],
}

impl<'a> Facts<'a> {
    /// A flag, an integer or a text. It is unknown if the key is absent.
    pub fn get(self, key: &str) -> &'a Value {
        for (recorded, value) in self.iter() {
            if recorded == key {
                return value;
            }
        }
        &Value::Unknown
    }

    /// Every key with its value.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.among.iter().filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?, value)))
    }

    /// The state whose name a text is, in any letter case, or else `other`.
    fn state<T: Copy>(self, key: &str, states: &[(&str, T)], other: T) -> Option<T> {
        // The host gives `in-progress`, and someone who types a snapshot may follow `nvidia-smi`.
        let text = self.get(key).as_text()?.trim().replace([' ', '_'], "-");
        for &(name, state) in states {
            if name.eq_ignore_ascii_case(&text) {
                return Some(state);
            }
        }
        Some(other)
    }
}

/// What the driver says must be done before a device is used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecoveryAction {
    /// Nothing.
    None,
    /// Reset the device.
    Reset,
    /// Reboot the machine.
    Reboot,
    /// Let its work end, and start no more.
    Drain,
    /// Something that this SDK has no name for. [`Facts::get`] gives the text.
    Other,
}

/// How far a device has got in joining its NVLink or XGMI fabric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fabric {
    /// It has joined.
    Completed,
    /// It is still joining.
    InProgress,
    /// It has not begun to.
    NotStarted,
    /// It could not join.
    Failed,
    /// A state that this SDK has no name for. [`Facts::get`] gives the text.
    Other,
}

/// How many processes may compute on a device at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ComputeMode {
    /// Any number.
    Default,
    /// One.
    Exclusive,
    /// None.
    Prohibited,
    /// A mode that this SDK has no name for. [`Facts::get`] gives the text.
    Other,
}

/// An alarm that leaves a device usable. A critical one is the device's [`error`](Device::error).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alarm {
    /// There is none.
    None,
    /// The lower of the driver's two levels.
    Minor,
    /// The higher.
    Major,
    /// A level that this SDK has no name for. [`Facts::get`] gives the text.
    Other,
}

impl<'a> Device<'a> {
    /// What the driver asks for before the device is used again.
    pub fn recovery_action(&self) -> Option<RecoveryAction> {
        let actions = [
            ("none", RecoveryAction::None),
            ("reset", RecoveryAction::Reset),
            ("reboot", RecoveryAction::Reboot),
            ("drain", RecoveryAction::Drain),
        ];
        self.facts().state("recovery_action", &actions, RecoveryAction::Other)
    }

    /// Whether the device ever failed to replace a bad part of its memory.
    pub fn remap_failed(&self) -> Option<bool> {
        self.facts().get("remap_failed").as_flag()
    }

    /// Whether a bad part of its memory waits for a reset to be replaced.
    pub fn remap_pending(&self) -> Option<bool> {
        self.facts().get("remap_pending").as_flag()
    }

    /// The memory errors that could not be corrected, since the driver was loaded.
    pub fn ecc_uncorrected(&self) -> Option<u64> {
        self.facts().get("ecc_uncorrected").as_integer()
    }

    /// `None` also for a device that has no fabric to join.
    pub fn fabric(&self) -> Option<Fabric> {
        let states = [
            ("completed", Fabric::Completed),
            ("in-progress", Fabric::InProgress),
            ("not-started", Fabric::NotStarted),
            ("failed", Fabric::Failed),
        ];
        self.facts().state("fabric", &states, Fabric::Other)
    }

    /// How many processes may compute on it at once.
    pub fn compute_mode(&self) -> Option<ComputeMode> {
        let modes = [
            ("default", ComputeMode::Default),
            ("exclusive", ComputeMode::Exclusive),
            ("exclusive-process", ComputeMode::Exclusive),
            ("prohibited", ComputeMode::Prohibited),
        ];
        self.facts().state("compute_mode", &modes, ComputeMode::Other)
    }

    /// The gravest alarm that an Ascend chip has.
    pub fn alarm(&self) -> Option<Alarm> {
        let levels = [("none", Alarm::None), ("minor", Alarm::Minor), ("major", Alarm::Major)];
        self.facts().state("alarm", &levels, Alarm::Other)
    }

    /// How many processes compute on it. In a container, others' may go uncounted.
    pub fn processes(&self) -> Option<u64> {
        self.facts().get("processes").as_integer()
    }

    /// What the driver said in place of describing the device, as it does when the device is lost.
    /// Little else may be known of such a device.
    pub fn error(&self) -> Option<&'a str> {
        self.facts().get("error").as_text()
    }
}

impl Machine {
    /// The CPU's architecture, such as `x86_64` or `aarch64`.
    pub fn cpu_arch(&self) -> Option<&str> {
        self.facts().get("cpu_arch").as_text()
    }

    /// The operating system, such as `linux`, `macos` or `windows`.
    pub fn os(&self) -> Option<&str> {
        self.facts().get("os").as_text()
    }

    /// The machine's memory, or its cgroup's limit if that is lower.
    pub fn ram_mib(&self) -> Option<u64> {
        self.facts().get("ram_mib").as_integer()
    }

    /// The newest CUDA that NVIDIA's driver runs, such as `12.8`.
    pub fn driver_cuda(&self) -> Option<&str> {
        self.facts().get("driver_cuda").as_text()
    }

    /// How many of NVIDIA's GPUs are in MIG mode and have no instances. They are not among the
    /// devices. `None` if no such GPU was seen.
    #[doc(hidden)]
    pub fn mig_without_instances(&self) -> Option<usize> {
        self.facts().get("mig_without_instances").as_integer()
    }
}
