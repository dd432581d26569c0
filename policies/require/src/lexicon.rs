//! Words and their values on this machine. Each is fetched from the host once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hwpolicy_sdk::{
    Machine, Problem, Size, Term, Value, did_you_mean, fold, is_first_release_word,
};

use crate::companions::{ranges, sold_as};
use crate::hardware::Hardware;
use crate::syntax::{Scope, Version};
use crate::truth::Bounds;

/// The facts that this policy works out itself. Other policies declare all other words.
const BUILT_IN: &[(&str, Kind)] =
    &[("count", Kind::Count), ("linked", Kind::Linked), ("total", Kind::Total)];
/// The start of the versions that the caller supplies, such as `sw.cuda`.
pub const SOFTWARE_PREFIX: &str = "sw.";
/// The version of software that is not installed.
const ABSENT: &str = "absent";
/// No policy can declare a longer word.
const MAX_WORD_BYTES: usize = 128;
/// A long-lived instance can meet any number of spellings, so its cache is emptied at this size.
const MAX_CACHED_VALUES: usize = 1 << 16;
/// What a cached word costs besides its values, counted as so many values.
const VALUES_PER_ENTRY: usize = 16;
const MAX_SHORT_WORDS: usize = 16;

/// What a word can be compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Nothing: it holds or does not.
    Flag,
    Integer,
    Size,
    Version,
    /// A version that is always two small numbers, such as `cc`.
    MajorMinor,
    /// The built-in integers of these names.
    Count,
    Linked,
    Total,
}

pub enum Availability {
    Free,
    /// It came after the first release, so the project's define may well be the older of the two.
    Newer,
    Taken,
}

pub struct Word {
    /// As it was declared.
    pub spelling: String,
    pub kind: Kind,
    /// One for each subject. Empty for a built-in word, and for software.
    values: Vec<Value>,
    /// For each subject whose value is unknown, what it lies between. Empty if there is no such subject.
    ranges: Vec<Option<Bounds>>,
    /// For each subject, the size on its box. Empty for a word that has none.
    sold_as: Vec<Option<Size>>,
    /// The value of every subject, where `values` is empty.
    shared_value: Value,
    /// Whether alike devices differ in it, as they may in `free_memory`.
    pub varies: bool,
    /// Whether it is about the machine, as `ram` and `sw.cuda` are, and so the same for every subject.
    pub is_of_machine: bool,
    /// What else is so of any device for which it holds, such as its `platform`.
    pub implied: Vec<(String, Value)>,
    /// A [bit](topic_bit) for its spelling, and for each name in `implied`. Two words that share no
    /// bit cannot exclude each other, which spares most skips the search for a clash.
    pub topics: u64,
}

impl Word {
    fn without_values(spelling: String, kind: Kind) -> Self {
        Self {
            topics: topic_bit(&spelling),
            spelling,
            kind,
            values: Vec::new(),
            ranges: Vec::new(),
            sold_as: Vec::new(),
            shared_value: Value::Unknown,
            varies: false,
            is_of_machine: false,
            implied: Vec::new(),
        }
    }

    pub fn value(&self, subject: u32) -> &Value {
        self.values.get(subject as usize).unwrap_or(&self.shared_value)
    }

    pub fn range(&self, subject: u32) -> Option<Bounds> {
        *self.ranges.get(subject as usize)?
    }

    pub fn sold_as(&self, subject: u32) -> Option<Size> {
        *self.sold_as.get(subject as usize)?
    }

    /// Its values on this machine, perhaps with repeats.
    pub fn all_values(&self) -> impl Iterator<Item = &Value> {
        self.values.iter().chain([&self.shared_value])
    }

    /// A value that it could be compared with, for messages.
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
    /// For each subject, the index of the first one that is alike.
    first_alike: Vec<u32>,
    /// By spelling, as typed and as folded. Mistakes are kept too, since a suggestion is slow to find.
    cache: RefCell<BTreeMap<String, Result<Rc<Word>, Problem>>>,
    /// The first few short words that were used, by their [`packed`] spellings. Most requirements use
    /// only these, and comparing numbers costs far less than searching `cache`.
    short_words: RefCell<Vec<(u64, Rc<Word>)>>,
}

