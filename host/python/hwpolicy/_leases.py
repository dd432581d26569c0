"""Devices that this process holds, as `hwpolicy run` holds them for a command."""

import contextlib
import os
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _client, _gates
from ._client import Client, Error, Undecided

#: Between two looks at the queue. Other threads may use the client meanwhile.
POLL_SECONDS = 0.025


class Unmet(Error):
    """A lease was asked for, and this machine does not meet its requirement."""


class Busy(Undecided, TimeoutError):
    """No device came free in time, or the wait was given up."""


@dataclass(frozen=True)
class Lease:
    """It lasts until `release`, the end of its `with` block or the end of this process."""

    #: The indices of the devices.
    devices: tuple[int, ...]
    #: The variables to add to a command's environment, so that it sees only these devices.
    env: dict[str, str]
    #: Which group of a shared device it is, from 0.
    share: int | None
    _client: Client = field(repr=False, compare=False)
    _name: str = field(repr=False)
    _owner: int = field(default_factory=os.getpid, repr=False)

    def release(self) -> None:
        """Frees the devices. A second call does nothing, and nor does one in a forked process."""
        if self._owner == os.getpid():
            self._client.request("release", name=self._name)

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def lease(
    needs: str,
    *,
    timeout: float = 3600,
    share: int | None = None,
    holder: str | None = None,
    give_up: threading.Event | None = None,
) -> Lease:
    """Leases the fewest devices that meet a requirement, or one of `share` equal groups of one.

    It waits at most `timeout` seconds, and with 0 only tries. Another thread can end the wait by
    setting `give_up`. In either case it raises `Busy`. It raises `Unmet` where the verdict is skip.
    `holder` is what `hwpolicy leases` shows as the command.
    """
    context = {key: _gates.running[key] for key in ("test", "labels") if key in _gates.running}
    fields = {"needs": needs, "timeout": timeout, "share": share, **context}
    return acquire(_client.shared, fields, holder, give_up)


def leases() -> list[dict[str, Any]]:
    """Each visible device's `index`, `holders` and `waiters`, as in `hwpolicy leases --json`."""
    rows: list[dict[str, Any]] = _client.shared.request("leases")
    return rows


def acquire(
    client: Client,
    fields: Mapping[str, object],
    holder: str | None,
    give_up: threading.Event | None,
) -> Lease:
    name = os.urandom(8).hex()
    # An argument may hold bytes that are no text, which JSON cannot carry.
    holder = os.fsencode(holder or " ".join(sys.argv)).decode(errors="replace")
    give_up = give_up or threading.Event()
    try:
        status = client.request("lease", name=name, holder=holder, poll=True, **fields)
        while status["state"] == "waiting":
            if give_up.wait(POLL_SECONDS):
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
