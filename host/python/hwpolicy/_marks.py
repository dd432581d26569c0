"""vllm-omni's `hardware_marks` and `hardware_test`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from . import _client
from ._client import Verdict
from ._gates import SKIP_PREFIX

if TYPE_CHECKING:
    import pytest

T = TypeVar("T", bound=Callable[..., object])


@dataclass(frozen=True, eq=False)
class Marking:
    """One call's marks, and what they stand for."""

    #: The fields of its `marks` request.
    request: dict[str, object]
    decorators: "list[pytest.MarkDecorator]"
    #: What a runner needs for the test to be of use there.
    needs: str | None

    def judge(self, test: Mapping[str, object]) -> Verdict:
        """The fate of one test with these marks. `test` has its `leading`, id and labels."""
        answer = _client.shared.request("marks", **self.request, **test)
        return Verdict(answer["verdict"], answer["reason"] or "")


class Registry:
    """The markings of one pytest run. Knowing them by their first mark adds no mark of our own."""

    def __init__(self) -> None:
        self.by_request: dict[str, Marking] = {}
        self.by_mark: dict[int, Marking] = {}
        self.names: set[str] = set()
        self.on_name: Callable[[str], None] = lambda _: None

    def add(self, name: str) -> None:
        if name not in self.names:
            self.names.add(name)
            self.on_name(name)


registry = Registry()


def hardware_marks(
    *, res: Mapping[str, str], num_cards: int | Mapping[str, int] = 1
) -> "list[pytest.MarkDecorator]":
    """The marks for a test of these platforms and resources, as for `pytest.param(marks=…)`."""
    cards = num_cards if isinstance(num_cards, int) else dict(num_cards)
    key = json.dumps([list(res.items()), cards])
    if key not in registry.by_request:
        registry.by_request[key] = _marking(res, cards)
    return list(registry.by_request[key].decorators)


def hardware_test(
    *, res: Mapping[str, str], num_cards: int | Mapping[str, int] = 1
) -> Callable[[T], T]:
    """The same marks, as a decorator."""
    decorators = hardware_marks(res=res, num_cards=num_cards)

    def decorate(test: T) -> T:
        for decorator in decorators[::-1]:
            decorator(test)
        return test

    return decorate


def _marking(res: Mapping[str, str], cards: object) -> Marking:
    import pytest

    client = _client.shared
    request: dict[str, object] = {"res": list(res.items()), "cards": cards}
    answer = client.request("marks", **request, leading=True)
    known = [] if registry.names else client.request("marks").get("known", [])
    for name in [*known, *(mark["name"] for mark in answer["marks"])]:
        registry.add(name)
    decorators = [
        getattr(pytest.mark, mark["name"]).with_args(**mark.get("kwargs", {}))
        for mark in answer["marks"]
    ]
    # The test's id and labels are not known yet. If they matter, collection decides instead.
    if answer["skip"] and not (client.run and client.reads_context()):
        decorators.append(pytest.mark.skipif(True, reason=SKIP_PREFIX + answer["reason"]))
    marking = Marking(request, decorators, answer.get("needs"))
    if decorators:
        registry.by_mark[id(decorators[0].mark)] = marking
    return marking
