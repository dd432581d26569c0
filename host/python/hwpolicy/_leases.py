"""Devices that this process holds, as `hwpolicy run` holds them for a command."""

import contextlib
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _client, _gates
from ._client import Client, Error, Undecided

#: JSON has no infinity, and thirty years will do for it.
LONGEST_TIMEOUT = 1e9


class Unmet(Error):
    """A lease was asked for, and this machine does not meet its requirement."""


class Busy(Undecided, TimeoutError):
    """No device came free in time, or the wait was given up."""


@dataclass
class Lease:
    """It lasts until `release`, the end of its `with` block, or the end of its client."""

    #: The indices of the devices.
    devices: tuple[int, ...]
    #: The variables to add to a command's environment, so that it sees only these devices.
    env: dict[str, str]
    #: Which group of a shared device it is, from 0.
    share: int | None
    _client: Client = field(repr=False, compare=False)
    _name: str = field(repr=False)
    #: The process that holds it. None once it is released.
    _owner: int | None = field(default_factory=os.getpid, repr=False)

    def release(self) -> None:
        """Frees the devices. A second call does nothing, and nor does one in a forked process.

        It raises `Undecided` if the lease had been lost, since others may have had its devices.
        """
        if self._owner != os.getpid():
            return
        try:
            was_held = self._client.request("release", name=self._name)["released"]
        except Error:
            was_held = False
        self._owner = None
        if not was_held:
            raise Undecided("the lease was lost before its release: `hwpolicy serve` had ended")

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def lease(
    needs: str,
    *,
    timeout: float = 3600,
    share: int | None = None,
    labels: Sequence[str] = (),
    holder: str | None = None,
    give_up: threading.Event | None = None,
) -> Lease:
    """Leases the fewest devices that meet a requirement, or one of `share` equal groups of one.

    It waits at most `timeout` seconds, and with 0 only tries. Another thread can end the wait by
    setting `give_up`. In either case it raises `Busy`. It raises `Unmet` where the verdict is skip.
    `labels` are for plugins, beside those of the running test.
    `holder` is what `hwpolicy leases` shows as the command.
    """
    labels = [*_gates.running.get("labels", []), *labels]
    fields = {"needs": needs, "share": share, "test": _gates.running.get("test"), "labels": labels}
    return acquire(_client.shared, fields, timeout, holder, give_up)


def leases() -> list[dict[str, Any]]:
    """Each visible device's `index`, `holders` and `waiters`, as in `hwpolicy leases --json`."""
    rows: list[dict[str, Any]] = _client.shared.request("leases")
    return rows


def acquire(
    client: Client,
    fields: Mapping[str, object],
    timeout: float,
    holder: str | None,
    give_up: threading.Event | None,
) -> Lease:
    if sys.platform != "linux":
        raise Error("leases need Linux")
    name = os.urandom(8).hex()
    # An argument may hold bytes that are no text, which JSON cannot carry.
    holder = os.fsencode(holder or " ".join(sys.argv)).decode(errors="replace")
    give_up = give_up or threading.Event()
    fields = {**fields, "timeout": min(timeout, LONGEST_TIMEOUT)}
    try:
        status = client.request("lease", name=name, holder=holder, poll=True, **fields)
        while status["state"] == "waiting":
            if give_up.wait(status["pause_ms"] / 1000):
                raise Busy("the wait was given up")
            status = client.request("poll", name=name)
    except BaseException:
        # A signal's handler may raise anything, even just after the grant.
        with contextlib.suppress(Error):
            client.request("release", name=name)
        raise
    if status["state"] != "held":
        kinds = {"skip": Unmet, "busy": Busy}
        raise kinds.get(status["state"], Undecided)(status["reason"])
    return Lease(tuple(status["devices"]), status["env"], status["share"], client, name)
