"""What a suite uses as it moves its gates over: versions, reasons, its own marks, and children."""

import json
import subprocess
import sys

import pytest


def install(folder, distribution, version, files):
    """A package as pip would leave it. Importing it is an error."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\nraise SystemError('imported')\n")
    info = folder / f"{distribution}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {distribution}\nVersion: {version}\n")
    (info / "RECORD").write_text("".join(f"{name},,\n" for name in files))


@pytest.fixture
def software(pytester, monkeypatch, tmp_path):
    """An environment with a build of torch for CUDA, on a live machine with no device."""
    site = tmp_path / "site"
    version = "__version__ = '2.10.0.dev20260101+cu128'\ncuda: Optional[str] = '12.8'\nhip = None"
    install(site, "torch", "2.10.0", {"torch/__init__.py": "", "torch/version.py": version})
    install(site, "pytorch_triton", "3.5.0+git1", {"triton/__init__.py": ""})
    install(site, "flash_attn_3", "3.0.0b1", {"flash_attn.py": ""})
    (site / "vendored").mkdir()
    (pytester.path / "hwpolicy.toml").write_text("packages = ['flash_attn', 'vendored', 'gone']")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("HWPOLICY_PROBE_ROOT", str(tmp_path))


def verdicts(pytester, *requirements, ask="hwpolicy.check(needs).verdict"):
    source = f"import sys, hwpolicy\nfor needs in sys.argv[1:]: print({ask})"
    command = [sys.executable, "-c", source, *requirements]
    return subprocess.check_output(command, cwd=pytester.path, text=True).split()


def test_versions_come_from_what_is_installed_without_an_import(pytester, software):
    met = ["sw.torch == 2.10", "sw.cuda == 12.8", "sw.triton == 3.5", "sw.flash_attn == 3"]
    assert verdicts(pytester, *met) == ["run"] * 4
    assert verdicts(pytester, "sw.hip >= 0", "sw.jax >= 0", "sw.gone >= 0") == ["skip"] * 3
    assert verdicts(pytester, "sw.vendored >= 0", "sw.troch >= 0") == ["undecided"] * 2


def test_installed_versions_yield_to_any_supplied_and_stay_on_this_machine(
    pytester, software, monkeypatch, suite
):
    elsewhere = "hwpolicy.check(needs) and hwpolicy._client.shared.request"
    elsewhere += "('eval_on', machine='L4', tests=[{'needs': needs}])[0]['verdict']"
    assert verdicts(pytester, "sw.torch >= 2", ask=elsewhere) == ["undecided"]

    (pytester.path / "hwpolicy.toml").write_text("set.sw.cuda = 11.8")
    pytester.makeconftest("def pytest_hwpolicy_facts(): return {'sw.triton': None}")
    source = """
@pytest.mark.needs("sw.cuda == 11.8 and sw.torch == 2.10 and not sw.triton >= 0")
def test_a(): pass
"""
    suite(source).assert_outcomes(passed=1)
    suite(source, "--hw-machine=cpu").assert_outcomes(errors=1)


def test_a_reason_is_given_where_its_requirement_is_the_cause(suite):
    source = """
@pytest.mark.needs("cuda", reason="uses NCCL")
@pytest.mark.needs("hopper", reason="uses TMA")
def test_mark(): pass

@hwpolicy.needs("rocm", reason="uses RCCL")
def test_decorator(): pass

def test_body(): hwpolicy.require("fp4", reason="quantises")

def test_capability(hw_devices): assert hw_devices[0].cc == (8, 9)

@pytest.mark.needs("H100 and rocm")
def test_slip(): pass
"""
    result = suite(source, "--hw-machine=L4")
    result.assert_outcomes(passed=1, skipped=4)
    for line in [
        "1  uses TMA: needs hopper;",
        "1  uses RCCL: needs",
        "1  quantises: needs",
        "warning: no machine",
    ]:
        assert line in result.stdout.str()
    assert "NCCL" not in result.stdout.str()


def test_a_failure_can_be_expected_on_some_hardware(suite, broken):
    source = """
@pytest.mark.xfail_on("gfx942", reason="fnuz", raises=ZeroDivisionError)
def test_a(): 1 / 0

