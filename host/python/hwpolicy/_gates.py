"""Requirements in a test's body, and for unittest."""

import functools
import inspect
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn, TypeVar, cast

from . import _client
from ._client import Verdict

#: Starts the reason of every skip for hardware, which is how they are counted.
SKIP_PREFIX = "hwpolicy: "

T = TypeVar("T", bound=Callable[..., Any])

#: The id and labels of the test that pytest is running, and `among`: its worker's devices.
running: dict[str, Any] = {}


@dataclass(frozen=True)
class ModuleGate:
    """A call of `require` at the top of a test module."""

    needs: str
    is_pinned: bool
    is_met: bool
    line: int


@dataclass
class Importing:
    """The test module that pytest is importing."""

    path: str
    #: Whether each test will be shown only the devices that it needs.
    has_workers: bool
    #: Whether the run only collects.
    runs_no_test: bool
    gates: list[ModuleGate] = field(default_factory=list)


#: It is set only in runs that must know each test's requirements before it starts.
importing: Importing | None = None


@dataclass(frozen=True)
class Device:
    """A visible device. None is unknown."""

    #: The number by which this process's framework knows it, as in `cuda:1`.
    ordinal: int
    #: Its position in the machine, whatever is hidden.
    index: int
    platform: str
    name: str | None
    model: str | None
    arch: str | None
    memory_mib: int | None
    units: int | None
    partition: str | None
    uuid: str | None
    #: The plugin that keeps it from the running test, and why. None if the test may use it.
    withheld: str | None = None
    #: Why no test may use it, if a policy calls it broken.
    broken: str | None = None
    #: NVIDIA's compute capability, such as `(9, 0)`. None on other platforms too.
    cc: tuple[int, ...] | None = None


def check(needs: str, *, pinned: bool = False) -> Verdict:
    """Judges a requirement on the devices from the first visible one on, or if `pinned` on any.

    `if check("fp8"):` raises for a verdict that is undecided or invalid.
    """
    return _client.shared.judge([{"needs": needs, "leading": not pinned, **running}])[0]


def require(needs: str, *, pinned: bool = False, reason: str | None = None) -> list[Device]:
    """Skips the running test unless the requirement is met, and gives the devices that meet it.

    At the top of a test module, it skips the module before the rest is imported.
    """
    if _client.shared.run == "routed" and not running:
        verdict = _gate_module(needs, pinned)
    else:
        verdict = check(needs, pinned=pinned)
    if not verdict:
        on_any_worker = {**running, "needs": needs, "among": None, "leased": True}
        if "among" in running and _client.shared.judge([on_any_worker])[0]:
            raise _client.Undecided("another worker's devices meet this; ask with the `needs` mark")
        _skip(skip_reason(verdict, reason))
    return among(verdict.devices)


def _gate_module(needs: str, pinned: bool) -> Verdict:
    frames = traceback.walk_stack(inspect.currentframe())
    tops = [(frame.f_code, line) for frame, line in frames if frame.f_code.co_name == "<module>"]
    if not (importing and tops and os.path.realpath(tops[0][0].co_filename) == importing.path):
        raise _client.Invalid(
            "`require` outside a test module is lost on a manifest or a worker; "
            "call it at the top of each test module, or use the `needs` mark"
        )
    leased = importing.has_workers
    test = {"needs": needs, "leading": not (pinned or leased), "leased": leased}
    verdict = _client.shared.judge([test])[0]
    if verdict.verdict == "undecided" and importing.runs_no_test:
        # The manifest is for other machines, which may well know what this one does not.
        verdict = Verdict("skip", verdict.reason)
    importing.gates.append(ModuleGate(needs, pinned, bool(verdict), tops[0][1]))
    return verdict


def skip_reason(verdict: Verdict, own_words: str | None = None) -> str:
    return SKIP_PREFIX + (f"{own_words}: {verdict.reason}" if own_words else verdict.reason)


def _skip(reason: str) -> NoReturn:
    if _client.shared.run:
        from ._skip import Skipped

        raise Skipped(reason, allow_module_level=True)
    import unittest

    raise unittest.SkipTest(reason)


def devices() -> list[Device]:
    """The visible devices, in visible order."""
    context = {key: running[key] for key in ("test", "labels") if key in running}
    rows = _client.shared.request("devices", **context)
    rows = [row for row in rows if "among" not in running or row["index"] in running["among"]]
    keys = [field.name for field in fields(Device)[1:]]
    found: list[Device] = []
    for row in rows:
        row["cc"] = row["cc"] and tuple(map(int, row["cc"].split(".")))
        ordinal = sum(device.platform == row["platform"] for device in found)
        found.append(Device(ordinal, *(row[key] for key in keys)))
    return found


def usable_devices() -> list[Device]:
    """Those that the running test may use. It raises if there are some, and all are broken."""
    offered = [device for device in devices() if device.withheld is None]
    working = [device for device in offered if device.broken is None]
    if offered and not working:
        raise _client.Undecided(f"device {offered[0].index} is broken: {offered[0].broken}")
    return working


def among(indices: tuple[int, ...]) -> list[Device]:
    return [device for device in devices() if device.index in indices]


def needs(requirement: str, *, pinned: bool = False, reason: str | None = None) -> Callable[[T], T]:
    """Decorates a unittest method or class. Under pytest, it is the `needs` mark."""

    def decorate(test: T) -> T:
        import unittest

        if _client.shared.run:
            import pytest

            return cast(T, pytest.mark.needs(requirement, pinned=pinned, reason=reason)(test))
        verdict = check(requirement, pinned=pinned)
        if verdict.verdict != "undecided":
            return test if verdict else unittest.skip(skip_reason(verdict, reason))(test)

        def fail(*_: object) -> None:
            raise _client.Undecided(verdict.reason)

        if inspect.isclass(test):
            cast(Any, test).setUpClass = classmethod(fail)
            return cast(T, test)
        return cast(T, functools.wraps(test)(lambda *_, **__: fail()))

    return decorate
