"""The package without its pytest plugin."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import hwpolicy
import pytest


def python(source, machine):
    command = [sys.executable, "-W", "error", "-c", "import os, sys, hwpolicy\n" + source]
    env = os.environ | {"HWPOLICY_MACHINE": machine}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def test_names_are_helions_and_jaxs():
    assert hwpolicy.canonicalize_gpu_name("NVIDIA H100 PCIe") == "nvidia_h100"
    assert hwpolicy.gpu_version_from_device_kind("NVIDIA A10G") is None
    assert hwpolicy.get_gpu_info("gfx950:xnack-") == hwpolicy.GpuInfo(None, "gfx950:xnack-", 0)
    assert hwpolicy.get_gpu_info_from_version("L4") == hwpolicy.get_gpu_info("NVIDIA L4")
    for call, argument in [(hwpolicy.canonicalize_gpu_name, " "), (hwpolicy.get_gpu_info, "X")]:
        with pytest.raises(ValueError):
            call(argument)
    source = (
        "print(hwpolicy.get_canonical_gpu_name(1), hwpolicy.tuning_key(), 'pytest' in sys.modules)"
    )
    done = python(source, "NVIDIA L4,NVIDIA H200 NVL")
    assert (done.stdout, done.stderr) == ("nvidia_h200 nvidia-l4 False\n", "")


def test_unittest_skips_and_errors(broken):
    source = """
import unittest

class Plain(unittest.TestCase):
    @hwpolicy.needs("H100")
    def test_runs(self): pass
    @hwpolicy.needs("rocm")
    def test_skips(self): self.fail()
    @hwpolicy.needs("count >= 2")
    def test_undecided(self): pass

@hwpolicy.needs("count >= 2")
class Whole(unittest.TestCase):
    def test_undecided(self): pass

unittest.main()
"""
    assert "FAILED (errors=2, skipped=1)" in python(source, broken).stderr
    assert "or `cuda`?" in python("hwpolicy.needs('cdua')(print)", "cpu").stderr


def test_a_forked_process_gets_its_own_answers():
    source = """
assert hwpolicy.check("cuda")
child = os.fork()
needs, verdict = ("L4", "run") if child else ("H100", "skip")
assert all(hwpolicy.check(needs).verdict == verdict for _ in range(200))
if child:
    assert os.waitpid(child, 0)[1] == 0 and hwpolicy.check("cuda")
    print("ok")
"""
    assert python(source, "L4").stdout == "ok\n"


def test_threads_share_a_client():
    client = hwpolicy.Client(["--machine=8xH100"])
    with ThreadPoolExecutor(16) as pool:
        runs = pool.map(lambda n: bool(client.judge([{"needs": f"count >= {n}"}])[0]), range(200))
    assert list(runs) == [n <= 8 for n in range(200)]


@pytest.mark.parametrize(
    ("call", "scheme"),
    [
        (hwpolicy.get_gpu_info, "jax-0.12"),
        (hwpolicy.gpu_version_from_device_kind, "key"),
        (hwpolicy.canonicalize_gpu_name, "jax"),
    ],
)
def test_a_scheme_with_other_fields_is_refused(call, scheme):
    with pytest.raises(hwpolicy.Invalid, match=f"and not '{scheme}'"):
        call("NVIDIA A2", scheme=scheme)
