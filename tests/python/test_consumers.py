"""Real consumers of `fleet plan` and `export`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FLEET = """
tests = "all.jsonl"
runner = [{ name = "gpu-l4", machine = "4xL4" }, { name = "gpu-h100", machine = "2xH100" }]

[template]
image = "python:3.12"
setup = ["cd $HOME"]
command = 'echo "$SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $(cat "$HWPOLICY_TESTS")"'
buildkite = { timeout_in_minutes = 30, agents = { queue = "gpu" } }
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "fleet.toml").write_text(FLEET)
    tests = [{"id": "small '$x'", "needs": "fp8"}, {"id": "large", "needs": "hopper"}]
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, tests)))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(script):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_ctest_gives_each_test_its_own_devices(run, tmp_path):
    (tmp_path / "use.sh").write_text("""set -e
mkdir busy$CUDA_VISIBLE_DEVICES
hwpolicy eval 'count == 2'
sleep 0.1
rmdir busy$CUDA_VISIBLE_DEVICES
""")
    (tmp_path / "CTestTestfile.cmake").write_text("""
foreach(name a b c)
  add_test(${name} hwpolicy ctest -- sh use.sh)
  set_tests_properties(${name} PROPERTIES RESOURCE_GROUPS "2,gpus:100")
endforeach()
""")
    script = "hwpolicy export ctest >gpus.json; ctest -j3 --resource-spec-file gpus.json"
    assert "100% tests passed" in run(f"export HWPOLICY_MACHINE=4xL4; {script}")


def test_the_documented_ctest_recipe_works_inside_a_lease(run, tmp_path, repository):
    [recipe] = re.findall(r"```cmake\n(.*?)```", (repository / "docs/leases.md").read_text(), re.S)
    (tmp_path / "gemm").write_text("#!/bin/sh\necho $CUDA_VISIBLE_DEVICES >../shown\n")
    binary = Path(sys.executable).with_name("hwpolicy")
    (tmp_path / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.28)
project(recipe NONE)
enable_testing()
add_executable(hwpolicy::cli IMPORTED)
add_executable(gemm IMPORTED)
set_target_properties(hwpolicy::cli PROPERTIES IMPORTED_LOCATION {binary})
set_target_properties(gemm PROPERTIES IMPORTED_LOCATION {tmp_path}/gemm)
{recipe}""")
    run("chmod +x gemm; cmake -S . -B build")
    job = "HWPOLICY_MACHINE=L4,2xH100,L4 hwpolicy run 'H100 and count >= 2' --"
    assert run(f"{job} ctest --test-dir build >&2; cat shown") == "1,2\n"


def test_buildkites_schema_accepts_the_pipeline(run):
    steps = json.loads(run("hwpolicy fleet plan fleet.toml --format buildkite | tee steps.json"))[
        "steps"
    ]
    run("check-jsonschema --builtin-schema vendor.buildkite steps.json")
    assert len({step["key"] for step in steps}) == 2 and steps[0]["agents"]["queue"] == "gpu"


def test_actionlint_accepts_the_documented_workflow_with_its_matrix(run, tmp_path, repository):
    actionlint = shutil.which("actionlint", path=repository / "target/tools/vendors/conda/bin")
    if not actionlint:
        pytest.skip("scripts/vendor-files fetches actionlint only where there is micromamba")
    [workflow] = re.findall(
        r"```yaml\n(.*?)```", (repository / "docs/schedulers.md").read_text(), re.S
    )
    matrix = run("hwpolicy fleet plan fleet.toml --format github").strip()
    inlined, count = re.subn(r"\$\{\{ fromJSON.*", lambda _: matrix, workflow)
    assert count == 1
    (tmp_path / "plan.yml").write_text(inlined)
    (tmp_path / "labels.yml").write_text("self-hosted-runner: {labels: [gpu-l4, gpu-h100]}")
    run(f"{actionlint} -config-file labels.yml plan.yml")


@pytest.mark.skipif("REAL_SCHEDULERS" not in os.environ, reason="opt-in: see CONTRIBUTING.md")
@pytest.mark.parametrize("scheduler", ["slurm", "kubernetes"])
def test_a_real_scheduler_takes_the_plan(run, repository, scheduler):
    output = run(
        f"unshare --net --uts --pid --fork bash {repository}/tests/schedulers/{scheduler}.sh"
    )
    if scheduler == "slurm":
        assert re.search(r"^l4 0,1,2,3 .*small '\$x'", output, re.M), output
        assert re.search(r"^h100 0,1 .*large", output, re.M), output
    else:
        placed = [re.sub(r"-[0-9a-f]{8}=", "=", line) for line in output.split()]
        assert placed == ["hwpolicy-gpu-h100-2=h100", "hwpolicy-gpu-l4-1=l4"]
