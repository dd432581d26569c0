"""Feeds each worker of `--hw-workers` the tests that suit it, when its devices are free."""

from __future__ import annotations

import contextlib
import json
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

#: Tells a worker its own number and the run's folder.
VARIABLE = "HWPOLICY_WORKER"


def worker_number(node: Any) -> int:
    return int(node.gateway.spec.env[VARIABLE].partition(":")[0])


class Scheduler:
    """xdist's `Scheduling`. A set is open until its worker has ended; a crashed one is replaced."""

    def __init__(self, config: pytest.Config, sets: list[list[int]], folder: Path) -> None:
        #: Other plugins expect it of a scheduler, as pytest-rerunfailures does after a crash.
        self.config = config
        self.sets, self.folder = sets, folder
        self.open = dict(enumerate(map(set, sets)))
        self.sent: dict[Any, list[int]] = {}
        self.collected: set[Any] = set()
        self.ids: Sequence[str] = ()
        self.suited: list[tuple[int, ...]] | None = None
        #: Tests that are not sent yet, by the workers that suit them.
        self.queues: dict[tuple[int, ...], deque[int]] = {}

    @property
    def nodes(self) -> list[Any]:
        return list(self.sent)

    @property
    def collection_is_completed(self) -> bool:
        return len(self.collected) >= len(self.sets)

    @property
    def has_pending(self) -> bool:
        return any(self.queues.values()) or any(self.sent.values())

    @property
    def tests_finished(self) -> bool:
        return self.suited is not None and not self.has_pending

    def add_node(self, node: Any) -> None:
        self.sent[node] = []

    def add_node_collection(self, node: Any, collection: Sequence[str], *_: object) -> None:
        if self.collected and list(collection) != list(self.ids):
            some = min(set(collection) ^ set(self.ids), default="their order")
            raise pytest.UsageError(
                f"the workers collected different tests, as with {some}; "
                "no id and no skip of a whole module may depend on the devices"
            )
        self.collected.add(node)
        self.ids = collection

    def mark_test_complete(self, node: Any, item_index: int, duration: float = 0) -> None:
        self.sent[node].remove(item_index)
        self.schedule()

    def mark_test_pending(self, item: str) -> None:
        self._queue(self.ids.index(item))

    def remove_node(self, node: Any) -> str | None:
        unfinished = self.sent.pop(node)
        # A worker that has finished lives on, and so would its context.
        with contextlib.suppress(OSError):
            node.gateway.exit()
            node.gateway._io.wait()
        for index in unfinished[1:]:
            self._queue(index)
        if not unfinished and hasattr(node, "workeroutput"):
            self.open.pop(worker_number(node), None)
        self.schedule()
        return self.ids[unfinished[0]] if unfinished else None

    def schedule(self) -> None:
        if not self.collection_is_completed:
            return
        if self.suited is None:
            # After a collection error there is no such file, and every test is an error.
            path = self.folder / "placed.json"
            placed = json.loads(path.read_text()) if path.exists() else {}
            self.suited = [tuple(placed.get(own, [0])) for own in self.ids]
            for index in range(len(self.ids)):
                self._queue(index)
        for node in [
            node for node in self.sent if node in self.collected and not node.shutting_down
        ]:
            self._feed(node, worker_number(node))

    def _feed(self, node: Any, number: int) -> None:
        queues = [queue for suited, queue in self.queues.items() if number in suited]
        own = self.open[number]
        is_its_turn = not any(
            other < number and own & devices for other, devices in self.open.items()
        )
        # A worker starts a test only once it knows the next, or that there is none.
        while is_its_turn and len(self.sent[node]) < 2 and any(queues):
            index = min(filter(None, queues), key=lambda queue: queue[0]).popleft()
            self.sent[node].append(index)
            node.send_runtest_some([index])
        if not any(queues):
            node.shutdown()

    def _queue(self, index: int) -> None:
        assert self.suited is not None
        self.queues.setdefault(self.suited[index], deque()).append(index)
