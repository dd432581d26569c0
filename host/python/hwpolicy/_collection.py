"""Reads the requirements of collected tests, and judges them in one batch."""

import contextlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from . import _client, _marks
from ._client import Verdict

FIXTURE = "hw_devices"


@dataclass(frozen=True)
class Need:
    """What one test asks for. Tests that ask the same share a verdict."""

    #: Of its `needs` marks.
    parts: tuple[str, ...]
    is_pinned: bool
    #: Of its `hardware_test` marks, which route a test and do not gate it.
    routes: tuple[str, ...]
    #: A mark that is wrong, or a marking that is undecided.
    problem: tuple[str, str] | None


def joined(parts: Sequence[str]) -> str:
    """All of the requirements. With none, it is one that every machine meets."""
    return (
        parts[0]
        if len(parts) == 1
        else " and ".join(f"({part})" for part in parts) or "cpu or not cpu"
    )


def read(items: Iterable[pytest.Item]) -> dict[Need, list[pytest.Item]]:
    """The tests that have any requirement, by what they ask."""
    markings = _marks.registry.by_mark
    by_marks: dict[tuple[object, ...], list[pytest.Item]] = {}
    needs: dict[Need, list[pytest.Item]] = {}
    for item in items:
        marks = [
            mark for mark in item.iter_markers() if mark.name == "needs" or id(mark) in markings
        ]
        if not marks:
            continue
        has_fixture = FIXTURE in getattr(item, "fixturenames", ())
        key = (has_fixture, *map(id, marks))
        if key not in by_marks:
            by_marks[key] = needs.setdefault(_need(marks, has_fixture), [])
        by_marks[key].append(item)
    return needs


def _need(marks: list[pytest.Mark], is_pinned: bool) -> Need:
    parts, routes, problem = [], [], None
    for mark in marks[::-1]:
        if marking := _marks.registry.by_mark.get(id(mark)):
            routes += [marking.needs] if marking.needs else []
            problem = problem or (("undecided", marking.undecided) if marking.undecided else None)
        elif [type(part) for part in mark.args] != [str] or set(mark.kwargs) - {"pinned"}:
            problem = (
                "invalid",
                "`needs` takes one requirement in quotes, and perhaps pinned=True",
            )
        else:
            parts.append(mark.args[0])
            is_pinned = is_pinned or bool(mark.kwargs.get("pinned"))
    return Need(tuple(dict.fromkeys(parts)), is_pinned, tuple(routes), problem)


def context(item: pytest.Item) -> dict[str, object]:
    return {"test": item.nodeid, "labels": [mark.name for mark in item.iter_markers()]}


def judge(
    needs: dict[Need, list[pytest.Item]], all_pinned: bool
) -> list[tuple[Verdict, list[pytest.Item]]]:
    """Each verdict with its tests. The reason of an invalid one starts with its file and line."""
    client = _client.shared
    parts = list({part: None for need in needs for part in need.parts})
    alone = zip(parts, client.judge([{"needs": part} for part in parts]))
    mistakes = {part: verdict.reason for part, verdict in alone if verdict.verdict == "invalid"}
    reads_context = bool(parts) and client.request("about")["reads_context"]

    judged, tests, askers = [], [], []
    for need, items in needs.items():
        wrong = next((part for part in need.parts if part in mistakes), None)
        if wrong is not None:
            judged += _placed(f"needs({wrong!r}): {mistakes[wrong]}", wrong, items)
        elif need.problem and need.problem[0] == "invalid":
            judged += _placed(need.problem[1], "needs", items)
        elif need.problem:
            judged.append((Verdict("undecided", need.problem[1]), items))
        elif need.parts:
            test: dict[str, object] = {
                "needs": joined(need.parts),
                "leading": not (all_pinned or need.is_pinned),
            }
            tests += [test | context(item) for item in items] if reads_context else [test]
            askers += [[item] for item in items] if reads_context else [items]
    return judged + list(zip(client.judge(tests), askers))


def _placed(
    cause: str, text: str, items: list[pytest.Item]
) -> list[tuple[Verdict, list[pytest.Item]]]:
    by_file: dict[Path, list[pytest.Item]] = {}
    for item in items:
        by_file.setdefault(item.path, []).append(item)
    return [
        (Verdict("invalid", f"{_place(text, own[0])}: {cause}"), own) for own in by_file.values()
    ]


def _place(text: str, item: pytest.Item) -> str:
    """Marks keep no position, so this is the line nearest the test that spells the text."""
    name, start = item.location[0], item.location[1] or 0
    lines: list[int] = []
    with contextlib.suppress(OSError):
        source = item.path.read_text(errors="replace").split("\n")
        spellings = (f'"{text}"', f"'{text}'")
        lines = [at for at, line in enumerate(source) if any(own in line for own in spellings)]
    return f"{name}:{min(lines, key=lambda at: abs(at - start), default=start) + 1}"


def write_manifest(path: Path, items: list[pytest.Item]) -> None:
    has_labels = _client.shared.request("about")["reads_context"]
    needs = {item: need for need, own in read(items).items() for item in own}
    with path.open("w", encoding="utf-8") as file:
        for item in items:
            parts = (*need.routes, *need.parts) if (need := needs.get(item)) else ()
            row: dict[str, object] = {"id": item.nodeid, "needs": joined(parts)}
            row |= {"leading": True} if need and need.parts and not need.is_pinned else {}
            row |= {"labels": context(item)["labels"]} if has_labels else {}
            print(json.dumps(row), file=file)


def keep_listed(path: Path, config: pytest.Config, items: list[pytest.Item]) -> None:
    """Deselects all but a shard's tests, every one of which must be there."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        listed = {json.loads(line)["id"]: None for line in lines if line.strip()}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise _client.Invalid(f"{path} is not a test list: {error!r}") from error
    if missing := sorted(listed.keys() - {item.nodeid for item in items}):
        raise _client.Invalid(
            f"{path} lists {len(missing)} tests that are not selected here: {missing[:20]!r}"
        )
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in listed])
    items[:] = [item for item in items if item.nodeid in listed]
