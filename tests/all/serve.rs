//! `hwpolicy serve`, and the library's promises to threads.

use serde_json::{Value, json};

use crate::drivers::NVML;
use crate::support::{Scratch, column};

fn serve(scratch: Scratch, options: &str, input: impl AsRef<[u8]>) -> Vec<Value> {
    scratch.file("in", input).shell(&format!("hwpolicy serve {options} <in")).exits(0).rows()
}

#[test]
fn every_operation_answers_as_its_command_does() {
    let scratch = || Scratch::new().env("HWPOLICY_MACHINE", "2xMI300X");
    for (request, command, is_list) in [
        (json!({"op": "devices"}), "devices", true),
        (json!({"op": "snapshot"}), "snapshot", false),
        (json!({"op": "doctor"}), "doctor", true),
        (json!({"op": "archs", "needs": "mfma", "local": true}), "archs --local mfma", true),
        (
            json!({"op": "marks", "res": [["rocm", "MI325"]], "cards": {"rocm": 2}}),
            "marks --res rocm=MI325 --cards 2",
            false,
        ),
        (
            json!({"op": "plan", "kind": "min-count", "items": [8], "options": {"max-groups": 2}}),
            "plan --min-count 8 --max-groups 2",
            false,
        ),
    ] {
        let rows = scratch().run(&format!("{command} --json")).exits(0).rows();
        let expected = if is_list { rows.into() } else { rows[0].clone() };
        assert_eq!(serve(scratch(), "", request.to_string()), [json!({"result": expected})]);
    }
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_an_answer() {
    let input = [
        &b"\xef\xbb\xbf{\"id\": 1, \"op\": \"evl\"}\r\n\n\xff\n[\n"[..],
        br#"{"id": "x", "op": "eval", "nedes": "cuda"}"#,
        b"\n",
        &vec![b' '; 65 << 20],
        b"x\n",
        br#"{"op": "plan", "kind": "equal", "items": [0]}"#,
        b"\n",
        br#"{"id": 2, "op": "eval", "needs": "cuda"}"#,
    ];
    let rows = serve(Scratch::new(), "--machine L4", input.concat());
    assert_eq!(column(&*rows, "id"), json!([1, null, null, "x", null, null, 2]));
    let kinds = column(column(&*rows, "error"), "kind");
    assert_eq!(
        kinds,
        json!(["invalid", "invalid", "invalid", "invalid", "invalid", "refused", null])
    );
    assert_eq!(rows[3]["error"]["reason"], "unknown key `nedes`; did you mean `needs`?");
    assert_eq!(rows[6]["result"]["verdict"], "run");
}

#[test]
fn the_machine_is_probed_once() {
    let script = r#"
        ask() { echo "$1" >&"${COPROC[1]}"; read -r line <&"${COPROC[0]}"; echo "$line"; }
        coproc hwpolicy serve --platform cuda
        ask '{"op": "eval", "needs": "count == 8 and sw.x == 1"}'
        rm libnvidia-ml.so.1
        ask '{"op": "set", "facts": {"sw.x": "1"}}'
        ask '{"op": "eval", "needs": "count == 8 and sw.x == 1"}'"#;
    let rows = Scratch::new().driver(NVML, "").shell(script).exits(0).rows();
    assert_eq!(column(column(rows, "result"), "verdict"), json!(["undecided", null, "run"]));
}

#[test]
fn a_leading_test_counts_only_an_unbroken_run_from_the_first_device() {
    let h100 = |free| json!({"platform": "cuda", "name": "H100", "free_memory_mib": free});
    let amd = json!({"platform": "rocm", "arch": "gfx942"});
    let judge = crate::support::judge(
        &crate::support::engine(),
        json!({"devices": [h100(9000), h100(1), h100(9000), amd]}),
    );
    for (needs, devices) in [
        ("free_memory > 1GB", vec![0]),
        ("free_memory > 1GB and count >= 2", vec![]),
        ("free_memory < 1GB and cuda", vec![]),
        ("count == 3", vec![0, 1, 2]),
        ("rocm", vec![3]),
    ] {
        assert_eq!(
            judge.eval(hwpolicy::Test::new(needs).leading()).unwrap().devices,
            devices,
            "{needs}"
        );
    }
}

const _: fn() = || {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(hwpolicy::Engine, hwpolicy::Judge, hwpolicy::Session, hwpolicy::Error)>();
};
