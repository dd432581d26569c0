//! The open `facts` of a machine or a device. docs/health.md says what each key means.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

use super::MAX_TEXT_BYTES;
use crate::text;

/// The most facts of one machine, or of one device.
const MAX_FACTS: usize = 64;
const MAX_KEY_BYTES: usize = 128;

/// The facts that the probes and importers record of a device.
pub(super) const OF_DEVICE: &[(&str, Kind)] = &[
    ("alarm", Kind::Text),
    ("compute_mode", Kind::Text),
    ("ecc_uncorrected", Kind::Count),
    ("error", Kind::Text),
    ("fabric", Kind::Text),
    ("form_factor", Kind::Text),
    ("memory_modes", Kind::Text),
    ("mig_profiles", Kind::Text),
    ("module_id", Kind::Count),
    ("numa_node", Kind::Count),
    ("partition_number", Kind::Count),
    ("pcie_max_width", Kind::Count),
    ("pcie_width", Kind::Count),
    ("processes", Kind::Count),
    ("recovery_action", Kind::Text),
    ("remap_failed", Kind::Flag),
    ("remap_pending", Kind::Flag),
    ("share_memory_mib", Kind::Count),
    ("share_units", Kind::Count),
    ("throttle_reasons", Kind::Count),
    ("virtualization", Kind::Text),
];

/// Those that they record of a machine.
pub(super) const OF_MACHINE: &[(&str, Kind)] = &[
    ("cpu_arch", Kind::Text),
    ("driver_cuda", Kind::Text),
    ("mig_without_instances", Kind::Count),
    ("os", Kind::Text),
    ("ram_mib", Kind::Count),
];

/// What policies conclude from facts. Recording one of these would have no effect.
const CONCLUSIONS: &[&str] =
    &["aarch64", "broken", "exclusive", "idle", "linux", "macos", "windows", "x86_64"];

/// The type that one of our own keys has.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Flag,
    Count,
    Text,
}

/// One recorded value. It serialises as plain JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "fact")]
#[non_exhaustive]
pub enum Fact {
    /// True or false.
    Flag(bool),
    /// A whole number.
    Integer(i64),
    /// A text or a version.
    Text(String),
}

/// What else was found out about a machine or a device, by key. A key that is absent is unknown.
///
/// Policies see every one. Give your own keys a prefix, so that no later release can take them.
///
/// ```
/// use hwpolicy::{Config, Device, Engine, Machine, Outcome, Platform};
///
/// let mut gpu = Device::new(Platform::Cuda);
/// gpu.facts.set("recovery_action", "reset");
/// gpu.facts.set("acme.rack", 12);
/// let mut machine = Machine::default();
/// machine.devices.push(gpu);
///
/// let judge = Engine::new(Config::default())?.judge(machine)?;
/// assert_eq!(judge.eval("cuda")?.outcome, Outcome::Undecided);
/// # Ok::<(), hwpolicy::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "facts", description = "Booleans, integers and texts, by key.")]
pub struct Facts(BTreeMap<String, Fact>);

impl Facts {
    /// The fact with this key, if it is known.
    pub fn get(&self, key: &str) -> Option<&Fact> {
        self.0.get(key)
    }

    /// Records a fact, in place of any that has this key. [`Engine::judge`](crate::Engine::judge)
    /// refuses a value of the wrong type for one of hwpolicy's own keys.
    pub fn set(&mut self, key: &str, fact: impl Into<Fact>) {
        self.0.insert(key.into(), fact.into());
    }

