//! Macs, with a script in place of `sysctl`.

use std::os::unix::fs::PermissionsExt;

use crate::support::Scratch;

const M3_MAX: &str = "machdep.cpu.brand_string: Apple M3 Max
hw.memsize: 68719476736
hw.optional.arm64: 1
kern.hv_vmm_present: 0
kern.osproductversion: 14.6.1";

fn mac(sysctl_says: &str) -> Scratch {
    let scratch = Scratch::new().file("System/Library/CoreServices/SystemVersion.plist", "");
    // It fails if a key is unknown, and prints the others.
    let scratch = scratch.file("bin/sysctl", format!("#!/bin/sh\necho '{sysctl_says}'\nexit 1"));
    std::fs::set_permissions(scratch.path("bin/sysctl"), PermissionsExt::from_mode(0o755)).unwrap();
    let (folder, locks) = (scratch.path("bin"), scratch.path("locks"));
    scratch.first_on_path(&folder).env("HWPOLICY_LOCK_DIR", locks)
}

#[test]
fn a_mac_has_one_integrated_gpu() {
    let needs =
        "mps and apple-m3-max and total == 1 and integrated and memory >= 64GB and ram >= 64GB";
    mac(M3_MAX).run(&format!("eval '{needs}'")).exits(0);
    mac(M3_MAX).run("eval 'cuda or apple-m3'").exits(77);
    mac(M3_MAX).run("run mps -- true").exits(0);
    mac(M3_MAX).run("run --platform cuda cpu -- true").exits(0);
}

#[test]
fn bf16_goes_by_the_version_of_macos() {
    mac(M3_MAX).run("eval bf16").exits(0);
    mac(&M3_MAX.replace("14.6.1", "13.5")).run("eval bf16").exits(77);
    Scratch::new().run("eval --machine 'Apple M2' bf16").exits(99);
}

#[test]
fn a_virtual_machines_gpu_is_never_its_hosts_chip() {
    let by_flag = M3_MAX.replace("M3 Max", "M1").replace("present: 0", "present: 1");
    let by_name = M3_MAX.replace("M3 Max", "M1 (Virtual)");
    for sysctl_says in [by_flag, by_name] {
        mac(&sysctl_says).run("eval 'mps and apple-virtual and not apple-m1'").exits(0);
        mac(&sysctl_says).run("eval bf16").exits(99);
    }
    Scratch::new().run("eval --machine 'Apple M1 (Virtual)' apple-m1").exits(77);
}

#[test]
fn a_gpu_that_cannot_be_read_is_never_no_gpu() {
    let intel = "machdep.cpu.brand_string: Intel(R) Core(TM) i9-9980HK";
    mac(intel).run("eval mps").exits(99).says("Intel CPU");
    mac(intel).run("eval cuda").exits(77);
    mac("").run("eval cpu").exits(99).says("sysctl does not give");
}
