"""`--hw-workers`: pytest-xdist workers that each have devices of their own.

A process's devices are fixed once it starts CUDA, so there is a worker for each set of devices
(each device, each pair, and so on up to all), and workers that overlap take turns, largest first.

The controller and the workers talk through files in one temporary folder.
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

from . import _client, _collection, _old_skips, _placement
from ._scheduler import VARIABLE, Scheduler

#: A named pipe. The run's lease lasts until the controller and every worker have closed it.
LIFELINE = "lifeline"
#: How long the controller waits for the lease to end, before it leaves that to a lingering worker.
RELEASE_SECONDS = 5


@dataclass(frozen=True)
class Seat:
    """A worker's place in the run."""

    folder: Path
    number: int
    #: Every worker's devices.
    sets: list[list[int]]
    #: The run's `--dist`.
    dist: str
    #: Whether the run's machine is the real one.
    is_live: bool

    @staticmethod
    def take() -> Seat | None:
        number, _, folder = os.environ.pop(VARIABLE, "").partition(":")
        if not folder:
            return None
        try:
            # It is never closed, since a context lasts until its process has ended.
            os.open(Path(folder, LIFELINE), os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            raise pytest.UsageError("the lease of --hw-workers has ended") from error
        return Seat(Path(folder), int(number), **json.loads(Path(folder, "run.json").read_text()))

    def place(
        self, items: list[pytest.Item], settled: set[pytest.Item]
    ) -> list[_collection.Judged]:
        """Tells the controller which workers suit each test.

        Gives the tests that none suits, apart from the `settled` ones, which will not run.
        """
        placed, homeless = _placement.place(items, settled, self.sets, self.dist)
        self._publish("placed.json", placed)
        self._publish(_old_skips.file_name(self.number), _old_skips.marked_to_skip(items))
        return homeless

    def _publish(self, name: str, content: object) -> None:
        draft = self.folder / f"draft-{os.getpid()}"
        draft.write_text(json.dumps(content))
        draft.replace(self.folder / name)


class Controller:
    """Takes the run's lease, and gives xdist its workers and their scheduler."""

    def __init__(self, stack: contextlib.ExitStack, max_workers: int, dist: str) -> None:
        client = _client.shared
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hwpolicy-")))
        hold = _hold_every_device(stack, self.folder / LIFELINE)
        self.lease_id: str = hold["lease_id"]
        self.leases: dict[int, str] = {row["index"]: row["lease"] for row in hold["devices"]}
        # The wait may have been long, so the workers get new facts.
        rows = [row for row in client.request("probe") if row["index"] in self.leases]
        rows = [row for row in rows if row["broken"] is None]
        self.sets = _placement.device_sets(rows, max_workers)
        (self.folder / "machine.json").write_text(json.dumps(client.request("snapshot")))
        run = {"sets": self.sets, "dist": dist, "is_live": client.request("about")["live"]}
        (self.folder / "run.json").write_text(json.dumps(run))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        # Each device's lease is `SCOPE:KEY`, and all have one scope.
        scope = next(iter(self.leases.values()), "").partition(":")[0]
        for number, (spec, own) in enumerate(zip(specs, self.sets)):
            keys = [self.leases[index].partition(":")[2] for index in own]
            spec.env.update(_client.shared.request("mask", devices=own))
            spec.env["HWPOLICY_LEASE"] = f"{scope}:{','.join(keys)}"
            spec.env["HWPOLICY_LEASE_ID"] = self.lease_id
            spec.env[VARIABLE] = f"{number}:{self.folder}"

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> Scheduler:
        return Scheduler(config, self.sets, self.folder)


def _hold_every_device(stack: contextlib.ExitStack, lifeline: Path) -> Any:
    """Starts the process that holds the lease until its input, the lifeline, ends."""
    client = _client.shared
    os.mkfifo(lifeline)
    with open(os.open(lifeline, os.O_RDONLY | os.O_NONBLOCK), "rb") as its_end:
        our_end = lifeline.open("wb")
        os.set_blocking(its_end.fileno(), True)
        # A session of its own keeps from it the signals that end pytest.
        holder = subprocess.Popen(
            [_client.binary(), "leases", "--json", "--hold=pytest", *client.options],
            stdin=its_end,
            stdout=subprocess.PIPE,
            cwd=client.folder,
            start_new_session=True,
        )

    def let_go() -> None:
        our_end.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            holder.communicate(timeout=RELEASE_SECONDS)

    stack.callback(let_go)
    try:
        line = holder.stdout and holder.stdout.readline()
    except BaseException:
        holder.kill()
        raise
    if not line:
        raise _client.Undecided("the devices could not be leased")
    return json.loads(line)
