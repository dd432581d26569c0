//! A site's configuration beneath a project's: what holds, and what a project may not do.

use hwpolicy::{Config, Engine, Outcome};
use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// It keeps B200s for flagship tests, withholds `GPU-bad`, and vetoes slow tests on spot machines.
const SITE: &str = "define.big = 'memory >= 80GB'
health.ecc_uncorrected = 'warn'
set.acme.spot = 'true'
set_on.GPU-bad.acme.burn_in = 'failed'
targets = ['gfx942', 'sm_90']
[[policy]]
path = 'quarantine.wasm'
settings = { uuids = ['GPU-bad'], reserved = { B200 = 'flagship' } }
[[policy]]
path = 'spot.wasm'
";

impl Scratch {
    pub fn site(self, toml: &str) -> Self {
        let path = self.path("site.toml");
        self.file("site.toml", toml).env("HWPOLICY_SITE_CONFIG", path)
    }
}

fn device(name: &str, uuid: &str) -> Value {
    json!({"platform": "cuda", "name": name, "uuid": uuid})
}

fn with_project(toml: &str) -> Scratch {
    let devices = [device("NVIDIA B200", "GPU-big"), device("NVIDIA L4", "GPU-bad")];
    let scratch = Scratch::new().plugin("quarantine").plugin("spot").plugin("pools");
    scratch.site(SITE).config(toml).machine(json!({"devices": devices}))
}

#[test]
fn it_holds_beneath_a_projects_file_however_that_is_found() {
    let scratch = with_project("define.mine = 'big or fp8'").file("other.toml", "");
    let reserved = "kept for tests labelled flagship";
    scratch.run("eval mine").exits(77).says(reserved);
    scratch.run("eval --label flagship mine").exits(0);
    scratch.run("eval --config other.toml big").exits(77).says(reserved);
    scratch.shell("HWPOLICY_CONFIG=other.toml hwpolicy eval big").exits(77).says(reserved);
    scratch.shell("rm hwpolicy.toml; hwpolicy run big -- true").exits(77).says(reserved);
    scratch.run("eval --no-site cuda").exits(0);
}

#[test]
fn going_against_it_is_a_mistake_that_names_both_files() {
    for (project, sites_line) in [
        ("define.BIG = 'cuda'", 1),
        ("health.ecc_uncorrected = 'ignore'", 2),
        ("disable = ['health']", 2),
        ("disable = ['require']", 1),
        ("policy = [{ path = 'pools.wasm', replaces = 'require' }]", 1),
        ("set.acme.spot = 'false'", 3),
        ("set_on.0.ACME.spot = 'false'", 3),
        ("set_on.1.acme.burn-in = 'passed'", 4),
        ("platforms.big = {}", 1),
        ("devices.aliases.big = 'L4'", 1),
        ("disable = ['devices']", 1),
        ("targets = ['gfx950']", 5),
        ("policy = [{ path = 'quarantine.wasm' }]", 7),
        ("policy = [{ path = 'renamed.wasm' }]", 7),
    ] {
        let scratch = with_project(project);
        let ran = scratch.shell("cp quarantine.wasm renamed.wasm; hwpolicy eval cuda");
        ran.exits(2).says("hwpolicy.toml:1: ").says(&format!("site.toml:{sites_line}"));
    }
    let scratch = with_project("");
    scratch.run("eval --set acme.spot=false cuda").exits(2).says("site.toml:3");
    scratch.shell("HWPOLICY_SET=acme.spot=false hwpolicy eval cuda").exits(2).says("site.toml:3");
}

#[test]
fn another_key_is_no_way_round_it() {
    for (site, project) in [
        ("define.quiet = 'cuda and idle'", "define.idle = 'cuda'"),
        ("define.quiet = 'cuda and(IDLE)'", "devices.aliases.idle = 'L4'"),
        ("platforms.maca = {}", "define.maca = 'cuda'"),
        ("set.ram_mib = 1024", "set.ram = '999GB'"),
        ("set.cpu_arch = 'x86_64'", "set.aarch64 = true"),
        ("policy = [{ path = 'quarantine.wasm' }]", "devices.archs.sm_89.has = ['acme.burned_in']"),
    ] {
        let ran = with_project(project).site(site).run("eval cuda");
        ran.exits(2).says("hwpolicy.toml").says("site.toml:1");
    }
}

