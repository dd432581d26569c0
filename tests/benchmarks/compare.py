"""Runs one job on hwpolicy and on its peers, checks that they agree, and prints the ratios.

The job: 10,000 distinct requirements of platform, compute capability, memory and count on 8 H100s.
It needs cargo, GNU time, and `opa` on the path. Contenders take turns, and each gets its best time.
"""

import itertools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
JOB = list(itertools.product(["cuda", "rocm"], [70, 80, 89, 90, 100], range(1, 101), range(1, 11)))


def build(*arguments):
    """The executables that cargo makes, by name."""
    flags = ["--release", "--locked", "--message-format=json-render-diagnostics", *arguments]
    cargo = subprocess.run(["cargo", "build", *flags], cwd=ROOT, check=True, stdout=subprocess.PIPE)
    rows = map(json.loads, cargo.stdout.splitlines())
    return {row["target"]["name"]: row["executable"] for row in rows if row.get("executable")}


def write_job(folder):
    lines = [
        f"{p} and cc >= {cc / 10} and memory >= {gb}GB and count >= {n}" for p, cc, gb, n in JOB
    ]
    rows = [{"platform": p, "cc": cc, "memory": gb * 10**9, "count": n} for p, cc, gb, n in JOB]
    device = {"platform": "cuda", "cc": 90, "memory": 81559 << 20}
    (folder / "job.txt").write_text("\n".join(lines))
    for name, value in [("input", rows), ("one", rows[0]), ("data", {"devices": [device] * 8})]:
        (folder / f"{name}.json").write_text(json.dumps(value))
    return lines[0]


def main(folder):
    built = build("--bin=hwpolicy", "--bench=in_process")
    built |= build(f"--manifest-path={HERE}/peers/Cargo.toml", f"--target-dir={ROOT}/target/peers")
    hwpolicy, in_process, peers = (built[name] for name in ("hwpolicy", "in_process", "peers"))
    first = write_job(folder)
    env = {"HOME": str(folder), "PATH": os.environ["PATH"], "JOB": "job.txt"}

    def run(*command):
        start = time.perf_counter()
        output = subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - start, output

    ours = [hwpolicy, "eval", "--json", "--machine=8xH100"]
    opa = ["opa", "eval", "--format=raw", "-d", HERE / "peers/gate.rego", "-d", "data.json", "-i"]
    whole = {
        "one decision": ([*ours, first], [*opa, "one.json", "data.gate.run"]),
        "10,000 decisions": ([*ours, "--batch=job.txt"], [*opa, "input.json", "data.gate.running"]),
    }
    rows, running = (run(*command)[1].stdout for command in whole["10,000 decisions"])
    runs = [json.loads(row)["verdict"] == "run" for row in rows.splitlines()]
    assert json.loads(running) == [at for at, does in enumerate(runs) if does] and any(runs)
    timings = [
        json.loads(run(program)[1].stdout) for _ in range(5) for program in (in_process, peers)
    ]
    assert all(own["runs"] == runs for timing in timings for own in timing.values())
    print(f"All agree: {sum(runs)} of {len(runs)} requirements run.")

    for title, pair in whole.items():
        turns = [[run(*command)[0] for command in pair] for _ in range(20)]
        own, theirs = (1e3 * min(times) for times in zip(*turns))
        print(
            f"Whole process, {title}: {own:.1f} ms; opa {theirs:.1f} ms; {theirs / own:.1f} times"
        )
    best = {
        name: 1e6 * min(own[name]["seconds"] for own in timings if name in own)
        for name in ("batch", "each", "cel", "regorus", "native")
    }
    peer = min(best["cel"], best["regorus"])
    print(f"In process: cel {best['cel']:.1f} us, regorus {best['regorus']:.1f} us")
    for name, title in [("batch", "in a batch"), ("each", "one call each")]:
        print(f"In process, {title}: {best[name]:.1f} us; {peer / best[name]:.1f} times")
    print(f"The same policy with no sandbox: {best['native']:.1f} us")
    kib = int(run("time", "-f%M", *ours, first)[1].stderr)
    print(f"Peak memory, one decision: {kib * 1024 / 1e6:.1f} MB")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
