"""The `hwpolicy serve` child, and the answers that it gives."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from . import _software

if TYPE_CHECKING:
    from ._leases import Lease

BINARY_VARIABLE = "HWPOLICY_BINARY"
_BINARY_NAMES = ("hwpolicy", "hwpolicy.exe")


class Error(Exception):
    """A question that got no answer. It is never a reason to skip."""

    #: The latest one, so that an expected failure cannot swallow it.
    latest: "ClassVar[Error | None]" = None

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        Error.latest = self


class Invalid(Error, ValueError):
    """A requirement, a name, the machine or the configuration is mistyped."""


class Undecided(Error):
    """The answer depends on an unknown fact, or on a driver or a policy that is broken."""


@dataclass(frozen=True)
class Verdict:
    """Whether a test runs. It is true for run and false for skip, and raises for anything else."""

    verdict: Literal["run", "skip", "undecided", "invalid"]
    reason: str
    devices: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        if self.verdict == "invalid":
            raise Invalid(self.reason)
        if self.verdict == "undecided":
            raise Undecided(self.reason)
        return self.verdict == "run"


def binary() -> str:
    """HWPOLICY_BINARY, or else the executable that came with this package."""
    if chosen := os.environ.get(BINARY_VARIABLE):
        return chosen
    owners = metadata.distributions(name="hwpolicy")
    ours = [str(file.locate()) for owner in owners for file in owner.files or []]
    for path in [*ours, shutil.which("hwpolicy") or ""]:
        # On Windows, `which` gives the ending in capitals.
        if os.path.basename(path).lower() in _BINARY_NAMES and os.path.isfile(path):
            return path
    raise Error("the hwpolicy executable is missing; reinstall the wheel, or set HWPOLICY_BINARY")


def as_texts(facts: Mapping[str, object]) -> dict[str, str]:
    """None is software that is absent, as `torch.version.hip` is in a build for CUDA."""
    return {key: _software.ABSENT if value is None else str(value) for key, value in facts.items()}


class _Child:
    def __init__(self, options: Sequence[str], folder: str | None) -> None:
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115
        # A session of its own keeps Ctrl-C from it. It ends when its input does.
        self.process = subprocess.Popen(
            [binary(), "serve", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            cwd=folder,
            start_new_session=True,
        )
        self.owner = os.getpid()
        self.is_interrupted = False
        _children.add(self)

    def is_usable(self) -> bool:
        return self.owner == os.getpid() and self.process.returncode is None

    def exchange(self, request: Mapping[str, object]) -> Any:
        """An interrupted exchange leaves the child running, since it may hold leases."""
        assert self.process.stdin and self.process.stdout
        encoded = json.dumps(request).encode() + b"\n"
        try:
            if self.is_interrupted:
                self._skip_late_answers()
            self.is_interrupted = True
            self.process.stdin.write(encoded)
            self.process.stdin.flush()
            line = self.process.stdout.readline()
            self.is_interrupted = False
        except BrokenPipeError:
            line = b""
        if line:
            return json.loads(line)
        code = self.process.wait()
        self.stderr.seek(0)
        said = self.stderr.read().decode(errors="replace").strip()
        # Notes of a slow compile may come before the error.
        cause = said.partition("error: ")[2] or said
        raise (Invalid if code == 2 else Undecided)(cause or f"hwpolicy serve ended with {code}")

    def _skip_late_answers(self) -> None:
        """Reads up to the answer to a new question, so that no late one is taken for the next."""
        assert self.process.stdin and self.process.stdout
        mark = os.urandom(8).hex().encode()
        self.process.stdin.write(b'\n{"op": "about", "id": "%b"}\n' % mark)
        self.process.stdin.flush()
        while (line := self.process.stdout.readline()) and mark not in line:
            pass

    def close(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            self.process.communicate()
            self.stderr.close()


_children: "weakref.WeakSet[_Child]" = weakref.WeakSet()


def _disown_children() -> None:
    """If a forked process kept a child's input open, leases would outlive their holder."""
    for child in _children:
        if child.process.stdin and not child.process.stdin.closed:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), child.process.stdin.fileno(), inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_children)


