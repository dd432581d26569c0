"""These tests use the installed wheel and C library, which scripts/test makes."""

import json
import os
import subprocess
import sys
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


@pytest.fixture
def hwpolicy_command(pytester):
    """Runs the command in the test's folder. `pytest` there is the one beside `python`."""

    def run(*arguments, python=sys.executable):
        tools = Path(python).parent
        env = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"}
        command = [tools / "hwpolicy", *arguments]
        return subprocess.run(command, cwd=pytester.path, env=env, capture_output=True, text=True)

    return run


@pytest.fixture
def audit(hwpolicy_command):
    """Audits the test's folder, and gives the JSON. The audit is saved as audit.json."""

    def run(*options, command=("pytest",), **keywords):
        options = ("--json", "--save=audit.json", *options)
        done = hwpolicy_command("audit", *options, "--", *command, **keywords)
        assert done.returncode in (0, 1), done.stderr
        report = json.loads(done.stdout)
        assert done.returncode == bool(report["gaps"])
        return report

    return run


@pytest.fixture
def sightings(pytester):
    """From the saved audit: for each machine, each test's name with what was seen of it."""

    def read():
        saved = json.loads((pytester.path / "audit.json").read_text())
        by_machine = {}
        for runner in saved["runners"]:
            run = saved["runs"][runner["run"]]
            seen = {test.split("::")[-1]: run["sightings"][at] for test, at in run["tests"]}
            by_machine[runner["name"]] = seen
        return by_machine

    return read
