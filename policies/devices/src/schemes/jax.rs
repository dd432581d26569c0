//! JAX's `GpuVersion` and `GpuInfo`. They come from its table of names, never from the driver.

use hwpolicy_sdk::{Fields, NameInput, Problem, did_you_mean};

use crate::catalogue::Catalogue;
use crate::identify::Identity;

/// A version, the start of its device kinds, and its compute capability.
type Version = (&'static str, &'static str, u32);

const VERSIONS: &[Version] = &[
    ("T4", "Tesla T4", 75),
    ("A30", "NVIDIA A30", 80),
    ("A100", "NVIDIA A100", 80),
    ("A10", "NVIDIA A10", 86),
    ("L4", "NVIDIA L4", 89),
    ("L40", "NVIDIA L40", 89),
    ("RTX_4090", "NVIDIA GeForce RTX 4090", 89),
    ("H100", "NVIDIA H100", 90),
    ("H200", "NVIDIA H200", 90),
    ("GH200", "NVIDIA GH200", 90),
    ("B200", "NVIDIA B200", 100),
    ("GB200", "NVIDIA GB200", 100),
    ("B300", "NVIDIA B300", 103),
    ("GB300", "NVIDIA GB300", 103),
    ("VR200", "NVIDIA VR200", 107),
    ("THOR", "NVIDIA Thor", 110),
    ("RTX_PRO_4500", "NVIDIA RTX PRO 4500", 120),
    ("RTX_PRO_5000", "NVIDIA RTX PRO 5000", 120),
    ("RTX_PRO_6000", "NVIDIA RTX PRO 6000", 120),
    ("GB10", "NVIDIA GB10", 121),
];

/// From a device kind.
pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let kind = match input {
        NameInput::Text(text) => text.to_owned(),
        NameInput::Device(device) if device.platform() == "rocm" => {
            let identity = Identity::of_device(catalogue, device)?;
            device.probed("arch").as_text().or(identity.arch()).unwrap_or_default().into()
        }
        NameInput::Device(device) => device.name().unwrap_or_default().into(),
    };
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let version = VERSIONS
        .iter()
        .find(|(_, start, _)| kind.strip_prefix(start).is_some_and(|rest| !goes_on(rest)));
    Ok(version.map(facts).unwrap_or_else(|| {
        let gfx = Some(kind).filter(|kind| kind.starts_with("gfx"));
        fields(None, gfx.as_ref().map(|_| 0), gfx)
    }))
}

/// From a version, by its name (`RTX_4090`) or its value (`NVIDIA GeForce RTX 4090`).
pub fn version(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let NameInput::Text(text) = input else { return name(catalogue, input) };
    VERSIONS.iter().find(|(name, kind, _)| [*name, *kind].contains(&text)).map(facts).ok_or_else(
        || {
            let hint = did_you_mean(text, VERSIONS.iter().map(|(name, ..)| name));
            Problem::new(format!("JAX has no GPU version `{text}`{hint}"))
        },
    )
}

fn facts(version: &Version) -> Fields {
    let cc = version.2;
    fields(Some(version), Some(cc), Some(format!("{}.{}", cc / 10, cc % 10)))
}

fn fields(version: Option<&Version>, cc: Option<u32>, arch: Option<String>) -> Fields {
    Fields::new()
        .with("name", version.map(|version| version.0))
        .with("cc", cc)
        .with("arch", arch)
        .with("kind", version.map(|version| version.1))
}
