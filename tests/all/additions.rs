//! A project's own aliases, models and architectures.

use serde_json::json;

use crate::support::Scratch;

const CONFIG: &str = r#"
[devices.aliases]
workhorse = "NVIDIA L40S"
"Board Sample 7" = "x900"

[devices.archs.sm_130]
like = "sm_120"
has = ["TCGEN05", "acme.fp6"]
lacks = ["fp4"]

[devices.archs.gfx1300]
has = ["wmma"]

[devices.models.X900]
arch = "sm_130"
memory_mib = 300000
pci_ids = ["10DE:3F00"]

[devices.models.b300]
units = 160
"#;

#[test]
fn a_new_gpu_works_like_a_listed_one() {
    let scratch = Scratch::new().config(CONFIG);
    for (machine, needs, code) in [
        ("2xX900", "x900 and cc == 13.0 and count == 2 and memory > 300GB", 0),
        ("NVIDIA X900 PCIe", "tcgen05 and acme.fp6 and tma and not fp4 and sm_130a", 0),
        ("board-sample-7", "x900", 0),
        ("H100", "x900 or acme.fp6", 77),
        ("L40S", "workhorse", 0),
        ("workhorse", "L40S", 0),
        ("B300", "units == 160 and cc == 10.3", 0),
        ("gfx1300", "wmma", 0),
        ("gfx1300", "fp8", 99),
        ("gfx1300", "rdna", 99),
    ] {
        scratch.run(&format!("eval --machine '{machine}' '{needs}'")).exits(code);
    }
    scratch.run("archs acme.fp6").exits(0).says("sm_130");
    let unnamed = json!({"devices": [{"platform": "cuda", "pci_id": "10de:3f00"}]});
    scratch.machine(unnamed).run("name --scheme key").exits(0).says("nvidia-x900");
}

#[test]
fn a_slip_names_its_line() {
    for (toml, hint) in [
        ("[devices.aliases]\nbig = 'H10O'", "did you mean `h100`"),
        ("[devices.aliases]\nfp8 = 'H100'", "a word already"),
        ("[devices.archs.sm_130]\nhas = ['tgcen05']", "did you mean `tcgen05`"),
        ("[devices.archs.sm_130]\nlike = 'gfx942'", "not an architecture of this platform"),
        ("[devices.archs.rubin]\nlike = 'sm_100'", "such as sm_130"),
        ("[devices.models.x9]\narch = 'sm_131'", "[devices.archs]"),
        ("[devices.models.x9]\nunits = 4", "needs an `arch`"),
        ("[devices.models.cuda]\narch = 'sm_90'", "it is taken"),
        ("[devices.models.h100]\nmemory_mb = 4", "memory_mib"),
        ("[devices.models.h100]\npci_ids = ['1002:74a1']", "10de:"),
    ] {
        Scratch::new()
            .config(toml)
            .run("devices --machine cpu")
            .exits(2)
            .says("hwpolicy.toml:2")
            .says(hint);
    }
}

#[test]
fn a_define_may_not_hide_a_word_of_the_first_release_or_of_the_project() {
    let own = "devices.aliases.flagship = 'H100'\ndevices.archs.sm_130.like = 'sm_120'\n";
    for word in ["HasMFMA", "linked", "rtx_4090", "flagship", "sm_130a"] {
        let scratch = Scratch::new().config(&format!("{own}define.{word} = 'cuda'"));
        scratch.run("eval --machine H100 cuda").exits(2).says("would hide a word");
    }
    // Words such as these are still to come, and will then bring only a warning.
    let later = "[define]\ntpu = 'cuda'\nidle = 'hopper'\n[devices.aliases]\nsxm = 'H100'";
    Scratch::new().config(later).run("eval --machine H100 'tpu and idle and sxm'").exits(0);
}

#[test]
fn a_model_outranks_another_vendors_of_the_same_id_from_a_later_release() {
    let scratch = Scratch::new().config("[devices.models.x300]\narch = 'sm_120'");
    scratch.run("eval --machine 2xX300 'x300 and cuda'").exits(0).says("hides a newer word");
    scratch.run("name --scheme key X300").exits(0).says("nvidia-x300");
    for id in ["m1", "m4", "v5e"] {
        let config = format!("[platforms.tpu]\n[devices.models.{id}]\narch = 'sm_80'");
        Scratch::new()
            .config(&config)
            .run(&format!("eval --machine {id} '{id} and cuda'"))
            .exits(0);
    }
}
