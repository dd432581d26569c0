"""Requirements in a test's body, and for unittest."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar, cast

from . import _client
from ._client import Verdict

#: Starts the reason of every skip for hardware, which is how they are counted.
SKIP_PREFIX = "hwpolicy: "

T = TypeVar("T", bound=Callable[..., Any])

#: The id and labels of the test that pytest is running, and `among`: its worker's devices.
running: dict[str, Any] = {}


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


def check(needs: str, *, pinned: bool = False) -> Verdict:
    """Judges a requirement on the devices from the first visible one on, or if `pinned` on any.

    `if check("fp8"):` raises for a verdict that is undecided or invalid.
    """
    return _client.shared.judge([{"needs": needs, "leading": not pinned, **running}])[0]


def require(needs: str, *, pinned: bool = False) -> list[Device]:
    """Skips the running test unless the requirement is met, and gives the devices that meet it."""
    import unittest

    if _client.shared.run == "routed" and not running:
        raise _client.Invalid(
            "`require` at import is lost on a manifest or a worker; use the `needs` mark"
        )
    if not (verdict := check(needs, pinned=pinned)):
        on_any_worker = {**running, "needs": needs, "among": None, "leased": True}
        if "among" in running and _client.shared.judge([on_any_worker])[0]:
            raise _client.Undecided("another worker's devices meet this; ask with the `needs` mark")
        raise unittest.SkipTest(SKIP_PREFIX + verdict.reason)
    return among(verdict.devices)


def devices() -> list[Device]:
    """The visible devices, in visible order."""
    context = {key: running[key] for key in ("test", "labels") if key in running}
    rows = _client.shared.request("devices", **context)
    rows = [row for row in rows if "among" not in running or row["index"] in running["among"]]
    keys = [field.name for field in fields(Device)[1:]]
    platforms = [row["platform"] for row in rows]
    return [
        Device(platforms[:at].count(row["platform"]), *(row[key] for key in keys))
        for at, row in enumerate(rows)
    ]


def usable_devices() -> list[Device]:
    """Those that the running test may use. It raises if there are some, and all are broken."""
    offered = [device for device in devices() if device.withheld is None]
    working = [device for device in offered if device.broken is None]
    if offered and not working:
        raise _client.Undecided(f"device {offered[0].index} is broken: {offered[0].broken}")
    return working


def among(indices: tuple[int, ...]) -> list[Device]:
    return [device for device in devices() if device.index in indices]


def needs(requirement: str, *, pinned: bool = False) -> Callable[[T], T]:
    """Decorates a unittest method or class. Under pytest, it is the `needs` mark."""

    def decorate(test: T) -> T:
        import unittest

        if _client.shared.run:
            import pytest

            return cast(T, pytest.mark.needs(requirement, pinned=pinned)(test))
        verdict = check(requirement, pinned=pinned)
        if verdict.verdict != "undecided":
            return test if verdict else unittest.skip(SKIP_PREFIX + verdict.reason)(test)

        def fail(*_: object) -> None:
            raise _client.Undecided(verdict.reason)

        if inspect.isclass(test):
            cast(Any, test).setUpClass = classmethod(fail)
            return cast(T, test)
        return cast(T, functools.wraps(test)(lambda *_, **__: fail()))

    return decorate
