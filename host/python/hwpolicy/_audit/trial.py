"""Starts one test, and sees whether it skips or reaches its work."""

from __future__ import annotations

import contextlib
import inspect
import unittest
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from .._late_skips import Project
from ..pytest_plugin import UNSETTLED
from .decorators import Decorators
from .doubts import Doubts
from .sighting import Sighting, of_error, original, stack_of
from .watch import Stack, Watch, Work

if TYPE_CHECKING:
    from pluggy import Result

FAILS = "it fails before its work"
WORK = Sighting("work")


class Unmade:
    """The value of a fixture that was stopped. To use it is to start the test's work."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def _stop(self, *_: object) -> NoReturn:
        self._watch.stop()
        raise Work("it uses a fixture that was stopped")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._stop()

    __bool__ = __eq__ = __str__ = __hash__ = _stop


class Trial:
    """A plugin that takes the place of pytest's own way to run a test, and makes no reports."""

    def __init__(
        self, project: Project, watch: Watch, doubts: Doubts, decorators: Decorators
    ) -> None:
        self.project = project
        self.watch = watch
        self.doubts = doubts
        self.decorators = decorators
        #: What came of the latest test.
        self._seen = WORK
        #: Each fixture that was stopped, with the place of a skip that it would have gone on to.
        self._stopped_fixtures: dict[str, str | None] = {}
        #: The reports of the running test's subtests.
        self._subtests: list[pytest.TestReport] = []

    def before_start(self, item: pytest.Item) -> Sighting | None:
        """What its marks and decorators settle. None if it has to be started."""
        doubts = self.doubts.of(item)
        self.doubts.raised = None
        try:
            for skip in self.decorators.skips(item):
                if not any(skip.place in doubt.decorator for doubt in doubts):
                    return skip
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return self._of_error(error, item)
        if doubts:
            return Sighting("unknown", doubts[0].fact, doubts[0].place)
        if item in UNSETTLED:
            return Sighting("unknown", UNSETTLED[item].reason, self.decorators.start_of(item))
        return None

    def without_starting(self, item: pytest.Item) -> Sighting:
        if place := self.project.skip_in_test(item):
            return Sighting("unknown", "its body or a fixture may skip it, and was not run", place)
        return WORK

    def start(self, item: pytest.Item, next_item: pytest.Item | None) -> Sighting:
        # The hook is called so that other plugins' wrappers prepare the test as usual.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        return self._seen

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        for undo in self.watch.before_test:
            undo()
        self.doubts.raised = self.watch.stopped_at = None
        self._subtests.clear()
        self._stopped_fixtures.pop("setUp", None)
        error = self._attempt(lambda: item.ihook.pytest_runtest_setup(item=item))
        if error is None:
            self._guard_set_up(item)
            error = self._attempt(lambda: item.ihook.pytest_runtest_call(item=item))
            # pytest keeps what a TestCase raised, for its report.
            if kept := vars(item).pop("_excinfo", None):
                error = kept[0].value
        self._seen = self._conclude(item, error)
        self._attempt(lambda: item.ihook.pytest_runtest_teardown(item=item, nextitem=nextitem))
        # As pytest does, to free the fixtures' values.
        vars(item).update(_request=False, funcargs=None)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: Any, request: Any
    ) -> Generator[None, Result[Any], None]:
        """A fixture that is stopped lets the test go on, since a gate may follow."""
        made = yield
        self._stopped_fixtures.pop(fixturedef.argname, None)
        if self._note_stop(fixturedef.argname, getattr(request, "cls", None)):
            value = Unmade(self.watch)
            fixturedef.cached_result = (value, fixturedef.cache_key(request), None)
            made.force_result(value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._subtests.append(report)

    def _guard_set_up(self, item: pytest.Item) -> None:
        """The same for a TestCase's `setUp`."""
        case = getattr(item, "_testcase", None)
        if not isinstance(case, unittest.TestCase):
            return
        set_up = case.setUp

        def guarded() -> None:
            with contextlib.suppress(Work):
                set_up()
            self._note_stop("setUp", type(case))

        case.setUp = guarded  # type: ignore[method-assign]

    def _note_stop(self, fixture: str, owner: type | None) -> bool:
        stack, self.watch.stopped_at = self.watch.stopped_at, None
        if stack:
            self._stopped_fixtures[fixture] = self._skip_after(stack, owner)
        return bool(stack)

    def _attempt(self, step: Callable[[], object]) -> BaseException | None:
        try:
            with self.watch.watching():
                step()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return error
        return None

    def _conclude(self, item: pytest.Item, error: BaseException | None) -> Sighting:
        names = (*getattr(item, "fixturenames", ()), "setUp")
        stopped = [self._stopped_fixtures[name] for name in names if name in self._stopped_fixtures]
        stack = self.watch.stopped_at
        if doubt := self.doubts.raised:
            return Sighting("unknown", doubt.fact, doubt.place)
        if error and not stack:
            seen = self._of_error(error, item)
            # After a fixture was stopped, an exception may well come of what it left unmade.
            is_by_gate = seen.state != "unknown" and original(error).__context__ is None
            if is_by_gate or not (stopped or _is_call_of_device(error)):
                return seen
            stack = stack_of(original(error))
        if not stack and self._subtests and all(report.skipped for report in self._subtests):
            return Sighting("unknown", "its subtests skip", self.decorators.start_of(item))
        late_skips = [*stopped, self._skip_in_rest_of(item, stack) if stack else None]
        if place := next(filter(None, late_skips), None):
            return Sighting("unknown", "it may still skip, after its work has begun", place)
        return WORK

    def _of_error(self, error: BaseException, item: pytest.Item) -> Sighting:
        seen = of_error(error, self.project, FAILS)
        return Sighting(seen.state, seen.reason, seen.place or self.decorators.start_of(item))

    def _skip_in_rest_of(self, item: pytest.Item, stack: Stack) -> str | None:
        owner, function = getattr(item, "cls", None), getattr(item, "function", None)
        body = getattr(inspect.unwrap(function), "__code__", None) if function else None
        if any(frame.f_code is body for frame, _ in stack):
            return self._skip_after(stack, owner)
        return self._skip_after(stack, owner) or self.project.skip_in_function(function, owner)

    def _skip_after(self, stack: Stack, owner: type | None) -> str | None:
        for frame, line in stack:
            if place := self.project.skip_after(frame.f_code, frame.f_globals, owner, line):
                return place
        return None


def _is_call_of_device(error: BaseException) -> bool:
    """A build of torch for CPUs lacks the functions that drive a device."""
    return isinstance(error, AttributeError) and str(error.name).startswith(("_cuda_", "_xpu_"))
