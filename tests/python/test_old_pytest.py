"""The plugin under the old releases of pytest and pluggy that scripts/test installs."""

import json

import pytest

SOURCE = """
def test_plain(): pass

@pytest.mark.needs("cuda")
def test_runs(hw_devices): assert hw_devices[0].model == "l4"

@pytest.mark.needs("rocm")
def test_skips(): 1 / 0

@pytest.mark.xfail
@pytest.mark.needs("sw.cuda >= 12")
def test_undecided(): pass

@hwpolicy.hardware_test(res={"cuda": "L4"}, num_cards=4)
def test_too_few_cards(): 1 / 0

def test_requires(): hwpolicy.require("rocm")
"""


@pytest.fixture(params=["6.2.5", "7.2.1"])
def old_suite(request, suite, repository, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(repository / f"target/tools/pytest-{request.param}"))

    def run(source, *arguments):
        # These releases cannot rewrite assertions for the newest Pythons.
        # Nor can they load today's pytest-rerunfailures.
        result = suite(source, "--assert=plain", "-p", "no:rerunfailures", *arguments)
        assert f"pytest-{request.param}" in result.stdout.str(), result.stderr.str()
        return result

    return run


def test_a_suite_that_asks_nothing_is_left_alone(old_suite, monkeypatch):
    monkeypatch.setenv("HWPOLICY_BINARY", "no-such-program")
    old_suite("def test_a(): pass").assert_outcomes(passed=1)


@pytest.mark.parametrize("options", [[], ["--hw-workers"]])
def test_every_kind_of_verdict_arrives(old_suite, pytester, options):
    result = old_suite(SOURCE, "--hw-machine=2xL4", "--hw-manifest=all.jsonl", *options)
    result.assert_outcomes(passed=2, skipped=3, errors=1)
    assert "skipped for hardware" in result.stdout.str()
    rows = [json.loads(line) for line in (pytester.path / "all.jsonl").read_text().splitlines()]
    assert [row["needs"] for row in rows[1:3]] == ["cuda", "rocm"]


def test_a_typo_is_a_collection_error_with_its_line(old_suite):
    result = old_suite("@pytest.mark.needs('cdua')\ndef test_a(): pass", "--hw-machine=L4")
    assert result.ret == 2 and "test_it.py:2: needs('cdua')" in result.stdout.str()
