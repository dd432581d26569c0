"""`--hw-workers`: pytest-xdist workers that each have devices of their own.

A process's devices are fixed once it starts CUDA, so there is a worker for each set of devices
(each device, each pair, and so on up to all), and workers that overlap take turns, largest first.
"""

from __future__ import annotations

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
    def take() -> Seat | None:
        number, _, folder = os.environ.pop(VARIABLE, "").partition(":")
        return Seat(Path(folder), int(number)) if folder else None

    def sets(self) -> list[list[int]]:
        sets: list[list[int]] = json.loads((self.folder / "sets.json").read_text())
        return sets

    def place(
        self, items: list[pytest.Item], settled: set[pytest.Item]
    ) -> list[_collection.Judged]:
        """Tells the controller which workers suit each test.

        Gives the tests that none suits, apart from the `settled` ones, which will not run.
        """
        sets = self.sets()
        needs = {item: need for need, own in _collection.read(items).items() for item in own}
        reads_context = _client.shared.reads_context()
        known: dict[object, list[int]] = {}
        placed = {}
        homeless: list[_collection.Judged] = []
        for item in items:
            need = needs.get(item, _collection.Need())
            question = item if reads_context else need
            if question not in known:
                context = _collection.context(item) if reads_context else {}
                known[question] = _suited_workers(need, context, sets)
            if not known[question] and item not in settled:
                homeless.append((_verdict_without_worker(need, item), [item]))
            placed[item.nodeid] = known[question] or [len(sets) - 1]
        draft = self.folder / f"placed-{os.getpid()}"
        draft.write_text(json.dumps(placed))
        draft.replace(self.folder / "placed.json")
        return homeless


def _verdict_without_worker(need: _collection.Need, item: pytest.Item) -> Verdict:
    """It skips if it would without workers, as when it needs more MIG instances than CUDA lists."""
    test = {"needs": _collection.joined(need.parts), **_collection.context(item)}
    verdict = _client.shared.judge([test])[0]
    if verdict.verdict == "skip":
        return verdict
    return Verdict("undecided", "no worker's devices suit it; drop --hw-workers")


def _suited_workers(
    need: _collection.Need, context: dict[str, object], sets: list[list[int]]
) -> list[int]:
    """The numbers of the smallest workers that meet a test's marks."""
    client = _client.shared
    choose_size = min
    if need.routes or need.parts:
        test = {"needs": _collection.joined(need.routes + need.parts), "leased": True, **context}
        verdict = client.judge([test])[0].verdict
        if need.routes and verdict != "run":
            # Its marks let it run although the machine lacks its cards. It gets all that there are.
            test["needs"] = _collection.joined(need.parts)
            verdict = client.judge([test])[0].verdict
            choose_size = max
        if verdict != "run":
            return []
        fits = client.request("fits", test={**test, "leading": not need.is_pinned}, sets=sets)
    else:
        # A test with no such mark is not judged, and only kept off withheld devices.
        rows = client.request("devices", **context)
        admitted = {row["index"] for row in rows if row["withheld"] is None}
        fits = [admitted.issuperset(own) for own in sets]
    fitting = [number for number, fit in enumerate(fits) if fit]
    # The worker with no device is a last resort.
    size = choose_size((len(sets[number]) for number in fitting if sets[number]), default=0)
    return [number for number in fitting if len(sets[number]) == size]


def device_sets(devices: Sequence[dict[str, Any]]) -> list[list[int]]:
    """Largest first: all devices, all that any test may use, then each kind's in blocks.

    The blocks have every size that is a power of two. Withheld devices are kinds of their own, so
    that they spoil no block for the tests that may not use them. If all are withheld, those tests
    get a set with no device.
    """
    kinds: dict[tuple[object, ...], list[int]] = {}
    for row in devices:
        product = (row["platform"], row["model"] or row["name"], row["arch"], row["partition"])
        kinds.setdefault((*product, row["withheld"]), []).append(row["index"])
    every = [row["index"] for row in devices]
    admitted = [row["index"] for row in devices if row["withheld"] is None]
    sets = [every, admitted] if devices else []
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
        # Each device's lease is `SCOPE:KEY`, and all have one scope.
        scope = next(iter(self.leases.values()), "").partition(":")[0]
        for number, (spec, own) in enumerate(zip(specs, self.sets)):
            keys = [self.leases[index].partition(":")[2] for index in own]
            spec.env.update(_client.shared.request("mask", devices=own))
            spec.env["HWPOLICY_LEASE"] = f"{scope}:{','.join(keys)}"
            spec.env[VARIABLE] = f"{number}:{self.folder}"

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> Scheduler:
        return Scheduler(self.sets, self.folder)
