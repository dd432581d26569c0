"""Leases from Python, and the two example agents."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading

import hwpolicy
import pytest


def run_status(machine, needs, timeout):
    options = [f"--machine={machine}", f"--timeout={timeout}"]
    return subprocess.call([hwpolicy._client.binary(), "run", *options, needs, "--", "true"])


def until_awaited(client):
    while not client.request("leases")[0]["waiters"]:
        pass


def test_a_lease_lasts_for_its_block(monkeypatch):
    monkeypatch.setattr(hwpolicy._client, "shared", hwpolicy.Client(["--machine=L4,2xH100"]))
    with hwpolicy.lease("count >= 2", timeout=0, holder="mine") as held:
        assert held.devices == (1, 2) and held.env["CUDA_VISIBLE_DEVICES"] == "1,2"
        assert hwpolicy.leases()[1]["holders"][0]["command"] == "mine"
        assert run_status("L4,2xH100", "H100", 0) == 99
        for needs, error in [
            ("H100", hwpolicy.Busy),
            ("rocm", hwpolicy.Unmet),
            ("sw.x > 1", hwpolicy.Undecided),
            ("H10O", hwpolicy.Invalid),
        ]:
            with pytest.raises(hwpolicy.Error) as raised:
                hwpolicy.lease(needs, timeout=0.05)
            assert raised.type is error
    assert run_status("L4,2xH100", "count >= 2", 0) == 0
    held.release()


def test_a_wait_holds_up_no_other_thread_and_can_be_given_up():
    client, give_up, raised = hwpolicy.Client(["--machine=L4"]), threading.Event(), []

    def wait():
        with pytest.raises(hwpolicy.Busy, match="given up") as error:
            client.lease("cuda", give_up=give_up)
        raised.append(error)

    with client.lease("cuda"):
        waiter = threading.Thread(target=wait)
        waiter.start()
        until_awaited(client)
        give_up.set()
        waiter.join()
        assert raised and not client.request("leases")[0]["waiters"]


def test_an_interrupted_request_costs_no_lease():
    client = hwpolicy.Client(["--machine=L4"])

    def interrupt(*_):
        raise KeyboardInterrupt

    with client.lease("cuda"):
        server = client._child.process
        server.send_signal(signal.SIGSTOP)
        earlier = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            client.request("about")
        signal.signal(signal.SIGALRM, earlier)
        server.send_signal(signal.SIGCONT)
        assert client.request("leases")[0]["holders"][0]["pid"] == server.pid


def test_a_lease_ends_with_its_holder_though_a_fork_lives_on():
    program = """
import os, sys, hwpolicy
held = hwpolicy.Client(["--machine=L4"]).lease("cuda")
if os.fork() == 0:
    held.release()
    print(flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as holder:
        holder.stdout.readline()
        assert run_status("L4", "cuda", 0) == 99
        holder.kill()
        assert run_status("L4", "cuda", 60) == 0


@pytest.mark.parametrize("language", ["python", "rust"])
def test_the_example_agent(language, repository, tmp_path):
    def write_machine(*facts):
        devices = [{"platform": "cuda", "name": "L4", "facts": own} for own in facts]
        (tmp_path / "draft").write_text(json.dumps({"format": 1, "devices": devices}))
        (tmp_path / "draft").replace(tmp_path / "machine.json")

    def tell(line, *expected):
        print(line, file=agent.stdin, flush=True)
        missing = set(expected)
        while missing:
            assert (said := agent.stdout.readline()), missing
            missing = {start for start in missing if not said.startswith(start)}

    command = {
        "python": [sys.executable, repository / "host/examples/ci_agent.py"],
        "rust": [repository / "target/debug/examples/ci_agent"],
    }[language]
    write_machine({}, {})
    os.mkfifo(tmp_path / "meeting")
    env = os.environ | {"HWPOLICY_MACHINE": "machine.json"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=env, **pipes) as agent:
        # Neither of these two can end unless both run at once.
        tell("a: cuda: echo $CUDA_VISIBLE_DEVICES >meeting", "a: started on devices [0]")
        tell("b: cuda: test $(cat meeting)$CUDA_VISIBLE_DEVICES = 01", "a: passed", "b: passed")
        tell("c: rocm: false", "c: left for another agent")

        write_machine({"error": "GPU is lost"}, {})
        tell("d: cuda: true", "d: started on devices [1]", "needs repair: device 0 is broken")

        (tmp_path / "hwpolicy.toml").write_text("[defin]")
        tell("reload", "not reloaded")
        (tmp_path / "hwpolicy.toml").write_text("[define]\nsmall = 'L4'")
        tell("reload", "reloaded")
        tell("e: small: exit 3", "e: failed; exit status: 3")
        agent.stdin.close()
        assert agent.wait() == 1


def test_a_lease_that_was_lost_says_so_and_facts_outlast_the_child():
    client = hwpolicy.Client(["--machine=L4"])
    client.request("set", facts={"sw.cuda": "12.8", "sw.hip": "6.4"})
    client.request("unset", facts=["sw.hip"])
    with pytest.raises(hwpolicy.Undecided, match="lost"), client.lease("L4", timeout=float("inf")):
        client._child.process.kill()
    verdicts = client.judge([{"needs": "sw.cuda >= 12"}, {"needs": "sw.hip >= 6"}])
    assert [verdict.verdict for verdict in verdicts] == ["run", "undecided"]


def test_ctrl_c_reaches_a_command_that_leaves_the_terminals_group():
    run = [hwpolicy._client.binary(), "run", "--machine=L4", "--descendants=wait", "cuda", "--"]
    process, terminal = pty.fork()
    if process == 0:
        os.execv(run[0], [*run, "timeout", "60", "sh", "-c", "echo; exec sleep 60"])
    os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) in (-signal.SIGINT, 130)


def test_a_label_opens_a_reserved_device(repository, tmp_path):
    plugin = repository / "tests/released/1/quarantine.wasm"
    config = f"[[policy]]\npath = '{plugin}'\nsettings.reserved.H100 = 'big'"
    (tmp_path / "hwpolicy.toml").write_text(config)
    client = hwpolicy.Client(["--machine=H100"], str(tmp_path))
    with pytest.raises(hwpolicy.Unmet, match="withheld"):
        client.lease("cuda")
    assert client.lease("cuda", labels=["big"]).devices == (0,)
