//! The machine, as a policy sees it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::bindings::hwpolicy::policy::facts::Subject;
use crate::value::{Pairs, find};
use crate::{Description, Facts, Term, Value, Withheld};

/// Where described words come from: the host, or the harness.
pub(crate) trait Vocabulary {
    fn lookup(&self, word: &str) -> Option<Term>;
    fn words(&self) -> Vec<String>;
    fn values(&self, word: &str) -> Vec<Value>;
}

/// The machine that is being judged: what was probed, and what `describe` policies made of it.
///
/// It is a list of *subjects*, the things that a requirement can be judged against. First come the
/// devices, each at its own index. Then comes a stand-in for each fault (a driver that is present
/// and does not work), and last a stand-in for the CPU. All three kinds are a [`Device`].
pub struct Machine {
    subjects: Vec<Subject>,
    visible: Vec<u32>,
    /// The keys that are no single subject's, such as `driver.cuda`.
    keys: Pairs,
    vocabulary: Box<dyn Vocabulary>,
    /// The values of the words that [`Device::fact`] has read in this call. The host sends a word's
    /// values for all subjects at once, which would be slow to do for each device.
    fetched: RefCell<BTreeMap<String, Vec<Value>>>,
}

impl Machine {
    pub(crate) fn new(
        subjects: Vec<Subject>,
        visible: Vec<u32>,
        keys: Pairs,
        vocabulary: impl Vocabulary + 'static,
    ) -> Self {
        let vocabulary = Box::new(vocabulary);
        Self { subjects, visible, keys, vocabulary, fetched: RefCell::default() }
    }

    /// Values may change from one call to the next, as later policies describe the machine.
    #[cfg(target_family = "wasm")]
    pub(crate) fn forget_values(&self) {
        self.fetched.borrow_mut().clear();
    }

    /// Every subject: the devices, the faults and the CPU.
    pub fn subjects(&self) -> impl Iterator<Item = Device<'_>> {
        (0..).zip(&self.subjects).map(|(index, subject)| Device { machine: self, index, subject })
    }

    /// Every device, hidden ones too.
    pub fn devices(&self) -> impl Iterator<Item = Device<'_>> {
        self.subjects().filter(Device::is_real)
    }

    /// The devices that the process would see, in that order.
    pub fn visible(&self) -> impl Iterator<Item = Device<'_>> {
        self.visible.iter().filter_map(|&index| self.device(index))
    }

    /// The stand-ins for drivers that are present and do not work.
    pub fn faults(&self) -> impl Iterator<Item = Device<'_>> {
        self.subjects().filter(|subject| subject.fault().is_some())
    }

    /// The subject with this index.
    pub fn device(&self, index: u32) -> Option<Device<'_>> {
        let subject = self.subjects.get(index as usize)?;
        Some(Device { machine: self, index, subject })
    }

    /// The version of a platform's driver.
    pub fn driver(&self, platform: &str) -> Option<&str> {
        find(&self.keys, &format!("driver.{platform}")).as_text()
    }

    /// A recorded variable, such as `CUDA_VISIBLE_DEVICES`.
    pub fn env(&self, variable: &str) -> Option<&str> {
        find(&self.keys, &format!("env.{variable}")).as_text()
    }

    /// What was recorded of the host itself, such as `cpu_arch`.
    pub fn facts(&self) -> Facts<'_> {
        Facts { among: &self.keys }
    }

    /// A fact that the operator supplied with `--set` or `[set]`.
    pub fn supplied(&self, key: &str) -> Option<&str> {
        supplied(&self.keys, key)
    }

    /// Every fact that the operator supplied. Keys are [folded](crate::fold).
    pub fn all_supplied(&self) -> impl Iterator<Item = (&str, &str)> {
        self.keys
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix("set.")?, value.as_text()?)))
    }

    /// The requirement of `--expect`.
    pub fn expectation(&self) -> Option<&str> {
        find(&self.keys, "expect").as_text()
    }

    /// The declaration of a word, if some policy declared it. Use it to refuse a misspelt word in
    /// your settings, which [`Device::has`] would only call unknown.
    pub fn lookup(&self, word: &str) -> Option<Term> {
        self.vocabulary.lookup(word)
    }

    /// Every declared word.
    pub fn words(&self) -> Vec<String> {
        self.vocabulary.words()
    }

    /// A word's value for each of [`subjects`](Self::subjects).
    pub fn values(&self, word: &str) -> Vec<Value> {
        self.vocabulary.values(word)
    }
}

