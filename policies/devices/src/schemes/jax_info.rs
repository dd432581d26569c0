//! JAX's `GpuInfo` since 0.12.2. It comes from jaxlib's table if that has the device's exact name, and
//! otherwise from the driver. The figures here are that table's, even where the hardware's differ.

use hwpolicy_sdk::{Device, Fields, NameInput, Problem};

use crate::catalogue::Catalogue;
use crate::identify::Identity;
use crate::target::capability;

struct Spec {
    /// The names that lead to it. The first is its description.
    kinds: &'static [&'static str],
    arch: &'static str,
    cores: u32,
    shared_kib: u32,
}

#[rustfmt::skip]
const SPECS: &[Spec] = &[
    Spec { kinds: &["Tesla P100-SXM2-16GB", "Tesla P100-PCIE-16GB"], arch: "6.0", cores: 56, shared_kib: 48 },
    Spec { kinds: &["Tesla V100-SXM2-16GB"], arch: "7.0", cores: 80, shared_kib: 96 },
    Spec { kinds: &["NVIDIA A100 80GB PCIe"], arch: "8.0", cores: 108, shared_kib: 163 },
    Spec { kinds: &["NVIDIA A100-SXM4-40GB"], arch: "8.0", cores: 108, shared_kib: 163 },
    Spec { kinds: &["NVIDIA A100-SXM4-80GB"], arch: "8.0", cores: 108, shared_kib: 163 },
    Spec { kinds: &["NVIDIA RTX A6000"], arch: "8.6", cores: 84, shared_kib: 99 },
    Spec { kinds: &["NVIDIA H100 PCIe"], arch: "9.0a", cores: 114, shared_kib: 227 },
    Spec { kinds: &["NVIDIA H100 80GB HBM3"], arch: "9.0a", cores: 132, shared_kib: 227 },
    Spec { kinds: &["NVIDIA H100 80GB HBM3 MIG 1g.10gb"], arch: "9.0a", cores: 16, shared_kib: 227 },
    Spec { kinds: &["NVIDIA H200 141GB HBM3e", "NVIDIA H200"], arch: "9.0a", cores: 132, shared_kib: 227 },
    Spec { kinds: &["NVIDIA B200"], arch: "10.0a", cores: 148, shared_kib: 227 },
    Spec { kinds: &["NVIDIA B200 MIG 1g.23gb"], arch: "10.0a", cores: 18, shared_kib: 227 },
    Spec { kinds: &["NVIDIA GB200"], arch: "10.0a", cores: 152, shared_kib: 227 },
    Spec { kinds: &["NVIDIA B300", "NVIDIA B300 SXM6 AC"], arch: "10.3a", cores: 148, shared_kib: 227 },
    Spec { kinds: &["NVIDIA GB300", "NVIDIA GB300 Max-Q"], arch: "10.3a", cores: 152, shared_kib: 227 },
    Spec { kinds: &["NVIDIA VR NVL72"], arch: "10.7a", cores: 212, shared_kib: 227 },
    Spec { kinds: &["NVIDIA RTX PRO 6000 Blackwell"], arch: "12.0", cores: 188, shared_kib: 99 },
    Spec { kinds: &["MI250"], arch: "gfx90a:sramecc+:xnack-", cores: 110, shared_kib: 64 },
    Spec { kinds: &["MI300X"], arch: "gfx942:sramecc+:xnack-", cores: 304, shared_kib: 64 },
    Spec { kinds: &["MI350X"], arch: "gfx950:sramecc+:xnack-", cores: 256, shared_kib: 160 },
    Spec { kinds: &["GFX1250"], arch: "gfx1250", cores: 64, shared_kib: 64 },
    Spec { kinds: &["GFX1250-STRICT"], arch: "gfx1250-strict", cores: 64, shared_kib: 64 },
];

/// Every field is unknown where JAX would raise an error.
#[derive(Default)]
struct Info {
    description: Option<String>,
    /// `9.0`, `9.0a` or `gfx942`.
    arch: Option<String>,
    cores: Option<u32>,
    shared_kib: Option<u32>,
}

/// The `jax-0.12` scheme, which takes a device or its kind.
pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let kind = match input {
        NameInput::Text(text) => text,
        NameInput::Device(device) => device.name().unwrap_or_default(),
    };
    let info = match (SPECS.iter().find(|spec| spec.kinds.contains(&kind)), input) {
        (Some(spec), _) => Info {
            description: spec.kinds.first().map(|kind| kind.to_string()),
            arch: Some(spec.arch.into()),
            cores: Some(spec.cores),
            shared_kib: Some(spec.shared_kib),
        },
        (None, NameInput::Device(device)) => as_the_driver_says(catalogue, device)?,
        (None, NameInput::Text(_)) => Info::default(),
    };
    Ok(info.fields())
}

fn as_the_driver_says(catalogue: &Catalogue, device: Device<'_>) -> Result<Info, Problem> {
    let identity = Identity::of_device(catalogue, device)?;
    let (Some(vendor), Some(arch)) = (identity.vendor, identity.public_arch()) else {
        return Ok(Info::default());
    };
    let arch_name = match capability(arch) {
        Some(cc) => format!("{}.{}", cc.major, cc.minor),
        None if vendor.platform == "rocm" => arch.into(),
        None => return Ok(Info::default()),
    };
    Ok(Info {
        description: device.name().map(String::from),
        arch: Some(arch_name),
        cores: device.probed("units").as_integer().or(identity.certain_units()),
        shared_kib: vendor.arch(arch).and_then(|arch| arch.shared_kib),
    })
}

impl Info {
    /// They are named as JAX's are.
    fn fields(self) -> Fields {
        let (platform, cc) = match self.arch.as_deref() {
            Some(arch) if arch.starts_with("gfx") => (Some("ROCM"), Some(0)),
            Some(arch) => (Some("CUDA"), arch.replace(['.', 'a'], "").parse::<u32>().ok()),
            None => (None, None),
        };
        Fields::new()
            .with("platform_name", platform)
            .with("device_description_str", self.description)
            .with("arch_name", self.arch)
            .with("compute_capability", cc)
            .with("core_count", self.cores)
            .with("smem_capacity_bytes", self.shared_kib.map(|kib| kib.saturating_mul(1024)))
    }
}
