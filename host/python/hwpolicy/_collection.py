"""Reads the requirements of collected tests, and judges them in one batch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest

from . import _client, _marks
from ._client import Verdict
from ._gates import SKIP_PREFIX
from ._marks import Marking

FIXTURE = "hw_devices"
#: The keyword arguments of each of our marks.
KEYWORDS = {"needs": {"pinned", "reason"}, "xfail_on": {"reason", "strict", "raises", "run"}}


@dataclass(frozen=True)
class Need:
    """What one test asks for. Tests that ask the same share a verdict."""

    #: Of its `needs` marks.
    parts: tuple[str, ...] = ()
    is_pinned: bool = False
    #: Of its `hardware_test` marks.
    markings: tuple[Marking, ...] = ()
    has_malformed_mark: bool = False
    #: Each part that has a `reason`, with it.
    reasons: tuple[tuple[str, str], ...] = ()
    #: Those of its `xfail_on` marks. They are only checked here, and judged when it starts.
    failing: tuple[str, ...] = ()

    @property
    def marked_needs(self) -> tuple[str, ...]:
        """What its markings need of a worker. That places a test, and does not gate it."""
        return tuple(marking.needs for marking in self.markings if marking.needs)

    @property
    def requirements(self) -> tuple[str, ...]:
        """Each by itself, which shows where a mistake is. The last one is all of the parts."""
        whole = [joined(self.parts)] if len(self.parts) > 1 else []
        return (*self.failing, *self.parts, *whole)


class Group(NamedTuple):
    """Tests that no policy can tell apart, and so are judged once."""

    need: Need
    items: list[pytest.Item]
    #: The request's `leading`, and the test's id and labels if a plugin may read them.
    fields: dict[str, object]


#: A verdict, and the tests that share it.
Judged = tuple[Verdict, list[pytest.Item]]


def joined(parts: Sequence[str]) -> str:
    """All of the requirements. With none, it is one that every machine meets."""
    if not parts:
        return "cpu or not cpu"
    if len(parts) == 1:
        return parts[0]
    return " and ".join(f"({part})" for part in parts)


def read(items: Iterable[pytest.Item]) -> dict[Need, list[pytest.Item]]:
    """The tests that have any requirement, by what they ask."""
    markings = _marks.registry.by_mark
    by_marks: dict[tuple[object, ...], list[pytest.Item]] = {}
    needs: dict[Need, list[pytest.Item]] = {}
    for item in items:
        marks = [
            mark for mark in item.iter_markers() if mark.name in KEYWORDS or id(mark) in markings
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
    parts, markings, reasons, failing, has_malformed_mark = [], [], [], [], False
    for mark in marks[::-1]:
        if marking := _marks.registry.by_mark.get(id(mark)):
            markings.append(marking)
        elif [type(part) for part in mark.args] != [str] or set(mark.kwargs) - KEYWORDS[mark.name]:
            has_malformed_mark = True
        elif mark.name == "xfail_on":
            failing.append(mark.args[0])
        else:
            parts.append(mark.args[0])
            is_pinned = is_pinned or bool(mark.kwargs.get("pinned"))
            if reason := mark.kwargs.get("reason"):
                reasons.append((mark.args[0], str(reason)))
    return Need(
        parts=tuple(dict.fromkeys(parts)),
        is_pinned=is_pinned,
        markings=tuple(markings),
        has_malformed_mark=has_malformed_mark,
        reasons=tuple(reasons),
        failing=tuple(failing),
    )


def context(item: pytest.Item) -> dict[str, object]:
    """What plugins are told of a test. The skip marks that we added are left out."""
    labels = []
    for mark in item.iter_markers():
        if not str(mark.kwargs.get("reason")).startswith(SKIP_PREFIX):
            labels.append(mark.name)
    return {"test": item.nodeid, "labels": labels}


def judge(needs: dict[Need, list[pytest.Item]], has_workers: bool) -> list[Judged]:
    """Each verdict with its tests. A test has one for its `needs`, and one for each marking.

    The reason of an invalid verdict starts with its file and line. With `has_workers`, each test
    will be shown only the devices that it needs.
    """
    groups = _groups(needs, all_pinned=has_workers)
    questions = []
    for group in groups:
        fields = {**group.fields, "leased": has_workers}
        questions += [{"needs": text, **fields} for text in group.need.requirements]
    answers = iter(_client.shared.judge(questions))

    judged: list[Judged] = []
    mistaken: dict[tuple[str, str], list[pytest.Item]] = {}
    for need, items, fields in groups:
        verdicts = [next(answers) for _ in need.requirements]
        if mistake := _mistake(need, verdicts):
            mistaken.setdefault(mistake, []).extend(items)
            continue
        fates = [marking.judge(fields) for marking in need.markings]
        # A skip must not hide a marking that is undecided.
        if need.parts and all(fate.verdict != "undecided" for fate in fates):
            fates.append(_with_own_reasons(need, verdicts))
        judged += [(fate, items) for fate in fates]
    for (cause, text), items in mistaken.items():
        judged += _placed(cause, text, items)
    return judged


def _with_own_reasons(need: Need, verdicts: list[Verdict]) -> Verdict:
    """The verdict on all parts. A skip starts with the `reason` of each part that caused it."""
    whole = verdicts[-1]
    if whole.verdict != "skip" or not need.reasons:
        return whole
    outcomes = {text: verdict.verdict for text, verdict in zip(need.requirements, verdicts)}
    # Parts may each be met, and yet not together.
    unmet = [part for part in need.parts if outcomes[part] == "skip"] or need.parts
    own = dict.fromkeys(reason for part, reason in need.reasons if part in unmet)
    return Verdict("skip", ": ".join([*own, whole.reason]))


def _groups(needs: dict[Need, list[pytest.Item]], all_pinned: bool) -> list[Group]:
    reads_context = bool(needs) and _client.shared._reads_context()
    groups = []
    for need, items in needs.items():
        fields: dict[str, object] = {"leading": not (all_pinned or need.is_pinned)}
        if reads_context:
            groups += [Group(need, [item], fields | context(item)) for item in items]
        else:
            groups.append(Group(need, items, fields))
    return groups


def _mistake(need: Need, verdicts: list[Verdict]) -> tuple[str, str] | None:
    """What is mistyped in a need, and the text to look for in the test's file."""
    for text, verdict in zip(need.requirements, verdicts):
        if verdict.verdict == "invalid":
            name = "xfail_on" if text in need.failing else "needs"
            given = "".join(f", reason={own!r}" for part, own in need.reasons if part == text)
            return f"{name}({text!r}{given}): {verdict.reason}", text
    if need.has_malformed_mark:
        takes = [f"`{name}` may have {', '.join(sorted(keys))}" for name, keys in KEYWORDS.items()]
        return f"the mark takes one requirement in quotes; {'; '.join(takes)}", "needs"
    return None


def _placed(cause: str, text: str, items: list[pytest.Item]) -> list[Judged]:
    groups = by_file(items).values()
    return [(Verdict("invalid", f"{_place(text, own[0])}: {cause}"), own) for own in groups]


def by_file(items: Iterable[pytest.Item]) -> dict[Path, list[pytest.Item]]:
    files: dict[Path, list[pytest.Item]] = {}
    for item in items:
        files.setdefault(file_of(item), []).append(item)
    return files


def file_of(item: pytest.Item | pytest.Collector) -> Path:
    # pytest 6.2 has only `fspath`.
    return Path(getattr(item, "path", None) or item.fspath)


def _place(text: str, item: pytest.Item) -> str:
    """Marks keep no position, so this is the line nearest the test that spells the text."""
    name, start = item.location[0], item.location[1] or 0
    lines: list[int] = []
    with contextlib.suppress(OSError):
        source = file_of(item).read_text(errors="replace").split("\n")
        spellings = (f'"{text}"', f"'{text}'")
        lines = [at for at, line in enumerate(source) if any(own in line for own in spellings)]
    return f"{name}:{min(lines, key=lambda at: abs(at - start), default=start) + 1}"
