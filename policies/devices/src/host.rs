//! The words of the host itself, such as `aarch64` and `ram`. Every subject has the same values,
//! the CPU too, and what the operator supplies outranks what was recorded.

use hwpolicy_sdk::{Declaration, Description, Machine, Problem, Size, Value, did_you_mean, fold};

use crate::describe::{MIB, version};

/// A fact that is one of several names, each of which is a word.
struct Choice {
    key: &'static str,
    words: &'static [&'static str],
    /// Other tools' names, each with its word.
    synonyms: &'static [(&'static str, &'static str)],
}

const CHOICES: [Choice; 2] = [
    Choice {
        key: "cpu_arch",
        words: &["x86_64", "aarch64"],
        synonyms: &[("amd64", "x86_64"), ("x64", "x86_64"), ("arm64", "aarch64")],
    },
    Choice { key: "os", words: &["linux", "macos", "windows"], synonyms: &[("darwin", "macos")] },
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
        choice.set_supplied(machine, &mut supplied)?;
    }
    if let Some(mib) = machine.ram_mib() {
        recorded.set("ram", Value::Size(mib.saturating_mul(MIB)));
    }
    if let Some(bytes) = supplied_ram(machine)? {
        supplied.set("ram", Value::Size(bytes));
    }
    recorded.set("driver_cuda", recorded_driver_cuda(machine));
    if let Some(text) = machine.supplied("driver_cuda") {
        supplied.set("driver_cuda", supplied_driver_cuda(text)?);
    }
    Ok([recorded, supplied])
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

    /// Reads `cpu_arch=aarch64`, and then `aarch64=true`.
    fn set_supplied(&self, machine: &Machine, supplied: &mut Description) -> Result<(), Problem> {
        if let Some(name) = machine.supplied(self.key) {
            let chosen = self.word_for(name);
            // A slip would make every one of the words false, and so skip tests for ever.
            let hint = did_you_mean(&chosen, self.words);
            if !self.words.contains(&chosen.as_str()) && (chosen.is_empty() || !hint.is_empty()) {
                return Err(refused(self.key, name, &format!("a known name{hint}")));
            }
            self.set(&chosen, supplied);
        }
        for &word in self.words {
            match machine.supplied(word) {
                None => {}
                Some(text) if text.eq_ignore_ascii_case("true") => self.set(word, supplied),
                Some(text) if text.eq_ignore_ascii_case("false") => supplied.set(word, false),
                Some(text) => return Err(refused(word, text, "true or false")),
            }
        }
        Ok(())
    }
}

/// In bytes.
fn supplied_ram(machine: &Machine) -> Result<Option<u64>, Problem> {
    if let Some(text) = machine.supplied("ram") {
        return match Size::parse(text) {
            Ok(size) => Ok(Some(size.bytes)),
            Err(_) => Err(refused("ram", text, "a size with a unit, such as 512GB")),
        };
    }
    let Some(text) = machine.supplied("ram_mib") else { return Ok(None) };
    match text.parse::<u32>() {
        Ok(mib) => Ok(Some(u64::from(mib) * MIB)),
        Err(_) => Err(refused("ram_mib", text, "a whole number")),
    }
}

/// On a machine with no sign of NVIDIA's driver it does not apply.
fn recorded_driver_cuda(machine: &Machine) -> Value {
    if let Some(text) = machine.driver_cuda() {
        return version(text);
    }
    let has_driver = machine.driver("cuda").is_some()
        || machine.subjects().any(|subject| subject.platform() == "cuda");
    if has_driver { Value::Unknown } else { Value::Inapplicable }
}

fn supplied_driver_cuda(text: &str) -> Result<Value, Problem> {
    let parts: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
    match parts {
        // CUDA's own API writes 12.8 as 12080, which would compare above every real version.
        Ok(parts) if parts.first().is_some_and(|&major| major < 100) => Ok(Value::Version(parts)),
        _ => Err(refused("driver_cuda", text, "a version of CUDA such as 12.8")),
    }
}

fn refused(key: &str, text: &str, expected: &str) -> Problem {
    Problem::new(format!("{key} is set to `{text:.40}`, which is not {expected}"))
        .in_setting(&format!("set.{key}"))
}
