"""The machine, as a policy sees it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .answers import Description, Withheld
from .values import INAPPLICABLE, Fields, Value, as_text, fold


@dataclass
class Term:
    """A declared word."""

    word: str
    kind: str


@dataclass
class Subject:
    """What the host says of one `Device`."""

    kind: str
    platform: str
    probed: Fields


class Vocabulary(Protocol):
    """Where described words come from: the host, or the harness."""

    def lookup(self, word: str) -> Term | None: ...

    def words(self) -> list[str]: ...

    def values(self, word: str) -> list[Value]: ...


class Machine:
    """What was probed, and what `describe` policies made of it.

    It is a list of subjects. First come the devices, each at its own index. Then comes a stand-in
    for each fault (a driver that is present and does not work), and last one for the CPU.
    """

    def __init__(
        self, subjects: list[Subject], visible: list[int], keys: Fields, vocabulary: Vocabulary
    ) -> None:
        self._subjects = tuple(Device(self, *numbered) for numbered in enumerate(subjects))
        self._visible = tuple(self._subjects[index] for index in visible)
        self._keys = keys
        self._vocabulary = vocabulary
        self._values: dict[str, list[Value]] = {}

    def subjects(self) -> Sequence[Device]:
        """The devices, the faults and the CPU."""
        return self._subjects

    def devices(self) -> Sequence[Device]:
        """Every device, hidden ones too."""
        return [subject for subject in self._subjects if subject.is_real()]

    def visible(self) -> Sequence[Device]:
        """The devices that the process would see, in that order."""
        return self._visible

    def faults(self) -> Sequence[Device]:
        """The stand-ins for drivers that are present and do not work."""
        return [subject for subject in self._subjects if subject.fault() is not None]

    def device(self, index: int) -> Device:
        return self._subjects[index]

    def driver(self, platform: str) -> str | None:
        """The version of a platform's driver."""
        return as_text(self._keys.get(f"driver.{platform}"))

    def env(self, variable: str) -> str | None:
        """A recorded variable, such as `CUDA_VISIBLE_DEVICES`."""
        return as_text(self._keys.get(f"env.{variable}"))

    def facts(self) -> Fields:
        """What was recorded of the host itself, such as `cpu_arch`."""
        return _recorded(self._keys)

    def supplied(self, key: str) -> str | None:
        """A fact that the operator supplied with `--set` or `[set]`."""
        return as_text(self._keys.get(f"set.{fold(key)}"))

    def lookup(self, word: str) -> Term | None:
        """The declaration of a word, if some policy declared it."""
        return self._vocabulary.lookup(word)

    def words(self) -> list[str]:
        """Every declared word."""
        return self._vocabulary.words()

    def values(self, word: str) -> list[Value]:
        """A word's value for each subject."""
        if word not in self._values:
            self._values[word] = self._vocabulary.values(word)
        return self._values[word]

    def _forget_values(self) -> None:
        """The SDK calls this between requests, since later policies may change a value."""
        self._values.clear()


class Device:
    """A device, or the stand-in for a fault or for the CPU."""

    def __init__(self, machine: Machine, index: int, subject: Subject) -> None:
        self._machine = machine
        self._index = index
        self._subject = subject

    def index(self) -> int:
        """Its position in the snapshot, whatever is hidden."""
        return self._index

    def platform(self) -> str:
        """Such as `cuda`, or `cpu`."""
        return self._subject.platform

    def is_real(self) -> bool:
        """Whether this is an accelerator, and not a stand-in."""
        return self._subject.kind == "device"

    def fault(self) -> str | None:
        """What went wrong, if this stands in for a broken driver."""
        if self._subject.kind != "fault":
            return None
        return as_text(self.probed("message")) or ""

    def name(self) -> str | None:
        """The name that the driver gave."""
        return as_text(self.probed("name")) or None

    def uuid(self) -> str | None:
        return as_text(self.probed("uuid"))

    def hidden_by(self) -> str | None:
        """The variable or option that hides it. None if it is visible."""
        return as_text(self.probed("hidden_by"))

    def probed(self, key: str) -> Value:
        """A snapshot key as recorded, such as `pci_id`."""
        return self._subject.probed.get(key)

    def facts(self) -> Fields:
        """What was recorded of its health and use, and an operator's own keys in a snapshot."""
        return _recorded(self._subject.probed)

    def supplied(self, key: str) -> str | None:
        """A fact that the operator attached to this device, or else to the machine."""
        own = as_text(self.probed(f"set.{fold(key)}"))
        return self._machine.supplied(key) if own is None else own

    def fact(self, word: str) -> Value:
        """The value of a described word, such as `memory` or `model`."""
        return self._machine.values(word)[self._index]

    def has(self, word: str) -> bool | None:
        """Whether a word such as `fp8` or `H100` holds. None is unknown, which is not false."""
        value = self._machine.values(word)[self._index]
        if value is True or value is False:
            return value
        return False if value is INAPPLICABLE else None

    def why_broken(self) -> str | None:
        """Why the first policy to call it broken did so, if one has."""
        return as_text(self.fact("broken"))

    def withhold(self, reason: str) -> Withheld:
        """A refusal of this device, for `Admit`."""
        return Withheld(self._index, reason)

    def describe(self, source: str) -> Description:
        """An empty description of this device, for `Describe`."""
        return Description([self._index], source)

    def call_broken(self, reason: str) -> Description:
        """No test gets a broken device, and one that needs it is undecided. For `Describe`."""
        return self.describe("health").set("broken", reason)

    def warn_of(self, reason: str) -> Description:
        """A warning, which changes no verdict. For `Describe`."""
        return self.describe("health").set("warning", reason)


def _recorded(keys: Fields) -> Fields:
    prefix = "facts."
    return {key.removeprefix(prefix): keys[key] for key in keys if key.startswith(prefix)}


def _print(level: str, message: str) -> None:
    print(f"{level}: {message}", file=sys.stderr)


emit: Callable[[str, str], None] = _print
"""In the sandbox this is the host's `log`."""


def log(message: str) -> None:
    """Shows a line to the user, labelled with the policy."""
    emit("info", message)


def warn(message: str) -> None:
    """Shows a warning to the user, labelled with the policy."""
    emit("warning", message)
