"""Finds the skips that `--hw-workers` causes by showing a test fewer devices.

A gate such as `skipif(torch.cuda.device_count() < 2)` asks for nothing, so its test goes to a
worker with one device and skips. The first worker has every device, and its marks show what would
happen without the option.
"""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path

import pytest

from ._gates import SKIP_PREFIX
from ._scheduler import worker_number
from ._summary import hardware_skip

MOST_LINES = 20
REASON = "its own skip mark holds only on the fewer devices of its worker; use the `needs` mark"


def file_name(worker: int) -> str:
    return f"skipped-{worker}.json"


def marked_to_skip(items: list[pytest.Item]) -> list[str]:
    """The ids of the tests that this worker's marks and unittest's decorators skip."""
    return [item.nodeid for item in items if _is_marked_to_skip(item)]


def _is_marked_to_skip(item: pytest.Item) -> bool:
    for mark in item.iter_markers():
        if mark.name == "skip":
            return True
        if mark.name == "skipif":
            conditions = mark.args or [mark.kwargs.get("condition", True)]
            # A condition in quotes is left alone, since evaluating it could start CUDA out of turn.
            if any(not isinstance(condition, str) and condition for condition in conditions):
                return True
    owners = (getattr(item, "function", None), getattr(item, "cls", None))
    return any(getattr(owner, "__unittest_skip__", False) for owner in owners)


class OldSkips:
    """The controller's part."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.marked: dict[int, set[str]] = {}
        #: The ids of the tests that a mark skipped, and would not have on every device.
        self.caused: list[str] = []
        #: The reasons of skips that were decided later, and so cannot be compared.
        self.doubtful: Counter[str] = Counter()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        node = getattr(report, "node", None)
        if not (node and report.skipped and isinstance(report.longrepr, tuple)):
            return
        worker = worker_number(node)
        if worker == 0 or hardware_skip(report) or report.nodeid in self._marked_on(0):
            return
        path, line, reason = report.longrepr
        if report.nodeid in self._marked_on(worker):
            self.caused.append(report.nodeid)
            # As a skip for hardware, it counts towards the ceiling.
            report.longrepr = (path, line, f"Skipped: {SKIP_PREFIX}{REASON}")
        else:
            self.doubtful[reason.removeprefix("Skipped: ")] += 1

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.caused:
            terminalreporter.section("skipped because of --hw-workers", yellow=True)
            for test in self.caused[:MOST_LINES]:
                terminalreporter.line(test)
            if len(self.caused) > MOST_LINES:
                terminalreporter.line(f"and {len(self.caused) - MOST_LINES} more; -rs lists them")
        if self.doubtful:
            terminalreporter.section(
                "skipped at run time on fewer devices; perhaps for that reason"
            )
            for reason, count in self.doubtful.most_common(MOST_LINES):
                terminalreporter.line(f"{count:6}  {reason}")

    def _marked_on(self, worker: int) -> set[str]:
        if worker not in self.marked:
            # After a collection error there is no such file.
            path = self.folder / file_name(worker)
            self.marked[worker] = set(json.loads(path.read_text()) if path.exists() else [])
        return self.marked[worker]
