//! The words of the host itself, such as `aarch64` and `ram`. Every subject has the same values,
//! the CPU too, and what the operator supplies outranks what was recorded.

use hwpolicy_sdk::{Declaration, Description, Machine, Problem, Size, Value, fold};

use crate::describe::MIB;

/// What `driver_cuda` takes.
const CUDA_VERSION: &str = "a version of CUDA such as 12.8";

/// A fact that is one of several names, each of which is a word.
struct Choice {
    key: &'static str,
    words: &'static [&'static str],
    /// Other tools' names, each with its word.
    synonyms: &'static [(&'static str, &'static str)],
    /// The names with no word that may be supplied. Any name at all would let a slip make every
    /// word false, and so skip tests for ever.
    others: &'static [&'static str],
}

const CHOICES: [Choice; 2] = [
    Choice {
        key: "cpu_arch",
        words: &["x86_64", "aarch64"],
        synonyms: &[("amd64", "x86_64"), ("x64", "x86_64"), ("arm64", "aarch64")],
        others: &["loongarch64", "ppc64le", "riscv64", "s390x"],
    },
    Choice {
        key: "os",
        words: &["linux", "macos", "windows"],
        synonyms: &[("darwin", "macos"), ("osx", "macos"), ("win32", "windows")],
        others: &["freebsd"],
    },
];

pub fn declarations() -> [Declaration; 3] {
    [
        Declaration::flags(CHOICES.iter().flat_map(|choice| choice.words).copied()),
        Declaration::sizes(["ram"]),
        Declaration::versions(["driver_cuda"]).major_minor(),
    ]
    .map(Declaration::of_machine)
}

/// What was recorded, and then what was supplied.
pub fn descriptions(machine: &Machine) -> Result<[Description; 2], Problem> {
    let subjects: Vec<u32> = machine.subjects().map(|subject| subject.index()).collect();
    let mut recorded = Description::of(subjects.clone(), "machine");
    let mut supplied = Description::of(subjects, "supplied");
    for choice in &CHOICES {
        if let Some(name) = machine.facts().get(choice.key).as_text() {
            choice.set(&choice.word_for(name), &mut recorded);
        }
    }
    if let Some(mib) = machine.ram_mib() {
        recorded.set("ram", Value::Size(mib.saturating_mul(MIB)));
    }
    recorded.set("driver_cuda", recorded_driver_cuda(machine)?);

    // Several keys give the same word, as `ram` and `ram_mib` do. The last to be supplied wins.
    for (key, text) in machine.all_supplied() {
        if let Err(expected) = supply(key, text, &mut supplied) {
            let message = format!("{key} is set to `{text:.40}`, which is not {expected}");
            return Err(Problem::new(message).in_setting(&format!("set.{key}")));
        }
    }
    Ok([recorded, supplied])
}

/// Gives words their values by one supplied fact, if it is the host's. The error is what its text
/// should have been.
fn supply(key: &str, text: &str, supplied: &mut Description) -> Result<(), String> {
    match key {
        "ram" => {
            let size = Size::parse(text).map_err(|_| "a size with a unit, such as 512GB")?;
            supplied.set("ram", Value::Size(size.bytes));
        }
        "ram_mib" => {
            let mib: u32 = text.parse().map_err(|_| "a whole number")?;
            supplied.set("ram", Value::Size(u64::from(mib) * MIB));
        }
        "driver_cuda" => supplied.set(key, cuda_version(text).ok_or(CUDA_VERSION)?),
        _ => {
            for choice in &CHOICES {
                choice.supply(key, text, supplied)?;
            }
        }
    }
    Ok(())
}

impl Choice {
    /// The word that a name stands for. A name with no word, such as `ppc64le`, stays as it is.
    fn word_for(&self, name: &str) -> String {
        let name = fold(name.trim());
        match self.synonyms.iter().find(|(synonym, _)| *synonym == name) {
            Some(&(_, word)) => word.into(),
            None => name,
        }
    }

    fn set(&self, chosen: &str, description: &mut Description) {
        for word in self.words {
            description.set(word, *word == chosen);
        }
    }

    /// Reads `cpu_arch=aarch64` or `aarch64=true`, and passes over any other key.
    fn supply(&self, key: &str, text: &str, supplied: &mut Description) -> Result<(), String> {
        if key == self.key {
            let chosen = self.word_for(text);
            let known = [self.words, self.others].concat();
            if !known.contains(&chosen.as_str()) {
                return Err(format!("one of {}", known.join(", ")));
            }
            self.set(&chosen, supplied);
        } else if self.words.contains(&key) {
            match text.to_ascii_lowercase().as_str() {
                "true" => self.set(key, supplied),
                "false" => supplied.set(key, false),
                _ => return Err("true or false".into()),
            }
        }
        Ok(())
    }
}

/// On a machine with no sign of NVIDIA's driver it does not apply.
fn recorded_driver_cuda(machine: &Machine) -> Result<Value, Problem> {
    if let Some(text) = machine.driver_cuda() {
        let flaw =
            || Problem::new(format!("facts.driver_cuda: `{text:.40}` is not {CUDA_VERSION}"));
        return cuda_version(text).ok_or_else(flaw);
    }
    let has_driver = machine.driver("cuda").is_some()
        || machine.subjects().any(|subject| subject.platform() == "cuda");
    Ok(if has_driver { Value::Unknown } else { Value::Inapplicable })
}

fn cuda_version(text: &str) -> Option<Value> {
    let mut parts: Vec<u32> = Vec::new();
    for part in text.trim().split('.') {
        parts.push(part.parse().ok()?);
    }
    // CUDA's own API writes 12.8 as 12080, which would compare above every real version.
    let is_plausible = parts.len() <= 3 && parts.first().is_some_and(|&major| major < 100);
    if is_plausible { Some(Value::Version(parts)) } else { None }
}
