//! Gaudi cards, on made-up sysfs trees.

use serde_json::json;

use crate::support::{Scratch, column};

/// The module ids of the cards, which are not in their order.
const MODULES: [u32; 4] = [1, 3, 2, 0];

fn card(mut scratch: Scratch, number: usize, status: &str) -> Scratch {
    for (file, text) in [
        ("vendor", "0x1da3"),
        ("device", "0x1020"),
        ("device_type", "GAUDI2"),
        ("pci_addr", &format!("0000:{number}a:00.0")),
        ("module_id", &MODULES[number].to_string()),
        ("status", status),
        ("driver_ver", "1.19.1-6f47ddd"),
    ] {
        let path = format!("sys/class/accel/accel{number}/device/{file}");
        scratch = scratch.file(&path, format!("{text}\n"));
    }
    scratch.file(&format!("dev/accel/accel{number}"), "")
}

/// Four cards, of which the last has this status, and a laptop's NPU.
fn host(status: &str) -> Scratch {
    let npu = Scratch::new().file("sys/class/accel/accel7/device/vendor", "0x8086\n");
    card((0..3).fold(npu, |all, number| card(all, number, "Operational")), 3, status)
}

#[test]
fn cards_are_read_from_sysfs() {
    let scratch = host("Operational");
    scratch
        .run("eval 'gaudi2 and total == 4 and fp8 and memory >= 96GB and driver >= 1.19'")
        .exits(0);
    scratch.run("eval 'linked >= 2'").exits(99);
    scratch.run("export nfd").exits(0).says("gaudi2");
}

#[test]
fn an_older_driver_has_its_own_class() {
    let scratch = Scratch::new().file("sys/class/habanalabs/hl0/device_type", "GAUDI HL2000M\n");
    let scratch = scratch.file("sys/class/habanalabs/hl1/device_type", "GOYA\n");
    let scratch = scratch.file("sys/class/habanalabs/hl_controlD0/device_type", "GAUDI\n");
    scratch.run("eval 'gaudi1 and total == 1 and not fp8'").exits(0);
}

#[test]
fn only_a_lasting_state_breaks_a_card() {
    for passing in ["In reset", "In reset after device release", "In device creation"] {
        host(passing).run("eval 'count == 4'").exits(0);
    }
    host("Needs reset").run("eval 'count >= 4'").exits(99).says("asks for a reset");
    host("Disabled").run("eval 'count >= 4'").exits(99).says("the driver has disabled it");
    host("Disabled").run("eval 'count >= 3'").exits(0);
}

#[test]
fn a_container_has_the_cards_whose_nodes_it_was_given() {
    let scratch = host("Operational").on_bus_at("0a", "1da3", "1020", "120000");
    let scratch = scratch.bound("0a", "habanalabs");
    std::fs::remove_file(scratch.path("dev/accel/accel0")).unwrap();
    scratch.run("eval 'total == 3'").exits(0);
}

#[test]
fn a_card_on_the_bus_that_the_driver_lacks_is_never_no_card() {
    let on_bus = || Scratch::new().file("dev/accel/other", "").on_bus("1da3", "1020", "120000");
    on_bus().run("eval cpu").exits(99).says("kernel driver is not bound");
    on_bus().bound("1d", "habanalabs").run("eval cpu").exits(99).says("lists no card");
    let beside_others =
        host("Operational").on_bus("1da3", "1020", "120000").bound("1d", "habanalabs");
    beside_others.run("eval 'count >= 5'").exits(99);
}

#[test]
fn a_mask_holds_module_ids() {
    let with_mask = |value| host("Operational").env("HABANA_VISIBLE_MODULES", value);
    assert_eq!(column(with_mask("0,1").run("devices --json").rows(), "index"), json!([3, 0]));
    for bad in ["", "all", "1,1", "7"] {
        with_mask(bad).run("eval hpu").exits(99).says("no list of these cards' module ids");
    }
    let scratch = host("Operational");
    let locks = scratch.path("locks");
    let scratch = scratch.env("HWPOLICY_LOCK_DIR", locks).env("HLS_MODULE_ID", "0");
    let run = "run 'count >= 2' -- printenv HABANA_VISIBLE_MODULES HLS_MODULE_ID";
    assert_eq!(scratch.run(run).exits(0).stdout, "1,3\n1\n");
}
