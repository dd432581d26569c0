//! TPUs, on made-up sysfs trees. tests/python/test_published.py shows the like to JAX and tpu-info.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Scratch, column};

const V2_OR_V3: &str = "0027";
const V4: &str = "005e";
const V5E: &str = "0063";
const V7X: &str = "0076";

impl Scratch {
    /// Puts a function of Google's on the bus, bound as a newer TPU is.
    fn with_function(mut self, address: &str, device: &str, group: u32) -> Self {
        let folder = format!("sys/bus/pci/devices/{address}");
        for (file, id) in [
            ("vendor", "1ae0"),
            ("device", device),
            ("subsystem_device", "004f"),
            ("class", "ff0000"),
        ] {
            self = self.file(&format!("{folder}/{file}"), format!("0x{id}\n"));
        }
        symlink("../../drivers/vfio-pci", self.path(&format!("{folder}/driver"))).unwrap();
        let group = format!("../../../kernel/iommu_groups/{group}");
        symlink(group, self.path(&format!("{folder}/iommu_group"))).unwrap();
        self
    }
}

/// A host with a disk of Google's and four chips, of which the first `given` have their nodes.
fn host(device: &str, given: u32) -> Scratch {
    let mut scratch = Scratch::new().file("dev/null", "").with_function("0000:00:01.0", "001f", 99);
    for chip in 0..4 {
        scratch = scratch.with_function(&format!("0000:00:0{}.0", chip + 4), device, chip + 8);
        if chip < given {
            scratch = scratch.file(&format!("dev/vfio/{}", chip + 8), "");
        }
    }
    scratch
}

#[test]
fn a_device_is_what_jax_counts() {
    host(V5E, 4).run("eval 'tpu-v5e and total == 4 and linked == 4 and memory >= 16GB'").exits(0);
    host(V2_OR_V3, 4).run("eval 'tpu-v3 and total == 8'").exits(0);
    let with_second_core = host(V7X, 4).with_function("0000:00:04.1", V7X, 20);
    with_second_core.run("eval 'tpu-7x and total == 8 and memory < 110GB'").exits(0);
    let no_tpu = Scratch::new().with_function("0000:00:01.0", "001f", 1);
    assert_eq!(no_tpu.probed("tpu").get("notes"), None);
    no_tpu.run("eval cpu").exits(0);
}

#[test]
fn older_chips_have_accel_nodes() {
    let scratch = (0..4).fold(host(V4, 0), |all, at| all.file(&format!("dev/accel{at}"), ""));
    scratch.run("eval 'tpu-v4 and count == 4'").exits(0);
}

#[test]
fn chips_are_in_the_order_of_their_groups() {
    let scratch = Scratch::new().with_function("0000:00:04.0", V5E, 10);
    let devices = scratch.with_function("0000:00:05.0", V5E, 9).probed("tpu")["devices"].clone();
    assert_eq!(column(devices, "pci_address"), json!(["0000:00:05.0", "0000:00:04.0"]));
}

#[test]
fn what_is_only_assumed_never_skips() {
    host(V5E, 2).run("eval 'count >= 2'").exits(0);
    host(V5E, 2).run("eval 'count >= 4'").exits(99).says("its node under /dev is not offered");
    host("0083", 4).run("eval 'count >= 4'").exits(0);
    host("0083", 4).run("eval 'count >= 8'").exits(99).says("unconfirmed");
    host("0056", 4).run("eval tpu-v4i").exits(99);
    for value in ["", "0,0", "x", "4", "0;1"] {
        host(V5E, 4).env("TPU_VISIBLE_CHIPS", value).run("eval tpu").exits(99);
    }
}

#[test]
fn a_container_without_chips_is_a_note_and_a_host_without_the_driver_a_fault() {
    host(V5E, 0).run("eval cpu").exits(0);
    host(V5E, 0).run("doctor").says("give the container every chip's node");
    let unbound = Scratch::new().file("dev/null", "").on_bus("1ae0", V5E, "ff0000");
    unbound.run("eval cpu").exits(99).says("kernel driver is not bound");
}

#[test]
fn a_mask_counts_chips() {
    for variable in ["TPU_VISIBLE_CHIPS", "TPU_VISIBLE_DEVICES"] {
        let rows = host(V7X, 4).env(variable, "1,3").run("devices --json").exits(0).rows();
        assert_eq!(column(rows, "index"), json!([2, 3, 6, 7]));
    }
}

#[test]
fn a_lease_takes_whole_chips_in_a_shape_that_libtpu_accepts() {
    let show =
        "sh -c 'echo $TPU_VISIBLE_CHIPS/$TPU_CHIPS_PER_PROCESS_BOUNDS/$ALLOW_MULTIPLE_LIBTPU_LOAD'";
    let leased = |device: &str, script: &str| {
        let scratch = host(device, 4);
        let locks = scratch.path("locks");
        let script = format!("{script} -- {show}");
        scratch.env("HWPOLICY_LOCK_DIR", locks).shell(&script).exits(0).stdout
    };
    assert_eq!(leased(V5E, "hwpolicy run tpu"), "0/1,1,1/1\n");
    assert_eq!(leased(V5E, "hwpolicy run 'count >= 2'"), "0,1/1,2,1/1\n");
    assert_eq!(leased(V5E, "hwpolicy run 'count >= 3'"), "0,1,2,3//\n");
    assert_eq!(leased("0083", "hwpolicy run tpu"), "0/1,1,1/1\n");
    assert_eq!(leased(V2_OR_V3, "hwpolicy run tpu"), "0/1,1,1/1\n");
    assert_eq!(leased(V2_OR_V3, "hwpolicy run 'count >= 3'"), "0,1/1,2,1/1\n");

    // While chip 0 is held, the next pair is 2-3 and not 1-2.
    let outside = "env -u HWPOLICY_LEASE -u HWPOLICY_LEASE_ID -u TPU_VISIBLE_CHIPS";
    let beside = format!("hwpolicy run tpu -- {outside} hwpolicy run 'count >= 2'");
    assert_eq!(leased(V5E, &beside), "2,3/1,2,1/1\n");
}
