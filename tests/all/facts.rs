//! The open facts of a snapshot, and the words that come from them.

use serde_json::{Value, json};

use crate::support::Scratch;

fn with_device(device: &Value) -> Scratch {
    Scratch::new().machine(json!({"devices": [device]}))
}

#[test]
fn facts_are_kept_as_they_were_recorded() {
    let facts = json!({"acme.rack": "r12", "acme.spare": true, "acme.slot": -3, "xid": 79});
    let machine =
        json!({"format": 1, "devices": [{"platform": "npu", "facts": facts}], "facts": facts});
    assert_eq!(Scratch::new().machine(machine.clone()).run("snapshot").exits(0).json(), machine);
}

#[test]
fn a_fact_that_would_be_misread_is_a_mistake_that_names_its_place() {
    let many: String = (0..65).map(|number| format!(r#""acme.n{number}": 1, "#)).collect();
    for (facts, message) in [
        (r#""remap_failed": "true""#, "devices[1].facts.remap_failed: it takes true or false"),
        (r#""processes": "2""#, "devices[1].facts.processes: it takes a whole number"),
        (r#""ecc_uncorrected": -1"#, "devices[1].facts.ecc_uncorrected: it takes a whole number"),
        (r#""fabric": 3"#, "devices[1].facts.fabric: it takes a text"),
        (r#""remap_faild": true"#, "did you mean `remap_failed`?"),
        (r#""Remap_Failed": true"#, "did you mean `remap_failed`?"),
        (r#""os": "linux""#, "devices[1].facts.os: no policy reads it here"),
        (r#""broken": "yes""#, "devices[1].facts.broken: a policy concludes that"),
        (r#""acme.heat": 71.5"#, "m.json:3"),
        (
            r#""acme.racks": [1]"#,
            "facts.acme.racks: a fact is true, false, a whole number or a text",
        ),
        (r#""remap_failed": true, "remap_failed": false"#, "given twice"),
        (&format!(r#""acme.note": "{}""#, "x".repeat(1025)), "at most 1024 bytes"),
        (&format!(r#"{many}"acme.last": 1"#), "more than 64 keys"),
    ] {
        let device = format!(r#"{{"platform": "cuda", "facts": {{{facts}}}}}"#);
        let snapshot =
            format!("{{\"format\": 1,\n\"devices\": [{{\"platform\": \"cuda\"}},\n{device}]}}");
        Scratch::new()
            .file("m.json", snapshot)
            .run("eval --machine m.json cuda")
            .exits(2)
            .says(message);
    }
    let scratch = Scratch::new().machine(json!({"devices": [], "facts": {"ram_mib": "64"}}));
    scratch.run("eval cpu").exits(2).says("machine.json: facts.ram_mib: it takes a whole number");
    let scratch = scratch.machine(json!({"devices": [], "facts": {"driver_cuda": "12,8"}}));
    scratch
        .run("eval cpu")
        .exits(2)
        .says("machine.json: facts.driver_cuda: `12,8` is not a version");
}

#[test]
fn the_machines_words_hold_for_every_device_and_for_the_cpu() {
    let facts =
        json!({"cpu_arch": "arm64", "os": "Linux", "ram_mib": 491_520, "driver_cuda": "12.8"});
    for devices in [json!([]), json!([{"platform": "rocm"}])] {
        let scratch = Scratch::new().machine(json!({"devices": devices, "facts": facts}));
        scratch.run("eval 'aarch64 and linux and ram >= 480GiB and driver_cuda == 12.x'").exits(0);
        scratch.run("eval 'x86_64 or macos or windows or driver_cuda >= 13.0'").exits(77);
        scratch.run("eval 'ram >= 1TB'").exits(77).says("needs ram >= 1TB; ram is 0.5TB");
    }
}

#[test]
fn a_described_machine_has_none_of_the_readers_own_facts() {
    let scratch = Scratch::new();
    for needs in
        ["x86_64", "not aarch64", "linux", "ram >= 1GB", "driver_cuda >= 12.0", "idle", "exclusive"]
    {
        scratch.run(&format!("eval --machine H100 '{needs}'")).exits(99);
    }
    for machine in ["cpu", "MI300X"] {
        scratch
            .run(&format!("eval --machine {machine} 'driver_cuda >= 12.0 or exclusive'"))
            .exits(77);
    }
    scratch.run("eval --machine H100 'driver_cuda >= 12080'").exits(2);
    let copy = scratch.file("sys/nothing", "").run("snapshot --root .").exits(0).json();
    assert_eq!(copy["facts"], Value::Null);
}

#[test]
fn a_supplied_fact_outranks_the_recorded_one() {
    let facts =
        json!({"cpu_arch": "x86_64", "os": "linux", "ram_mib": 1024, "driver_cuda": "12.2"});
    let scratch = Scratch::new().machine(json!({"devices": [], "facts": facts}));
    for (fact, needs) in [
        ("cpu_arch=AARCH64", "aarch64 and not x86_64"),
        ("cpu_arch=ppc64le", "not aarch64 and not x86_64"),
        ("aarch64=true", "aarch64 and not x86_64"),
        ("linux=false", "not linux"),
        ("os=darwin", "macos"),
        ("os=win32", "windows"),
        ("linux=true --set os=macos", "macos and not linux"),
        ("ram=1GB --set ram_mib=4096", "ram >= 4GiB"),
        ("ram=1.5TB", "ram >= 1500GB"),
        ("ram_mib=2048", "ram >= 2GiB"),
        ("driver_cuda=13.0", "driver_cuda >= 13.0"),
    ] {
        scratch.run(&format!("eval '{needs}'")).exits(77);
        scratch.run(&format!("eval --set {fact} '{needs}'")).exits(0);
    }
    for (fact, hint) in [
        ("os=linus", "--set: os is set to `linus`"),
        ("os=ubuntu", "one of linux, macos, windows"),
        ("ram=512", "a size with a unit"),
        ("driver_cuda=12080", "such as 12.8"),
        ("linux=yes", "true or false"),
        ("cpuarch=aarch64", "did you mean `cpu_arch`?"),
    ] {
        scratch.run(&format!("eval --set {fact} cpu")).exits(2).says(hint);
    }
    scratch.run("eval --machine L4 --set 0:os=linux cpu").exits(2).says("the whole machine");
    let scratch = scratch.config("[set]\ndriver_cuda = 12.10\nram = 'lots'");
    scratch.run("eval cpu").exits(2).says("hwpolicy.toml:3");
    scratch.run("eval --set ram=1GB 'driver_cuda > 12.9'").exits(0);
}

#[test]
fn ram_is_within_the_tightest_cgroup_limit() {
    let host = || Scratch::new().file("proc/meminfo", "MemTotal:       67108864 kB\n");
    let ram_mib = |scratch: Scratch| scratch.probed("rocm")["facts"]["ram_mib"].clone();
    assert_eq!(ram_mib(host()), 65536);
    let version_2 = host()
        .file("proc/self/cgroup", "0::/pod/job\n")
        .file("sys/fs/cgroup/pod/job/memory.max", "max\n")
        .file("sys/fs/cgroup/pod/memory.max", "8589934592\n");
    assert_eq!(ram_mib(version_2), 8192);
    for (limit, mib) in [("4294967296", 4096), ("9223372036854771712", 65536)] {
        let version_1 = host()
            .file("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n")
            .file("sys/fs/cgroup/memory/memory.limit_in_bytes", limit);
        assert_eq!(ram_mib(version_1), mib);
    }
    let uname = host().shell("uname -m").stdout;
    assert_eq!(host().probed("rocm")["facts"]["cpu_arch"], uname.trim());
    host().run("eval --platform rocm linux").exits(0);
}

#[test]
fn a_device_is_not_known_to_be_idle_while_its_memory_is_in_use() {
    for (platform, processes, used_mib, exit) in
        [("cuda", 0, 600, 0), ("cuda", 1, 600, 77), ("cuda", 0, 9000, 99), ("npu", 0, 3400, 0)]
    {
        let device = json!({"platform": platform, "memory_mib": 65536,
            "free_memory_mib": 65536 - used_mib, "facts": {"processes": processes}});
        with_device(&device).run("eval idle").exits(exit);
    }
}

#[test]
fn a_device_in_exclusive_mode_is_not_shared() {
    let device =
        json!({"platform": "cuda", "name": "NVIDIA L4", "facts": {"compute_mode": "exclusive"}});
    let scratch = with_device(&device).env("HWPOLICY_LOCK_DIR", "locks");
    scratch.run("run --share 2 cuda -- true").exits(1).says("exclusive compute mode");
    scratch.run("run cuda -- true").exits(0);
    // One process may still divide it among its own green contexts.
    scratch.run("plan --equal 2").exits(0);

    let beside = scratch.machine(json!({"devices": [device, {"platform": "cuda", "name": "L4"}]}));
    let ran = beside.run("run --share 2 cuda -- printenv CUDA_VISIBLE_DEVICES");
    assert_eq!(ran.exits(0).stdout, "1\n");
}

#[test]
fn features_follow_the_silicon_and_architectures_the_override() {
    let overridden =
        |arch, silicon| json!({"platform": "rocm", "arch": arch, "hardware_arch": silicon});
    let scratch = with_device(&overridden("gfx1201", "gfx1151"));
    scratch.run("eval 'gfx1201 and rdna3 and wmma'").exits(0);
    scratch.run("eval 'gfx1151 or rdna4 or fp8'").exits(77).says("gfx1201 (a gfx1151 chip)");
    with_device(&overridden("gfx1100", "gfx1399")).run("eval wmma").exits(99);

    let devices =
        [overridden("gfx1201", "gfx1151"), json!({"platform": "rocm", "arch": "gfx1201"})];
    let answer = Scratch::new().machine(json!({"devices": devices})).run("eval --json fp8").json();
    assert_eq!(answer["devices"], json!([1]));
}

#[test]
fn a_projects_own_word_outranks_each_new_one() {
    for word in ["idle", "exclusive", "linux", "x86_64", "ram", "driver_cuda", "broken"] {
        for config in
            [format!("define.{word} = 'hopper'"), format!("devices.aliases.{word} = 'H100'")]
        {
            let scratch = Scratch::new().config(&config);
            let gpu = json!({"platform": "cuda", "name": "H100", "facts": {"processes": 2}});
            let facts =
                json!({"cpu_arch": "aarch64", "os": "macos", "ram_mib": 1, "driver_cuda": "12.8"});
            scratch
                .machine(json!({"devices": [gpu], "facts": facts}))
                .run(&format!("eval {word}"))
                .exits(0);
        }
    }
}
