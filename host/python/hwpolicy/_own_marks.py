"""Turns a project's own marks into `needs`, and `xfail_on` into `xfail`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

import pytest

from . import _collection, _gates
from ._client import Invalid

SETTING = "hwpolicy_marks"


def add_setting(parser: pytest.Parser) -> None:
    # mypy would take the bare string for the name of a type.
    kind: Final = "linelist"
    parser.addini(SETTING, "lines of `NAME: REQUIREMENT`, for your own marks", type=kind)


def requirements(config: pytest.Config) -> dict[str, str]:
    """Each mark's requirement, from the setting's lines of `NAME: REQUIREMENT`."""
    by_name = {}
    for line in config.getini(SETTING):
        name, _, requirement = (part.strip() for part in line.partition(":"))
        if not (name.isidentifier() and requirement):
            raise pytest.UsageError(f"{SETTING}: expected `NAME: REQUIREMENT`, but found {line!r}")
        if name in by_name:
            raise pytest.UsageError(f"{SETTING}: `{name}` has two lines")
        by_name[name] = requirement
    return by_name


def add_needs(config: pytest.Config, items: Iterable[pytest.Item]) -> None:
    by_name = requirements(config)
    if not by_name:
        return
    made: dict[tuple[str, str], pytest.MarkDecorator] = {}
    for item in items:
        for mark in [mark for mark in item.iter_markers() if mark.name in by_name]:
            try:
                text = by_name[mark.name].format(*mark.args, **mark.kwargs)
            except (LookupError, ValueError, AttributeError) as error:
                cause = f"its mark `{mark.name}` does not fill {by_name[mark.name]!r}: {error!r}"
                raise Invalid(f"{item.nodeid}: {cause}") from error
            if (mark.name, text) not in made:
                made[mark.name, text] = pytest.mark.needs(text, reason=f"marked {mark.name}")
            item.add_marker(made[mark.name, text])


def expect_failures(item: pytest.Item) -> None:
    """Call it as the test starts, when its devices are known. It raises for an undecided mark."""
    for mark in list(item.iter_markers("xfail_on")):
        needs = list(item.iter_markers("needs"))
        is_pinned = any(own.kwargs.get("pinned") for own in needs)
        is_pinned = is_pinned or _collection.FIXTURE in getattr(item, "fixturenames", ())
        # With the test's own requirements, the mark is about the devices that the test will use.
        whole = _collection.joined([own.args[0] for own in (*needs, mark)])
        if _gates.check(whole, pinned=is_pinned):
            keywords = {"reason": f"on {mark.args[0]}", **mark.kwargs}
            item.add_marker(pytest.mark.xfail(**keywords))
