"""Counts the skips for hardware, and holds them to a ceiling."""

from __future__ import annotations

from collections import Counter

import pytest

from ._gates import SKIP_PREFIX


def hardware_skip(report: pytest.TestReport | pytest.CollectReport) -> str | None:
    """The reason, if the report is of a skip for hardware."""
    if not (report.skipped and isinstance(report.longrepr, tuple)):
        return None
    reason = report.longrepr[2].removeprefix("Skipped: ").removeprefix("unittest.case.SkipTest: ")
    return reason.removeprefix(SKIP_PREFIX) if reason.startswith(SKIP_PREFIX) else None


class Summary:
    """It reads reports, so that under xdist it counts every worker's skips."""

    def __init__(self, ceiling: int | None, is_shard: bool) -> None:
        self.ceiling = 0 if is_shard else ceiling
        self.is_shard = is_shard
        self.reasons: dict[str, str] = {}

    def is_over(self) -> bool:
        return self.ceiling is not None and len(self.reasons) > self.ceiling

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if reason := hardware_skip(report):
            self.reasons[report.nodeid] = reason

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        # A shard collects other shards' modules too. One of its own that is skipped is missing.
        if not self.is_shard:
            self.pytest_runtest_logreport(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_green = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if self.is_over() and is_green:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.reasons:
            terminalreporter.section("skipped for hardware")
        for reason, count in Counter(self.reasons.values()).most_common():
            terminalreporter.line(f"{count:6}  {reason}")
        if self.is_over():
            message = f"{len(self.reasons)} skips for hardware; at most {self.ceiling} are allowed"
            terminalreporter.line(f"FAILED: {message}", red=True, bold=True)