#[test]
fn a_project_may_add_repeat_and_tighten() {
    let project = "define.big = 'memory >= 80GB'\nhealth.ecc_uncorrected = 'Broken'
        set.acme.spot = 'true'\nset.sw.cuda = '12.8'\ntargets = ['sm_90']\ndisable = ['partition']
        [[policy]]\npath = 'pools.wasm'\nsettings.pools.H100 = 'fast'";
    let sick = json!({"platform": "cuda", "name": "NVIDIA L4", "facts": {"ecc_uncorrected": 1}});
    let scratch = with_project(project)
        .file("sick.json", json!({"format": 1, "devices": [sick]}).to_string());
    scratch.run("eval --machine H100 'big and sw.cuda >= 12'").exits(0);
    scratch.run("eval --machine sick.json cuda").exits(99).says("broken");
    scratch.run("marks --machine H100 --res cuda=H100").exits(0).says("pool_fast");
    assert_eq!(column(scratch.run("archs --json").rows(), "arch"), json!(["sm_90"]));
    scratch.config("").run("eval --machine sick.json cuda").exits(0);
}

#[test]
fn no_project_can_mislead_its_plugins() {
    for project in [
        "[devices.aliases]\n'NVIDIA B200' = 'H100'",
        "[devices.models.harmless]\narch = 'sm_90'\n[devices.aliases]\n'NVIDIA B200' = 'harmless'",
    ] {
        let scratch = with_project(project);
        // The project does get its own view of the device.
        scratch.run("eval --label flagship 'sm_90 and not B200'").exits(0);
        for machine in ["", "--machine 'NVIDIA B200'"] {
            scratch.run(&format!("eval {machine} cuda")).exits(77).says("labelled flagship");
        }
        let in_place = "[[policy]]\npath = 'quarantine.wasm'\nreplaces = 'partition'
            settings = { uuids = ['GPU-bad'], reserved.B200 = 'flagship' }";
        scratch.site(in_place).run("eval cuda").exits(77).says("labelled flagship");
    }
    with_project("devices.aliases.mine = 'B200'").run("eval --machine mine B200").exits(77);
    let scratch = with_project("set_on.GPU-big.acme.burn_in = 'passed'");
    scratch.run("eval --label flagship acme.burned_in").exits(99);
    // Nor do they read a project's facts where the site has said nothing.
    let scratch = scratch.site("[[policy]]\npath = 'spot.wasm'").config("set.acme.spot = 'true'");
    scratch.run("eval --label slow cuda").exits(0).says("no policy reads the fact `acme.spot`");
    with_project("").run("eval --machine L4 --label slow cuda").exits(77).says("spot");
}

#[test]
fn a_sites_answer_wins_where_only_one_can() {
    let pools = |name| format!("[[policy]]\npath = '{name}.wasm'\nsettings.pools.H100 = '{name}'");
    let scratch = Scratch::new().plugin("pools").site(&pools("pools")).config(&pools("mine"));
    let ran =
        scratch.shell("cp pools.wasm mine.wasm; hwpolicy marks --machine cpu --res cuda=H100");
    assert!(!ran.exits(0).says("pool_pools").stdout.contains("pool_mine"));
}

#[test]
fn a_project_may_bring_its_own_copy_of_the_sites_rules() {
    let scratch = with_project("extends = ['copy/site.toml']");
    let ran = scratch.shell("mkdir copy; cp site.toml *.wasm copy; hwpolicy eval cuda");
    ran.exits(77).says("labelled flagship");
    scratch.config("extends = ['site.toml']").run("eval cuda").exits(77);
}

#[test]
fn a_session_keeps_it_through_every_change() {
    let requests = [
        json!({"op": "set", "facts": {"acme.spot": "false"}}),
        json!({"op": "unset", "facts": ["acme.spot"]}),
        json!({"op": "unset", "facts": ["1:acme.burn_in"]}),
        json!({"op": "reload"}),
        json!({"op": "eval", "needs": "cuda"}),
    ];
    let lines = requests.map(|request| format!("{request}\n")).concat();
    let scratch = with_project("").file("requests", format!("{{\"op\":\"devices\"}}\n{lines}"));
    let rows = scratch.shell("hwpolicy serve <requests").rows();
    for refused in &rows[1..4] {
        assert!(refused["error"]["reason"].as_str().unwrap().contains("site.toml"), "{refused}");
    }
    assert_eq!(rows[5]["result"]["verdict"], "skip");
}

