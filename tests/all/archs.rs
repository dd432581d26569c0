//! Sets of architectures.

use serde_json::json;

use crate::support::{Scratch, column};

#[test]
fn newer_architectures_are_not_supersets() {
    for (needs, archs) in [
        ("wgmma", json!(["sm_90"])),
        ("sm_100f", json!(["sm_100", "sm_103", "sm_107"])),
        ("mfma", json!(["gfx908", "gfx90a", "gfx942", "gfx950"])),
    ] {
        let rows = Scratch::new().run(&format!("archs --json {needs}")).exits(0).rows();
        assert_eq!(column(rows, "arch"), archs, "{needs}");
    }
}

#[test]
fn a_projects_targets_keep_their_flags_and_order() {
    let scratch = Scratch::new().config("targets = ['gfx950', 'gfx90a:xnack+', 'gfx1201']");
    for (arguments, archs) in [
        ("mfma", json!(["gfx950", "gfx90a:xnack+"])),
        ("HasXnack", json!(["gfx90a:xnack+"])),
        ("--targets 'gfx1250rev1;gfx1250rev0' 'revision == 1'", json!(["gfx1250rev1"])),
        ("--local --machine 2xMI210,MI300X", json!(["gfx90a"])),
    ] {
        let rows = scratch.run(&format!("archs --json {arguments}")).exits(0).rows();
        assert_eq!(column(rows, "arch"), archs, "{arguments}");
    }
    let typo = Scratch::new().config("\ntargets = ['gfx924']");
    typo.run("archs").exits(2).says("hwpolicy.toml:2").says("gfx942");
}

#[test]
fn an_architecture_that_was_asked_for_never_vanishes() {
    Scratch::new().run("archs --targets gfx1250 tf32").exits(99);
    assert_eq!(Scratch::new().run("archs --local --machine cpu").exits(0).stdout, "");
    for machine in [
        json!({"devices": [], "faults": [{"platform": "rocm"}]}),
        json!({"devices": [{"platform": "rocm"}]}),
    ] {
        Scratch::new().machine(machine).run("archs --local").exits(99);
    }
}

#[test]
fn numbers_are_listed_where_they_apply() {
    let rows = Scratch::new().run("archs --json --targets gfx950,sm_90").exits(0).rows();
    assert_eq!(rows[0]["numbers"]["MaxLdsSize"], 163_840);
    assert_eq!(
        rows[1]["numbers"],
        json!({"cc": "9.0", "oldest_cuda": "11.8", "shared_memory": 227 * 1024, "warp": 32})
    );
}
