//! Mistakes get exit 2, with the place and a way out.

use serde_json::json;

use crate::support::{Scratch, engine};

#[test]
fn a_mistyped_requirement_is_invalid_on_every_machine() {
    let engine = engine();
    for machine in ["cpu", "H100", "gfx942"] {
        let judge = engine.judge(engine.machine(machine).unwrap()).unwrap();
        for (needs, column, hint) in [
            ("cuda or gfx924", 9, "gfx942"),
            ("cpu or cc >= 90", 14, "9.0"),
            ("cc == 10", 7, "10.x"),
            ("memory >= 80", 11, "80GB"),
            ("memory == 80GB", 8, ">="),
            ("count >= 4294967296", 10, "large"),
            ("blackwell", 1, "cc == 10.x"),
            ("A2", 1, "atlas-a2"),
            ("cuda and fp8 or rocm", 14, "parenthes"),
            ("cuda && fp8", 6, "and"),
            ("", 1, "empty"),
        ] {
            let mistake = judge.eval(needs).unwrap_err();
            assert_eq!(mistake.column(), Some(column), "{needs}: {mistake}");
            assert!(mistake.message().contains(hint), "{needs}: {mistake}");
        }
    }
}

#[test]
fn requirements_past_a_limit_are_refused() {
    let engine = engine();
    let judge = engine.judge(engine.machine("H100").unwrap()).unwrap();
    let nested = |depth| format!("{}cuda{}", "(".repeat(depth), ")".repeat(depth));
    let branching = |ors| vec!["(count >= 1 or linked >= 1)"; ors].join(" and ");
    for (inside, past, limit) in [
        (nested(64), nested(65), "64"),
        (nested(1), "not ".repeat(20_000) + "cuda", "64"),
        (["cuda"; 4096].join(" or "), ["cuda"; 4097].join(" or "), "4096"),
        (branching(8), branching(9), "256"),
        (nested(1), " ".repeat(200_000) + "cuda", "128 KiB"),
    ] {
        assert_eq!(judge.eval(inside).unwrap().devices, [0]);
        let mistake = judge.eval(past).unwrap_err();
        assert!(mistake.message().replace(',', "").contains(limit), "{mistake}");
    }
}

#[test]
fn a_broken_configuration_names_its_line() {
    let doubling: String =
        (0..40).map(|at| format!("d{at}x = 'd{0}x or d{0}x'\n", at + 1)).collect();
    for (toml, line, hint) in [
        ("[defines]\na = 'cuda'", 1, "did you mean `define`"),
        ("[define]\nok = 'cuda'\nbig = 'memroy > 1GB'", 3, "did you mean `memory`"),
        ("[define]\nping = 'pong'\npong = 'ping'", 2, "circular"),
        ("[define]\nfp8 = 'cuda'", 2, "hide"),
        ("[define]\nbig = 80", 2, "text in quotes"),
        ("\n[define\n", 2, "table"),
        ("[set]\ncuda = 12.8", 2, "sw.cuda"),
        ("[set]\nsw.cuda = 'twelve'", 2, "version"),
    ] {
        let ran = Scratch::new().config(toml).run("eval --machine cpu cpu").exits(2);
        ran.says(&format!("hwpolicy.toml:{line}:")).says(hint);
    }
    let bomb = Scratch::new().config(&format!("[define]\n{doubling}d40x = 'cuda'"));
    bomb.run("eval --machine cpu cpu").exits(2).says("conditions");
}