class Client:
    """One machine and configuration. `options` are those of the command line.

    Threads may share it. After a fork, the new process starts a child of its own.
    """

    def __init__(self, options: Sequence[str] = (), folder: str | None = None) -> None:
        self.options = list(options)
        self.folder = folder
        #: Gives facts such as `sw.cuda`. It is called before the first request that can read them.
        self.facts: Callable[[], Mapping[str, object]] = dict
        #: The kind of pytest run that it serves. A routed one places tests by their marks.
        self.run: Literal["plain", "routed"] | None = None
        #: Whether pytest is still starting. A conftest's hook may not be ready to give facts then,
        #: so it is called only to judge a requirement.
        self._is_starting = False
        #: Whether its machine is a snapshot of this very one, and so has the installed software.
        self._is_on_own_snapshot = False
        self._child: _Child | None = None
        self._has_facts = False
        #: The `set` and `unset` requests that a new child must be given again, by their fact.
        self._changes: dict[str, dict[str, object]] = {}
        self._locks: dict[int, threading.RLock] = {}

    def request(self, op: str, **fields: object) -> Any:
        """The result of any operation of `hwpolicy serve`."""
        # A lock that another thread held at a fork would never be released.
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            if self._child is None or not self._child.is_usable():
                self._child, self._has_facts = _Child(self.options, self.folder), False
                weakref.finalize(self, self._child.close)
                for change in self._changes.values():
                    self._child.exchange(change)
            if self._reads_facts(op) and not self._has_facts:
                self._send_facts()
            response = self._child.exchange({"op": op, **fields})
            if op in ("set", "unset") and "result" in response:
                self._remember(op, fields["facts"])
        for log in response.get("logs", []):
            speaker = f"policy `{log['policy']}`: " if log["policy"] else ""
            print(f"hwpolicy: {speaker}{log['message']}", file=sys.stderr)
        if error := response.get("error"):
            kinds = {"invalid": Invalid, "refused": Error}
            raise kinds.get(error["kind"], Undecided)(error["reason"])
        return response["result"]

    def _remember(self, op: str, facts: Any) -> None:
        for key in facts:
            self._changes.pop(key, None)
            self._changes[key] = {"op": op, "facts": {key: facts[key]} if op == "set" else [key]}

    def _reads_facts(self, op: str) -> bool:
        if self._is_starting:
            return op in ("eval", "batch", "lease")
        # These ask no policy. Any policy may read a supplied fact.
        return op not in ("about", "installed", "set", "snapshot", "release")

    def _send_facts(self) -> None:
        # This is set first, so that `facts` may ask a question of its own.
        self._has_facts = True
        try:
            about = self.request("about")
            if about["live"] or self._is_on_own_snapshot:
                self.request("installed", facts=_software.installed(about["packages"]))
            if facts := as_texts(self.facts()):
                self.request("set", facts=facts)
        except BaseException:
            self._has_facts = False
            raise

    def lease(
        self,
        needs: str,
        *,
        timeout: float = 3600,
        share: int | None = None,
        labels: Sequence[str] = (),
        holder: str | None = None,
        give_up: threading.Event | None = None,
    ) -> "Lease":
        """As `hwpolicy.lease`, with this client's machine and configuration."""
        from ._leases import acquire

        fields = {"needs": needs, "share": share, "labels": list(labels)}
        return acquire(self, fields, timeout, holder, give_up)

    def _refresh_facts(self) -> None:
        """Has `facts` called again before the next request that can read them."""
        self._has_facts = False

    def _reads_context(self) -> bool:
        """Whether a plugin may judge a test by its id and labels."""
        return bool(self.request("about")["reads_context"])

    def judge(self, tests: Sequence[Mapping[str, object]]) -> list[Verdict]:
        """One verdict for each test, which has the fields of an `eval` request."""
        starts = range(0, len(tests), 10_000)
        rows = (
            row for at in starts for row in self.request("batch", tests=tests[at : at + 10_000])
        )
        return [Verdict(row["verdict"], row["reason"], tuple(row["devices"])) for row in rows]


#: What the package's functions use. The pytest plugin gives it the run's options.
shared = Client()
