//! Fake vendor libraries, and what no vendor's may do to us.

use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, Scratch, repository};
use crate::tools;

/// A file in tests/drivers, and the library that it stands for.
#[derive(Clone, Copy)]
pub struct Fake {
    pub platform: &'static str,
    source: &'static str,
    library: &'static str,
    /// Whether it is built with the vendor's own header, which `scripts/test` fetches.
    needs_header: bool,
}

pub const NVML: Fake =
    Fake { platform: "cuda", source: "nvml.c", library: "libnvidia-ml.so.1", needs_header: true };
pub const CUDA: Fake =
    Fake { platform: "cuda", source: "cuda.c", library: "libcuda.so.1", needs_header: true };
pub const LEVEL_ZERO: Fake =
    Fake { platform: "xpu", source: "ze.c", library: "libze_loader.so.1", needs_header: true };
pub const DCMI: Fake =
    Fake { platform: "npu", source: "dcmi.c", library: "libdcmi.so", needs_header: false };
pub const MTML: Fake =
    Fake { platform: "musa", source: "mtml.c", library: "libmtml.so.2", needs_header: false };

/// Each of these has eight devices.
pub const VENDORS: &[Fake] = &[NVML, LEVEL_ZERO, DCMI, MTML];

impl Scratch {
    /// Puts a fake on the loader's path. `lacking` leaves out the function that counts devices, and
    /// `older` has the functions of an earlier release.
    pub fn driver(self, fake: Fake, behaviour: &str) -> Self {
        let mut cc = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        cc.args(["-shared", "-fPIC", "-Wall", "-Werror"]);
        if fake.needs_header {
            cc.arg("-isystem").arg(tools::path("vendors/include"));
        }
        cc.args(behaviour.contains("lacking").then_some("-DLACKING"));
        cc.args(behaviour.contains("older").then_some("-DOLDER"));
        cc.arg(repository().join("tests/drivers").join(fake.source));
        Ran::of(cc.arg("-o").arg(self.path(fake.library))).exits(0);
        let folder = self.path("");
        self.env("LD_LIBRARY_PATH", folder)
            .env(&format!("FAKE_{}", fake.platform.to_uppercase()), behaviour)
    }

    /// Puts a PCI function on the bus, with no driver bound.
    pub fn on_bus(self, vendor: &str, device: &str, class: &str) -> Self {
        self.on_bus_at(&vendor[..2], vendor, device, class)
    }

    /// Binds the function that is at this bus number to a kernel driver.
    pub fn bound(self, bus: &str, driver: &str) -> Self {
        let link = self.path(&format!("sys/bus/pci/devices/0000:{bus}:00.0/driver"));
        std::os::unix::fs::symlink(format!("../../drivers/{driver}"), link).unwrap();
        self
    }

    pub fn on_bus_at(self, bus: &str, vendor: &str, device: &str, class: &str) -> Self {
        let folder = format!("sys/bus/pci/devices/0000:{bus}:00.0");
        let files = [("vendor", vendor), ("device", device), ("class", class)];
        files.iter().fold(self, |all, (file, id)| {
            all.file(&format!("{folder}/{file}"), format!("0x{id}\n"))
        })
    }

    /// The live snapshot of one platform, whatever else the developer's machine has.
    pub fn probed(&self, platform: &str) -> Value {
        self.run(&format!("snapshot --platform {platform}")).exits(0).json()
    }
}

fn eval(fake: Fake, scratch: &Scratch, needs: &str) -> Ran {
    scratch.run(&format!("eval --json --platform {} '{needs}'", fake.platform))
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_broken_library_is_undecided_and_says_why() {
    for &fake in VENDORS {
        for (behaviour, cause) in [
            ("no-start", " gave "),
            ("lacking", "the library has no "),
            ("absurd", "2000000000"),
            ("crash", "crashed the probe (signal: 11"),
        ] {
            let scratch = Scratch::new().driver(fake, behaviour);
            let scratch = scratch.file("dev/davinci_manager", "").file("dev/mtgpu.0", "");
            eval(fake, &scratch, fake.platform).exits(99).says(cause);
            eval(fake, &scratch, "cpu").exits(99);
        }
    }
}

#[test]
fn a_library_that_does_not_start_is_no_fault_without_its_hardware() {
    for (fake, vendor, class) in [(DCMI, "19e5", "120000"), (MTML, "1ed5", "030200")] {
        let scratch = Scratch::new().driver(fake, "no-start");
        eval(fake, &scratch, "cpu").exits(0);
        eval(fake, &scratch, fake.platform).exits(77);
        let scratch = scratch.on_bus(vendor, "0001", class);
        eval(fake, &scratch, fake.platform).exits(99).says(" gave ");
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_file_that_is_no_library_is_a_fault() {
    for &fake in VENDORS {
        let scratch = Scratch::new().driver(fake, "").file(fake.library, "");
        eval(fake, &scratch, fake.platform).exits(99).says("could not be loaded");
    }
}

/// Reading the output to its end shows that the hung child holds none of our pipes.
#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_hang_ends_at_the_deadline() {
    for &fake in VENDORS {
        let scratch = Scratch::new().driver(fake, "hang").env("HWPOLICY_PROBE_SECONDS", "0.2");
        eval(fake, &scratch, fake.platform).exits(99).says("did not answer within 0.2 s");
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn noise_and_odd_names_cost_no_device() {
    for &fake in VENDORS {
        for behaviour in ["noisy", "unterminated", "not-utf8"] {
            let ran = eval(fake, &Scratch::new().driver(fake, behaviour), "count == 8").exits(0);
            assert_eq!((&ran.json()["verdict"], &*ran.stderr), (&"run".into(), ""));
        }
    }
}