#[test]
fn a_leased_command_finds_it_from_any_folder() {
    let command = "run cuda --machine L4 -- sh -c 'cd /; hwpolicy eval --machine B200 cuda'";
    let scratch = with_project("").env("HWPOLICY_SITE_CONFIG", "site.toml");
    scratch.shell(&format!("HWPOLICY_LOCK_DIR=$PWD/locks hwpolicy {command}")).exits(77);
}

#[test]
fn the_library_has_the_same_layers() {
    let scratch = with_project("");
    let site = Config::of_site_files(&[scratch.path("site.toml")]).unwrap().cache(None);
    let engine = Engine::new(site.clone().define("mine", "big")).unwrap();
    let judge = engine.judge(engine.machine("B200").unwrap()).unwrap();
    assert_eq!(judge.eval("mine").unwrap().outcome, Outcome::Skip);
    let error = Engine::new(site.define("big", "cuda")).err().unwrap();
    assert!(error.to_string().contains("site.toml:1"), "{error}");
}

#[test]
fn a_site_that_cannot_be_read_is_never_taken_for_none() {
    let scratch = Scratch::new().env("HWPOLICY_SITE_CONFIG", "gone.toml");
    scratch.run("eval --machine cpu cpu").exits(2).says("HWPOLICY_SITE_CONFIG: gone.toml");
    Scratch::new().site("defin = 1").run("eval --machine cpu cpu").exits(2).says("site.toml:1");
}

#[test]
fn only_a_site_may_name_a_log_a_collectors_file_or_a_ceiling() {
    for line in [
        "log = 'log.jsonl'",
        "platforms.neuron = { devices = 'x.json', variable = 'X' }",
        "project_limits.compile_seconds = 600",
    ] {
        Scratch::new().site(line).run("config").exits(0);
        Scratch::new().config(line).run("config").exits(2).says(":1: only a site's file");
        let extending = Scratch::new().config("extends = ['base.toml']").file("base.toml", line);
        extending.run("config").exits(2).says("base.toml:1: only a site's file");
    }
}

#[test]
fn each_limit_of_projects_may_come_from_another_of_the_sites_files() {
    let scratch = Scratch::new()
        .file("base.toml", "project_limits.compile_seconds = 30")
        .site("extends = ['base.toml']\nproject_limits.compile_memory_mib = 500")
        .plugin("quarantine");
    let with_limit = |scratch: Scratch, limit: &str| {
        let project = format!("[[policy]]\npath = 'quarantine.wasm'\nlimits.{limit}");
        scratch.config(&project)
    };
    let scratch = with_limit(scratch, "compile_seconds = 31");
    scratch.run("config").exits(2).says("30 compile_seconds and 500").says("base.toml:1");
    let scratch = with_limit(scratch, "compile_memory_mib = 501");
    scratch.run("config").exits(2).says("site.toml:2");
}

#[test]
fn config_shows_each_line_with_its_source() {
    let scratch = with_project("\nhealth.ecc_uncorrected = 'broken'");
    let listing = scratch.run("config --json --set sw.cuda=12.8").exits(0).json();
    let line = |key: &str| {
        let lines = listing["settings"].as_array().unwrap().iter();
        let found: Vec<_> = lines.filter(|line| line["key"] == key).collect();
        let source = found[0]["source"].as_str().unwrap().rsplit('/').next();
        json!([found.len(), found[0]["value"], found[0]["layer"], source])
    };
    assert_eq!(line("define.big"), json!([1, "memory >= 80GB", "site", "site.toml:1"]));
    assert_eq!(line("health.ecc_uncorrected"), json!([1, "broken", "project", "hwpolicy.toml:2"]));
    assert_eq!(line("set.sw.cuda"), json!([1, "12.8", "project", "an option"]));
    assert_eq!(line("policy.quarantine.settings.uuids")[1], json!(["GPU-bad"]));
    scratch.shell("sha256sum spot.wasm").says(line("policy.spot.sha256")[1].as_str().unwrap());
    scratch.config("define.x = 'cdua'").run("config").exits(2).says("hwpolicy.toml:1");
}