    /// Every key with its value, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Fact)> {
        self.0.iter().map(|(key, fact)| (key.as_str(), fact))
    }

    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What a device's driver said in place of describing it.
    pub(crate) fn error(&self) -> Option<&str> {
        match self.get("error")? {
            Fact::Text(error) => Some(error),
            _ => None,
        }
    }

    /// Records a device's `error`. The first is kept, since later ones usually follow from it.
    pub(crate) fn fail(&mut self, error: impl fmt::Display) {
        if self.error().is_none() {
            self.set("error", error.to_string());
        }
    }

    /// Records a fact if it is known.
    pub(crate) fn set_known(&mut self, key: &str, fact: Option<impl Into<Fact>>) {
        if let Some(fact) = fact {
            self.set(key, fact);
        }
    }

    /// Adds one to a count, which starts at 0.
    pub(crate) fn count_one(&mut self, key: &str) {
        let so_far = if let Some(&Fact::Integer(count)) = self.get(key) { count } else { 0 };
        self.set(key, so_far + 1);
    }

    /// Records all of the other's facts.
    pub(crate) fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Refuses what would go unread or be misread. For a device, `own_keys` is [`OF_DEVICE`] and
    /// `other_keys` is [`OF_MACHINE`]. The error starts with the key that is wrong.
    pub(super) fn check(
        &self,
        own_keys: &[(&'static str, Kind)],
        other_keys: &[(&'static str, Kind)],
    ) -> Result<(), String> {
        if self.0.len() > MAX_FACTS {
            return Err(format!("facts has more than {MAX_FACTS} keys"));
        }
        for (key, fact) in self.iter() {
            if let Err(flaw) = check_fact(key, fact, own_keys, other_keys) {
                return Err(format!("facts.{key:.100}: {flaw}"));
            }
        }
        Ok(())
    }
}

fn check_fact(
    key: &str,
    fact: &Fact,
    own_keys: &[(&'static str, Kind)],
    other_keys: &[(&'static str, Kind)],
) -> Result<(), String> {
    if key.len() > MAX_KEY_BYTES {
        return Err(format!("a key is at most {MAX_KEY_BYTES} bytes long"));
    }
    if matches!(fact, Fact::Text(text) if text.len() > MAX_TEXT_BYTES) {
        return Err(format!("a text is at most {MAX_TEXT_BYTES} bytes long"));
    }
    if let Some((_, kind)) = own_keys.iter().find(|(own, _)| *own == key) {
        return if kind.fits(fact) { Ok(()) } else { Err(format!("it takes {}", kind.expected())) };
    }
    if other_keys.iter().any(|(other, _)| *other == key) {
        return Err("no policy reads it here; a machine and its devices each have their own".into());
    }
    if CONCLUSIONS.contains(&key) {
        let keys = own_keys.iter().map(|(own, _)| own).join(", ");
        return Err(format!("a policy concludes that from the facts, which are {keys}"));
    }
    if let Some(meant) = misspelt(key, own_keys) {
        return Err(format!(
            "no policy reads it; did you mean `{meant}`? Your own keys need a prefix"
        ));
    }
    Ok(())
}

/// The key of ours that this one is a typo for, if it is one. A key with a prefix is the operator's.
fn misspelt(key: &str, own_keys: &[(&'static str, Kind)]) -> Option<&'static str> {
    if key.contains('.') {
        return None;
    }
    text::nearest(key, own_keys.iter().map(|(own, _)| *own))
}

impl Kind {
    fn fits(self, fact: &Fact) -> bool {
        matches!(
            (self, fact),
            (Self::Flag, Fact::Flag(_))
                | (Self::Count, Fact::Integer(0..))
                | (Self::Text, Fact::Text(_))
        )
    }

    fn expected(self) -> &'static str {
        match self {
            Self::Flag => "true or false, without quotes",
            Self::Count => "a whole number from 0 up, without quotes",
            Self::Text => "a text in quotes",
        }
    }
}

impl From<bool> for Fact {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for Fact {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<&str> for Fact {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Fact {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// A derived reader would not name the key of a bad value, and would drop one of two equal keys.
impl<'de> Deserialize<'de> for Facts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FactsVisitor)
    }
}

struct FactsVisitor;

impl<'de> Visitor<'de> for FactsVisitor {
    type Value = Facts;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object of facts")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Facts, A::Error> {
        let mut facts = Facts::default();
        while let Some((key, json)) = entries.next_entry::<String, Json>()? {
            let refused = |flaw: &str| A::Error::custom(format!("facts.{key:.100}: {flaw}"));
            let fact = match (json.as_i64(), json) {
                (Some(integer), _) => Fact::Integer(integer),
                (_, Json::Bool(flag)) => Fact::Flag(flag),
                (_, Json::String(text)) => Fact::Text(text),
                // It is unknown, as it is for a snapshot's other keys.
                (_, Json::Null) => continue,
                _ => {
                    return Err(refused(
                        "a fact is true, false, a whole number or a text in quotes",
                    ));
                }
            };
            if facts.get(&key).is_some() {
                return Err(refused("the key is given twice"));
            }
            facts.set(&key, fact);
        }
        Ok(facts)
    }
}
