"""vllm-omni's `hardware_marks` and `hardware_test`."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from . import _client
from ._client import Invalid, Verdict
from ._gates import SKIP_PREFIX

if TYPE_CHECKING:
    import pytest

T = TypeVar("T", bound=Callable[..., object])
#: Each platform's resource, or its several.
Resources = Mapping[str, str | Sequence[str]]
#: The fixture whose parameters make one item of a test for each platform.
PLATFORM_FIXTURE = "hw_platform"


@dataclass(frozen=True, eq=False)
class Marking:
    """One call's marks, and what they stand for."""

    #: The fields of its `marks` request.
    request: dict[str, object]
    decorators: "list[pytest.MarkDecorator]"
    #: What a runner needs for the test to be of use there.
    needs: str | None
    #: The runners that it is written for.
    route: str | None

    @property
    def listed(self) -> dict[str, object]:
        """The request as a manifest gives it."""
        return {key: value for key, value in self.request.items() if key != "markers"}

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
        #: Gives the lines of pytest's `markers`.
        self.markers: Callable[[], list[str]] = list
        self.on_name: Callable[[str], None] = lambda _: None

    def add(self, name: str) -> None:
        if name not in self.names:
            self.names.add(name)
            self.on_name(name)


registry = Registry()


def hardware_marks(
    *, res: Resources, num_cards: int | Mapping[str, int] = 1
) -> "list[pytest.MarkDecorator]":
    """The marks for a test of these platforms and resources, as for `pytest.param(marks=…)`."""
    return _decorators(_request(res, num_cards))


def hardware_test(*, res: Resources, num_cards: int | Mapping[str, int] = 1) -> Callable[[T], T]:
    """The same marks, as a decorator. The rules may have it make one item for each platform."""
    request = _request(res, num_cards)
    if isinstance(num_cards, Mapping) and _must_split(request):
        decorators = _one_item_each(res, num_cards)
    else:
        decorators = _decorators(request)

    def decorate(test: T) -> T:
        for decorator in decorators[::-1]:
            decorator(test)
        return test

    return decorate


def _request(res: Resources, num_cards: int | Mapping[str, int]) -> dict[str, object]:
    pairs = []
    for platform, resources in res.items():
        is_several = isinstance(resources, list | tuple)
        if is_several and not resources:
            raise Invalid(f"the platform `{platform}` has an empty list of resources")
        pairs += [(platform, resource) for resource in (resources if is_several else [resources])]
    cards = dict(num_cards) if isinstance(num_cards, Mapping) else num_cards
    # Only a description with brackets can have a tag.
    markers = [line for line in registry.markers() if "[" in line]
    return {"res": pairs, "cards": cards, "markers": markers}


def _must_split(request: dict[str, object]) -> bool:
    return bool(_client.shared.request("marks", **request, may_split=True).get("split"))


def _one_item_each(res: Resources, num_cards: Mapping[str, int]) -> "list[pytest.MarkDecorator]":
    import pytest

    items = []
    for platform, resources in res.items():
        request = _request({platform: resources}, num_cards.get(platform, 1))
        marks = _decorators({**request, "alone": True})
        items.append(pytest.param(platform, marks=marks, id=platform))
    return [
        pytest.mark.parametrize(PLATFORM_FIXTURE, items, indirect=True),
        pytest.mark.usefixtures(PLATFORM_FIXTURE),
    ]


def _decorators(request: dict[str, object]) -> "list[pytest.MarkDecorator]":
    key = json.dumps(request)
    if key not in registry.by_request:
        registry.by_request[key] = _marking(request)
    return list(registry.by_request[key].decorators)


def _marking(request: dict[str, object]) -> Marking:
    import pytest

    client = _client.shared
    answer = client.request("marks", **request, leading=True, routed=True)
    known = [] if registry.names else client.request("marks").get("known", [])
    for name in [*known, *(mark["name"] for mark in answer["marks"])]:
        registry.add(name)
    decorators = [
        getattr(pytest.mark, mark["name"]).with_args(**mark.get("kwargs", {}))
        for mark in answer["marks"]
    ]
    # The test's id and labels are not known yet. If they matter, collection decides instead.
    if answer["skip"] and not (client.run and client._reads_context()):
        decorators.append(pytest.mark.skipif(True, reason=SKIP_PREFIX + answer["reason"]))
    marking = Marking(request, decorators, answer.get("needs"), answer.get("route"))
    if decorators:
        registry.by_mark[id(decorators[0].mark)] = marking
    return marking
