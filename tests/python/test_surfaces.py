"""The C library and GoogleTest, built outside the checkout, and all five surfaces side by side."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import hwpolicy
import pytest

CASES = [
    ("8xH100", "cc >= 9.0 and count >= 2", "run"),
    ("2xL4", "memory >= 80GB", "skip"),
    ("gfx942", "HasMFMA_fp8 and not wmma", "run"),
    ("gfx942", "MI300X", "undecided"),
    ("cpu", "cuda", "skip"),
    ("cpu", "cpu or gfx924", "invalid"),
    ("broken", "count >= 2", "undecided"),
]
STATUSES = {0: "run", 77: "skip", 99: "undecided", 2: "invalid"}


def run(*command, check=True, input=None, cwd=None, **variables):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"} | variables
    done = subprocess.run(command, env=env, input=input, cwd=cwd, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="session")
def built(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    shutil.copytree(repository / "tests/c", folder, dirs_exist_ok=True)
    run(repository / "scripts/install-c", folder / "prefix", "dev")
    prefixes = f"{folder}/prefix;{repository}/target/tools/vendors/gtest"
    run("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefixes}")
    run("cmake", "--build", folder / "build", "-j2")
    return folder / "build"


def gtest(built, machine, pattern, cwd=None, **variables):
    """Each test's outcome and message."""
    options = [f"--gtest_filter={pattern}", f"--gtest_output=json:{built}/out.json"]
    run(built / "gates", *options, check=False, cwd=cwd, HWPOLICY_MACHINE=machine, **variables)
    outcomes = {}
    for group in json.loads((built / "out.json").read_text())["testsuites"]:
        for test in group["testsuite"]:
            skipped = "skipped" if test["result"] == "SKIPPED" else "passed"
            outcomes[test["name"]] = "failed" if "failures" in test else skipped
    return outcomes


@pytest.mark.parametrize("machine, needs, verdict", CASES)
def test_every_surface_gives_one_verdict_and_reason(
    built, suite, broken, repository, machine, needs, verdict
):
    machine = broken if machine == "broken" else machine
    cli = json.loads(
        run("hwpolicy", "eval", "--json", "--machine", machine, needs, check=False).stdout
    )
    reason = cli["reason"]
    assert cli["verdict"] == verdict

    served = hwpolicy.Client(["--machine", machine]).request("eval", needs=needs)
    assert {key: served[key] for key in cli} == cli

    c = run(built / "process", "eval", machine, needs, check=False)
    assert (STATUSES[c.returncode], c.stdout) == (verdict, f"{reason} {cli['devices']}\n")

    example = repository / "target/debug/examples/ci_agent"
    agent = run(example, input=f"job: {needs}: true\n", check=False, HWPOLICY_MACHINE=machine)
    words = {"run": "passed", "skip": "left", "undecided": "undecided", "invalid": "failed"}
    news = [line for line in agent.stdout.splitlines() if line.startswith("job: ")][-1]
    assert news.startswith(f"job: {words[verdict]}")
    if verdict == "run":
        leased = json.loads(re.search(r"started on devices (.*)", agent.stdout)[1])
        assert leased and leased == cli["devices"][: len(leased)]
    else:
        assert news.endswith(reason)

    tested = suite(f"@pytest.mark.needs({needs!r})\ndef test_a(): pass", "--hw-machine", machine)
    outcome = {"run": "passed", "skip": "skipped"}.get(verdict)
    tested.assert_outcomes(**{outcome or "errors": 1})
    google = run(
        built / "gates",
        "--gtest_filter=Given.*",
        check=False,
        HWPOLICY_MACHINE=machine,
        NEEDS=needs,
    )
    label = {"run": "OK", "skip": "SKIPPED"}.get(verdict, "FAILED")
    assert re.search(rf"{label} +\] Given", google.stdout)
    assert verdict == "run" or (reason in tested.stdout.str() and reason in google.stdout)


def test_generators_keep_to_a_projects_targets(built, tmp_path):
    (tmp_path / "hwpolicy.toml").write_text('targets = ["gfx90a:xnack+", "gfx1201", "gfx1250rev1"]')
    assert gtest(built, "cpu", "All/*", tmp_path) == {
        "NeedsMfma/gfx90a_xnackp": "passed",
        "NeedsMfma/gfx1201": "skipped",
        "NeedsMfma/gfx1250rev1": "skipped",
        "NeedsRevision/gfx90a_xnackp": "skipped",
        "NeedsRevision/gfx1201": "skipped",
        "NeedsRevision/gfx1250rev1": "passed",
    }
    for family, count in [("Cdna", 2), ("Mfma", 1), ("Wmma", 2)]:
        outcomes = gtest(built, "cpu", f"{family}/*", tmp_path)
        assert list(outcomes.values()) == ["passed"] * 2 * count


def test_the_current_architecture_has_a_stand_in_but_not_for_a_fault(built, broken):
    assert "NeedsMfma/gfx90a" in gtest(built, "cpu", "Current/*")
    assert "NeedsMfma/gfx942" in gtest(built, "2xMI300X", "Current/*")
    for machine, outcome in [("gfx1250rev1", "passed"), ("gfx1250rev0", "skipped")]:
        assert gtest(built, machine, "Current/*")["NeedsRevision/gfx1250"] == outcome
    assert gtest(built, broken, "Hwpolicy.*")["ListsArchs1"] == "failed"
    for machine, outcome in [("gfx1250rev1", "passed"), ("gfx942", "skipped"), (broken, "failed")]:
        assert gtest(built, machine, "Local.*") == {"NeedsRevision": outcome}


def test_a_death_test_can_judge(built):
    assert gtest(built, "H100", "*DeathTest*") == {"JudgesInTheChild": "passed"}


@pytest.mark.parametrize("trial", ["fork", "threads", "small-stack", "signals", "nulls", "leases"])
def test_the_library_is_a_good_guest_in_a_process(built, repository, tmp_path, trial):
    shutil.copy(repository / "target/examples/rogue/rogue.wasm", tmp_path)
    (tmp_path / "hwpolicy.toml").write_text("[[policy]]\npath = 'rogue.wasm'")
    script = f"ulimit -v 1048576; exec {built}/process {trial}"
    assert run("bash", "-c", script, cwd=tmp_path, HWPOLICY_CACHE_DIR="").stdout == "ok\n"


def test_pkg_config_is_enough_for_c(built, tmp_path):
    lib = built.parent / "prefix/lib"
    flags = run(
        "pkg-config", "--cflags", "--libs", "hwpolicy", PKG_CONFIG_PATH=str(lib / "pkgconfig")
    )
    run(
        "cc",
        built.parent / "process.c",
        "-pthread",
        *shlex.split(flags.stdout),
        "-o",
        tmp_path / "a",
    )
    assert (
        run(tmp_path / "a", "eval", "L4", "ada", LD_LIBRARY_PATH=str(lib)).stdout
        == "met by 1 L4 [0]\n"
    )
