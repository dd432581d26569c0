"""The pytest plugin of `hwpolicy audit`, which names it in PYTEST_PLUGINS.

HWPOLICY_AUDIT names a folder. The request is there, and the progress and the result go there.
host/src/fleet/audit/child.rs is the other end.
"""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .. import _client, _collection, _manifest, pytest_plugin
from .._late_skips import Project
from . import jobs, stand_in, unknown
from .decorators import Decorators
from .doubts import Doubts
from .machine import Machine
from .progress import Progress
from .sighting import Sighting, as_text, of_error
from .trial import WORK, Trial
from .watch import Watch

if TYPE_CHECKING:
    from pluggy import Result

#: The options that would end the run early, move it to other processes or write a report of it,
#: and those that the audit's machine replaces.
OVERRIDES: dict[str, object] = {
    **dict.fromkeys(("hw_machine", "hw_expect", "hw_manifest", "hw_tests", "hw_max_skips")),
    **dict.fromkeys(("xmlpath", "htmlpath", "numprocesses")),
    **dict.fromkeys(("hw_workers", "distload", "lf", "stepwise", "usepdb"), False),
    **{"maxfail": 0, "dist": "no", "tx": [], "timeout": 0, "no_cov": True},
}


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # A pytest that a test starts is no part of the audit.
    folder = Path(os.environ.pop("HWPOLICY_AUDIT"))
    others = [name for name in os.environ["PYTEST_PLUGINS"].split(",") if name != __name__]
    os.environ["PYTEST_PLUGINS"] = ",".join(others)
    if not pluginmanager.is_registered(pytest_plugin):
        pluginmanager.register(pytest_plugin, "hwpolicy")
    pluginmanager.register(Audit(folder), "hwpolicy-audit")


class Audit:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
        self.progress = Progress(folder / "progress.json", self.request["patience"])
        self.progress.tell("pytest's start")
        self.modules_collected = 0
        self.seen: dict[str, Sighting] = {}
        #: The ids that each of the request's jobs selects.
        self.selected: list[set[str]] = []
        self.notes: list[str] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, None, None]:
        """The machine must stand in before any of the project's code runs."""
        _override(early_config.known_args_namespace)
        pytest_plugin.pytest_load_initial_conftests(early_config)
        self._adjust(_client.shared)
        # This client has no conftest's facts, which may themselves come from the stand-in.
        client = _client.Client(_client.shared.options, _client.shared.folder)
        machine = Machine(client, self.request["is_short_form"])
        if len(machine.platforms) > 1:
            self.notes.append(f"torch was shown only the {machine.platforms[0]} devices")
        self.project = Project(early_config.rootpath)
        self.doubts = Doubts(self.project)
        unknown.on_use = self.doubts.on_use
        # A machine with no device has no vendor's tools either, and nor, most likely, has this one.
        on_probe = self.doubts.on_probe if machine.platforms else lambda _: None
        watch = Watch(self.request["seconds"], on_probe)
        watch.install()
        stand_in.install(machine, watch)
        decorators = Decorators(self.project)
        decorators.install()
        self.trial = Trial(self.project, watch, self.doubts, decorators)
        yield

    def _adjust(self, client: _client.Client) -> None:
        """Gives the tests' client the audit's plugins, and no version that is unknown."""
        from_conftests = client.facts

        def known_facts() -> dict[str, object]:
            facts = from_conftests().items()
            return {key: value for key, value in facts if not isinstance(value, unknown.Unknown)}

        client.options += self.request["options"]
        client.facts = known_facts

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        _override(config.option)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, Result[Any], None]:
        file = str(_collection.file_of(collector))
        self.doubts.collecting, self.doubts.raised = file, None
        if isinstance(collector, pytest.File):
            self.modules_collected += 1
        self.progress.tell(collector.nodeid, self.modules_collected)
        made = yield
        self.doubts.collecting = None
        if made.excinfo:
            return
        report, doubt = made.get_result(), self.doubts.raised
        if report.passed:
            if doubt:
                self.doubts.by_file.setdefault(file, []).append(doubt)
            return
        seen = of_error(report.call.excinfo.value, self.project, "it cannot be collected here")
        if doubt:
            seen = Sighting("unknown", doubt.fact, doubt.place)
        self.seen[collector.nodeid] = dataclasses.replace(seen, whole=True)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        self.collected = list(items)
        self.progress.tell("the selection of tests", self.modules_collected)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for verdict in pytest_plugin.UNSETTLED.values():
            if verdict.verdict == "invalid":
                raise pytest.UsageError(verdict.reason)
        items = self._with_those_of_jobs(session)
        marks_only = self.request["marks_only"] or session.config.option.collectonly
        if marks_only:
            self.notes.append("no fixture or body was run")
        to_start = []
        for item in items:
            self.progress.tell(item.nodeid, 0, len(items))
            settled = self.trial.before_start(item)
            if settled is None and marks_only:
                settled = self.trial.without_starting(item)
            if settled is None:
                to_start.append(item)
            # A test that is yet to start takes its place in the order now.
            self.seen[item.nodeid] = settled or WORK
        session.config.pluginmanager.register(self.trial, "hwpolicy-trial")
        for position, (item, next_item) in enumerate(zip(to_start, [*to_start[1:], None])):
            self.progress.tell(item.nodeid, len(items) - len(to_start) + position, len(items))
            self.seen[item.nodeid] = self.trial.start(item, next_item)
        for name, package in self.doubts.probes_at_import.items():
            self.notes.append(f"{package} asked {name} at import, and got this computer's answer")
        self._write_result(items)
        return True

    def _with_those_of_jobs(self, session: pytest.Session) -> list[pytest.Item]:
        """The command's tests, and those that its `-m` or `-k` leaves out and some job selects."""
        config, chosen = session.config, set(session.items)
        if not self.request["jobs"]:
            return list(session.items)
        # What a conftest took away is taken from every job too.
        removed = set(jobs.filtered(config, self.collected, config.option)) - chosen
        offered = list(dict.fromkeys([*self.collected, *session.items]))
        by_file = _collection.by_file(item for item in offered if item not in removed)
        for entry in self.request["jobs"]:
            job = jobs.Job(config, entry["name"], entry["args"])
            selected = job.selected(by_file)
            chosen |= selected
            self.selected.append({item.nodeid for item in selected})
            self.notes += job.notes
        return [item for item in offered if item in chosen]

    def _write_result(self, items: list[pytest.Item]) -> None:
        numbers: dict[Sighting, int] = {}
        tests = []
        for test, seen in self.seen.items():
            tests.append((as_text(test), numbers.setdefault(seen, len(numbers))))
        listed = []
        for need, sharing in _collection.read(items).items():
            listed += [_manifest.requirements(as_text(item.nodeid), need) for item in sharing]
        positions = {test: position for position, test in enumerate(self.seen)}
        result = {
            "sightings": [dataclasses.asdict(seen.tidied()) for seen in numbers],
            "tests": tests,
            "notes": self.notes,
            "listed": listed,
            "selected": [sorted(map(positions.__getitem__, own)) for own in self.selected],
        }
        draft = self.folder / "draft.json"
        draft.write_text(json.dumps(result), encoding="utf-8")
        draft.replace(self.folder / "result.json")


def _override(options: object) -> None:
    for name, value in OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)
