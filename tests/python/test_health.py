"""Broken devices and MIG instances, under pytest."""

import json

import pytest

GPU = {"platform": "cuda", "name": "NVIDIA L4"}
SICK = {**GPU, "facts": {"recovery_action": "reset"}}


@pytest.fixture
def machine(tmp_path):
    """The option for a machine of these devices."""

    def option(*devices, **more):
        path = tmp_path / "machine.json"
        path.write_text(json.dumps({"format": 1, "devices": devices, **more}))
        return f"--hw-machine={path}"

    return option


def test_a_test_that_would_land_on_a_broken_device_is_an_error(suite, machine):
    source = """
@pytest.mark.needs("cuda")
def test_takes_device_0(): pass

@hwpolicy.hardware_test(res={"cuda": "L4"})
def test_marked(): pass

@pytest.mark.needs("cuda")
def test_chooses(hw_devices):
    assert [device.ordinal for device in hw_devices] == [1]
    assert hwpolicy.devices()[0].broken == "the driver asks for a reset"

def test_unmarked(hw_devices):
    assert [device.ordinal for device in hw_devices] == [1]

@pytest.mark.needs("rocm")
def test_for_another_platform(): pass
"""
    result = suite(source, machine(SICK, GPU))
    result.assert_outcomes(errors=2, passed=2, skipped=1)
    result.stdout.fnmatch_lines(["*device 0 is broken: the driver asks for a reset*"])
    suite(source, machine(SICK)).assert_outcomes(errors=4, skipped=1)


def test_no_worker_gets_a_broken_device(suite, machine):
    source = """
@pytest.mark.parametrize("n", range(6))
def test_plain(n): assert os.environ["CUDA_VISIBLE_DEVICES"] in ("0", "2")

@pytest.mark.needs("count >= 2")
def test_pair(): assert os.environ["CUDA_VISIBLE_DEVICES"] == "0,2"

@pytest.mark.needs("count >= 3")
def test_all(): pass
"""
    suite(source, machine(GPU, SICK, GPU), "--hw-workers").assert_outcomes(passed=7, errors=1)
    result = suite(source, machine(SICK), "--hw-workers")
    assert result.ret == 4 and "no device works" in result.stderr.str()


def test_workers_reach_what_cuda_would_not_list_beside_a_mig_instance(suite, machine):
    source = """
@pytest.mark.needs("L4")
def test_whole(): assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"

@pytest.mark.needs("total >= 2")
def test_both(): 1 / 0
"""
    instance = {"platform": "cuda", "name": "A30", "uuid": "MIG-b", "partition": "1g.6gb"}
    option = machine({**GPU, "uuid": "GPU-a"}, instance, driver={"cuda": "535.104.05"})
    suite(source, option).assert_outcomes(skipped=2)
    suite(source, option, "--hw-workers").assert_outcomes(passed=1, skipped=1)
