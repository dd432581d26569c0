"""The `needs` mark, through real pytest."""

import json
import shutil

import pytest

MIXED = """
pytestmark = pytest.mark.needs("cuda")

@pytest.mark.needs("fp8")
class TestStacked:
    @pytest.mark.needs("count >= 2 or rocm")
    def test_runs(self): pass

    @pytest.mark.parametrize("n", [2, pytest.param(4, marks=pytest.mark.needs("count >= 4"))])
    def test_parameter(self, n): assert n == 2

def test_in_the_body():
    assert hwpolicy.check("H100") and not hwpolicy.check("L4")
    hwpolicy.require("count >= 4")
"""


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_skips_carry_their_reason_everywhere(suite, pytester, workers):
    result = suite(MIXED, "--hw-machine=2xH100", "--junitxml=out.xml", *workers)
    result.assert_outcomes(passed=2, skipped=2)
    result.stdout.fnmatch_lines(["*skipped for hardware*", "*2  needs count >= 4; found 2 H100"])
    assert "needs count &gt;= 4; found 2 H100" in (pytester.path / "out.xml").read_text()


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_the_ceiling_fails_a_green_run(suite, workers):
    assert suite(MIXED, "--hw-machine=2xH100", "--hw-max-skips=2", *workers).ret == 0
    assert suite(MIXED, "--hw-machine=2xH100", "--hw-max-skips=1", *workers).ret == 1


def test_a_test_is_judged_on_the_devices_that_it_will_use(suite):
    source = """
@pytest.mark.needs("H100")
def test_first(): assert False

@pytest.mark.needs("L4 and count >= 2")
def test_first_two(): assert False

@pytest.mark.needs("L4")
def test_really_first(): pass

@pytest.mark.needs("H100", pinned=True)
def test_pinned(): pass

@pytest.mark.needs("L4 and count >= 2")
def test_fixture(hw_devices): assert [device.ordinal for device in hw_devices] == [0, 2]
"""
    suite(source, "--hw-machine=L4,H100,L4").assert_outcomes(passed=3, skipped=2)


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_a_mistake_fails_collection_even_if_deselected(suite, workers):
    source = """
def test_other(): pass

@pytest.mark.parametrize("n", [
    pytest.param(1, marks=pytest.mark.needs("cdua")),
])
def test_typo(n): pass
"""
    result = suite(source, "--hw-machine=cpu", "-k", "other", *workers)
    assert result.ret == (1 if workers else 2)
    result.stdout.fnmatch_lines(["test_it.py:6: needs('cdua'): *or `cuda`?"])


@pytest.mark.parametrize("mark", ["needs", "needs(9)", "needs('cuda', pin=1)", "needs('a) or (b')"])
def test_a_malformed_mark_is_a_mistake(suite, mark):
    assert suite(f"@pytest.mark.{mark}\ndef test_a(): pass", "--hw-machine=cpu").ret == 2


def test_undecided_is_an_error_that_only_an_ordinary_skip_outranks(suite, broken):
    source = """
pytestmark = pytest.mark.needs("count >= 2")
def test_plain(): pass

@pytest.mark.xfail
def test_expected(): pass

@pytest.mark.skip
def test_skipped(): pass
"""
    result = suite(source, f"--hw-machine={broken}")
    result.assert_outcomes(errors=2, skipped=1)
    result.stdout.fnmatch_lines(["undecided: *GPU 1 is lost"])


def test_an_unexpected_runner_or_a_bad_option_fails(suite):
    result = suite("def test_a(): pass", "--hw-machine=7xH100", "--hw-expect=count == 8")
    assert result.ret == 2
    result.stdout.fnmatch_lines(["*found 7 H100*"])
    suite(MIXED, "--hw-machine=H10O").stdout.fnmatch_lines(["*did you mean `h100`*"])
    suite(MIXED, "--hw-config=none.toml").stdout.fnmatch_lines(["*none.toml: cannot read*"])


def test_software_facts_come_from_a_file_a_hook_or_an_option(suite, pytester):
    pytester.makefile(".toml", hwpolicy="set.sw.a = 1\nset.sw.b = 1")
    pytester.makeconftest("def pytest_hwpolicy_facts(): return {'sw.b': '2.5', 'sw.c': 2}")
    source = "@pytest.mark.needs('sw.a == 1 and sw.b == 2.5 and sw.c == 3')\ndef test_a(): pass"
    suite(source, "--hw-machine=cpu", "--hw-set=sw.c=3").assert_outcomes(passed=1)


def test_plugins_see_each_tests_labels(suite, pytester, repository):
    shutil.copytree(repository / "target/examples/quarantine", pytester.path, dirs_exist_ok=True)
    source = """
pytestmark = pytest.mark.needs("cuda")
def test_plain(): assert False

@pytest.mark.flagship
def test_labelled(): assert hwpolicy.check("B200")
"""
    result = suite(source, "--hw-machine=B200", "-o", "markers=flagship")
    result.assert_outcomes(passed=1, skipped=1)


def test_a_suite_with_no_requirement_starts_nothing(suite, monkeypatch):
    monkeypatch.setenv("HWPOLICY_BINARY", "/no/such/binary")
    suite("def test_a(): assert 'torch' not in sys.modules").assert_outcomes(passed=1)
    assert suite(MIXED).ret != 0


def test_the_manifest_lists_the_selected_tests(suite, pytester):
    source = """
@hwpolicy.hardware_test(res={"cuda": "H100", "rocm": "MI325"}, num_cards={"cuda": 2})
@pytest.mark.needs("fp8")
def test_both(): pass
def test_plain(): pass
def test_other(): pass
"""
    suite(
        source, "--collect-only", "--hw-machine=cpu", "--hw-manifest=all.jsonl", "-k", "not other"
    )
    assert list(map(json.loads, (pytester.path / "all.jsonl").read_text().splitlines())) == [
        {
            "id": "test_it.py::test_both",
            "needs": "fp8",
            "leading": True,
            "marks": [{"res": [["cuda", "H100"], ["rocm", "MI325"]], "cards": {"cuda": 2}}],
            "route": "(cuda and H100 and count >= 2) or (rocm and MI325)",
        },
        {"id": "test_it.py::test_plain", "needs": "cpu or not cpu"},
    ]


def test_a_skip_at_import_counts_towards_the_ceiling(suite):
    assert suite("hwpolicy.require('H100')", "--hw-machine=L4", "--hw-max-skips=0").ret == 1


def test_unittests_expected_failure_swallows_no_error(suite):
    source = """
import unittest

class Case(unittest.TestCase):
    @unittest.expectedFailure
    @hwpolicy.needs("sw.a >= 1")
    def test_decorated(self): pass

    @unittest.expectedFailure
    def test_in_the_body(self): hwpolicy.require("fp9x")
"""
    suite(source, "--hw-machine=L4").assert_outcomes(errors=1, failed=1)


def test_a_usage_error_leaves_an_earlier_manifest_alone(suite, pytester):
    (pytester.path / "all.jsonl").write_text("earlier")
    for slip in (["no_such_file.py"], ["-m", "a and"]):
        assert suite("def test_a(): pass", "--hw-manifest=all.jsonl", *slip).ret == 4
        assert (pytester.path / "all.jsonl").read_text() == "earlier"
