//! Words and their values on this machine. Each is fetched from the host once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hwpolicy_sdk::{Machine, Problem, Value, did_you_mean, fold};

use crate::scene::Hardware;
use crate::syntax::{Names, Version};

/// The facts that this policy works out itself.
const OWN_FACTS: &[(&str, Kind)] =
    &[("count", Kind::Count), ("linked", Kind::Linked), ("total", Kind::Total)];
const SOFTWARE: &str = "sw.";
/// Spellings are unlimited, so a long-lived instance starts afresh after this many values.
const MAX_CACHED_VALUES: usize = 1 << 16;
const MAX_COMMON: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    Integer,
    Size,
    Version,
    /// A version such as `cc`.
    MajorMinor,
    Count,
    Linked,
    Total,
}

pub struct Word {
    pub spelling: String,
    pub kind: Kind,
    /// One for each subject.
    values: Vec<Value>,
    /// Whether alike devices differ in it. If no word of a branch does, one device speaks for all.
    pub varies: bool,
    pub is_software: bool,
}

impl Word {
    pub fn value(&self, subject: u32) -> &Value {
        self.values.get(subject as usize).unwrap_or(&Value::Unknown)
    }

    /// A value for messages.
    pub fn example(&self) -> &'static str {
        match self.kind {
            Kind::Size => "80GB",
            Kind::Version => "12.8",
            Kind::MajorMinor => "9.0",
            _ => "2",
        }
    }
}

pub struct Lexicon {
    software: BTreeMap<String, Value>,
    /// For each subject, the first one that is alike.
    likeness: Vec<u32>,
    /// By spelling as typed.
    cache: RefCell<BTreeMap<String, Rc<Word>>>,
    /// The first short spellings, each packed into a number. They are found with no text compared.
    common: RefCell<Vec<(u64, Rc<Word>)>>,
}

impl Lexicon {
    pub fn new(machine: &Machine, hardware: &Hardware) -> Result<Self, Problem> {
        let mut software = BTreeMap::new();
        for (key, text) in machine.all_supplied().filter(|(key, _)| key.starts_with(SOFTWARE)) {
            // PyTorch and others append a local label, as in 2.5.1+cu124.
            let version = Version::parse(text.split('+').next().unwrap_or(text))
                .ok()
                .filter(|v| !v.is_family);
            let version = version.ok_or_else(|| {
                Problem::new(format!(
                    "{key} is set to `{text:.40}`, which is not a version such as 12.8"
                ))
                .in_setting(&format!("set.{key}"))
            })?;
            software.insert(key.to_owned(), Value::Version(version.parts().into()));
        }
        let likeness = hardware.subjects.iter().map(|subject| subject.first_alike).collect();
        Ok(Self { software, likeness, cache: RefCell::default(), common: RefCell::default() })
    }

    pub fn is_taken(machine: &Machine, word: &str) -> bool {
        let word = fold(word);
        word.starts_with(SOFTWARE)
            || OWN_FACTS.iter().any(|(own, _)| *own == word)
            || machine.lookup(&word).is_some()
    }

    pub fn word(&self, names: &Names<'_>, typed: &str) -> Result<Rc<Word>, Problem> {
        let pack = || typed.bytes().fold(0, |packed, byte| packed << 8 | u64::from(byte));
        let packed = if typed.len() <= 8 { pack() } else { 0 };
        if let Some((_, word)) = self.common.borrow().iter().find(|(own, _)| *own == packed) {
            return Ok(word.clone());
        }
        let word = self.cached(names, typed)?;
        let mut common = self.common.borrow_mut();
        if packed != 0 && common.len() < MAX_COMMON {
            common.push((packed, word.clone()));
        }
        Ok(word)
    }

    #[inline(never)]
    fn cached(&self, names: &Names<'_>, typed: &str) -> Result<Rc<Word>, Problem> {
        if let Some(word) = self.cache.borrow().get(typed) {
            return Ok(word.clone());
        }
        let word = Rc::new(self.fetch(names, typed)?);
        let mut cache = self.cache.borrow_mut();
        if cache.len() * (self.likeness.len() + 16) > MAX_CACHED_VALUES {
            cache.clear();
        }
        cache.insert(typed.into(), word.clone());
        Ok(word)
    }

    fn fetch(&self, names: &Names<'_>, typed: &str) -> Result<Word, Problem> {
        if typed.len() > 128 {
            return Err(Problem::new(format!("unknown word `{typed:.40}…`")));
        }
        let spelling = fold(typed);
        if let Some(&(_, kind)) = OWN_FACTS.iter().find(|(own, _)| *own == spelling) {
            return Ok(Word {
                spelling,
                kind,
                values: Vec::new(),
                varies: false,
                is_software: false,
            });
        }
        if spelling.strip_prefix(SOFTWARE).is_some_and(|name| !name.is_empty()) {
            let values =
                self.software.get(&spelling).map(|value| vec![value.clone(); self.likeness.len()]);
            let values = values.unwrap_or_default();
            return Ok(Word {
                spelling,
                kind: Kind::Version,
                values,
                varies: false,
                is_software: true,
            });
        }
        let term = names.machine.lookup(typed).ok_or_else(|| unknown(names, typed))?;
        let kind = match term.kind.as_str() {
            "flag" => Kind::Flag,
            "integer" => Kind::Integer,
            "size" => Kind::Size,
            "version" if term.is_major_minor() => Kind::MajorMinor,
            "version" => Kind::Version,
            other => {
                let why = if other == "ambiguous" { "is ambiguous" } else { "cannot be tested" };
                let hint = term.hint().map(|hint| format!("; {hint}")).unwrap_or_default();
                return Err(Problem::new(format!("`{typed}` {why}{hint}")));
            }
        };
        let values = names.machine.values(typed);
        let differs = |(value, first): (&Value, &u32)| values.get(*first as usize) != Some(value);
        let varies = values.iter().zip(&self.likeness).any(differs);
        Ok(Word { spelling: term.word, kind, values, varies, is_software: false })
    }
}

#[cold]
fn unknown(names: &Names<'_>, typed: &str) -> Problem {
    let own = OWN_FACTS.iter().map(|(own, _)| (*own).into());
    let hint = match fold(typed).as_str() {
        "nvidia" => "; did you mean `cuda`?".into(),
        "amd" | "hip" => "; did you mean `rocm`?".into(),
        "intel" => "; did you mean `xpu`?".into(),
        "ascend" => "; did you mean `npu`?".into(),
        "gpu" | "accelerator" => "; did you mean `not cpu`?".into(),
        "gpus" | "cards" | "devices" | "num_gpus" | "device_count" => {
            "; did you mean `count`?".into()
        }
        "mem" | "vram" => "; did you mean `memory`?".into(),
        "sm" | "capability" | "compute_capability" => "; did you mean `cc`?".into(),
        "nvlink" | "xgmi" => "; did you mean `linked >= 2`?".into(),
        _ => did_you_mean(typed, own.chain(names.defines.names()).chain(names.machine.words())),
    };
    Problem::new(format!("unknown word `{typed}`{hint}"))
}
