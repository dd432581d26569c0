//! Plugins that are large, composed, built for WASI or built for another version of the WIT.

use std::fs;

use serde_json::json;

use crate::sandbox::guest;
use crate::support::{Scratch, column};
use crate::{released, tools};

const VETO: &str = "eval --machine H100 --set acme.spot=true --label slow cuda";

fn with_limits(scratch: Scratch, limits: &str) -> Scratch {
    scratch.config(&format!("[[policy]]\npath = 'guest.wasm'\nlimits = {{ {limits} }}"))
}

/// The first release's `spot`, with another version in its names. It is as long, so nothing moves.
fn spot_of_version(version: &str) -> Vec<u8> {
    let mut wasm = fs::read(released::path("1/spot.wasm")).unwrap();
    for start in 0..wasm.len() {
        if wasm[start..].starts_with(b"@1.0.0") {
            wasm[start + 1..start + 6].copy_from_slice(version.as_bytes());
        }
    }
    wasm
}

/// A module that takes the compiler minutes and gigabytes.
fn outlasting() -> Scratch {
    let blocks = "(block (br_if 0 (local.get 0))) ".repeat(20_000);
    let reads: String = (0..20_000).map(|local| format!("(drop (local.get {local})) ")).collect();
    guest("DECIDE", &format!("(local {}) {blocks} {reads}", "i32 ".repeat(20_000)))
}

#[test]
fn any_version_of_the_same_major_loads_and_inspect_tells_which() {
    let scratch = with_limits(Scratch::new().file("guest.wasm", spot_of_version("1.3.7")), "");
    scratch.run(VETO).exits(77);
    assert_eq!(scratch.run("policy inspect --json").json()["interface"], "1.3.7");
    scratch.file("guest.wasm", spot_of_version("2.0.0")).run(VETO).exits(2).says("version `2.0.0`");
}

#[test]
fn a_function_that_we_lack_is_refused_by_name() {
    let function = r#"(core module $m (func (export "f"))) (core instance $i (instantiate $m))
        (func $f (canon lift (core func $i "f")))"#;
    for (component, cause) in [
        (
            format!(r#"{function} (instance $e (export "veto" (func $f)))
                (export "hwpolicy:policy/admit@1.1.0" (instance $e))"#),
            "the function `veto`",
        ),
        (
            r#"(import "hwpolicy:policy/facts@1.1.0" (instance (export "weather" (func)))) (instance $e)
                (export "hwpolicy:policy/plugin@1.1.0" (instance $e))
                (export "hwpolicy:policy/admit@1.1.0" (instance $e))"#
                .into(),
            "`weather`",
        ),
    ] {
        let wasm = wat::parse_str(format!("(component {component})")).unwrap();
        with_limits(Scratch::new().file("guest.wasm", wasm), "").run(VETO).exits(2).says(cause);
    }
}

#[test]
fn a_component_inside_another_loads() {
    let inner = spot_of_version("1.0.0");
    // The outer one has the same imports, which come before the first module.
    let mut imports_end = 0;
    for payload in wasmparser::Parser::new(0).parse_all(&inner).map(Result::unwrap) {
        match payload {
            wasmparser::Payload::ComponentImportSection(all) => imports_end = all.range().end,
            wasmparser::Payload::ModuleSection { .. } => break,
            _ => {}
        }
    }
    // A section of kind 4, with a length of three bytes, holds a component.
    let length = inner.len();
    let section = [4, length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8];
    let wiring = r#"(component
        (instance (instantiate 0 (with "P/types@1.0.0" (instance 0)) (with "P/facts@1.0.0" (instance 1))))
        (alias export 2 "P/plugin@1.0.0" (instance)) (alias export 2 "P/decide@1.0.0" (instance))
        (export "P/plugin@1.0.0" (instance 3)) (export "P/decide@1.0.0" (instance 4)))"#;
    let wiring = wat::parse_str(wiring.replace("P/", "hwpolicy:policy/")).unwrap();
    let nested = [&inner[..imports_end], &section, &inner, &wiring[8..]].concat();
    let scratch = with_limits(Scratch::new().file("guest.wasm", nested), "");
    scratch.run(VETO).exits(77).says("guest: ");
    scratch.run("policy build guest.wasm").exits(0).says("Wrote guest.wasm");
}

#[test]
fn nesting_that_multiplies_is_stopped_by_the_compilers_bounds() {
    let mut component =
        String::from("(component (core module $m) (core instance (instantiate $m)))");
    for _ in 0..40 {
        component = format!(
            "(component {component} (instance (instantiate 0)) (instance (instantiate 0)))"
        );
    }
    let scratch = Scratch::new().file("guest.wasm", wat::parse_str(component).unwrap());
    with_limits(scratch, "").run(VETO).exits(2).says("compiling it took more than its");
}

