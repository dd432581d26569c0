"""`--hw-workers` and `--hw-tests`."""

import json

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
