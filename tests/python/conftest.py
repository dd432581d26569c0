"""These tests use the installed wheel and C library, which scripts/test makes."""

import json
import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    for variable in [name for name in os.environ if name.startswith(("HWPOLICY_", "PYTEST_XDIST"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HWPOLICY_LOCK_DIR", str(tmp_path / "locks"))


@pytest.fixture
def suite(pytester):
    """Writes a test module, and runs a real pytest on it."""

    def run(source, *arguments):
        pytester.makepyfile(test_it="import os, sys, pytest, hwpolicy\n" + source)
        return pytester.runpytest_subprocess("--strict-markers", *arguments)

    return run


@pytest.fixture
def broken(tmp_path):
    """A snapshot of one H100 and a fault."""
    devices = [{"platform": "cuda", "name": "NVIDIA H100 80GB HBM3"}]
    faults = [{"platform": "cuda", "message": "GPU 1 is lost"}]
    path = tmp_path / "broken.json"
    path.write_text(json.dumps({"format": 1, "devices": devices, "faults": faults}))
    return str(path)


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY
