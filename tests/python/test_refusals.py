"""A plugin's refusals and vetoes, and a conftest's facts, hold for every kind of mark."""

import json
import shutil

import pytest

SOURCE = """
from hwpolicy import hardware_test

def cards():
    return os.environ.get("CUDA_VISIBLE_DEVICES")
"""


@pytest.fixture
def rogue(pytester, repository):
    """Configures the rogue plugin, which withholds these devices unless a test is an `owner`."""

    def configure(withhold=(), more=""):
        shutil.copy(repository / "target/examples/rogue/rogue.wasm", pytester.path)
        config = f"[[policy]]\npath = 'rogue.wasm'\nsettings.withhold = {list(withhold)}"
        (pytester.path / "hwpolicy.toml").write_text(f"{config}\n{more}")
        pytester.makeini("[pytest]\nmarkers =\n  owner\n  veto\n  panic")

    return configure


def outcomes(result):
    """Each test's outcome, from the summary of `-rA`."""
    found = {}
    for line in result.outlines:
        outcome, _, rest = line.partition(" ")
        if outcome in ("PASSED", "FAILED", "ERROR") and "::" in rest:
            found[rest.split("::")[1].split()[0]] = outcome
    return found


def test_a_marked_test_is_judged_with_its_own_labels(suite, rogue):
    rogue(withhold=[0])
    source = """
@hardware_test(res={"cuda": "L4"})
def test_would_use_device_0(): 1 / 0

@pytest.mark.owner
@hardware_test(res={"cuda": "L4"}, num_cards=2)
def test_owner(): pass

@hardware_test(res={"cuda": "L4"})
def test_chooses(hw_devices):
    assert [device.ordinal for device in hw_devices] == [1]
    assert hwpolicy.devices()[0].withheld == "rogue: reserved"

@pytest.mark.owner
@pytest.mark.veto
@hardware_test(res={"cuda": "L4"})
def test_vetoed(): 1 / 0

@pytest.mark.panic
@pytest.mark.needs("rocm")
@hardware_test(res={"cuda": "L4"})
def test_plugin_fails(): pass
"""
    result = suite(SOURCE + source, "--hw-machine=2xL4", "-rA")
    result.assert_outcomes(passed=2, skipped=2, errors=1)
    expected = {"test_owner": "PASSED", "test_chooses": "PASSED", "test_plugin_fails": "ERROR"}
    assert outcomes(result) == expected
    assert "withheld by rogue: reserved" in result.stdout.str() and "vetoed" in result.stdout.str()


def test_a_plugin_that_demands_a_label_is_shown_it_with_every_mark(suite, rogue):
    rogue(more="settings.when.cuda = 'needs-owner'")
    source = """
@pytest.mark.owner
@pytest.mark.needs("cuda")
@pytest.mark.needs("ada")
@hardware_test(res={"cuda": "L4"})
def test_owned(): pass
"""
    suite(SOURCE + source, "--hw-machine=L4").assert_outcomes(passed=1)
    result = suite(SOURCE + source.replace("@pytest.mark.owner", ""), "--hw-machine=L4")
    assert result.ret == 2 and "the test has no owner" in result.stdout.str()


@pytest.mark.parametrize("machine, pair", [("2xL4", None), ("3xL4", "1,2"), ("4xL4", "1,2")])
def test_a_worker_has_all_of_a_tests_cards_and_no_withheld_one(suite, rogue, machine, pair):
    rogue(withhold=[0])
    source = f"""
@hardware_test(res={{"cuda": "L4"}}, num_cards=2)
def test_pair(): assert cards() == {pair!r}

@pytest.mark.parametrize("n", range(4))
def test_plain(n): assert cards() != "0"

@pytest.mark.owner
@hardware_test(res={{"cuda": "L4"}}, num_cards={machine[0]})
def test_owner(): assert cards().startswith("0,1")
"""
    result = suite(SOURCE + source, f"--hw-machine={machine}", "--hw-workers")
    result.assert_outcomes(passed=6 if pair else 5, skipped=0 if pair else 1)


def test_tests_that_need_no_device_run_although_all_are_withheld(suite, rogue):
    rogue(withhold=[0])
    source = """
def test_plain(): assert hwpolicy.devices() == [] and cards() != "0"

@pytest.mark.veto
def test_not_judged(): pass

@pytest.mark.needs("cuda or cpu")
def test_either(): assert hwpolicy.devices() == []

@pytest.mark.owner
@pytest.mark.needs("cuda or cpu")
def test_owner(): assert cards() == "0"
"""
    suite(SOURCE + source, "--hw-machine=L4", "--hw-workers").assert_outcomes(passed=4)


def test_a_manifest_asks_what_pytest_asked(suite, rogue, pytester):
    rogue(withhold=[0])
    source = '@hardware_test(res={"cuda": "L4"})\ndef test_a(): pass'
    result = suite(SOURCE + source, "--hw-machine=2xL4", "--hw-manifest=all.jsonl")
    result.assert_outcomes(skipped=1)
    row = json.loads((pytester.path / "all.jsonl").read_text())
    assert row["leading"] and sorted(row["labels"]) == ["L4", "cuda", "gpu"]


def test_a_marked_test_that_runs_with_too_few_cards_gets_them_all(suite):
    source = """
@hardware_test(res={"rocm": "MI325"}, num_cards=4)
def test_four(): assert len(hwpolicy.devices()) == 2
"""
    suite(SOURCE + source, "--hw-machine=2xMI325X", "--hw-workers").assert_outcomes(passed=1)


@pytest.mark.parametrize("options", [[], ["--hw-workers"]])
def test_a_conftests_facts_reach_marks_even_if_it_asks_while_it_is_imported(
    suite, pytester, options
):
    pytester.makeconftest(
        "import hwpolicy\n"
        "EARLY = hwpolicy.hardware_marks(res={'cuda': 'L4'})\n"
        "def pytest_configure(config): config.toolkit = '12.8'\n"
        "def pytest_hwpolicy_facts(config): return {'sw.cuda': config.toolkit}"
    )
    source = """
@hardware_test(res={"cuda": "L4"})
def test_early(): pass

@hardware_test(res={"cuda": "H100"})
def test_late(): pass
"""
    result = suite(SOURCE + source, "--hw-machine=L4", "--hw-expect=sw.cuda >= 12", *options)
    result.assert_outcomes(passed=2)


def test_an_inherited_expectation_is_checked_although_no_test_is_marked(suite, monkeypatch):
    monkeypatch.setenv("HWPOLICY_EXPECT", "count == 8")
    suite("def test_a(): pass", "--hw-machine=8xL4").assert_outcomes(passed=1)
    result = suite("def test_a(): pass", "--hw-machine=7xL4")
    assert result.ret == 2 and "found 7 L4" in result.stdout.str()
