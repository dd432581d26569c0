//! `extends`, pins, digests, and files that hide others.

use serde_json::Value;

use crate::support::{Scratch, as_people_save};

const RULES: &str = "# Our rules.\nextends = ['words.toml']\n[[policy]]\npath = 'quarantine.wasm'
settings.reserved.B200 = 'flagship'\nsettings.uuids = [\n'GPU-1',\n]\n";

/// With a folder `acme` of two files and a plugin.
fn with_folder() -> Scratch {
    let scratch = Scratch::new().plugin("quarantine").file("acme/rules.toml", RULES);
    scratch.shell("mv quarantine.wasm acme").exits(0);
    scratch.file("acme/words.toml", "define.big = 'memory >= 80GB'\ndefine.fast = 'fp8'")
}

fn listing(scratch: &Scratch, file: &str) -> Value {
    scratch.run(&format!("config --json --config {file}")).exits(0).json()
}

fn pin(scratch: &Scratch, file: &str) -> String {
    let files = listing(scratch, file)["files"].take();
    files.as_array().unwrap().last().unwrap()["sha256"].as_str().unwrap().into()
}

#[test]
fn a_file_adds_to_and_overrides_what_it_extends() {
    let project = "extends = ['acme/rules.toml', 'acme/words.toml']\ndefine.big = 'memory >= 20GB'";
    let scratch = with_folder().config(project);
    scratch.run("eval --machine L4 'big and fast'").exits(0);
    scratch.run("eval --machine B200 big").exits(77).says("flagship");
    let pyproject = "[tool.hwpolicy]\nextends = ['../acme/words.toml']";
    scratch
        .file("py/pyproject.toml", pyproject)
        .shell("cd py; hwpolicy eval --machine L4 big")
        .exits(77);
}

#[test]
fn a_plugin_cannot_be_listed_anew_with_other_settings() {
    let project = "extends = ['acme/rules.toml']\n[[policy]]\npath = 'acme/quarantine.wasm'";
    with_folder()
        .config(project)
        .run("config")
        .exits(2)
        .says("hwpolicy.toml:3")
        .says("rules.toml:4");
}

#[test]
fn one_digest_pins_a_whole_folder_wherever_it_is() {
    let scratch = with_folder();
    let digest = pin(&scratch, "acme/rules.toml").to_uppercase();
    let scratch = scratch
        .config(&format!("extends = [{{ path = 'moved/rules.toml', sha256 = '{digest}' }}]"));
    let after = |change: &str| {
        scratch.shell(&format!(
            "rm -rf moved; cp -r acme moved; {change}; hwpolicy eval --machine B200 big"
        ))
    };
    after("true").exits(77);
    for change in [
        "sed -i s/flagship/any/ moved/rules.toml",
        "sed -i s/80GB/8GB/ moved/words.toml",
        r"printf '\0\1\0' >> moved/quarantine.wasm",
    ] {
        after(change).exits(2).says("hwpolicy.toml:1").says("not the pin");
    }
}

#[test]
fn a_digest_follows_what_decides_and_not_how_it_is_saved() {
    let digests = |scratch: &Scratch| {
        (pin(scratch, "acme/rules.toml"), listing(scratch, "acme/rules.toml")["digest"].take())
    };
    let clean = digests(&with_folder());
    for saved in as_people_save(RULES) {
        assert_eq!(digests(&with_folder().file("acme/rules.toml", saved)), clean);
    }
    for changed in [RULES.replace("GPU-1", "GPU-2"), format!("{RULES}limits.fuel = 90_000_000")] {
        let (pin, digest) = digests(&with_folder().file("acme/rules.toml", changed));
        assert!(pin != clean.0 && digest != clean.1);
    }
}

#[test]
fn what_cannot_be_extended_is_refused_at_its_line() {
    let scratch = Scratch::new()
        .file("ring.toml", "extends = ['./folder/../hwpolicy.toml']")
        .file("folder/pyproject.toml", "[project]");
    let chain = "for n in {1..9}; do echo \"extends = ['$((n+1)).toml']\" > $n.toml; done";
    scratch.shell(&format!("mkfifo pipe; {chain}; touch {{10..50}}.toml")).exits(0);
    let many: Vec<_> = (10..=50).map(|number| format!("{number}.toml")).collect();
    let mut scratch = scratch;
    for (list, place, cause) in [
        ("['hwpolicy.toml']", "hwpolicy.toml:1", "cycle"),
        ("['ring.toml']", "ring.toml:1", "cycle"),
        ("['gone.toml']", "hwpolicy.toml:1", "gone.toml: No such file"),
        ("['pipe']", "hwpolicy.toml:1", "not a regular file"),
        ("['/dev/zero']", "hwpolicy.toml:1", "not a regular file"),
        ("['folder']", "hwpolicy.toml:1", "not a regular file"),
        ("['folder/pyproject.toml']", "pyproject.toml", "no [tool.hwpolicy]"),
        ("['1.toml']", "8.toml:1", "at most 8 deep"),
        (&format!("{many:?}"), "hwpolicy.toml:1", "at most 32 files"),
        ("'base.toml'", "hwpolicy.toml:1", "expected a list"),
        ("[{ path = '10.toml', sha = 'x' }]", "hwpolicy.toml:1", "did you mean `sha256`"),
    ] {
        scratch = scratch.config(&format!("extends = {list}"));
        scratch.run("config").exits(2).says(place).says(cause);
    }
}

#[test]
fn a_mistake_in_an_extended_file_never_shows_its_text() {
    for text in [
        "root:SECRET:19000:0",
        "SECRET = 1",
        "'a`SECRET`b' = 1",
        "[SECRET]",
        "disable = ['SECRET']",
        "set.SECRET = 1",
        "define.x = 'cuda and SECRET'",
        "health.fabric = 'SECRET'",
        "devices.aliases.x = 'SECRET'",
        "targets = ['SECRET']",
        "set.ram = 'SECRET'",
    ] {
        let scratch = Scratch::new().config("extends = ['base']").file("base", format!("\n{text}"));
        let ran = scratch.shell("hwpolicy eval --machine cpu cpu && hwpolicy archs");
        let ran = ran.exits(2).says("base:2: ");
        assert!(!ran.stderr.to_uppercase().contains("SECRET"), "{}", ran.stderr);
    }
}

#[test]
fn a_nearer_file_that_drops_a_plugin_is_warned_of() {
    let scratch = with_folder().config("extends = ['acme/rules.toml']");
    let inside = |toml: &str| {
        scratch.shell(&format!("mkdir -p a/b; cd a/b; echo \"{toml}\" > hwpolicy.toml; hwpolicy eval --machine B200 cuda"))
    };
    inside("define.x = 'cuda'").exits(0).says("warning: ").says("drops its plugin `quarantine`");
    assert_eq!(inside("extends = ['../../hwpolicy.toml']").exits(77).stderr, "");
    scratch.shell("echo 'not toml' > hwpolicy.toml").exits(0);
    assert_eq!(inside("").exits(0).stderr, "");
}