impl Lexicon {
    pub fn new(machine: &Machine, hardware: &Hardware) -> Result<Self, Problem> {
        let mut software = BTreeMap::new();
        for (key, text) in machine.all_supplied() {
            if key.starts_with(SOFTWARE_PREFIX) {
                software.insert(key.to_owned(), software_version(key, text)?);
            }
        }
        Ok(Self {
            software,
            first_alike: hardware.subjects.iter().map(|subject| subject.first_alike).collect(),
            cache: RefCell::default(),
            short_words: RefCell::default(),
        })
    }

    /// Whether a define may have this word as its name.
    pub fn availability(machine: &Machine, word: &str) -> Availability {
        let word = fold(word);
        let term = machine.lookup(&word);
        if word.starts_with(SOFTWARE_PREFIX) {
            return Availability::Taken;
        }
        if term.is_none() && built_in_kind(&word).is_none() {
            return Availability::Free;
        }
        // Only the words of plugins and of projects have a dot.
        let is_users_own = word.contains('.') || term.is_some_and(|term| term.is_configured());
        if is_users_own || is_first_release_word(&word) {
            Availability::Taken
        } else {
            Availability::Newer
        }
    }

    /// Whether the caller gave this software a version. The name is folded, and has its prefix.
    pub fn is_supplied(&self, name: &str) -> bool {
        self.software.contains_key(name)
    }

    /// Looks a word up. It is a problem if the word is unknown, or is not one for requirements.
    pub fn word(&self, scope: &Scope<'_>, typed: &str) -> Result<Rc<Word>, Problem> {
        let Some(key) = packed(typed) else { return self.cached(scope, typed) };
        for (known, word) in self.short_words.borrow().iter() {
            if *known == key {
                return Ok(word.clone());
            }
        }
        let word = self.cached(scope, typed)?;
        let mut short_words = self.short_words.borrow_mut();
        if short_words.len() < MAX_SHORT_WORDS {
            short_words.push((key, word.clone()));
        }
        Ok(word)
    }

    // Kept out of line, so that the quick path in `word` stays small.
    #[inline(never)]
    fn cached(&self, scope: &Scope<'_>, typed: &str) -> Result<Rc<Word>, Problem> {
        if typed.len() > MAX_WORD_BYTES {
            return Err(Problem::new(format!("unknown word `{typed:.40}…`")));
        }
        if let Some(word) = self.cache.borrow().get(typed) {
            return word.clone();
        }
        let folded = fold(typed);
        let known = self.cache.borrow().get(&folded).cloned();
        let word = match known {
            Some(Ok(word)) => Ok(word),
            // A mistake quotes its own spelling.
            Some(Err(_)) | None => self.fetch(scope, typed).map(Rc::new),
        };
        let mut cache = self.cache.borrow_mut();
        if word.is_ok() {
            cache.insert(folded, word.clone());
        }
        cache.insert(typed.into(), word.clone());
        word
    }

    /// Empties the cache if it has grown large. Call it only between requirements: within one, all
    /// the spellings of a word must give the same `Rc`.
    pub fn trim(&self) {
        let mut cache = self.cache.borrow_mut();
        if cache.len() * (self.first_alike.len() + VALUES_PER_ENTRY) > MAX_CACHED_VALUES {
            cache.clear();
            self.short_words.borrow_mut().clear();
        }
    }

    fn fetch(&self, scope: &Scope<'_>, typed: &str) -> Result<Word, Problem> {
        let folded = fold(typed);
        if let Some(kind) = built_in_kind(&folded) {
            return Ok(Word::without_values(folded, kind));
        }
        if folded.starts_with(SOFTWARE_PREFIX) && folded != SOFTWARE_PREFIX {
            return Ok(self.software_word(folded));
        }
        let Some(term) = scope.machine.lookup(typed) else {
            return Err(unknown_word(scope, typed));
        };
        let kind = declared_kind(&term, typed)?;
        let values = scope.machine.values(typed);
        let (ranges, sold_as) = match kind {
            Kind::Size => (ranges(scope.machine, typed, &values), sold_as(scope.machine, typed)),
            Kind::Integer => (ranges(scope.machine, typed, &values), Vec::new()),
            _ => (Vec::new(), Vec::new()),
        };
        let varies = self.differs_among_alike(&values) || self.differs_among_alike(&ranges);
        let (is_of_machine, implied) = (term.is_of_machine(), term.implied());
        let mut word = Word::without_values(term.word, kind);
        for (fact, value) in &implied {
            word.topics |= topic_bit(fact) | value.as_text().map_or(0, topic_bit);
        }
        Ok(Word { values, ranges, sold_as, varies, is_of_machine, implied, ..word })
    }

