"""A suite with the marks and the fixture that the pytest plugin gained."""

import hwpolicy
import pytest
from hwpolicy import hardware_test

hwpolicy.require("not cpu", reason="it imports kernels")


@pytest.mark.needs("hopper", reason="uses TMA")
def test_mark_with_a_reason(): ...


@hwpolicy.needs("cuda", reason="uses PTX")
def test_decorator_with_a_reason(): ...


@pytest.mark.xfail_on("L4", reason="too small", strict=True, raises=MemoryError, run=True)
def test_expected_to_fail_on_an_l4():
    if hwpolicy.check("L4"):
        raise MemoryError


@pytest.mark.multi_gpu(num_gpus=2)
def test_own_mark(): ...


@pytest.mark.needs("sw.nccl != 2.27 and sw.triton != 3.0")
def test_absent_software(): ...


@hardware_test(res={"cuda": ["H100", "B200"], "rocm": "MI325"}, num_cards={"cuda": 2, "rocm": 1})
def test_split(hw_platform):
    assert hwpolicy.check(hw_platform)
