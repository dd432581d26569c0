//! `hwpolicy run`, `leases` and `ctest`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, column};

fn on(machine: &str) -> Scratch {
    Scratch::new().env("HWPOLICY_LOCK_DIR", "locks").env("HWPOLICY_MACHINE", machine)
}

/// Starts `run OPTIONS -- sh -c SCRIPT`, whose input and output are ours.
fn start(scratch: &Scratch, options: &str, script: &str) -> Child {
    let mut command = scratch.command(BINARY);
    command.arg("run").args(shlex::split(options).unwrap()).args(["--", "bash", "-c", script]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn first_line(child: &mut Child) -> String {
    BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
}

/// A run that has its lease, and ends when its input does.
fn holder(scratch: &Scratch, options: &str) -> Child {
    let mut child = start(scratch, options, "echo; exec cat");
    first_line(&mut child);
    child
}

/// Whether a run gets its devices. A lease ends a moment after its command, so this waits for that.
fn comes_free(scratch: &Scratch, options: &str) -> bool {
    scratch.run(&format!("run --timeout 60 {options} -- true")).code == Some(0)
}

fn is_held(scratch: &Scratch, options: &str) -> bool {
    let ran = scratch.run(&format!("run --timeout 0.2 {options} -- true"));
    ran.code == Some(99) && ran.stderr.contains("no device came free")
}

fn variables(snapshot: Value, needs: &str) -> String {
    let script =
        format!("hwpolicy run '{needs}' -- env | grep -E '_VISIBLE_|AFFINITY' | sort | xargs");
    on("").machine(snapshot).shell(&script).stdout.trim().into()
}

#[test]
fn the_command_sees_the_fewest_devices_inside_any_mask() {
    let nvidia = |at: u32| json!({"platform": "cuda", "name": "H100", "uuid": format!("GPU-{at}"), "links": [at ^ 2]});
    let nvidia: Value = (0..4).map(nvidia).collect();
    let amd = json!({"platform": "rocm", "arch": "gfx942"});
    let tile = |card| json!({"platform": "xpu", "pci_address": format!("0000:0{card}:00.0")});
    let plain = |platform| json!(vec![json!({"platform": platform}); 3]);
    for (devices, env, needs, expected) in [
        (
            nvidia.clone(),
            json!({"CUDA_VISIBLE_DEVICES": "3,0"}),
            "cuda",
            "CUDA_VISIBLE_DEVICES=GPU-3",
        ),
        (nvidia.clone(), json!({}), "linked >= 2", "CUDA_VISIBLE_DEVICES=GPU-0,GPU-2"),
        (nvidia, json!({}), "count >= 4 or sm_90", "CUDA_VISIBLE_DEVICES=GPU-0"),
        (
            json!([amd, amd, amd, amd]),
            json!({"ROCR_VISIBLE_DEVICES": "3,2,1", "CUDA_VISIBLE_DEVICES": "1,2"}),
            "count >= 2",
            "CUDA_VISIBLE_DEVICES=0,1 HIP_VISIBLE_DEVICES=0,1 ROCR_VISIBLE_DEVICES=2,1",
        ),
        (
            json!([{"platform": "cuda"}, amd, tile(1)]),
            json!({}),
            "rocm",
            "CUDA_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=0 ZE_AFFINITY_MASK=1",
        ),
        (
            json!([tile(1), tile(1), tile(2), tile(2)]),
            json!({"ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE", "ZE_AFFINITY_MASK": "1"}),
            "xpu",
            "ZE_AFFINITY_MASK=1.0",
        ),
        (
            plain("npu"),
            json!({"ASCEND_RT_VISIBLE_DEVICES": "1,2"}),
            "count >= 2",
            "ASCEND_RT_VISIBLE_DEVICES=1,2",
        ),
        (plain("musa"), json!({"MUSA_VISIBLE_DEVICES": "2,0"}), "musa", "MUSA_VISIBLE_DEVICES=2"),
    ] {
        assert_eq!(variables(json!({"devices": devices, "env": env}), needs), expected, "{needs}");
    }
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
fn sixty_four_runs_never_share_a_device_though_some_are_killed() {
    // Each command checks that the last user of each of its devices has ended. It then appends its
    // own id: a kill in the middle of a rewrite would leave an empty file, and a false alarm.
    let script = r#"for device in ${CUDA_VISIBLE_DEVICES//,/ }; do
            mapfile -t users <"use-$device"
            read -r _ _ state _ <"/proc/${users[-1]}/stat" && [ "$state" != Z ] && echo "$device" >>shared
            echo $$ >>"use-$device"
        done; read -rt 0.03; exit 0"#;
    let scratch =
        (0..8).fold(on("8xH100"), |all, device| all.file(&format!("use-{device}"), "0\n"));
    let mut rng = fastrand::Rng::with_seed(7);
    let mut runs: Vec<_> = (0..64)
        .map(|_| {
            start(
                &scratch,
                &format!("'count >= {}'", rng.choice([1, 1, 2, 3, 4, 8]).unwrap()),
                script,
            )
        })
        .collect();
    let _inputs: Vec<_> = runs.iter_mut().map(|run| run.stdin.take()).collect();
    let killed = rng.choose_multiple(0..64, 12);
    for &victim in &killed {
        std::thread::sleep(Duration::from_millis(rng.u64(..60)));
        runs[victim].kill().unwrap();
    }
    for (at, run) in runs.iter_mut().enumerate() {
        assert!(run.wait().unwrap().success() || killed.contains(&at));
    }
    assert!(!scratch.path("shared").exists());
    assert!(fs::read_to_string(scratch.path("use-0")).unwrap().lines().count() > 10);
    assert!(comes_free(&scratch, "'count >= 8'"));
}
