"""The classes that a policy derives from."""

from abc import ABC, abstractmethod
from typing import TypeVar

from .answers import Declaration, Description, Layout, Marking, Verdict, Withheld
from .machine import Device, Machine
from .requests import MarkRequest, PlanRequest, Test
from .settings import Settings
from .values import Fields


class Policy:
    """What every policy has. Its name and version are those in its `pyproject.toml`.

    There are two ways to say no. Raise a `Problem` when the user's input is wrong. Any other
    exception is a failure of the policy: the verdict is then undecided, and shows the exception.
    """

    def configure(self, settings: Settings) -> None:
        """Reads the settings, once and before anything else."""


class Describe(ABC):
    """Adds words that requirements can use, gives their values, and calls devices broken."""

    def vocabulary(self) -> list[Declaration]:
        """The words that this policy adds."""
        return []

    @abstractmethod
    def describe(self, machine: Machine) -> list[Description]:
        """Values for this policy's words, or corrections to those of earlier policies."""

    def resolve(self, name: str) -> Fields | None:
        """The snapshot keys for a name in a short form. None leaves it to other policies."""
        return None

    def catalogue(self, kind: str) -> list[str]:
        """The names of one kind, `arch` or `model`, that the policy knows."""
        return []


class Admit(ABC):
    """Withholds devices from a test, before its requirement is judged."""

    @abstractmethod
    def admit(self, machine: Machine, test: Test) -> list[Withheld]:
        """The devices that this test may not use."""


class Decide(ABC):
    """Gives verdicts, or tightens those of earlier policies: run, then skip, then undecided."""

    @abstractmethod
    def decide(self, machine: Machine, test: Test, so_far: Verdict | None) -> Verdict | None:
        """A new verdict, or None to keep the one so far. A mistyped test is never shown."""


class Name(ABC):
    """Gives devices canonical names, for `hwpolicy name --scheme`."""

    @abstractmethod
    def schemes(self) -> list[str]:
        """The schemes that the policy serves. It is asked about no others."""

    @abstractmethod
    def name(self, scheme: str, named: str | Device) -> Fields | None:
        """The scheme's fields, usually just `name`. None leaves it to other policies."""


class Mark(ABC):
    """Gives a test its pytest marks."""

    @abstractmethod
    def mark(self, machine: Machine, request: MarkRequest) -> Marking | None:
        """None leaves it to other policies."""


class Plan(ABC):
    """Divides a device into groups, for `hwpolicy plan`."""

    @abstractmethod
    def kinds(self) -> list[str]:
        """The kinds of plan that the policy serves. It is asked for no others."""

    @abstractmethod
    def plan(self, machine: Machine, request: PlanRequest) -> Layout | None:
        """None leaves it to other policies."""


P = TypeVar("P", bound=Policy)

ROLES = (Describe, Admit, Decide, Name, Mark, Plan)
exported: list[type[Policy]] = []


def export(policy: type[P]) -> type[P]:
    """Makes a class the plugin's policy. Its roles are those that it derives from."""
    if not issubclass(policy, Policy) or not issubclass(policy, ROLES):
        raise TypeError(f"{policy.__name__} must derive from Policy, and from a role such as Admit")
    exported.append(policy)
    return policy


def start(policy: type[P], settings: Settings) -> P:
    """Makes the policy, and refuses any setting that it does not read."""
    started = policy()
    started.configure(settings)
    settings._refuse_unread()
    return started
