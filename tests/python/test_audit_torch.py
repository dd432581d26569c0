"""`hwpolicy audit` behind a real build of torch for CPUs, and the real pynvml."""

import re

import pytest

HEAD = "import unittest, pytest, torch, hwpolicy\n"
MACHINES = ["cpu", "T4", "4xA10G", "2xH100", "B200", "2xMI300X", "MI250X", "2xMax-1550"]

#: Each form of gate. The test in it runs where RUNS is true.
FORMS = [
    "@pytest.mark.skipif(not (RUNS), reason='no')\ndef NAME(): torch.ones(1)",
    "def NAME():\n  if not (RUNS): pytest.skip('no')\n  torch.ones(1, device='cuda')",
    "@pytest.fixture\ndef gate_NAME():\n  if not (RUNS): pytest.skip('no')\n"
    "  return torch.ones(1)\ndef NAME(gate_NAME): gate_NAME + 1",
    "class Case_NAME(unittest.TestCase):\n  @unittest.skipUnless(RUNS, 'no')\n"
    "  def NAME(self): torch.cuda.synchronize()",
    "class Case_NAME(unittest.TestCase):\n  def setUp(self): self.input = torch.ones(1)\n"
    "  def NAME(self):\n    if not (RUNS): self.skipTest('no')\n    self.input + 1",
    "runs_NAME = RUNS\n@pytest.mark.skipif(not runs_NAME, reason='no')\n"
    "def NAME(): torch.cuda.Stream()",
]

LIBRARIES = """
def nvml(question):
    import pynvml
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return False
    return question(pynvml, pynvml.nvmlDeviceGetHandleByIndex(0))

def amd(question):
    try:
        import amdsmi
    except ImportError:
        return False
    amdsmi.amdsmi_init()
    return question(amdsmi, amdsmi.amdsmi_get_processor_handles())
"""
OF_LIBRARIES = [
    ("nvml(lambda nvml, gpu: nvml.nvmlDeviceGetCount() >= 2)", "cuda and count >= 2"),
    ("nvml(lambda nvml, gpu: nvml.nvmlDeviceGetCudaComputeCapability(gpu) >= (8, 0))", "cc >= 8.0"),
    (
        "nvml(lambda nvml, gpu: nvml.nvmlDeviceGetMemoryInfo(gpu).total >= 80e9)",
        "cuda and memory >= 80GB",
    ),
    ("amd(lambda smi, gpus: len(gpus) >= 2)", "rocm and count >= 2"),
    (
        "amd(lambda smi, gpus: smi.amdsmi_get_gpu_asic_info(gpus[0])"
        "['target_graphics_version'] == 'gfx942')",
        "gfx942",
    ),
]


@pytest.fixture
def audit_with_torch(audit, repository):
    python = repository / "target/tools/torch/bin/python"
    if not python.exists():
        pytest.skip("scripts/test fetches torch only where there is micromamba")
    return lambda *options: audit(*options, python=python)


def documented_idioms(repository):
    """The rows of the table that turns torch's idioms into requirements."""
    page = (repository / "docs/pytest.md").read_text().partition("## From torch's idioms")[2]
    rows = re.findall(r"^\| `(.*?)` \| `(.*?)` \|", page.partition("\n## ")[0], re.M)
    # Nearly all of them would raise on a machine with no device, and so stand behind this.
    guard = "torch.cuda.is_available() and "
    return [
        (guard * ("cuda.get" in idiom or "bf16" in idiom) + idiom, needs) for idiom, needs in rows
    ]


def test_gates_of_every_form_fare_as_the_same_requirements_do(
    pytester, audit_with_torch, sightings, repository
):
    idioms = documented_idioms(repository) + OF_LIBRARIES
    assert len(idioms) > 15
    tests = []
    for number, (idiom, needs) in enumerate(idioms):
        tests.append(f"@pytest.mark.needs({needs!r})\ndef test_{number}_needs(): pass")
        for form, source in enumerate(FORMS):
            tests.append(source.replace("NAME", f"test_{number}_{form}").replace("RUNS", idiom))
        module = f"if not ({idiom}): pytest.skip('no', allow_module_level=True)\n"
        pytester.makepyfile(
            **{f"test_{number}": HEAD + LIBRARIES + module + f"def test_{number}_in(): pass"}
        )
    pytester.makepyfile(test_forms=HEAD + LIBRARIES + "\n".join(tests))
    audit_with_torch("--set=sw.cuda=12.8", "--set=sw.hip=7.0", *(f"--runner={m}" for m in MACHINES))

    by_machine = sightings()
    for number, pair in enumerate(idioms):
        outcomes = set()
        for machine, seen in by_machine.items():
            expected = seen[f"test_{number}_needs"]["state"]
            gated = [seen[f"test_{number}_{form}"] for form in range(len(FORMS))]
            gated.append(seen.get(f"test_{number}_in") or seen[f"test_{number}.py"])
            assert [own["state"] for own in gated] == [expected] * len(gated), (
                machine,
                pair,
                gated,
            )
            outcomes.add(expected)
        assert outcomes >= {"work", "skip"}, pair


