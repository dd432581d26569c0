"""A suite with one test of each state that an audit records."""

import hwpolicy
import pytest


def test_works(): ...


@pytest.mark.slow
@pytest.mark.needs("hopper")
def test_hopper(): ...


@pytest.mark.skipif(not hwpolicy.check("cc >= 10.0"), reason="needs Blackwell")
def test_blackwell(): ...


def test_expected_to_fail():
    pytest.xfail("it crashes")


def test_fails_before_its_work():
    raise RuntimeError("no such file")


if hwpolicy.check("cc >= 10.0"):

    def test_collected_only_on_blackwell(): ...
