"""`--hw-workers` and `--hw-tests`."""

import json
import os
import signal
import subprocess
import sys

import hwpolicy
import pytest

# A stand-in for a GPU context, which has all of a worker's devices from first use until it dies.
CONTEXT = """
import fcntl, subprocess, time

held = {}

def use(count):
    devices = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    for device in set(devices) - set(held):
        held[device] = open(f"device-{device}", "w")
        fcntl.flock(held[device], fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert len(devices) == count == len(hwpolicy.devices())
    time.sleep(0.02)
"""


def test_no_two_workers_share_a_device_even_after_a_crash(suite):
    source = """
SIZES = [(1, 1), (2, 2), (3, 4), (4, 4), (8, 0)] * 5
CASES = [pytest.param(has, marks=pytest.mark.needs(f"count >= {needs}")) for needs, has in SIZES]
@pytest.mark.parametrize("has", CASES)
def test_sized(has): use(has)

@pytest.mark.parametrize("n", range(8))
def test_plain(n): use(1)

@hwpolicy.hardware_test(res={"cuda": "H100"}, num_cards=2)
def test_routed(): use(2)

@pytest.mark.needs("count >= 2")
def test_crashes():
    use(2)
    os._exit(1)

@hwpolicy.needs("count >= 2")
def test_decorated(): use(2)

def test_asks_too_late(): hwpolicy.require("count >= 2")
"""
    result = suite(CONTEXT + source, "--hw-machine=4xL4", "--hw-workers", "-n2")
    result.assert_outcomes(passed=30, skipped=5, failed=2)


def test_a_test_goes_to_its_kind_of_device_and_the_run_holds_a_lease(suite):
    source = """
@pytest.mark.needs("H100")
def test_second(hw_devices):
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "1" and hw_devices[0].ordinal == 0

def test_lease():
    run = [hwpolicy._client.binary(), *"run --machine=L4,H100 --timeout=0 cuda -- true".split()]
    stranger = {"HWPOLICY_LOCK_DIR": os.environ["HWPOLICY_LOCK_DIR"]}
    assert subprocess.run(run).returncode == 0
    assert subprocess.run(run, env=stranger).returncode == 99
"""
    suite(CONTEXT + source, "--hw-machine=L4,H100", "--hw-workers").assert_outcomes(passed=2)
    assert suite(CONTEXT + source, "--hw-machine=L4", "--hw-workers", "-k", "nothing").ret == 5
    suite("def test_a(): pass", "--hw-machine=cpu", "--hw-workers").assert_outcomes(passed=1)


def test_a_shard_runs_exactly_its_list(suite, pytester):
    source = (
        "def test_a(): pass\ndef test_b(): 1 / 0\n@pytest.mark.needs('rocm')\ndef test_c(): pass"
    )

    def shard(*names):
        rows = [json.dumps({"id": f"test_it.py::{name}"}) for name in names]
        (pytester.path / "shard.jsonl").write_text("\ufeff" + "\r\n\r\n".join(rows))
        return suite(source, "--hw-machine=L4", "--hw-tests=shard.jsonl")

    shard("test_a").assert_outcomes(passed=1, deselected=2)
    assert shard("test_a", "test_c").ret == 1
    missing = shard("test_a", "test_gone")
    assert missing.ret == 2 and "test_gone" in missing.stdout.str()


def test_workers_that_die_at_import_end_the_run(suite):
    result = suite("os._exit(3)", "--hw-machine=L4", "--hw-workers")
    assert result.ret != 0 and "maximum crashed workers" in result.stdout.str()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_the_lease_lasts_as_long_as_any_worker(tmp_path, ending):
    (tmp_path / "test_it.py").write_text("""
import os, signal
def test_slow():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open("started", "w") as pipe: pipe.write(str(os.getpid()))
    signal.pause()
""")
    os.mkfifo(tmp_path / "started")
    command = [sys.executable, "-m", "pytest", "--hw-machine=L4", "--hw-workers"]
    other = [hwpolicy._client.binary(), "run", "--machine=L4", "cuda"]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as run:
        worker = int((tmp_path / "started").read_text())
        os.kill(worker, signal.SIGSTOP)
        # Ctrl-C reaches the whole group.
        (os.killpg if ending == signal.SIGINT else os.kill)(run.pid, ending)
        try:
            assert subprocess.call([*other, "--timeout=1", "--", "true"]) == 99
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert subprocess.call([*other, "--timeout=60", "--", "true"]) == 0


