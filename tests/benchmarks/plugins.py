"""Times the quarantine example in Rust and in Python: `plugins.py BINARY`.

It needs componentize-py and the Wasm target on the path.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "policies/examples/quarantine"
BINARY = Path(sys.argv[1]).resolve()
TESTS = 10_000
RUNS = 10


def seconds(*arguments, runs=RUNS):
    """The median of some runs."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run([BINARY, *arguments], stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return sorted(times)[runs // 2]


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(shutil.copytree(EXAMPLE, Path(temporary, "example")))
    os.environ["HWPOLICY_CACHE_DIR"] = ""
    seconds(
        "policy", "build", EXAMPLE, "--profile=plugin", "-o", folder / "quarantine.wasm", runs=1
    )
    seconds("policy", "build", folder / "python", runs=1)
    os.environ["HWPOLICY_CACHE_DIR"] = f"{temporary}/cache"
    (folder / "none.toml").touch()
    batch = folder / "batch"
    batch.write_text("".join(f"cuda and memory >= {mib}MiB\n" for mib in range(1, TESTS + 1)))

    for name, file in [("None", "none"), ("Rust", "hwpolicy"), ("Python", "python/hwpolicy")]:
        # Every test has four devices withheld.
        command = ["eval", "--json", "--machine=4xH100,4xB200", f"--config={folder / file}.toml"]
        first, one = seconds(*command, "cuda", runs=1), seconds(*command, "cuda")
        many = seconds(*command, "--batch", batch)
        print(f"{name}: first run {first:.3f} s, one test {one:.3f} s, {TESTS} tests {many:.3f} s")