    /// Software belongs to the machine, so every subject has the same value.
    fn software_word(&self, name: String) -> Word {
        let shared_value = self.software.get(&name).cloned().unwrap_or(Value::Unknown);
        Word { shared_value, is_of_machine: true, ..Word::without_values(name, Kind::Version) }
    }

    fn differs_among_alike<T: PartialEq>(&self, values: &[T]) -> bool {
        for (value, &first_alike) in values.iter().zip(&self.first_alike) {
            if values.get(first_alike as usize) != Some(value) {
                return true;
            }
        }
        false
    }
}

/// One of 64 bits. Several names may have the same one.
fn topic_bit(name: &str) -> u64 {
    1 << (name.bytes().map(u32::from).sum::<u32>() % u64::BITS)
}

/// The bytes of a word as one number, if they fit. No word has a zero byte, so no two words clash.
fn packed(word: &str) -> Option<u64> {
    if word.len() > size_of::<u64>() {
        return None;
    }
    let mut number = 0;
    for byte in word.bytes() {
        number = number << 8 | u64::from(byte);
    }
    Some(number)
}

fn built_in_kind(folded: &str) -> Option<Kind> {
    let (_, kind) = BUILT_IN.iter().find(|(name, _)| *name == folded)?;
    Some(*kind)
}

fn software_version(key: &str, text: &str) -> Result<Value, Problem> {
    if text.eq_ignore_ascii_case(ABSENT) {
        return Ok(Value::Inapplicable);
    }
    match Version::parse_release(text) {
        Ok(version) if !version.is_family => Ok(Value::Version(version.parts().into())),
        _ => {
            let message = format!(
                "{key} is set to `{text:.40}`, which is not a version such as 12.8, nor `{ABSENT}`"
            );
            Err(Problem::new(message).in_setting(&format!("set.{key}")))
        }
    }
}

fn declared_kind(term: &Term, typed: &str) -> Result<Kind, Problem> {
    let objection = match term.kind.as_str() {
        "flag" => return Ok(Kind::Flag),
        "integer" => return Ok(Kind::Integer),
        "size" => return Ok(Kind::Size),
        "version" if term.is_major_minor() => return Ok(Kind::MajorMinor),
        "version" => return Ok(Kind::Version),
        "ambiguous" => "is ambiguous",
        _ => "cannot be tested",
    };
    match term.hint() {
        Some(hint) => Err(Problem::new(format!("`{typed}` {objection}; {hint}"))),
        None => Err(Problem::new(format!("`{typed}` {objection}"))),
    }
}

#[cold]
fn unknown_word(scope: &Scope<'_>, typed: &str) -> Problem {
    let hint = match usual_meaning(&fold(typed)) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None => {
            let built_in = BUILT_IN.iter().map(|&(name, _)| String::from(name));
            did_you_mean(typed, built_in.chain(scope.defines.names()).chain(scope.machine.words()))
        }
    };
    Problem::new(format!("unknown word `{typed}`{hint}"))
}

/// What people mean by words that are no misspelling of ours.
fn usual_meaning(folded: &str) -> Option<&'static str> {
    match folded {
        "nvidia" => Some("cuda"),
        "amd" | "hip" => Some("rocm"),
        "intel" => Some("xpu"),
        "ascend" => Some("npu"),
        "gpu" | "accelerator" => Some("not cpu"),
        "gpus" | "cards" | "devices" | "num_gpus" | "device_count" => Some("count"),
        "mem" | "vram" => Some("memory"),
        "sm" | "capability" | "compute_capability" => Some("cc"),
        "arm" | "arm64" => Some("aarch64"),
        "amd64" | "x86" | "x64" => Some("x86_64"),
        "nvlink" | "xgmi" => Some("linked >= 2"),
        "metal" | "apple" => Some("mps"),
        "habana" => Some("hpu"),
        "mig" | "cpx" => Some("partitioned"),
        "mi200" => Some("gfx90a"),
        "mi300" => Some("gfx942"),
        _ => None,
    }
}
