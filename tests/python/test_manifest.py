"""From a manifest to `fleet check` and `fleet plan`, beside what pytest really does."""

import json

import pytest

HEAD = "import unittest, pytest, hwpolicy\n"


@pytest.fixture
def fleet(pytester, hwpolicy_command):
    """Writes a manifest with no GPU, and asks about a fleet of these machines, cheapest first."""

    def ask(command, *machines, options=()):
        listing = ["--collect-only", "--hw-machine=cpu", "--hw-manifest=all.jsonl"]
        assert pytester.runpytest_subprocess(*listing).ret == 0
        runners = "".join(f'[[runner]]\nname = "{own}"\nmachine = "{own}"\n' for own in machines)
        (pytester.path / "fleet.toml").write_text(f'tests = "all.jsonl"\n{runners}')
        return json.loads(
            hwpolicy_command("fleet", command, "fleet.toml", "--json", *options).stdout
        )

    return ask


def names(ids):
    return sorted(test.split("::")[-1] for test in ids)


def test_no_test_that_may_skip_counts_as_running(pytester, fleet):
    pytester.makepyfile(
        test_package="import pytest\npytest.importorskip('no_such_package')\ndef test_a(): pass",
        test_it=HEAD
        + """
def on_hopper(): hwpolicy.require("hopper")

@pytest.fixture
def device(): on_hopper()

@pytest.mark.skip
def test_skip(): pass
@pytest.mark.skipif(True, reason="here")
def test_skipif(): pass
@pytest.mark.skipif(bool(hwpolicy.check("cuda")), reason="only on a runner")
def test_skipif_elsewhere(): pass
@unittest.skipIf(True, "here")
def test_decorator(): pass
def test_require(): on_hopper()
def test_fixture(device): pass
class Case(unittest.TestCase):
    def test_method(self): self.skipTest("no")
""",
        test_plain="def test_plain(skip=1): require = skip; return None",
    )
    pytester.runpytest_subprocess("--hw-machine=L4").assert_outcomes(passed=1, skipped=8)
    report = fleet("check", "L4")
    assert names(report["nowhere"]) == ["test_skip"] and len(report["undecided"]) == 7
    assert "test_package.py" in report["undecided"]

    # Their gates may well let them run, so a plan keeps them.
    plan = fleet("plan", "L4", options=["--out=lists"])
    assert plan["unsure"] == report["undecided"] and len(plan["jobs"][0]["tests"]) == 8
    shard = pytester.runpytest_subprocess("--hw-machine=H100", "--hw-tests=lists/l4-1.jsonl")
    shard.assert_outcomes(passed=3, skipped=5, deselected=1)


def test_a_module_gate_prevents_the_import_and_reaches_the_manifest(pytester, fleet):
    gated = HEAD + "hwpolicy.require('hopper')\nassert hwpolicy.check('hopper')\n"
    pytester.makepyfile(
        test_gated=gated + "def test_a(): pass\ndef test_b(): pass",
        test_further=gated + "@pytest.mark.needs('count >= 9')\ndef test_c(): pass",
        test_met=HEAD + "hwpolicy.require('cpu or rocm')\ndef test_d(): pass",
        test_plain="def test_plain(): pass",
    )
    assert names(fleet("check", "L4")["nowhere"]) == ["test_d", "test_further.py", "test_gated.py"]
    report = fleet("check", "MI300X", "H100")
    assert (report["nowhere"], report["undecided"]) == ([], ["test_further.py"])

    (pytester.path / "test_further.py").unlink()
    fleet("plan", "MI300X", "H100", options=["--out=lists"])
    for machine, listed, code, passed in [
        ("MI300X", "mi300x-1", 0, 2),
        ("H100", "h100-2", 0, 2),
        ("L4", "h100-2", 2, 0),
    ]:
        shard = pytester.runpytest_subprocess(
            f"--hw-machine={machine}", f"--hw-tests=lists/{listed}.jsonl"
        )
        assert (shard.ret, shard.parseoutcomes().get("passed", 0)) == (code, passed)


def test_a_module_gate_places_its_tests_on_workers(suite):
    source = "hwpolicy.require('H100 and count >= 2')\n"
    source += "def test_a(): assert hwpolicy.check('total == 2 and H100')"
    suite(source, "--hw-machine=L4,2xH100", "--hw-workers").assert_outcomes(passed=1)


def test_a_gate_that_the_manifest_would_lose_is_refused(suite, pytester):
    pytester.makepyfile(helper="import hwpolicy\nhwpolicy.require('cpu')")
    result = suite("import helper", "--hw-machine=cpu", "--collect-only", "--hw-manifest=all.jsonl")
    assert result.ret == 2 and "outside a test module" in result.stdout.str()


@pytest.mark.parametrize(
    "source", ["import no_such_package", "@pytest.mark.needs('cdua')\ndef test_a(): pass"]
)
def test_a_collection_error_writes_no_manifest(suite, pytester, source):
    pytester.makepyfile(test_other="def test_a(): pass")
    assert suite(source, "--collect-only", "--hw-machine=cpu", "--hw-manifest=all.jsonl").ret == 2
    assert not (pytester.path / "all.jsonl").exists()


MARKED = """
from hwpolicy import hardware_test
@hardware_test(res={"cuda": "H100"})
def test_h100(): pass
@hardware_test(res={"cuda": "L4", "rocm": "MI325"})
def test_l4(): pass
@hardware_test(res={"cuda": "H100", "rocm": "MI325"}, num_cards=4)
def test_four(): pass
@hardware_test(res={"npu": "A3"})
def test_ascend(): pass
"""


@pytest.mark.parametrize("machine", ["cpu", "L4", "4xL4", "2xH100", "MI325X"])
def test_check_says_what_pytest_does_with_hardware_test(pytester, fleet, machine):
    pytester.makepyfile(test_it=MARKED)
    really = pytester.runpytest_subprocess(f"--hw-machine={machine}", "-v").outlines
    skipped = [line.split()[0] for line in really if " SKIPPED" in line]
    report = fleet("check", machine)
    assert [gap["id"] for gap in report["gaps"]] == report["nowhere"] == skipped
    assert bool(skipped) == (machine in ("L4", "2xH100"))


def test_the_resource_routes_a_plan(pytester, fleet):
    pytester.makepyfile(test_it=MARKED)

    def placed(*machines, options=()):
        plan = fleet("plan", *machines, options=options)
        return {job["runner"]: names(job["tests"]) for job in plan["jobs"]}, names(plan["unplaced"])

    assert placed("cpu", "4xL4", "H100", "4xH100", "atlas-a2", "atlas-a3") == (
        {
            "4xL4": ["test_l4"],
            "H100": ["test_h100"],
            "4xH100": ["test_four"],
            "atlas-a3": ["test_ascend"],
        },
        [],
    )
    assert placed("L4", "MI325X", options=["--per-platform"]) == (
        {"L4": ["test_l4"], "MI325X": ["test_l4"]},
        ["test_ascend", "test_four", "test_h100"],
    )
    (pytester.path / "hwpolicy.toml").write_text("marks.routes.H100 = 'hopper'")
    assert placed("H200")[0] == {"H200": ["test_h100"]}
