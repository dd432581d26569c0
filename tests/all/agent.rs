//! What a long-lived agent asks of `hwpolicy serve`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::run::{comes_free, holder, is_held, on};
use crate::support::{BINARY, Scratch, column};

/// A running `serve`. Dropping it kills it.
pub struct Server {
    process: Child,
    responses: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { responses: BufReader::new(process.stdout.take().unwrap()), process }
    }

    fn in_folder(scratch: &Scratch) -> Self {
        let mut command = scratch.command(BINARY);
        command.arg("serve");
        Self::start(command)
    }

    pub fn send(&mut self, request: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{request}").unwrap();
    }

    pub fn receive(&mut self) -> Value {
        serde_json::from_str(&(&mut self.responses).lines().next().unwrap().unwrap()).unwrap()
    }

    #[track_caller]
    fn result(&mut self, request: Value) -> Value {
        self.send(request);
        let mut response = self.receive();
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    #[track_caller]
    fn error(&mut self, request: Value) -> String {
        self.send(request);
        self.receive()["error"]["reason"].as_str().unwrap().into()
    }

    fn verdict(&mut self, needs: &str) -> Value {
        self.result(json!({"op": "eval", "needs": needs}))["verdict"].take()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn lease(name: &str, needs: &str, timeout: f64) -> Value {
    json!({"op": "lease", "name": name, "needs": needs, "timeout": timeout})
}

fn release(name: &str) -> Value {
    json!({"op": "release", "name": name})
}

#[test]
fn a_lease_keeps_out_others_until_it_is_released_or_its_server_ends() {
    let scratch = on("L4,H100");
    let mut server = Server::in_folder(&scratch);
    let held = server.result(lease("a", "H100", 0.0));
    assert_eq!((&held["state"], &held["devices"]), (&json!("held"), &json!([1])));
    assert_eq!(held["env"]["CUDA_VISIBLE_DEVICES"], "1");
    assert!(is_held(&scratch, "H100"));
    assert_eq!(server.result(json!({"op": "leases"}))[1]["holders"][0]["command"], "a");

    assert!(server.error(lease("a", "L4", 0.0)).contains("named `a` already"));
    assert!(server.error(lease("b", "H10O", 0.0)).contains("unknown word"));
    assert!(server.error(lease("b", "L4", -1.0)).contains("timeout"));
    for (needs, timeout, state) in [
        ("H100", 0.0, "busy"),
        ("H100", 0.1, "busy"),
        ("rocm", 9.0, "skip"),
        ("sw.x > 1", 9.0, "undecided"),
    ] {
        assert_eq!(server.result(lease("b", needs, timeout))["state"], state);
    }

    assert_eq!(server.result(release("a")), json!({"released": true}));
    assert_eq!(server.result(release("a")), json!({"released": false}));
    assert_eq!(server.result(lease("a", "H100", 0.0))["state"], "held");
    drop(server);
    assert!(comes_free(&scratch, "H100"));
}

#[test]
fn a_run_inside_a_lease_keeps_its_device_after_the_release() {
    for share in [Value::Null, json!(2)] {
        let scratch = on("MI300X");
        let mut server = Server::in_folder(&scratch);
        let env = server
            .result(json!({"op": "lease", "name": "a", "needs": "rocm", "share": share}))["env"]
            .take();
        let mut inside = on("MI300X");
        for (variable, value) in env.as_object().unwrap() {
            inside = inside.env(variable, value.as_str().unwrap());
        }
        let mut nested = holder(&inside, "rocm");
        server.result(release("a"));
        for options in ["rocm", "--share 2 rocm", "--share 4 rocm"] {
            assert!(is_held(&scratch, options), "{options} beside the share {share}");
        }
        nested.wait().unwrap();
        assert!(comes_free(&scratch, "rocm"));
    }
}

#[test]
fn a_waiting_lease_holds_up_no_other_request() {
    let scratch = on("L4");
    let mut other = holder(&scratch, "cuda");
    let mut server = Server::in_folder(&scratch);
    for name in ["first", "second", "third"] {
        server.send(lease(name, "cuda", 600.0));
    }
    assert_eq!(server.verdict("L4"), "run");
    let next_two = |server: &mut Server| {
        let mut results = [(); 2].map(|()| server.receive()["result"].take());
        results.sort_by_key(|result| result["name"].is_null());
        [&results[0]["name"], &results[0]["state"], &results[1]["released"]].map(Value::clone)
    };

    server.send(release("first"));
    assert_eq!(next_two(&mut server), [json!("first"), json!("cancelled"), json!(true)]);
    other.wait().unwrap();
    let granted = server.receive();
    assert_eq!(
        (&granted["result"]["name"], &granted["result"]["state"]),
        (&json!("second"), &json!("held"))
    );

    drop(server.process.stdin.take());
    assert_eq!(server.receive()["result"]["state"], "cancelled");
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn a_polled_lease_is_answered_in_order() {
    let scratch = on("L4");
    let mut server = Server::in_folder(&scratch);
    server.result(lease("a", "cuda", 0.0));
    let polled = json!({"op": "lease", "name": "b", "needs": "cuda", "poll": true});
    let poll = json!({"op": "poll", "name": "b"});
    assert_eq!(server.result(polled)["state"], "waiting");
    assert_eq!(server.result(poll.clone())["state"], "waiting");
    server.result(release("a"));
    assert_eq!(server.result(poll.clone())["state"], "held");
    server.result(release("b"));
    assert!(server.error(poll).contains("no lease named `b`"));
}

#[test]
fn it_probes_again_only_when_asked() {
    let gpu = |facts: Value| json!({"devices": [{"platform": "cuda", "facts": facts}]});
    let scratch = Scratch::new().machine(gpu(json!({})));
    let mut server = Server::in_folder(&scratch);
    assert_eq!(server.verdict("cuda"), "run");
    let scratch = scratch.machine(gpu(json!({"error": "GPU is lost"})));
    assert_eq!(server.verdict("cuda"), "run");
    assert_eq!(column(server.result(json!({"op": "probe"})), "broken"), json!(["GPU is lost"]));
    assert_eq!(server.verdict("cuda"), "undecided");

    let _scratch = scratch.file("machine.json", "{");
    server.error(json!({"op": "probe"}));
    assert!(server.error(json!({"op": "devices"})).contains("machine.json"));
}

#[test]
fn a_bad_configuration_leaves_the_earlier_one_in_force() {
    let mut scratch = on("L4").config("[define]\nmine = 'H100'");
    let mut server = Server::in_folder(&scratch);
    server.result(json!({"op": "set", "facts": {"sw.cuda": "12.8"}}));
    for bad in ["[defin]", "[define]\nmine = 'H10O'", "[[policy]]\npath = 'gone.wasm'"] {
        scratch = scratch.config(bad);
        let reason = server.error(json!({"op": "reload"}));
        assert!(reason.contains("the earlier configuration stays in force"), "{reason}");
        assert_eq!(server.verdict("mine"), "skip");
    }
    let _scratch = scratch.config("[define]\nmine = 'L4'\n[set]\nsw.cuda = '11.0'");
    server.result(json!({"op": "reload"}));
    assert_eq!(server.verdict("mine and sw.cuda >= 12"), "run");
    server.result(json!({"op": "unset", "facts": ["sw.cuda"]}));
    assert_eq!(server.verdict("sw.cuda >= 11"), "undecided");
}

#[test]
fn facts_are_set_and_unset_on_a_device() {
    let device = |at: u32| json!({"platform": "cuda", "uuid": format!("GPU-{at}")});
    let scratch = Scratch::new()
        .machine(json!({"devices": [device(0), device(1)]}))
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'");
    let mut server = Server::in_folder(&scratch);
    let judged = |server: &mut Server| {
        let on = |device: u32| json!({"needs": "acme.burned_in", "among": [device]});
        column(server.result(json!({"op": "batch", "tests": [on(0), on(1)]})), "verdict")
    };

    server.result(json!({"op": "set", "facts": {"GPU-0:acme.burn_in": "passed"}}));
    let partly_wrong = json!({"1:acme.burn_in": "passed", "7:acme.burn_in": "passed"});
    let reason = server.error(json!({"op": "set", "facts": partly_wrong}));
    assert!(reason.contains("no device `7`"), "{reason}");
    assert_eq!(judged(&mut server), json!(["run", "undecided"]));
    server.result(json!({"op": "unset", "facts": ["0:acme.burn_in"]}));
    assert_eq!(judged(&mut server), json!(["undecided", "undecided"]));
}