fn supplied<'a>(pairs: &'a Pairs, key: &str) -> Option<&'a str> {
    find(pairs, &format!("set.{}", crate::fold(key))).as_text()
}

/// A device, or the stand-in for a fault or for the CPU.
#[derive(Clone, Copy)]
pub struct Device<'a> {
    machine: &'a Machine,
    index: u32,
    subject: &'a Subject,
}

impl<'a> Device<'a> {
    /// Its position in the snapshot, whatever is hidden.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// One of [`PLATFORMS`](crate::PLATFORMS), one that the configuration declares, or `cpu`.
    pub fn platform(&self) -> &'a str {
        &self.subject.platform
    }

    /// Whether this is an accelerator, and not the stand-in for a fault or the CPU.
    pub fn is_real(&self) -> bool {
        self.subject.kind == "device"
    }

    /// What went wrong, if this stands in for a broken driver.
    pub fn fault(&self) -> Option<&'a str> {
        if self.subject.kind != "fault" {
            return None;
        }
        Some(self.probed("message").as_text().unwrap_or_default())
    }

    /// The name that the driver gave.
    pub fn name(&self) -> Option<&'a str> {
        self.probed("name").as_text().filter(|name| !name.is_empty())
    }

    /// The UUID that the driver gave.
    pub fn uuid(&self) -> Option<&'a str> {
        self.probed("uuid").as_text()
    }

    /// The variable or option that hides the device, such as `CUDA_VISIBLE_DEVICES`. `None` if the
    /// device is visible.
    pub fn hidden_by(&self) -> Option<&'a str> {
        self.probed("hidden_by").as_text()
    }

    /// Why the runtime may not give a test this device, though a visibility variable seems to show it.
    pub fn mask_doubt(&self) -> Option<&'a str> {
        self.probed("mask_doubt").as_text()
    }

    /// A snapshot key as recorded, such as `pci_id`; unknown if it is absent.
    pub fn probed(&self, key: &str) -> &'a Value {
        find(&self.subject.probed, key)
    }

    /// What was recorded of its health and use, and any keys of the operator's own in a snapshot.
    pub fn facts(&self) -> Facts<'a> {
        Facts { among: &self.subject.probed }
    }

    /// A fact that the operator attached to this device, or else to the machine.
    pub fn supplied(&self, key: &str) -> Option<&'a str> {
        supplied(&self.subject.probed, key).or_else(|| self.machine.supplied(key))
    }

    /// The value of a described word, such as `memory`, `model` or `arch`. A word that nobody
    /// declared is unknown.
    pub fn fact(&self, word: &str) -> Value {
        let mut fetched = self.machine.fetched.borrow_mut();
        let values = fetched.entry(word.into()).or_insert_with(|| self.machine.values(word));
        values.get(self.index as usize).cloned().unwrap_or(Value::Unknown)
    }

    /// Whether a word such as `fp8` or `H100` holds. `None` is unknown, which is not false.
    pub fn has(&self, word: &str) -> Option<bool> {
        match self.fact(word) {
            Value::Inapplicable => Some(false),
            value => value.as_flag(),
        }
    }

    /// A refusal of this device, for [`Admit`](crate::Admit).
    pub fn withhold(&self, reason: impl Into<String>) -> Withheld {
        Withheld { device: self.index, reason: reason.into() }
    }

    /// An empty description of this device, for [`Describe`](crate::Describe).
    pub fn describe(&self, source: &str) -> Description {
        Description::of(vec![self.index], source)
    }
}

/// Shows a line to the user, labelled with the policy.
pub fn log(message: &str) {
    emit("info", message);
}

/// Shows a warning to the user, labelled with the policy.
pub fn warn(message: &str) {
    emit("warning", message);
}

fn emit(level: &str, message: &str) {
    if cfg!(target_family = "wasm") {
        crate::bindings::hwpolicy::policy::facts::log(level, message);
    } else {
        eprintln!("{level}: {message}");
    }
}