def test_a_crashed_test_can_be_run_again(suite):
    source = """
def test_crashes_once():
    if not os.path.exists("crashed"):
        open("crashed", "w")
        os._exit(1)
"""
    result = suite(source, "--hw-machine=L4", "--hw-workers", "--reruns=1")
    assert result.ret == 0 and result.parseoutcomes() == {"passed": 1, "rerun": 1}


def test_the_workers_are_capped_and_the_largest_stays(suite):
    source = """
CASES = [pytest.param(n, marks=pytest.mark.needs(f"count >= {n}")) for n in (1, 2, 72)]
@pytest.mark.parametrize("has", CASES)
def test_sized(has): assert len(hwpolicy.devices()) == has
"""
    result = suite(source, "--hw-machine=72xL4", "--hw-workers", "--hw-max-workers=3")
    result.assert_outcomes(passed=3)
    assert "3 workers" in result.stdout.str()

    alike = dict(platform="cuda", model="l4", arch=None, partition=None, withheld=None)
    rows = [{"index": index, **alike} for index in range(72)]
    sets = hwpolicy._placement.device_sets(rows, hwpolicy.pytest_plugin.DEFAULT_MAX_WORKERS)
    assert len(sets) == 32 and set(map(len, sets)) == {1, 2, 4, 8, 16, 32, 64, 72}


@pytest.mark.parametrize("dist", ["no", "loadgroup", "loadfile", "loadscope"])
def test_a_group_runs_on_one_worker_that_suits_it_all(suite, dist):
    source = """
if DIST in ("no", "loadgroup"): pytestmark = pytest.mark.xdist_group("server")
seen = []
@pytest.mark.parametrize("n", range(6))
def test_small(n):
    assert seen == list(range(n))
    seen.append(n)
@pytest.mark.needs("count >= 2")
def test_large(): assert len(seen) == 6
@pytest.mark.needs("rocm")
def test_skipped(): pass
"""
    options = ["--hw-machine=2xL4", "--hw-workers", f"--dist={dist}"]
    suite(f"DIST = {dist!r}" + source, *options).assert_outcomes(passed=7, skipped=1)


def test_what_workers_cannot_do_is_refused(suite):
    source = """
pytestmark = pytest.mark.xdist_group("both")
@pytest.mark.needs("L4")
def test_a(): pass
@pytest.mark.needs("H100")
def test_b(): pass
"""
    result = suite(source, "--hw-machine=L4,H100", "--hw-workers")
    result.assert_outcomes(errors=2)
    assert "every test of the group both" in result.stdout.str()
    for option in ["--dist=each", "--hw-max-workers=0"]:
        assert suite(source, "--hw-machine=L4", "--hw-workers", option).ret == 4


def test_a_skip_that_the_narrower_mask_caused_is_reported(suite):
    source = """
import unittest
COUNT = len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
@pytest.mark.skipif(COUNT < 2, reason="two")
def test_two(): pass
class TestOld(unittest.TestCase):
    @unittest.skipIf(COUNT < 2, "two")
    def test_two(self): pass
@pytest.mark.skipif(COUNT < 4, reason="four")
def test_four(): pass
def test_body(): pytest.skip("in the body")
"""
    result = suite(source, "--hw-machine=2xL4", "--hw-workers", "--hw-max-skips=1")
    result.stdout.fnmatch_lines(["*because of --hw-workers*", "*test_two", "*test_two"])
    result.stdout.fnmatch_lines(["*1  in the body"])
    assert result.ret == 1 and "2 skips for hardware" in result.stdout.str()
    assert "test_four" not in result.stdout.str()


def test_a_module_that_only_some_workers_skip_is_named(suite):
    source = """
if "," not in os.environ["CUDA_VISIBLE_DEVICES"]: pytest.skip(allow_module_level=True)
def test_pair(): pass
"""
    result = suite(source, "--hw-machine=2xL4", "--hw-workers")
    assert result.ret == 4 and "test_it.py::test_pair" in result.stderr.str()
