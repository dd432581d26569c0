//! Finds a Mac's GPU from what `sysctl` says of the machine. It loads no framework.

use std::process::{Command, Stdio};

use crate::machine::{Device, Platform};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};

/// Every macOS has this file, and no other system has.
const SIGN_OF_MACOS: &str = "System/Library/CoreServices/SystemVersion.plist";
/// A job's `PATH` often lacks the folder of the second.
const PROGRAMS: [&str; 2] = ["sysctl", "/usr/sbin/sysctl"];

const CHIP: &str = "machdep.cpu.brand_string";
const MEMORY_BYTES: &str = "hw.memsize";
/// It is 1 under Rosetta too.
const IS_APPLE_SILICON: &str = "hw.optional.arm64";
const IS_VIRTUAL: &str = "kern.hv_vmm_present";
const MACOS_VERSION: &str = "kern.osproductversion";

/// What Metal calls the GPU of a virtual machine.
const VIRTUAL_GPU: &str = "Apple Paravirtual device";

pub const DRIVER: Driver = Driver {
    libraries: &[],
    libraries_elsewhere: &[],
    obeys: &[],
    sysfs: &[],
    device_node: SIGN_OF_MACOS,
    node_prefix: None,
    rivals: &[],
    is_for_macos: true,
    is_accelerator: |_| false,
    read,
    remedy,
};

fn remedy(cause: Cause) -> Option<&'static str> {
    match cause {
        Cause::IntelMac => Some("set HWPOLICY_MACHINE to `cpu`, or to a snapshot"),
        _ => None,
    }
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    if !context.root.join(SIGN_OF_MACOS).exists() {
        return Ok(Report::default());
    }
    let output = ask_sysctl()?;
    let value = |key: &str| {
        let mut values =
            output.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
        values.next().map(str::trim)
    };
    let Some(chip) = value(CHIP) else {
        return Ok(Report::failed(format!("sysctl does not give {CHIP}")));
    };
    let mut report = Report { driver: value(MACOS_VERSION).map(String::from), ..Report::default() };
    let ram_mib = value(MEMORY_BYTES).and_then(|bytes| report::mib(bytes.parse().ok()?));
    report.facts.set_known("ram_mib", ram_mib.map(i64::from));
    if value(IS_APPLE_SILICON) != Some("1") {
        report.faults.push(Cause::IntelMac.to_string());
        return Ok(report);
    }

    let is_virtual = value(IS_VIRTUAL) == Some("1") || chip.contains("(Virtual)");
    let mut device = Device::new(Platform::Mps);
    device.name = Some(if is_virtual { VIRTUAL_GPU.into() } else { format!("{chip:.200}") });
    device.integrated = Some(true);
    device.memory_mib = ram_mib;
    report.devices.push(device);
    Ok(report)
}

/// A line `key: value` for each key that this macOS has. It complains of the others, and goes on.
fn ask_sysctl() -> Result<String, ProbeError> {
    let keys = [CHIP, MEMORY_BYTES, IS_APPLE_SILICON, IS_VIRTUAL, MACOS_VERSION];
    let ask = |program| Command::new(program).args(keys).stdin(Stdio::null()).output();
    let [on_path, usual] = PROGRAMS;
    match ask(on_path).or_else(|_| ask(usual)) {
        Ok(output) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Err(error) => Err(ProbeError::Particular(format!("sysctl could not be started: {error}"))),
    }
}
