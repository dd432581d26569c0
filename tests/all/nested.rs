//! Leases inside leases, and the processes that a command leaves behind.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use crate::run::{comes_free, first_line, holder, is_held, on, start};

#[test]
fn a_share_inside_a_share_stays_inside_it() {
    let scratch = on("MI300X");
    let mut first_half = holder(&scratch, "--share 2 rocm");
    for (inner, mask) in [
        ("--share 2 rocm --", "0:152-227"),
        ("--share 3 rocm --", "0:152-201"),
        ("rocm --", "0:152-303"),
        (
            "rocm -- hwpolicy run --share 2 rocm -- hwpolicy run --share 2 'units == 38' --",
            "0:152-189",
        ),
    ] {
        let script = format!("run --share 2 rocm -- hwpolicy run {inner} printenv HSA_CU_MASK");
        assert_eq!(scratch.run(&script).exits(0).stdout, format!("{mask}\n"), "{inner}");
    }
    scratch.run("run --share 2 rocm -- hwpolicy run 'units >= 200' -- true").exits(77);
    let unknown =
        "run --share 2 rocm -- env -u HWPOLICY_SHARE_PATH hwpolicy run --share 2 rocm -- true";
    scratch.run(unknown).exits(2).says("extent is unknown");
    first_half.wait().unwrap();
}

#[test]
fn a_nested_run_keeps_its_device_when_its_parent_ends() {
    let scratch = on("L4");
    let mut parent =
        start(&scratch, "cuda", "hwpolicy run cuda -- sh -c 'echo; exec cat' <&0 & wait");
    first_line(&mut parent);
    let input = parent.stdin.take();
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert!(is_held(&scratch, "cuda"));
    // This is all that the first release would look at.
    scratch.shell("flock --nonblock locks/cuda-0 true").exits(1);
    drop(input);
    assert!(comes_free(&scratch, "cuda"));
}

#[test]
fn the_variables_of_a_lease_that_has_ended_give_no_right_to_its_device() {
    let scratch = on("L4");
    let printed = scratch.run("run cuda -- printenv HWPOLICY_LEASE HWPOLICY_LEASE_ID").stdout;
    let (lease, id) = printed.trim().split_once('\n').unwrap();
    let mut next_job = holder(&scratch, "cuda");
    let scratch = scratch.env("HWPOLICY_LEASE", lease);
    assert!(is_held(&scratch, "cuda"));
    let scratch = scratch.env("HWPOLICY_LEASE_ID", id);
    assert!(is_held(&scratch, "cuda"));
    next_job.wait().unwrap();

    let mut stale = holder(&scratch, "cuda");
    assert!(is_held(&scratch.env("HWPOLICY_LEASE", ""), "cuda"));
    stale.wait().unwrap();
}

#[test]
fn the_variables_of_a_share_that_has_ended_confine_no_whole_lease() {
    let scratch = on("MI300X").env("HWPOLICY_LEASE", ".in0:rocm-0").env("HSA_CU_MASK", "0:0-151");
    scratch.run("run rocm -- true").exits(2).says("a share that has ended");
    scratch.run("run --share 4 rocm -- printenv HSA_CU_MASK").exits(0).says("0:0-75");
}

#[test]
fn a_descendant_needs_no_id_to_lease_inside_its_parent() {
    let inner = "env -u HWPOLICY_LEASE_ID hwpolicy run --timeout 0 cuda -- true";
    on("L4").run(&format!("run cuda -- sh -c 'cd /; {inner}; exit $?'")).exits(0);
}

/// Leaves behind, in a session of its own, a process that has no trace of the lease. That prints
/// its id, and runs until our input ends.
const LEAVES_A_DAEMON: &str = r#"for fd in {3..30}; do exec {fd}<&-; done
    env -i setsid sh -c 'echo $$; exec cat' <&0 &"#;

#[test]
fn with_wait_the_lease_lasts_until_the_last_descendant_has_ended() {
    let scratch = on("L4");
    let mut run = start(&scratch, "--descendants wait cuda", &format!("{LEAVES_A_DAEMON} exit 5"));
    first_line(&mut run);
    assert!(is_held(&scratch, "cuda"));
    assert_eq!(run.wait().unwrap().code(), Some(5));
    scratch.run("run --timeout 0 cuda -- true").exits(0);

    let mut run = start(&scratch, "--descendants wait cuda", &format!("{LEAVES_A_DAEMON} wait"));
    first_line(&mut run);
    let input = run.stdin.take();
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(is_held(&scratch, "cuda"));
    drop(input);
    assert!(comes_free(&scratch, "cuda"));
}

#[test]
fn with_end_no_descendant_outlives_the_lease() {
    let scratch = on("L4");
    for signal in [9, 15] {
        let mut run = start(&scratch, "--descendants end cuda", &format!("{LEAVES_A_DAEMON} wait"));
        let daemon = format!("/proc/{}", first_line(&mut run));
        let _input = run.stdin.take();
        scratch.shell(&format!("kill -{signal} {}", run.id())).exits(0);
        assert_eq!(run.wait().unwrap().signal(), Some(signal));
        assert!(comes_free(&scratch, "cuda"));
        assert!(!Path::new(&daemon).exists());
    }
    let stubborn = "run --descendants end cuda -- sh -c \"trap '' TERM; sleep 600 & exit 3\"";
    scratch.run(stubborn).exits(3);

    // A worker is asked to end although its own parent does not.
    let worker = "trap 'echo asked; exit' TERM; echo >ready; while :; do sleep 0.1; done";
    let scratch = scratch.file("worker.sh", worker).file("parent.sh", "trap : TERM; sh worker.sh");
    let script = "mkfifo ready; sh parent.sh & cat ready";
    scratch.run(&format!("run --descendants end cuda -- sh -c '{script}'")).exits(0).says("asked");
    scratch.run("run --descendants end cuda -- ./none").exits(127).says("cannot run");
}

#[test]
fn a_child_that_run_was_started_with_is_not_the_commands() {
    for fate in ["wait", "end"] {
        let run = format!("exec hwpolicy run --descendants {fate} cuda -- echo ran");
        let script = format!("exec > >(cat; echo logged); {run}");
        let ran = on("L4").file("job.sh", script).shell("timeout -s KILL 120 bash job.sh").exits(0);
        assert_eq!(ran.stdout, "ran\nlogged\n");
    }
}
