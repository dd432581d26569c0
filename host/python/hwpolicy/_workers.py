"""`--hw-workers`: pytest-xdist workers that each have devices of their own.

A process's devices are fixed once it starts CUDA, so there is a worker for each set of devices
(each device, each pair, and so on up to all), and workers that overlap take turns, largest first.
"""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from . import _client, _collection
from ._client import Verdict
from ._scheduler import VARIABLE, Scheduler


@dataclass(frozen=True)
class Seat:
    """A worker's place in the run. The folder holds the machine, and every worker's devices."""

    folder: Path
    number: int

    @staticmethod
    def take() -> "Seat | None":
        number, _, folder = os.environ.pop(VARIABLE, "").partition(":")
        return Seat(Path(folder), int(number)) if folder else None

    def sets(self) -> list[list[int]]:
        sets: list[list[int]] = json.loads((self.folder / "sets.json").read_text())
        return sets

    def place(
        self, items: list[pytest.Item], settled: set[pytest.Item]
    ) -> tuple[Verdict, list[pytest.Item]]:
        """Tells the controller which workers suit each test.

        Gives the tests that none suits, apart from the `settled` ones, which will not run.
        """
        sets, client = self.sets(), _client.shared
        needs = {item: need for need, own in _collection.read(items).items() for item in own}
        reads_context = client.request("about")["reads_context"]
        known: dict[str, list[int]] = {}
        placed, homeless = {}, []
        for item in items:
            need = needs.get(item, _collection.Need((), False, (), None))
            # Marks that only route a test get their cards where the machine has them.
            for parts in ((*need.routes, *need.parts), need.parts):
                test: dict[str, object] = {
                    "needs": _collection.joined(parts),
                    "leading": not need.is_pinned,
                }
                test |= _collection.context(item) if reads_context else {}
                if (key := json.dumps(test)) not in known:
                    verdict = client.judge([test | {"leading": False}])[0].verdict
                    fits = client.request("fits", test=test, sets=sets) if verdict == "run" else []
                    least = min((len(own) for own, fit in zip(sets, fits) if fit), default=0)
                    known[key] = [
                        at for at, fit in enumerate(fits) if fit and len(sets[at]) == least
                    ]
                if known[key]:
                    break
            homeless += [] if known[key] or item in settled else [item]
            placed[item.nodeid] = known[key] or [len(sets) - 1]
        draft = self.folder / f"placed-{os.getpid()}"
        draft.write_text(json.dumps(placed))
        draft.replace(self.folder / "placed.json")
        return Verdict("undecided", "no worker's devices suit it; drop --hw-workers"), homeless


def device_sets(devices: Sequence[dict[str, Any]]) -> list[list[int]]:
    """Largest first: all devices, then each kind's in blocks of every power of two."""
    kinds: dict[tuple[object, ...], list[int]] = {}
    for row in devices:
        kind = (row["platform"], row["model"] or row["name"], row["arch"], row["partition"])
        kinds.setdefault(kind, []).append(row["index"])
    sets = [[row["index"] for row in devices]] if devices else []
    for own in kinds.values():
        for size in (len(own), *(1 << power for power in range(len(own).bit_length()))):
            sets += [own[at : at + size] for at in range(0, len(own) - size + 1, size)]
    return sorted(map(list, dict.fromkeys(map(tuple, sets))), key=len, reverse=True)


class Controller:
    """Holds the run's lease, and gives xdist its workers and their scheduler."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        client = _client.shared
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hwpolicy-")))
        machine = self.folder / "machine.json"
        machine.write_text(json.dumps(client.request("snapshot")))
        options = [option for option in client.options if not option.startswith("--machine=")]
        command = [_client.binary(), "leases", "--hold=pytest", f"--machine={machine}", *options]
        holder = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=client.folder
        )
        stack.enter_context(holder)
        stack.callback(holder.kill)
        if not (line := holder.stdout and holder.stdout.readline()):
            raise _client.Undecided("the devices could not be leased")
        self.leases: dict[int, str] = {
            row["index"]: row["lease"] for row in json.loads(line)["devices"]
        }
        self.sets = device_sets(
            [row for row in client.request("devices") if row["index"] in self.leases]
        )
        (self.folder / "sets.json").write_text(json.dumps(self.sets))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        for number, (spec, own) in enumerate(zip(specs, self.sets)):
            scopes, keys = zip(*(self.leases[index].split(":") for index in own))
            spec.env.update(_client.shared.request("mask", devices=own))
            spec.env["HWPOLICY_LEASE"] = f"{scopes[0]}:{','.join(keys)}"
            spec.env[VARIABLE] = f"{number}:{self.folder}"

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> Scheduler:
        return Scheduler(self.sets, self.folder)