@pytest.mark.xfail_on("rocm", strict=True)
def test_b(): pass
"""
    suite(source, "--hw-machine=MI300X").assert_outcomes(xfailed=1, failed=1)
    suite(source, "--hw-machine=H100").assert_outcomes(failed=1, passed=1)
    assert suite(source.replace("gfx942", "gfx924"), "--hw-machine=H100", "-k", "test_b").ret == 2
    doubtful = "@pytest.mark.xfail_on('count >= 2')\ndef test_a(): 1 / 0"
    suite(doubtful, f"--hw-machine={broken}").assert_outcomes(errors=1)


def test_a_projects_own_marks_become_requirements(suite, pytester):
    setting = "[pytest]\nhwpolicy_marks =\n  gpu: cuda or rocm\n  cards: count >= {0}"
    pytester.makeini(setting)
    source = """
pytestmark = pytest.mark.gpu
def test_one(): pass
@pytest.mark.cards(4)
def test_four(): pass
"""
    result = suite(source, "--hw-machine=2xL4", "--hw-manifest=all.jsonl")
    result.assert_outcomes(passed=1, skipped=1)
    assert "marked cards: needs count >= 4" in result.stdout.str()
    assert "count >= 4" in (pytester.path / "all.jsonl").read_text()
    assert suite(source.replace("(4)", ""), "--hw-machine=2xL4").ret == 2
    for slip, code in [(("rocm", "rcom"), 2), (("gpu:", "gpu"), 4)]:
        pytester.makeini(setting.replace(*slip))
        assert suite(source, "--hw-machine=2xL4").ret == code


def test_except_exception_does_not_swallow_a_skip(suite):
    source = """
import unittest

def test_function():
    try: hwpolicy.require("rocm")
    except Exception: pass

class Case(unittest.TestCase):
    def test_method(self): test_function()

def test_it_is_still_unittests():
    try: hwpolicy.require("rocm")
    except unittest.SkipTest: pass
"""
    result = suite(source, "--hw-machine=L4")
    result.assert_outcomes(passed=1, skipped=2)
    assert "2  needs rocm" in result.stdout.str()


def test_a_conftest_has_its_own_facts_while_it_is_imported(suite, pytester):
    pytester.makeconftest(
        "import hwpolicy\n"
        "def pytest_hwpolicy_facts(config): return {'sw.cuda': '12.8'}\n"
        "assert hwpolicy.check('sw.cuda == 12.8')"
    )
    source = "@pytest.mark.needs('sw.cuda == 12.8')\ndef test_a(): pass"
    suite(source, "--hw-machine=L4").assert_outcomes(passed=1)


@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_a_child_has_the_runs_machine_and_facts_and_not_its_shard(
    suite, pytester, monkeypatch, workers
):
    pytester.makeconftest("def pytest_hwpolicy_facts(): return {'sw.a': '1 ', 'sw.b': 1}")
    pytester.makepyfile(inner="def test_inner(): pass")
    (pytester.path / "own.toml").write_text("define.ours = 'L4 and sw.a == 1 and sw.b == 2'")
    devices = [{"platform": "cuda", "name": "NVIDIA L4"}, {"platform": "rocm"}]
    (pytester.path / "two.json").write_text(json.dumps({"format": 1, "devices": devices}))
    (pytester.path / "shard.jsonl").write_text('{"id": "test_it.py::test_children"}')
    monkeypatch.setenv("HWPOLICY_TESTS", "shard.jsonl")
    source = """
import subprocess

def test_children():
    asks = "import hwpolicy; assert hwpolicy.check('ours') and not hwpolicy.check('rocm')"
    subprocess.run([sys.executable, "-c", asks], cwd="/", check=True)
    subprocess.run([hwpolicy._client.binary(), "eval", "ours"], cwd="/", check=True)
    subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)

def test_of_another_shard(): assert False
"""
    options = [
        "--hw-machine=two.json",
        "--hw-config=own.toml",
        "--hw-set=sw.b=2",
        "--hw-platform=cuda",
    ]
    assert suite(source, *options, *workers).ret == 0