#[test]
fn a_large_plugin_needs_limits_which_build_prints() {
    let scratch = guest("DECIDE", &"(drop (i32.load (local.get 0))) ".repeat(12_000));
    let entry = "limits = { compile_seconds = 120 }";
    scratch.run("policy build core.wasm -o guest.wasm").exits(0).says(entry);
    // That has filled the cache, which must not let it pass without the entry.
    let scratch = with_limits(scratch, "");
    scratch.run(VETO).exits(2).says(entry);
    let scratch = with_limits(scratch, "compile_seconds = 120");
    scratch.run(VETO).exits(99).says("gave 0 answers");
    assert!(
        !scratch.run("policy build core.wasm -o guest.wasm").exits(0).stdout.contains("limits")
    );
    scratch.env("HWPOLICY_CACHE_DIR", "").run(VETO).says("compiles the plugin `guest` again");
}

#[test]
fn build_fails_for_what_could_never_load() {
    let shell = |from: &str, to: &str| {
        let text = include_str!("../guests/shell.wat").replace(from, to);
        Scratch::new()
            .file("core.wasm", wat::parse_str(text).unwrap())
            .run("policy build core.wasm")
    };
    shell(";; START", "(loop (br 0))").exits(99).says("fuel");
    shell(r#""memory") 1"#, r#""memory") 8000"#).exits(99).says("256 MiB");
    shell(r#""memory") 1"#, r#""memory") 2000"#).exits(0).says("limits = { memory_mib = 256 }");
    shell("hwpolicy:policy/decide@1.0.0#decide", "other").exits(2).says("at least one role");
}

#[test]
fn a_compile_that_outlasts_its_bounds_is_ended() {
    let scratch = with_limits(outlasting(), "compile_seconds = 1");
    scratch.run(VETO).exits(2).says("guest.wasm").says("more than its 1 s");
    let scratch = with_limits(scratch, "compile_seconds = 120, compile_memory_mib = 200");
    scratch.run(VETO).exits(2).says("more than its 200 MiB");
}

#[test]
fn a_projects_ceiling_is_by_the_clock_and_only_a_site_raises_it() {
    let scratch = Scratch::new().file("guest.wasm", spot_of_version("1.0.0"));
    let mut scratch = scratch.env("HWPOLICY_CACHE_DIR", "");
    for limit in ["compile_seconds = 121", "compile_memory_mib = 1025"] {
        scratch = with_limits(scratch.site(""), limit);
        scratch.run(VETO).exits(2).says("hwpolicy.toml:2").says("only a site can raise");
        scratch = scratch.site(&format!("project_limits.{limit}"));
        scratch.run(VETO).exits(77);
    }
    // This helper uses no processor time, and never answers.
    let scratch =
        with_limits(scratch, "compile_seconds = 1").file("stuck", "#!/bin/sh\nexec sleep 600");
    let scratch = scratch.site("project_limits.compile_seconds = 1");
    scratch.shell("chmod +x stuck").exits(0);
    let mut options = hwpolicy::SessionOptions::default();
    options.site = Some(vec![scratch.path("site.toml")]);
    options.config = Some(scratch.path("hwpolicy.toml"));
    options.helper = Some(scratch.path("stuck"));
    let error = hwpolicy::Engine::new(options.load_config().unwrap().cache(None)).err().unwrap();
    assert!(error.to_string().contains("plugins took more than 1 s"), "{error}");
}

#[test]
fn cache_fills_the_cache_or_says_why_not() {
    let scratch = Scratch::new().plugin("spot").plugin("pools");
    scratch.run("policy cache").exits(2).says("no plugin");
    let scratch =
        scratch.site("[[policy]]\npath = 'spot.wasm'").config("[[policy]]\npath = 'pools.wasm'");
    let rows = scratch.run("policy cache --json").exits(0).rows();
    assert_eq!(column(rows, "policy"), json!(["spot", "pools"]));
    assert_eq!(fs::read_dir(scratch.path(".cache/hwpolicy")).unwrap().count(), 2);
    scratch.shell("chmod 755 .cache/hwpolicy; hwpolicy policy cache").exits(2).says("mode 0700");
}

#[test]
fn a_trap_names_the_guests_functions() {
    let ran = guest("DECIDE", "(call $recurse)").run("eval --machine cpu --policy guest.wasm cpu");
    ran.exits(99).says("ran out of stack").says("(in recurse");
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_rust_plugin_can_use_regex() {
    let scratch = Scratch::new();
    let script = r#"set -e
        hwpolicy policy new acme; cd acme
        sed -i 's/^\[dependencies\]/&\nregex = "1"/' Cargo.toml
        sed -i 's/!test.has_label("large")/!is_large(test)/' src/lib.rs
        echo '#[inline(never)] fn is_large(test: &Test) -> bool {
            assert!(!test.has_label("panic"));
            test.labels().iter().any(|it| regex::Regex::new("^l.rge$").unwrap().is_match(it)) }' >>src/lib.rs
        hwpolicy policy build | tee said; grep limits said >>hwpolicy.toml"#;
    tools::with_wasm_toolchain(&scratch, script).exits(0).says("compile_seconds");
    scratch.run("policy test acme").exits(0).says("3 passed");
    let ran = scratch.shell("cd acme; hwpolicy eval --machine H100 --label panic cuda");
    ran.exits(99).says("it panicked").says("(in acme::is_large");
}