#[test]
fn a_broken_snapshot_names_the_place() {
    let with = |device: &str| format!("{{\"format\": 1,\n\"devices\": [{device}]}}");
    for (json, hint) in [
        (
            with(r#"{"platform": "cuda", "memory_mb": 1}"#),
            "m.json:2: unknown key `memory_mb`; did you mean `memory_mib`?",
        ),
        (with(r#"{"platform": "nvidia"}"#), "m.json:2: unknown platform `nvidia`"),
        (with(r#"{"platform": "cuda", "units": -1}"#), "m.json:2"),
        (with(r#"{"platform": "cuda", "links": [1]}"#), "devices[0].links: there is no device 1"),
        (with(r#"{"platform": "cuda", "arch": "9.0"}"#), "devices[0].arch"),
        (with(&[r#"{"platform": "cuda"}"#; 1025].join(",")), "at most 1024 devices"),
        (r#"{"format": 2, "gpus": []}"#.into(), "snapshot format 2"),
        (
            json!({"format": 1, "devices": [], "env": {"CUDA_VISIBLE_DEVICE": "0"}}).to_string(),
            "did you mean `CUDA_VISIBLE_DEVICES`",
        ),
        ("[".repeat(100_000), "m.json:1"),
        (String::new(), "the file is empty"),
    ] {
        Scratch::new().file("m.json", json).run("devices --machine m.json").exits(2).says(hint);
    }
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    let scratch = Scratch::new().file("wide.json", b"\xff\xfe{\0");
    scratch.run("devices --machine wide.json").exits(2).says("save the file as UTF-8");
    scratch.run("devices --machine none.json").exits(2).says("none.json: cannot read");
    scratch.run("devices --machine /dev/zero").exits(2).says("limit of 16 MiB");
    scratch.run("eval --config /dev/zero cuda").exits(2).says("limit of 1 MiB");
}

#[test]
fn a_mistyped_short_form_gets_a_suggestion() {
    for (machine, hint) in [
        ("8xH10O", "did you mean `h100`"),
        ("0xH100", "write `cpu`"),
        ("H100,,L4", "expected a name"),
        ("99999999999999999999xL4", "at most 1024"),
    ] {
        Scratch::new().run(&format!("devices --machine {machine}")).exits(2).says(hint);
    }
}

#[test]
fn no_text_breaks_a_policy() {
    let pieces = [
        "cuda",
        " and ",
        " or ",
        "not ",
        "(",
        ")",
        "[",
        "]",
        ",",
        " in ",
        "cc",
        "count",
        "memory",
        ">=",
        "==",
        "!",
        "9",
        ".",
        "x",
        "GB",
        "é",
        "\u{0}",
        "\n",
        "-",
        "_",
        "sw.",
        "99999999999",
        "RTX",
        "/",
        "MIG",
        "1g.",
        "gfx",
        "sm_",
        ":",
        "rev",
        "H100",
        " ",
        "Ascend",
        "910",
        "[0x",
    ];
    let engine = engine();
    let judge = engine.judge(engine.machine("2xH100,gfx942").unwrap()).unwrap();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut text = |_| (0..rng.usize(..9)).map(|_| rng.choice(pieces).unwrap()).collect::<String>();
    let texts: Vec<_> = (0..10_000).map(&mut text).collect();
    for (text, answer) in texts.iter().zip(judge.eval_all(texts.clone())) {
        assert_eq!(answer.ok().and_then(|verdict| verdict.failure), None, "{text:?}");
    }
    assert_eq!(judge.name("model", &texts).unwrap().len(), texts.len());
}

#[test]
fn a_mistyped_probe_variable_stops_only_the_commands_that_probe() {
    let scratch = Scratch::new().env("HWPOLICY_PROBE_SECONDS", "soon");
    scratch.run("eval cuda").exits(2).says("HWPOLICY_PROBE_SECONDS: `soon` is not a number");
    for command in ["name H100", "archs fp8", "eval --machine L4 cuda"] {
        scratch.run(command).exits(0);
    }
}

#[test]
fn no_key_is_lost_beside_a_tool_table() {
    let tool = "[tool.hwpolicy.set]\nsw.a = 1\n";
    for (file, beside) in [
        ("other.toml", "[[policy]]\npath = 'missing.wasm'"),
        ("pyproject.toml", "[define]\nbig = 'H100'"),
        ("hwpolicy.toml", "[[polcy]]\npath = 'missing.wasm'"),
    ] {
        let scratch = Scratch::new().file(file, format!("{tool}{beside}"));
        let ran = scratch.run(&format!("eval --machine H100 --config {file} cuda"));
        ran.exits(2).says(&format!("{file}:3")).says("would go unread");
    }
    let scratch = Scratch::new().file("pixi.toml", format!("[workspace]\nname = 'x'\n{tool}"));
    scratch.run("eval --machine H100 --config pixi.toml 'sw.a == 1'").exits(0);
}
