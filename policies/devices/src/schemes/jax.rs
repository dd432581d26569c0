//! JAX's `GpuVersion`, and the `GpuInfo` that came from it until 0.11.

use hwpolicy_sdk::{Fields, NameInput, Problem, did_you_mean};

use crate::catalogue::Catalogue;
use crate::identify::Identity;
use crate::target::capability;

/// A member of JAX's `GpuVersion`.
struct Version {
    name: &'static str,
    /// How the names of its devices start. JAX calls a device's name its kind.
    kind: &'static str,
    /// The compute capability without its dot: 89 is 8.9.
    cc: u32,
}

const VERSIONS: &[Version] = &[
    Version { name: "T4", kind: "Tesla T4", cc: 75 },
    Version { name: "A30", kind: "NVIDIA A30", cc: 80 },
    Version { name: "A100", kind: "NVIDIA A100", cc: 80 },
    Version { name: "A10", kind: "NVIDIA A10", cc: 86 },
    Version { name: "L4", kind: "NVIDIA L4", cc: 89 },
    Version { name: "L40", kind: "NVIDIA L40", cc: 89 },
    Version { name: "RTX_4090", kind: "NVIDIA GeForce RTX 4090", cc: 89 },
    Version { name: "H100", kind: "NVIDIA H100", cc: 90 },
    Version { name: "H200", kind: "NVIDIA H200", cc: 90 },
    Version { name: "GH200", kind: "NVIDIA GH200", cc: 90 },
    Version { name: "B200", kind: "NVIDIA B200", cc: 100 },
    Version { name: "GB200", kind: "NVIDIA GB200", cc: 100 },
    Version { name: "B300", kind: "NVIDIA B300", cc: 103 },
    Version { name: "GB300", kind: "NVIDIA GB300", cc: 103 },
    Version { name: "VR200", kind: "NVIDIA VR200", cc: 107 },
    Version { name: "THOR", kind: "NVIDIA Thor", cc: 110 },
    Version { name: "RTX_PRO_4500", kind: "NVIDIA RTX PRO 4500", cc: 120 },
    Version { name: "RTX_PRO_5000", kind: "NVIDIA RTX PRO 5000", cc: 120 },
    Version { name: "RTX_PRO_6000", kind: "NVIDIA RTX PRO 6000", cc: 120 },
    Version { name: "GB10", kind: "NVIDIA GB10", cc: 121 },
];

/// The `jax` scheme, which takes a device or its kind.
pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let kind = kind_of(catalogue, input)?;
    if let Some(version) = VERSIONS.iter().find(|version| version.covers(&kind)) {
        return Ok(version.fields());
    }
    if kind.starts_with("gfx") {
        return Ok(fields(None, Some(0), Some(kind)));
    }
    Ok(fields(None, None, None))
}

/// The `jax-0.11` scheme. JAX 0.11.2 looks for a version anywhere in the kind, and has no VR200. For
/// any other NVIDIA device it asks the driver.
pub fn name_in_0_11(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let kind = kind_of(catalogue, input)?;
    let mut earlier = None;
    for (offset, c) in kind.char_indices() {
        let starts_word = !earlier.is_some_and(is_word_character);
        earlier = Some(c);
        let rest = kind.get(offset..).unwrap_or_default();
        if starts_word
            && let Some(version) = VERSIONS.iter().find(|version| version.covers(rest))
            && version.name != "VR200"
        {
            return Ok(version.fields());
        }
    }
    if kind.starts_with("gfx") {
        return Ok(fields(None, Some(0), Some(kind)));
    }
    if let NameInput::Device(device) = input
        && kind.starts_with("NVIDIA")
        && let Some(cc) = Identity::of_device(catalogue, device)?.arch().and_then(capability)
    {
        let arch = format!("{}.{}", cc.major, cc.minor);
        return Ok(fields(None, Some(cc.major * 10 + cc.minor), Some(arch)));
    }
    Ok(fields(None, None, None))
}

fn kind_of(catalogue: &Catalogue, input: NameInput<'_>) -> Result<String, Problem> {
    Ok(match input {
        NameInput::Text(text) => text.to_owned(),
        // An AMD device's kind is its architecture.
        NameInput::Device(device) if device.platform() == "rocm" => {
            let identity = Identity::of_device(catalogue, device)?;
            device.probed("arch").as_text().or(identity.arch()).unwrap_or_default().into()
        }
        NameInput::Device(device) => device.name().unwrap_or_default().into(),
    })
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The `jax-version` scheme, which takes a version's name (`RTX_4090`) or its value
/// (`NVIDIA GeForce RTX 4090`).
pub fn version(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let NameInput::Text(text) = input else { return name(catalogue, input) };
    for version in VERSIONS {
        if version.name == text || version.kind == text {
            return Ok(version.fields());
        }
    }
    let hint = did_you_mean(text, VERSIONS.iter().map(|version| version.name));
    Err(Problem::new(format!("JAX has no GPU version `{text}`{hint}")))
}

impl Version {
    /// Whether a device kind starts with this version's, in whole words: an A100 is not an A10.
    fn covers(&self, kind: &str) -> bool {
        match kind.strip_prefix(self.kind) {
            Some(rest) => !rest.starts_with(is_word_character),
            None => false,
        }
    }

    fn fields(&self) -> Fields {
        let arch = format!("{}.{}", self.cc / 10, self.cc % 10);
        fields(Some(self), Some(self.cc), Some(arch))
    }
}

fn fields(version: Option<&Version>, cc: Option<u32>, arch: Option<String>) -> Fields {
    Fields::new()
        .with("name", version.map(|version| version.name))
        .with("cc", cc)
        .with("arch", arch)
        .with("kind", version.map(|version| version.kind))
}
