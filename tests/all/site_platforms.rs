//! Platforms that a site adds, and the AWS Neuron example.

use serde_json::{Value, json};

use crate::support::{Scratch, column};
use crate::tools;

const SITE: &str = "[platforms.Maca]\ndevices = 'maca.json'\nvariable = 'MACA_VISIBLE_DEVICES'";

fn with_four() -> Scratch {
    let device = json!({"platform": "maca", "name": "C500", "memory_mib": 65536});
    let snapshot = json!({"format": 1, "devices": vec![device; 4], "driver": {"maca": "2.1"}});
    let scratch = Scratch::new().site(SITE).file("maca.json", snapshot.to_string());
    let locks = scratch.path("locks");
    scratch.env("HWPOLICY_LOCK_DIR", locks)
}

fn devices(scratch: &Scratch, requirement: &str) -> Value {
    scratch.run(&format!("eval --json '{requirement}'")).exits(0).json()["devices"].take()
}

#[test]
fn its_devices_are_judged_by_what_is_known_of_them() {
    let scratch = with_four();
    let requirement = "maca and count >= 4 and memory >= 60GB and driver >= 2.0";
    assert_eq!(devices(&scratch, requirement), json!([0, 1, 2, 3]));
    for (requirement, exit) in
        [("cuda", 77), ("cpu", 77), ("H100", 77), ("bf16", 99), ("units >= 1", 99), ("mace", 2)]
    {
        scratch.run(&format!("eval '{requirement}'")).exits(exit);
    }
    scratch.run("eval --platform maca maca").exits(0);
    scratch.run("eval --platform cuda maca").exits(77);
    scratch.run("doctor").exits(0).says("maca");
    let marks = "[marks.platforms.maca]\nresources = ['C500']\nskips = true";
    scratch.config(marks).run("marks --json --res maca=C500 --cards 8").says(r#""skip":true"#);
}

#[test]
fn its_variable_hides_and_orders_and_a_bad_one_is_never_a_skip() {
    let with = |value| with_four().env("MACA_VISIBLE_DEVICES", value);
    assert_eq!(devices(&with("3, 1"), "maca"), json!([3, 1]));
    assert_eq!(devices(&with("1-2,0,"), "maca"), json!([1, 2, 0]));
    with("").run("eval maca").exits(77).says("MACA_VISIBLE_DEVICES");
    for value in ["all", "4", "1,1", "2-1", "-1"] {
        with(value).run("eval maca").exits(99).says("no list of these devices' positions");
    }
}

#[test]
fn its_devices_are_leased_and_exported() {
    let scratch = with_four().env("MACA_VISIBLE_DEVICES", "1-3");
    let inner = "hwpolicy run maca -- printenv MACA_VISIBLE_DEVICES";
    let script =
        format!("hwpolicy run 'count >= 2' -- sh -c 'echo $MACA_VISIBLE_DEVICES; {inner}'");
    assert_eq!(scratch.shell(&script).exits(0).stdout, "1,2\n1\n");
    let other = "env -u HWPOLICY_LEASE MACA_VISIBLE_DEVICES=1-3 hwpolicy run maca -- printenv MACA_VISIBLE_DEVICES";
    assert_eq!(scratch.shell(&format!("hwpolicy run 'count >= 2' -- {other}")).stdout, "3\n");
    scratch.run("export buildkite").exits(0).says("hw_platform=maca,hw_count=3");
    let gpus = scratch.run("export ctest").json()["local"][0]["gpus"].take();
    assert_eq!(column(gpus, "id"), json!(["1", "2", "3"]));
}

#[test]
fn a_missing_damaged_or_stale_file_is_that_platforms_fault() {
    for (damage, cause) in [
        ("rm maca.json", "No such file"),
        ("truncate -s 40 maca.json", "maca.json:1"),
        ("rm maca.json; mkfifo maca.json", "not a regular file"),
        ("touch -d '-6 minutes' maca.json", "stale"),
        ("touch -d tomorrow maca.json", "stale"),
        (r#"sed -i 's/"maca","name"/"cuda","name"/' maca.json"#, "an entry for cuda"),
    ] {
        let scratch = with_four();
        scratch.shell(&format!("{damage}; hwpolicy eval maca")).exits(99).says(cause);
        scratch.run("eval rocm").exits(77);
        scratch.run("doctor").exits(99).says("collector is running");
    }
    let patient = with_four().site(&format!("{SITE}\nmax_age_seconds = 86400"));
    patient.shell("touch -d '-6 minutes' maca.json; hwpolicy eval maca").exits(0);
}

#[test]
fn a_bare_name_serves_a_laptop_and_its_fleet() {
    let snapshot = with_four().env("MACA_VISIBLE_DEVICES", "2").run("snapshot").exits(0).stdout;
    let laptop = Scratch::new().file("runner.json", snapshot);
    laptop.run("eval maca").exits(2).says("unknown word");
    laptop.run("eval --machine runner.json cpu").exits(2).says("unknown platform `maca`");
    let fleet = "tests = 'all'\ntemplate = { image = 'x', command = 'y' }
        [[runner]]\nname = 'r'\nmachine = 'runner.json'";
    let laptop = laptop.config("[platforms.maca]").file("fleet.toml", fleet);
    let laptop = laptop.file("all", r#"{"id": "t", "needs": "maca"}"#);
    laptop.run("eval maca").exits(77);
    laptop.run("eval --machine runner.json maca").exits(0).says("device 2");
    let plan = "fleet plan fleet.toml --format kubernetes";
    laptop.run(plan).exits(2).says("give the runner `r` a `resource`");
    laptop.file("fleet.toml", format!("{fleet}\nresource = 'acme.com/gpu'")).run(plan).exits(0);
    with_four().config("[platforms.maca]").run("eval maca").exits(0);
}

#[test]
fn a_slip_in_a_platform_names_its_line() {
    for (entry, cause) in [
        ("cuda = { devices = 'x.json', variable = 'X' }", "hwpolicy's own"),
        ("fp8 = {}", "a word already"),
        ("cpu = {}", "a word already"),
        ("'a b' = {}", "a platform's name"),
        ("x = { devices = 'x.json' }", "both devices and a variable"),
        ("x = { devices = 'x.json', variable = 'A B' }", "not the name"),
        ("x = { devices = 'x.json', variable = 'LD_PRELOAD' }", "another meaning"),
        ("x = { devices = 'x.json', variable = 'CUDA_VISIBLE_DEVICES' }", "another meaning"),
        ("x = { command = 'collect' }", "unknown key `command`"),
    ] {
        let scratch = Scratch::new().site(&format!("[platforms]\n{entry}"));
        scratch.run("eval cpu").exits(2).says("site.toml:2").says(cause);
    }
}

#[test]
fn one_configurations_platform_is_unknown_to_another() {
    let scratch = with_four();
    let site = hwpolicy::Config::of_site_files(&[scratch.path("site.toml")]).unwrap();
    let machine = site
        .add_platforms_to(hwpolicy::Probe::default().root(scratch.path("")).without_libraries())
        .run();
    assert_eq!(machine.devices[0].platform.name(), "maca");
    assert!(hwpolicy::Engine::new(site).unwrap().judge(machine.clone()).is_ok());
    let error = crate::support::engine().judge(machine).err().unwrap();
    assert!(error.to_string().contains("unknown platform `maca`"), "{error}");
}

/// A made-up sysfs tree with this many chips, and the example's site.
fn with_neuron_chips(count: usize, name: &str, cores: usize) -> Scratch {
    let example = tools::built_plugin("neuron");
    let site = std::fs::read_to_string(example.join("site.toml")).unwrap();
    let mut scratch = Scratch::new().file("sys/module/neuron/version", "2.24.7.0\n");
    scratch.shell(&format!("cp {}/* . 2>/dev/null; true", example.display()));
    for chip in 0..count {
        let folder = format!("sys/devices/virtual/neuron_device/neuron{chip}");
        scratch = scratch
            .file(&format!("{folder}/info/architecture/device_name"), format!("{name}\n"))
            .file(&format!("{folder}/info/serial_number"), format!("serial{chip}\n"))
            .file(&format!("sys/bus/pci/devices/0000:{chip:02x}:00.0/vendor"), "0x1d0f\n")
            .file(&format!("sys/bus/pci/devices/0000:{chip:02x}:00.0/device"), "0x7364\n")
            .file(&format!("dev/neuron{chip}"), "");
        for core in 0..cores {
            scratch = scratch.file(&format!("{folder}/neuron_core{core}/stats"), "");
        }
    }
    scratch.site(&site.replace("/run/hwpolicy/", ""))
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches, and Python"]
fn the_neuron_example_goes_from_sysfs_to_a_verdict() {
    let eval = |scratch: &Scratch, options: &str, requirement: &str| {
        scratch.shell(&format!(
            "./collect.py --root . {options} neuron.json && hwpolicy eval '{requirement}'"
        ))
    };
    let trn2 = with_neuron_chips(16, "Trainium2", 8);
    eval(&trn2, "", "neuron.trn2 and fp8 and count == 64 and memory >= 24GiB and driver >= 2.24")
        .exits(0);
    assert_eq!(trn2.run("devices --json").rows()[40]["uuid"], "serial10-0");
    eval(&trn2, "--pairing 1", "count == 128 and memory < 13GiB").exits(0);
    trn2.shell("rm dev/neuron3").exits(0);
    eval(&trn2, "", "count >= 64").exits(99).says("/dev/neuron3 is missing");
    trn2.shell("rm -r sys/devices").exits(0);
    eval(&trn2, "", "neuron.trn2").exits(99).says("the driver lists 0");

    eval(&with_neuron_chips(1, "Inferentia", 4), "--pairing 2", "count == 4 and not fp8").exits(0);
    eval(&with_neuron_chips(1, "Trainium3", 8), "", "neuron").exits(99).says("--pairing");
    eval(&with_neuron_chips(1, "Trainium9", 8), "--pairing 1", "neuron.trn2").exits(99);
    eval(&with_neuron_chips(0, "", 0), "", "neuron").exits(77);
}
