"""What an installed wheel must do on every system.

The release workflow runs this on each wheel, and `scripts/test-cross windows` runs it under wine.
It needs only the wheel and pytest, and a machine with no accelerator but a Mac's own.
"""

import json
import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

import hwpolicy
import pytest

RELEASED = Path(__file__).resolve().parents[1] / "released"
BINARY = Path(sysconfig.get_path("scripts")) / "hwpolicy"
ON_LINUX = sys.platform == "linux"
#: A library that each driver installs on this system, where it cannot be probed.
UNPROBED = {
    "win32": [("cuda", "nvcuda.dll"), ("rocm", "amdhip64_6.dll"), ("xpu", "ze_loader.dll")],
    "darwin": [("cuda", "libcuda.dylib")],
}.get(sys.platform, [])


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setenv("HWPOLICY_CACHE_DIR", "")


def run(*arguments, **options):
    return subprocess.run([BINARY, *arguments], capture_output=True, encoding="utf-8", **options)


@pytest.mark.parametrize(
    ("needs", "verdict", "code"),
    [
        ("cc >= 9.0 and count >= 2", "run", 0),
        ("rocm", "skip", 77),
        ("sw.cuda >= 12.8", "undecided", 99),
        ("H10O", "invalid", 2),
    ],
)
def test_eval_gives_each_verdict(needs, verdict, code):
    ran = run("eval", "--json", "--machine=8xH100", needs)
    assert (json.loads(ran.stdout)["verdict"], ran.returncode) == (verdict, code)


def test_a_snapshot_is_read_by_the_systems_own_kind_of_path(tmp_path):
    path = tmp_path / "runner.json"
    path.write_text(run("snapshot", "--machine=2xL4").stdout)
    assert run("eval", "--machine", path, "L4 and count == 2").returncode == 0


def test_released_plugins_answer_their_cases():
    ran = run("policy", "test", cwd=RELEASED / "1")
    assert ran.returncode == 0 and " 0 failed" in ran.stdout, ran.stdout + ran.stderr


def test_a_plugin_that_runs_out_of_fuel_is_stopped():
    folder = RELEASED / "1"
    config = '[[policy]]\npath = "quarantine.wasm"\nlimits = { fuel = 1000 }\n'
    ran = run("eval", "--machine=L4", "--config=-", "cuda", cwd=folder, input=config)
    assert ran.returncode == 99 and "fuel" in ran.stdout, ran.stdout + ran.stderr


def test_this_machine_is_known_for_what_it_is():
    system = {"linux": "linux", "darwin": "macos", "win32": "windows"}[sys.platform]
    cpu = "aarch64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64"
    assert hwpolicy.Client().request("eval", needs=f"{system} and {cpu}")["verdict"] == "run"


def test_a_driver_that_is_not_installed_is_a_skip():
    assert run("eval", "npu or musa or tpu or hpu").returncode == 77


@pytest.mark.skipif(ON_LINUX, reason="every driver is probed on Linux")
@pytest.mark.parametrize(("name", "library"), UNPROBED)
def test_a_driver_that_cannot_be_probed_is_undecided(name, library, tmp_path):
    variable = "PATH" if sys.platform == "win32" else "DYLD_LIBRARY_PATH"
    env = {**os.environ, variable: str(tmp_path)}
    assert run("eval", name, env=env).returncode == 77
    (tmp_path / library).touch()
    ran = run("eval", name, env=env)
    assert ran.returncode == 99 and "probing needs Linux" in ran.stdout
    assert run("eval", "cpu", env=env).returncode != 0
    assert "HWPOLICY_MACHINE" in run("doctor", env=env).stdout


@pytest.mark.skipif(ON_LINUX, reason="Linux has leases")
def test_a_lease_says_that_it_needs_linux():
    for command in (["run", "--share=2", "cuda", "--", "true"], ["leases"]):
        ran = run(*command)
        assert ran.returncode == 2 and "leases need Linux" in ran.stderr
    with pytest.raises(hwpolicy.Error, match="leases need Linux"):
        hwpolicy.lease("cpu")


def test_a_copy_of_a_linux_machines_files_is_read():
    snapshot = json.loads(run("snapshot", "--root", RELEASED / "1-programs/machines/root").stdout)
    assert [device["platform"] for device in snapshot["devices"]] == ["rocm"]


def test_the_needs_mark_runs_skips_and_refuses(pytester):
    pytester.makepyfile(
        test_good="""
        import pytest

        @pytest.mark.needs("fp8")
        def test_runs(): pass

        @pytest.mark.needs("rocm")
        def test_skips(): pass
        """,
        test_typo="""
        import pytest

        @pytest.mark.needs("rcom")
        def test_typo(): pass
        """,
    )
    good = pytester.runpytest_subprocess("--hw-machine=H100", "test_good.py")
    good.assert_outcomes(passed=1, skipped=1)
    typo = pytester.runpytest_subprocess("--hw-machine=H100", "test_typo.py")
    assert typo.ret != 0 and "did you mean `rocm`" in typo.stdout.str() + typo.stderr.str()


def test_an_audit_finds_the_test_that_runs_nowhere(pytester):
    pytester.makepyfile(
        test_it="""
        import pytest

        @pytest.mark.needs("L4")
        def test_runs(): pass

        @pytest.mark.needs("B200")
        def test_never(): pass
        """
    )
    ran = run("audit", "--json", "--runner=L4", "--", sys.executable, "-m", "pytest")
    if sys.platform == "win32":
        assert ran.returncode == 2 and "an audit needs Linux or macOS" in ran.stderr
        return
    assert ran.returncode == 1, ran.stderr
    assert json.loads(ran.stdout)["nowhere"] == ["test_it.py::test_never"]
