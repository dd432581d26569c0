"""What a policy is asked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .answers import Withheld
from .values import Fields


@dataclass(slots=True)
class Test:
    """A requirement, and what is known of the test that has it."""

    __test__ = False

    needs: str
    id: str = ""
    """The test runner's, such as pytest's node id. Empty if the caller gave none."""
    labels: Sequence[str] = ()
    """Such as its pytest marks."""
    among: Sequence[int] | None = None
    """The devices to judge it on, when that is not all the visible ones."""
    withheld: Sequence[Withheld] = ()
    """What `admit` policies refused it. Empty during `admit` itself."""
    is_leading: bool = False
    """Whether it takes devices in visible order, from the first one on."""
    is_leased: bool = False
    """Whether a lease will show it only the devices that it needs."""

    def has_label(self, label: str) -> bool:
        return label in self.labels


@dataclass
class MarkRequest:
    """The hardware that a test is written for."""

    resources: list[tuple[str, str]]
    """Each platform with its resource, in the caller's order."""
    cards: dict[str, int] = field(default_factory=dict)
    options: Fields = field(default_factory=dict)

    def cards_on(self, platform: str) -> int:
        return self.cards.get(platform, 1)


@dataclass
class PlanRequest:
    """A wish to divide one device."""

    kind: str
    device: int
    items: list[str]
    options: Fields = field(default_factory=dict)
