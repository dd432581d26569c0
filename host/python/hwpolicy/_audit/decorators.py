"""The skips that marks and unittest's decorators declare, and the place of each."""

from __future__ import annotations

import inspect
import traceback
import unittest
import unittest.case
from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.mark import MarkDecorator
from _pytest.skipping import evaluate_condition

from .._gates import SKIP_PREFIX
from .._late_skips import Project
from .sighting import Sighting

GATING_MARKS = ("skip", "skipif", "xfail", "needs")


class _PlacedReason(str):
    place: str | None


class Decorators:
    """Marks and unittest's decorators do not keep their place, so it is noted as each is made."""

    def __init__(self, project: Project) -> None:
        self.project = project
        #: By the id of the mark, which is kept so that no other takes that id.
        self._places: dict[int, tuple[pytest.Mark, str | None]] = {}

    def install(self) -> None:
        with_args, skip = MarkDecorator.with_args, unittest.case.skip

        def placed_with_args(decorator: MarkDecorator, *args: Any, **kwargs: Any) -> Any:
            made = with_args(decorator, *args, **kwargs)
            if made.name in GATING_MARKS:
                self._places[id(made.mark)] = (made.mark, self._here())
            return made

        def placed_skip(reason: Any) -> Any:
            if isinstance(reason, str):
                reason = _PlacedReason(reason)
                reason.place = self._here()
            return skip(reason)

        MarkDecorator.with_args = placed_with_args  # type: ignore[method-assign,assignment]
        unittest.skip = unittest.case.skip = placed_skip

    def skips(self, item: pytest.Item) -> Iterator[Sighting]:
        """Each one that holds, in the order that pytest looks. Conditions may raise."""
        for mark in item.iter_markers("skipif"):
            if (reason := _reason_if_met(item, mark)) is not None:
                yield Sighting("skip", reason, self._place_of(mark, item))
        for mark in item.iter_markers("skip"):
            reason = mark.kwargs.get("reason", mark.args[0] if mark.args else "unconditional skip")
            yield Sighting("skip", str(reason), self._place_of(mark, item))
        for mark in item.iter_markers("xfail"):
            if (
                not mark.kwargs.get("run", True)
                and (reason := _reason_if_met(item, mark)) is not None
            ):
                yield Sighting("xfail", reason, self._place_of(mark, item))
        for owner in (getattr(item, "cls", None), getattr(item, "function", None)):
            # pytest ignores this on a class that is no TestCase.
            is_heeded = not isinstance(owner, type) or issubclass(owner, unittest.TestCase)
            if is_heeded and getattr(owner, "__unittest_skip__", False):
                why = getattr(owner, "__unittest_skip_why__", "")
                yield Sighting("skip", str(why), getattr(why, "place", None) or self.start_of(item))

    def _here(self) -> str | None:
        return self.project.first_place(traceback.walk_stack(inspect.currentframe()))

    def _place_of(self, mark: pytest.Mark, item: pytest.Item) -> str:
        marks = [mark]
        # Our own plugin adds a skip mark for the test's `needs`.
        if str(mark.kwargs.get("reason")).startswith(SKIP_PREFIX):
            marks += item.iter_markers("needs")
        for candidate in marks:
            _, place = self._places.get(id(candidate), (None, None))
            if place:
                return place
        return self.start_of(item)

    def start_of(self, item: pytest.Item) -> str:
        file, line, _ = item.location
        return self.project.place(file, (line or 0) + 1)


def _reason_if_met(item: pytest.Item, mark: pytest.Mark) -> str | None:
    conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
    if not conditions:
        return str(mark.kwargs.get("reason", ""))
    for condition in conditions:
        is_met, reason = evaluate_condition(item, mark, condition)
        if is_met:
            return str(reason)
    return None
