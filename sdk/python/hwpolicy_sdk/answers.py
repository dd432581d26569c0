"""What a policy answers."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field

from .values import Fields, Value


class Problem(Exception):
    """Raise it to refuse the user's input. The message is one line: the cause and the way out.

    `setting` is the key at fault, for which the host names the file and line. A plan's `code` is
    `undecided` if a fact is missing, or the class of a valid request that cannot be met.
    """

    def __init__(self, message: str, *, setting: str | None = None, code: str = "invalid") -> None:
        super().__init__(message)
        self.message = message
        self.setting = setting
        self.code = code


@dataclass(slots=True)
class Withheld:
    """A device that a test may not use."""

    device: int
    reason: str


class Outcome(enum.Enum):
    """From loosest to tightest."""

    RUN = 0
    SKIP = 1
    UNDECIDED = 2


@dataclass(slots=True)
class Verdict:
    outcome: Outcome
    reason: str
    devices: list[int] = field(default_factory=list)

    @classmethod
    def run(cls, devices: Sequence[int], reason: str) -> Verdict:
        """The test runs on these devices."""
        return cls(Outcome.RUN, reason, list(devices))

    @classmethod
    def skip(cls, reason: str) -> Verdict:
        """The machine is known not to suit the test."""
        return cls(Outcome.SKIP, reason)

    @classmethod
    def undecided(cls, reason: str) -> Verdict:
        """Something that matters is unknown or broken. Test runners treat this as an error."""
        return cls(Outcome.UNDECIDED, reason)


@dataclass
class Declaration:
    """Words of one kind. A plugin's need a prefix, as in `acme.burned_in`.

    `otherwise` is the value for a subject that no description covers.
    """

    kind: str
    words: list[str]
    otherwise: Value = None

    @classmethod
    def flags(cls, *words: str, otherwise: Value = None) -> Declaration:
        """Words that hold or do not."""
        return cls("flag", list(words), otherwise)

    @classmethod
    def integers(cls, *words: str, otherwise: Value = None) -> Declaration:
        """Facts that compare with whole numbers."""
        return cls("integer", list(words), otherwise)

    @classmethod
    def sizes(cls, *words: str, otherwise: Value = None) -> Declaration:
        """Facts that compare with sizes such as `80GB`. Their values are `Size`."""
        return cls("size", list(words), otherwise)

    @classmethod
    def versions(cls, *words: str, otherwise: Value = None) -> Declaration:
        """Facts that compare with versions such as `12.8`. Their values are `Version`."""
        return cls("version", list(words), otherwise)

    @classmethod
    def texts(cls, *words: str, otherwise: Value = None) -> Declaration:
        """Facts that other policies can read, and requirements cannot."""
        return cls("text", list(words), otherwise)


@dataclass
class Description:
    """Values that some subjects share. `--explain` shows `source` as where they came from."""

    subjects: list[int]
    source: str
    values: Fields = field(default_factory=dict)

    def set(self, word: str, value: Value) -> Description:
        """Gives a word its value, and returns the description."""
        self.values[word] = value
        return self

    def remedy(self, advice: str) -> Description:
        """Adds the advice that `doctor` gives for a broken device or a warning."""
        return self.set("remedy", advice)


@dataclass
class TestMark:
    """One pytest mark."""

    __test__ = False

    name: str
    kwargs: Fields = field(default_factory=dict)


@dataclass
class Marking:
    """A test's marks, and its fate on this machine."""

    marks: list[TestMark]
    outcome: Outcome = Outcome.RUN
    reason: str = ""
    more: Fields = field(default_factory=dict)


@dataclass
class Group:
    """A part of a device. `env` confines a process to it."""

    size: int
    ranges: list[tuple[int, int]] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    more: Fields = field(default_factory=dict)

    @classmethod
    def placed(cls, start: int, size: int) -> Group:
        """A group of `size` units from `start` on."""
        return cls(size, [(start, size)])


@dataclass
class Layout:
    """A division of `total` units. `unit` is a plural, such as `CUs`."""

    unit: str
    total: int
    groups: list[Group]
    exact: bool = True
    warnings: list[str] = field(default_factory=list)
    more: Fields = field(default_factory=dict)
