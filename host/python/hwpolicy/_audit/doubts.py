"""Works out which tests depend on a fact that the engine lacks.

In a test, using such a fact ends the test. At import that would cost the whole module, so two
kinds of statement go on with a meaningless value instead. After an assignment, its names are made
unknown. After a test's decorator, that test is.
"""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import os
import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

import pytest

from .. import _collection
from .._late_skips import Project
from .unknown import Lacking, Unknown
from .watch import Stack, current_stack, is_importing, package_of


@dataclass(frozen=True)
class Doubt:
    fact: str
    place: str | None
    #: It is about the functions or classes whose names start with this. Empty for the whole file.
    name: str = ""
    #: The places of the decorator that used the fact. A skip from there is not to be believed.
    decorator: frozenset[str] = frozenset()

    def covers(self, item: pytest.Item) -> bool:
        """Decorators make tests and classes with longer names, such as `test_add_float16`."""
        classes = getattr(getattr(item, "cls", None), "__mro__", ())
        names = [item.name, *(owner.__name__ for owner in classes)]
        return any(name.startswith(self.name) for name in names)


class Doubts:
    def __init__(self, project: Project) -> None:
        self.project = project
        #: The file that pytest is collecting.
        self.collecting: str | None = None
        #: The first use that raised `Lacking`. It stays, even if that was caught.
        self.raised: Doubt | None = None
        self.by_file: dict[str, list[Doubt]] = {}
        #: Each tool or library that was asked at import, with the first package that did so.
        self.probes_at_import: dict[str, str] = {}

    def of(self, item: pytest.Item) -> list[Doubt]:
        doubts = self.by_file.get(str(_collection.file_of(item)), [])
        return [doubt for doubt in doubts if doubt.covers(item)]

    def on_use(self, fact: str) -> None:
        stack = current_stack()
        place = self.project.first_place(stack)
        if not self._can_go_on(fact, place, stack):
            self.raised = self.raised or Doubt(fact, place)
            raise Lacking(fact)

    def on_probe(self, name: str) -> None:
        """Code is about to ask a vendor's tool or library, which no machine stands in behind.

        Many packages do so as they are imported, and cope if it is missing. No fact could be
        supplied to let such an import go on, so it is only noted.
        """
        fact = f"no machine stands in behind {name}"
        stack = current_stack()
        tops = [frame for frame, _ in stack if frame.f_code.co_name == "<module>"]
        if not is_importing(stack) or not tops or self._is_collected(tops[0].f_code.co_filename):
            self.on_use(fact)
            return
        is_projects = self.project.has(tops[0].f_code.co_filename)
        if not (is_projects and self._can_go_on(fact, None, stack)):
            self.probes_at_import.setdefault(name, str(tops[0].f_globals.get("__name__")))

    def _is_collected(self, file: str) -> bool:
        return self.collecting is not None and os.path.realpath(file) == os.path.realpath(
            self.collecting
        )

    def _can_go_on(self, fact: str, place: str | None, stack: Stack) -> bool:
        for frame, line in stack:
            # A cache would keep the meaningless value, and hand it to other tests.
            is_cached = "cache_clear" in dir(frame.f_globals.get(frame.f_code.co_name))
            if is_cached or package_of(frame) in ("_pytest", "pluggy"):
                return False
            is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
            if not is_function:
                return self._contain(Doubt(fact, place), frame, line)
        return False

    def _contain(self, doubt: Doubt, frame: FrameType, line: int) -> bool:
        file = frame.f_code.co_filename
        statement = _statement_at(file, line)
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            return _forget_after(statement, frame, doubt.fact)
        if not isinstance(statement, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            return False
        is_test = isinstance(statement, ast.ClassDef) or statement.name.startswith("test")
        if not (is_test and self.collecting and self._is_collected(file)):
            return False
        lines = next((own for own in map(_lines_of, statement.decorator_list) if line in own), ())
        places = frozenset(self.project.place(file, own) for own in lines)
        doubts = self.by_file.setdefault(self.collecting, [])
        doubts.append(Doubt(doubt.fact, doubt.place, statement.name, places))
        return True


def _forget_after(statement: ast.Assign | ast.AnnAssign, frame: FrameType, fact: str) -> bool:
    """Has the names that the running statement assigns made unknown, as soon as it has run."""
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    parts = [part for target in targets for part in ast.walk(target)]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    if "pytestmark" in names or any(
        isinstance(part, ast.Attribute | ast.Subscript) for part in parts
    ):
        return False
    if getattr(frame.f_trace, "__name__", None) == "forget":
        return True
    lines = _lines_of(statement)
    earlier_tracer = sys.gettrace()

    def forget(frame: FrameType, event: str, _: object) -> Any:
        if event != "return" and frame.f_lineno in lines:
            return forget
        for name in names:
            frame.f_locals[name] = Unknown(fact)
        frame.f_trace = None
        sys.settrace(earlier_tracer)
        return None

    # A frame's own tracer is called only while there is a global one.
    sys.settrace(lambda *_: None)
    frame.f_trace = forget
    return True


def _statement_at(file: str, line: int) -> ast.stmt | None:
    """The innermost one."""
    found = None
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.stmt) and _first_line(node) <= line <= (node.end_lineno or 0):
            found = node
    return found


def _lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _first_line(statement: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return decorators[0].lineno if decorators else statement.lineno


@functools.lru_cache(maxsize=8)
def _parsed(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))
