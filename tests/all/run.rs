//! `hwpolicy run`, `leases` and `ctest`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{BINARY, Scratch, column};

pub fn on(machine: &str) -> Scratch {
    Scratch::new().env("HWPOLICY_LOCK_DIR", "locks").env("HWPOLICY_MACHINE", machine)
}

/// Starts `run OPTIONS -- sh -c SCRIPT`, whose input and output are ours.
pub fn start(scratch: &Scratch, options: &str, script: &str) -> Child {
    let mut command = scratch.command(BINARY);
    command.arg("run").args(shlex::split(options).unwrap()).args(["--", "bash", "-c", script]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

pub fn first_line(child: &mut Child) -> String {
    BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
}

/// A run that has its lease, and ends when its input does.
pub fn holder(scratch: &Scratch, options: &str) -> Child {
    let mut child = start(scratch, options, "echo; exec cat");
    first_line(&mut child);
    child
}

/// Whether a run gets its devices. A lease ends a moment after its command, so this waits for that.
pub fn comes_free(scratch: &Scratch, options: &str) -> bool {
    scratch.run(&format!("run --timeout 60 {options} -- true")).code == Some(0)
}

pub fn is_held(scratch: &Scratch, options: &str) -> bool {
    let ran = scratch.run(&format!("run --timeout 0.2 {options} -- true"));
    ran.code == Some(99) && ran.stderr.contains("no device came free")
}

/// Returns once some device has a waiter, which is to be this child.
pub fn until_awaited(scratch: &Scratch, child: &mut Child) {
    while scratch.run("leases --json").rows().iter().all(|row| row["waiters"] == json!([])) {
        assert!(child.try_wait().unwrap().is_none(), "it ended, and did not wait");
    }
}

#[test]
fn the_command_sees_the_fewest_devices() {
    on("H100,L4,L4")
        .run("run 'H100 and total >= 2' -- printenv CUDA_VISIBLE_DEVICES")
        .exits(0)
        .says("0,1\n");
    on("64xL4").run("run 'count >= 30' -- hwpolicy eval 'count == 30'").exits(0);
}

#[test]
fn the_status_is_evals_or_else_the_commands() {
    for (arguments, code) in [
        ("rocm -- true", 77),
        ("'sw.x > 1' -- true", 99),
        ("cdua -- true", 2),
        ("cuda -- sh -c 'exit 5'", 5),
        ("cuda -- ./none", 127),
    ] {
        on("L4").run(&format!("run {arguments}")).exits(code);
    }
    on("cpu").run("run cpu -- true").exits(0);
    let scratch = on("L4");
    let mut child = holder(&scratch, "cuda");
    scratch.shell(&format!("kill -TERM {}", child.id())).exits(0);
    let _input = child.stdin.take();
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn a_withheld_device_is_never_handed_out() {
    let scratch = on("H100,L4")
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.H100 = 'big'");
    for (options, shown) in
        [("'not rocm'", "1\n"), ("--label big cuda", "0\n"), ("--machine H100 'not rocm'", "\n")]
    {
        assert_eq!(
            scratch.run(&format!("run {options} -- printenv CUDA_VISIBLE_DEVICES")).exits(0).stdout,
            shown
        );
    }
}

#[test]
fn a_lease_lasts_exactly_as_long_as_its_command() {
    let scratch = on("L4");
    let mut closer =
        start(&scratch, "cuda", "for fd in {3..30}; do exec {fd}<&-; done; echo; exec cat");
    first_line(&mut closer);
    assert!(is_held(&scratch, "cuda"));
    closer.kill().unwrap();
    assert!(comes_free(&scratch, "cuda"));
    closer.wait().unwrap();

    let mut parent = start(&scratch, "cuda", "cat <&0 & echo");
    first_line(&mut parent);
    assert!(comes_free(&scratch, "cuda"), "a background process prolonged the lease");
    parent.wait().unwrap();
}

#[test]
fn a_large_job_is_not_overtaken_and_an_unrelated_one_does_not_wait() {
    let scratch = on("2xH100,L4");
    let mut small = holder(&scratch, "H100");
    let mut large = start(&scratch, "'count >= 2'", "echo $CUDA_VISIBLE_DEVICES");
    let waiters = || column(scratch.run("leases --json").rows(), "waiters");
    while waiters()[1] == json!([]) {
        assert!(large.try_wait().unwrap().is_none());
    }
    assert_eq!((&waiters()[0][0]["pid"], &waiters()[2]), (&json!(large.id()), &json!([])));
    scratch.run("leases").says("held").says("exec cat");
    scratch
        .run("run --timeout 1.2 H100 -- true")
        .exits(99)
        .says("with 1 runs ahead")
        .says("no device came free");
    assert!(comes_free(&scratch, "L4"));
    small.wait().unwrap();
    assert_eq!(first_line(&mut large), "0,1");
    large.wait().unwrap();
}

#[test]
fn nested_runs_share_out_their_parents_devices() {
    let scratch = on("4xL4");
    let mut other = holder(&scratch, "cuda");
    let inner = "hwpolicy run --machine 4xL4 --timeout 0.2";
    let script = format!(
        "{inner} 'count >= 3' -- true; echo $?; {inner} cuda -- {inner} cuda -- printenv CUDA_VISIBLE_DEVICES"
    );
    let ran = scratch.file("inner.sh", script).run("run 'count >= 2' -- sh inner.sh").exits(0);
    assert!(ran.stdout.ends_with("77\n1\n"), "{ran:?}");
    other.wait().unwrap();
}

#[test]
fn shares_of_a_device_exclude_each_other_and_other_divisions() {
    let scratch = on("L4,MI300X");
    let mut halves =
        [(); 2].map(|()| start(&scratch, "--share 2 rocm", "echo $HSA_CU_MASK; exec cat"));
    let mut masks = halves.each_mut().map(first_line);
    masks.sort();
    assert_eq!(masks, ["0:0-151", "0:152-303"]);
    assert!(is_held(&scratch, "--share 2 rocm"));
    halves[0].wait().unwrap();
    assert!(comes_free(&scratch, "--share 2 rocm"));
    assert!(is_held(&scratch, "--share 4 rocm"));
    assert!(is_held(&scratch, "rocm"));
    halves[1].wait().unwrap();
    assert!(comes_free(&scratch, "--share 4 rocm"));
    scratch.run("run --share 400 rocm -- true").exits(1).says("nearest");
}

#[test]
fn a_share_is_judged_by_what_the_command_would_get() {
    for (machine, needs, code) in [
        ("MI300X", "units >= 200", 77),
        ("MI300X", "MI300X and units == 76 and memory >= 190GB", 0),
        ("H100", "memory >= 40GB", 77),
        ("H100", "H100 and memory >= 20GB and units == 32", 0),
        ("2xH100", "count >= 2", 2),
    ] {
        on(machine).run(&format!("run --share 4 '{needs}' -- true")).exits(code);
    }
    let exclusive =
        json!({"platform": "cuda", "name": "H100", "facts": {"compute_mode": "exclusive"}});
    let scratch =
        on("").machine(json!({"devices": [exclusive, {"platform": "cuda", "name": "L4"}]}));
    scratch.run("run --share 2 H100 -- true").exits(1).says("exclusive compute mode");
    scratch.run("run --share 2 cuda -- printenv CUDA_VISIBLE_DEVICES").exits(0).says("1\n");
}

#[test]
fn the_configuration_reaches_the_command() {
    let scratch = on("L4").file("ci/gates.toml", "[define]\nmine = 'L4'");
    scratch.run("run --config ci/gates.toml mine -- sh -c 'cd / && hwpolicy eval mine'").exits(0);
    scratch.env("HWPOLICY_CONFIG", "gone.toml").run("eval cuda").exits(2).says("HWPOLICY_CONFIG");
}

#[test]
fn a_holder_with_no_notice_is_still_shown() {
    let script = "mkdir locks; flock locks/cuda-1 hwpolicy leases --json";
    let holders = column(on("2xL4").shell(script).rows(), "holders");
    assert_eq!((&holders[0], &holders[1][0]["pid"]), (&json!([]), &json!(0)));
}

#[test]
fn a_notice_that_cannot_be_written_is_an_error() {
    let script = "trap '' XFSZ; ulimit -f 0; hwpolicy run --machine L4 cuda -- echo ran";
    let ran = on("").shell(script).exits(2).says("cannot keep leases in");
    assert_eq!(ran.stdout, "");
}

#[test]
fn other_users_can_reach_a_new_lock_folder_whatever_the_umask() {
    let script = "umask 077; hwpolicy run cuda -- stat -c %a a a/b a/b/locks";
    let ran = on("L4").env("HWPOLICY_LOCK_DIR", "a/b/locks").shell(script).exits(0);
    assert_eq!(ran.stdout, "755\n755\n1777\n");
}
