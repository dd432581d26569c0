"""What becomes of each test module as it is imported: its gates, and whether it is skipped."""

from __future__ import annotations

import os
from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pytest

from . import _collection, _gates
from ._gates import ModuleGate

if TYPE_CHECKING:
    from pluggy import Result


@dataclass(frozen=True)
class SkippedModule:
    path: str
    reason: str
    #: Those that it reached. If the last one is unmet, that is what skipped it.
    gates: list[ModuleGate]

    @property
    def is_gated(self) -> bool:
        return bool(self.gates) and not self.gates[-1].is_met


class Modules:
    def __init__(self, has_workers: bool) -> None:
        self.has_workers = has_workers
        #: By node id. A folder that its conftest.py skips is here too.
        self.skipped: dict[str, SkippedModule] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, Result[pytest.CollectReport], None]:
        path = os.path.realpath(_collection.file_of(collector))
        runs_no_test = collector.config.option.collectonly
        importing = _gates.importing = _gates.Importing(path, self.has_workers, runs_no_test)
        made = yield
        _gates.importing = None
        if made.excinfo:
            return
        report = made.get_result()
        if report.skipped and isinstance(report.longrepr, tuple):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            self.skipped[report.nodeid] = SkippedModule(path, reason, importing.gates)
        for gate in importing.gates:
            if gate.is_met:
                collector.add_marker(pytest.mark.needs(gate.needs, pinned=gate.is_pinned))


def is_within(test: str, container: str) -> bool:
    """Whether a node id is that of a file, folder, class or function, or of something in it."""
    if container in ("", "."):
        return True
    return test.startswith(container) and test[len(container) :][:1] in ("", ":", "/", "[")