def test_a_fact_that_we_lack_makes_just_its_tests_unknown(pytester, audit_with_torch, sightings):
    pytester.makepyfile(
        helper="""
import functools, torch
VERSION = tuple(map(int, torch.version.cuda.split(".")))
IS_NEW = VERSION >= (13, 0)

def is_at_least(major, minor):
    return tuple(map(int, torch.version.cuda.split(".")[:2])) >= (major, minor)

@functools.cache
def free_gib():
    return int(torch.cuda.mem_get_info()[0]) >> 30
""",
        test_cached=HEAD
        + "import helper\n@pytest.mark.skipif(helper.free_gib() < 9, reason='no')\n"
        + "def test_a(): pass",
        test_it=HEAD
        + """
from helper import IS_NEW, is_at_least
NAME = torch.cuda.get_device_name()

@pytest.mark.skipif(not IS_NEW, reason="no")
def test_unknown_constant(): pass

@unittest.skipIf(not is_at_least(12, 9), "no")
def test_unknown_decorator(): pass

@pytest.mark.skip(reason="always")
@pytest.mark.skipif(not is_at_least(12, 9), reason="no")
def test_skip_whatever_the_version(): pass

@pytest.mark.skipif(not is_at_least(12, 8), reason="no")
def test_work_since_no_older_cuda_drives_it(): pass

def test_unknown_though_caught():
    try: is_big = bool(torch.cuda.mem_get_info()[0] > 1)
    except BaseException: is_big = False
    if not is_big: pytest.skip("small")

def test_unknown_property():
    if torch.cuda.get_device_properties(0).L2_cache_size < 1: pytest.skip("small")

def test_unknown_part_of_the_name():
    if "SXM" not in NAME: pytest.skip("no")

def test_skip_for_another_model():
    if "h100" not in NAME.lower(): pytest.skip("no")

def test_unknown_build():
    if torch.backends.cudnn.version() < 90000: pytest.skip("old")

def test_work_with_a_message(): print(f"CUDA {torch.version.cuda}"); torch.ones(1)
""",
    )
    report = audit_with_torch("--runner=B200")
    seen = sightings()["B200"]
    assert seen.pop("test_cached.py")["state"] == "unknown" and len(seen) == 10
    assert {name: own["state"] for name, own in seen.items()} == {n: n.split("_")[1] for n in seen}
    assert any("--set sw.cuda=" in gap["reason"] for gap in report["gaps"])


def test_a_tensor_or_a_device_is_where_the_work_begins(pytester, audit_with_torch, sightings):
    pytester.makepyfile(
        test_late="""
def test_imports_torch_itself():
    import torch
    torch.ones(1)
    open("reached", "w")
""",
        test_at_import="import torch\nON_DEVICE = torch.ones(1, device='cuda')\ndef test_a(): pass",
    )
    late_only = pytester.makeini("[pytest]\npython_files = test_late.py")
    assert audit_with_torch("--runner=L4")["gaps"] == []
    late_only.unlink()
    assert audit_with_torch("--runner=L4")["undecided"] == ["test_at_import.py"]
    assert not (pytester.path / "reached").exists()


def test_a_broken_runner_is_not_taken_for_a_small_one(pytester, audit_with_torch, broken):
    source = """
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="no")
def test_pair(): pass
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no")
def test_one(): pass
"""
    pytester.makepyfile(test_it=HEAD + source)
    report = audit_with_torch(f"--runner={broken}")
    assert [gap["id"] for gap in report["gaps"]] == report["undecided"] == ["test_it.py::test_pair"]
