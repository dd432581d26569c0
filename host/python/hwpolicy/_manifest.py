"""Test lists: writes the manifest for a fleet, and keeps a run to one shard's list."""

from __future__ import annotations

import ast
import json
from pathlib import Path

import pytest

from . import _client, _collection, _own_marks
from ._gates import SKIP_PREFIX
from ._late_skips import Project
from ._modules import Modules, SkippedModule, is_within

#: The names by which a module's source could gate its tests further.
GATING_NAMES = {
    *("needs", "require", "hardware_test", "hardware_marks"),
    *("skip", "skipif", "importorskip", "xfail", "skipIf", "skipUnless", "skipTest", "SkipTest"),
}

Row = dict[str, object]


class Manifest:
    """The plugin of `--hw-manifest`."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        #: The reason of each test's own `skip` mark. One from a hook may depend on the machine.
        self.declared_skips: dict[pytest.Item, str] = {}

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if mark := item.get_closest_marker("skip"):
            self.declared_skips[item] = _reason(mark)

    def write(self, path: Path, session: pytest.Session) -> None:
        project = Project(session.config.rootpath)
        has_labels = _client.shared._reads_context()
        needs = {
            item: need for need, own in _collection.read(session.items).items() for item in own
        }
        rows = []
        for item in session.items:
            row = requirements(item.nodeid, needs.get(item, _collection.Need()))
            if has_labels:
                row["labels"] = _collection.context(item)["labels"]
            if item in self.declared_skips:
                row["skip"] = f"it is marked to skip: {self.declared_skips[item]}"
            elif unseen := _unseen_gate(item, project):
                row["unseen"] = unseen
            rows.append(row)
        gating_names = GATING_NAMES | _own_marks.requirements(session.config).keys()
        for test, module in self.modules.skipped.items():
            rows.append(_module_row(test, module, gating_names))
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def requirements(test: str, need: _collection.Need) -> Row:
    """The fields of a row by which policies judge and route the test."""
    row: Row = {"id": test, "needs": _collection.joined(need.parts)}
    if (need.parts or need.markings) and not need.is_pinned:
        row["leading"] = True
    if need.markings:
        row["marks"] = [marking.listed for marking in need.markings]
    if routes := [marking.route for marking in need.markings if marking.route]:
        row["route"] = _collection.joined(routes)
    return row


def _unseen_gate(item: pytest.Item, project: Project) -> str | None:
    """A gate whose answer on a runner cannot be known here, whatever it is on this machine."""
    for mark in item.iter_markers():
        may_not_run = mark.name == "xfail" and not mark.kwargs.get("run", True)
        if mark.name in ("skip", "skipif") or may_not_run:
            if not _reason(mark).startswith(SKIP_PREFIX):
                return f"it has the mark {mark.name}: {_reason(mark)}"
        elif mark.name == "xfail_on" and not mark.kwargs.get("run", True):
            return f"it is not run on {mark.args[0]}"
    for owner in (getattr(item, "function", None), getattr(item, "cls", None)):
        if getattr(owner, "__unittest_skip__", False):
            return f"unittest skips it here: {getattr(owner, '__unittest_skip_why__', '')}"
    if place := project.skip_in_test(item):
        return f"it may skip at {place}"
    return None


def _reason(mark: pytest.Mark) -> str:
    first = mark.args[0] if mark.name == "skip" and mark.args else "no reason is given"
    return str(mark.kwargs.get("reason") or first)


def _module_row(test: str, module: SkippedModule, gating_names: set[str]) -> Row:
    """One row stands for all the tests of a module that was not imported."""
    need = _collection.Need(
        parts=tuple(gate.needs for gate in module.gates),
        is_pinned=any(gate.is_pinned for gate in module.gates),
    )
    row = requirements(test, need)
    if not module.is_gated:
        row["unseen"] = f"the module is skipped here: {module.reason}"
    elif line := _further_gate(module, gating_names):
        row["unseen"] = f"the module is not imported here, and may gate its tests at line {line}"
    return row


def _further_gate(module: SkippedModule, gating_names: set[str]) -> int | None:
    known_lines = {gate.line for gate in module.gates}
    for node in ast.walk(ast.parse(Path(module.path).read_bytes())):
        if isinstance(node, ast.Name | ast.Attribute) and node.lineno not in known_lines:
            name = node.id if isinstance(node, ast.Name) else node.attr
            if name in gating_names:
                return node.lineno
    return None


def keep_listed(
    path: Path, modules: Modules, config: pytest.Config, items: list[pytest.Item]
) -> None:
    """Deselects all but a shard's tests, every one of which must be there."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        listed = {str(json.loads(line)["id"]) for line in lines if line.strip()}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise _client.Invalid(f"{path} is not a test list: {error!r}") from error
    kept = {item for item in items if item.nodeid in listed}
    missing = []
    for test in sorted(listed - {item.nodeid for item in kept}):
        # It may be a module, which stands for all its tests.
        is_module = test and "::" not in test
        within = [item for item in items if is_within(item.nodeid, test)] if is_module else []
        kept.update(within)
        skipped = modules.skipped.get(test)
        if not within and (skipped is None or skipped.reason.startswith(SKIP_PREFIX)):
            missing.append(test)
    if missing:
        raise _client.Invalid(
            f"{path} lists {len(missing)} tests that are not selected here: {missing[:20]!r}"
        )
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
