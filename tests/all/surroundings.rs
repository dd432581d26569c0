//! The process around hwpolicy: other programs' variables, hardening, and what a command inherits.

use crate::drivers::DCMI;
use crate::support::{Ran, Scratch, repository};

#[test]
fn wasmtimes_own_variable_changes_nothing() {
    let scratch = Scratch::new().plugin("spot").env("WASMTIME_BACKTRACE_DETAILS", "1");
    scratch.run("eval --machine L4 --policy spot.wasm cuda").exits(0);
}

#[test]
fn a_command_inherits_no_child_of_the_probe() {
    let scratch = Scratch::new().driver(DCMI, "slow-exit").env("HWPOLICY_LOCK_DIR", "locks");
    // `grep` reaps nothing, and `exec` keeps the shell's id for it. A zombie has a status too.
    for command in ["run --platform npu npu", "ctest --platform npu"] {
        let children = r#"grep -ls "^PPid:\s$$\$" /proc/[0-9]*/status"#;
        let ran = scratch.shell(&format!("exec hwpolicy {command} -- sh -c 'exec {children}'"));
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("", ""));
    }
}

#[test]
fn a_process_that_may_not_make_memory_executable_works_or_says_why() {
    let scratch = Scratch::new().plugin("spot");
    let source = repository().join("tests/c/deny_execute.c");
    Ran::of(scratch.command("cc").arg(source).args(["-o", "deny"])).exits(0);
    let eval = "./deny hwpolicy eval --machine L4 cuda";
    if cfg!(target_arch = "x86_64") {
        scratch.shell(eval).exits(0);
        scratch
            .shell(&format!("{eval} --policy spot.wasm"))
            .exits(2)
            .says("MemoryDenyWriteExecute");
    } else {
        scratch.shell(eval).exits(99).says("MemoryDenyWriteExecute");
    }
}
