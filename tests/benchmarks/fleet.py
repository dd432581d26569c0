"""Times `fleet check` on 50 runners and 5,000 distinct requirements: `fleet.py BINARY`."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = ["H100", "L4", "A100-80GB", "L40S", "B200", "H200", "T4", "A10G", "MI300X", "MI325X"]
SHAPES = itertools.product(
    ["cuda", "fp8"], ["7.0", "8.0", "8.9", "9.0", "10.0"], range(2, 102, 2), range(1, 11)
)
NEEDS = [
    f"{word} and cc >= {cc} and memory >= {gb}GB and count >= {n}" for word, cc, gb, n in SHAPES
]

with tempfile.TemporaryDirectory() as folder:
    machines = [f"{count}x{model}" for model in MODELS for count in (1, 2, 4, 6, 8)]
    runners = "".join(f'[[runner]]\nname = "{own}"\nmachine = "{own}"\n' for own in machines)
    Path(folder, "fleet.toml").write_text(f'tests = "all.jsonl"\n{runners}')
    for count in (100_000, 1_000_000):
        with Path(folder, "all.jsonl").open("w") as file:
            for at, needs in zip(range(count), itertools.cycle(NEEDS)):
                print(
                    json.dumps({"id": f"tests/test_{at}.py::test_case", "needs": needs}), file=file
                )
        start = time.perf_counter()
        command = [sys.argv[1], "fleet", "check", "--json", f"{folder}/fleet.toml"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert os.waitstatus_to_exitcode(status) == 1, "a fifth of the tests run nowhere"
        print(f"{count} tests: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss >> 10} MiB")
