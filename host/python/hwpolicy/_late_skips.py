"""Finds the calls that could skip a test, in code that has not run.

It reads bytecode for names such as `pytest.skip`, and follows calls of the project's own functions.
A skip that is reached through an object or a library is not found.
"""

from __future__ import annotations

import dis
import inspect
import os
import sys
import unittest
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import pytest

from . import _gates

SKIPPING = (
    pytest.skip,
    pytest.xfail,
    pytest.importorskip,
    unittest.SkipTest,
    unittest.TestCase.skipTest,
    _gates.require,
)


class Project:
    """The files under pytest's root folder, apart from an environment that is kept there."""

    def __init__(self, root: Path) -> None:
        self.root = os.path.join(root, "")
        self._calls: dict[tuple[CodeType, type | None], list[tuple[int, str]]] = {}

    def has(self, file: str) -> bool:
        return file.startswith(self.root) and f"{os.sep}site-packages{os.sep}" not in file

    def place(self, file: str, line: int) -> str:
        return f"{file.removeprefix(self.root).replace(os.sep, '/')}:{line}"

    def first_place(self, stack: Iterable[tuple[FrameType, int]]) -> str | None:
        """The place of the first frame that is in the project."""
        for frame, line in stack:
            if self.has(frame.f_code.co_filename):
                return self.place(frame.f_code.co_filename, line)
        return None

    def skip_in_test(self, item: pytest.Item) -> str | None:
        """The place of a skip in a test's body or its fixtures."""
        owner = getattr(item, "cls", None)
        functions = [getattr(item, "function", None)]
        functions += [
            getattr(owner, name, None) for name in ("setUp", "setUpClass", "setup_method")
        ]
        fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        functions += [definitions[-1].func for definitions in fixtures.values() if definitions]
        for function in functions:
            if place := self.skip_in_function(function, owner):
                return place
        return None

    def skip_after(
        self, code: CodeType, names: Mapping[str, Any], owner: type | None, line: int
    ) -> str | None:
        """The place of a skip that the code reaches after this line. `names` are its globals."""
        if not self.has(code.co_filename):
            return None
        if (code, owner) not in self._calls:
            # A function that calls itself finds this empty list.
            self._calls[code, owner] = []
            self._calls[code, owner] = list(self._skips(code, names, owner))
        return next((place for at, place in self._calls[code, owner] if at > line), None)

    def skip_in_function(self, function: Any, owner: type | None) -> str | None:
        # `isinstance` would ask a lazy object for its class, and so load it.
        if type(function) in (MethodType, staticmethod, classmethod):
            function = function.__func__
        if type(function) is not FunctionType:
            return None
        place = self.skip_after(function.__code__, function.__globals__, owner, 0)
        return place or self.skip_in_function(function.__dict__.get("__wrapped__"), owner)

    def _skips(
        self, code: CodeType, names: Mapping[str, Any], owner: type | None
    ) -> Iterator[tuple[int, str]]:
        """Each line that may skip, with the place of the call that would."""
        for line, used in _used(code, names, owner):
            if any(used is skipping for skipping in SKIPPING):
                yield line, self.place(code.co_filename, line)
            elif type(used) is CodeType:
                if place := self.skip_after(used, names, owner, 0):
                    yield line, place
            elif place := self.skip_in_function(used, owner):
                yield line, place


def _used(
    code: CodeType, names: Mapping[str, Any], owner: type | None
) -> Iterator[tuple[int, object]]:
    """What each line refers to: globals, their attributes, `self`'s methods and nested code."""
    latest: object = None
    for line, operation, name in _instructions(code):
        if operation in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            # Only these are looked into, since any other object's attributes may run code.
            is_plain = issubclass(type(latest), ModuleType | type)
            latest = inspect.getattr_static(latest, name, None) if is_plain else None
        elif isinstance(name, CodeType):
            latest = name
        elif name in ("self", "cls"):
            latest = owner
        elif operation == "LOAD_GLOBAL":
            latest = names.get(name)
        else:
            # A function may import pytest for itself.
            latest = sys.modules.get(name) if name in ("pytest", "unittest", "hwpolicy") else None
        if latest is not None:
            yield line, latest


def _instructions(code: CodeType) -> Iterator[tuple[int, str, Any]]:
    """The line, operation and last argument of each instruction."""
    starts = dict(dis.findlinestarts(code))
    line = code.co_firstlineno
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        argument = instruction.argval
        if instruction.opname == "LOAD_CONST" and not isinstance(argument, CodeType):
            argument = None
        # Newer Pythons load two variables at once.
        if isinstance(argument, tuple) and argument:
            argument = argument[-1]
        if instruction.opname != "EXTENDED_ARG":
            yield line, instruction.opname, argument
