"""A suite that gates with `needs`."""

import hwpolicy
import pytest

pytestmark = pytest.mark.needs("cuda or rocm")


def test_any_gpu():
    assert hwpolicy.check("not cpu")


@pytest.mark.needs("H100")
class TestFirstDevice:
    @pytest.mark.parametrize("n", [1, pytest.param(4, marks=pytest.mark.needs("count >= 4"))])
    def test_cards(self, n):
        assert len(hwpolicy.devices()) >= n


@pytest.mark.needs("H100", pinned=True)
def test_pinned():
    assert hwpolicy.check("H100", pinned=True)


@pytest.mark.needs("H100")
def test_fixture(hw_devices):
    assert {device.model for device in hw_devices} == {"h100"}


@hwpolicy.needs("sw.torch >= 2.4")
def test_fact_from_the_hook():
    assert hwpolicy.check("sw.torch == 2.9")


@pytest.mark.needs("sw.cuda >= 12.8")
def test_fact_from_an_option_or_a_file():
    assert hwpolicy.check("sw.cuda >= 12.0")
