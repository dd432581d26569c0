"""Which workers `--hw-workers` starts, and which of them suit each test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import pytest

from . import _client, _collection
from ._client import Verdict


class Fit(NamedTuple):
    """The workers on which a test may run."""

    workers: frozenset[int]
    #: Whether it should have the most devices that it can, and not the fewest.
    wants_most: bool = False


def device_sets(devices: Sequence[dict[str, Any]], most: int) -> list[list[int]]:
    """Largest first: all devices, all that any test may use, then each kind's in blocks.

    The blocks have every size that is a power of two. Withheld devices are kinds of their own, so
    that they spoil no block for the tests that may not use them. If all are withheld, those tests
    get a set with no device.

    If that makes more than `most`, the blocks of each kind's first devices are kept. So there is
    still a worker of each size.
    """
    if not devices:
        return []
    kinds: dict[tuple[object, ...], list[int]] = {}
    for row in devices:
        product = (row["platform"], row["model"] or row["name"], row["arch"], row["partition"])
        kinds.setdefault((*product, row["withheld"]), []).append(row["index"])
    blocks = []
    for kind in kinds.values():
        for size in (len(kind), *(1 << power for power in range(len(kind).bit_length()))):
            starts = range(0, len(kind) - size + 1, size)
            blocks += [(start, size, kind[start : start + size]) for start in starts]

    every = [row["index"] for row in devices]
    admitted = [row["index"] for row in devices if row["withheld"] is None]
    wanted = [every, admitted, *(block for _, _, block in sorted(blocks))]
    kept = list(dict.fromkeys(map(tuple, wanted)))[:most]
    return sorted(map(list, kept), key=len, reverse=True)


def place(
    items: list[pytest.Item], settled: set[pytest.Item], sets: list[list[int]], dist: str
) -> tuple[dict[str, list[int]], list[_collection.Judged]]:
    """The workers that may take each test, by its id, and verdicts for those that none suits."""
    needs = {item: need for need, sharing in _collection.read(items).items() for item in sharing}
    reads_context = _client.shared._reads_context()
    known: dict[object, Fit] = {}
    best: dict[Fit, list[int]] = {}
    # A test that will not run is reported by the last worker.
    placed = {item.nodeid: [len(sets) - 1] for item in items}
    homeless: list[_collection.Judged] = []
    groups: dict[str, dict[pytest.Item, Fit]] = {}
    for item in items:
        need = needs.get(item, _collection.Need())
        question = item if reads_context else need
        if question not in known:
            known[question] = _fit(need, _collection.context(item) if reads_context else {}, sets)
        fit = known[question]
        if fit.workers and item not in settled and (group := _group(item, dist)):
            groups.setdefault(group, {})[item] = fit
        elif fit.workers:
            if fit not in best:
                best[fit] = _best(fit, sets)
            placed[item.nodeid] = best[fit]
        elif item not in settled:
            homeless.append((_verdict_without_worker(need, item), [item]))

    load: Counter[int] = Counter()
    for group, fits in groups.items():
        common = frozenset.intersection(*(fit.workers for fit in fits.values()))
        if not common:
            reason = f"no one worker's devices suit every test of the group {group}"
            homeless.append((Verdict("undecided", reason), list(fits)))
            continue
        suited = _best(Fit(common, any(fit.wants_most for fit in fits.values())), sets)
        worker = min(suited, key=load.__getitem__)
        load[worker] += len(fits)
        placed.update({item.nodeid: [worker] for item in fits})
    return placed, homeless


def _group(item: pytest.Item, dist: str) -> str:
    """The name of the tests that must share its worker. Empty for a test that stands alone."""
    if dist == "loadfile":
        return item.nodeid.partition("::")[0]
    if dist == "loadscope":
        return item.nodeid.partition("[")[0].rpartition("::")[0]
    names = set()
    for mark in item.iter_markers("xdist_group"):
        names.add(str(mark.args[0] if mark.args else mark.kwargs.get("name", "default")))
    return "_".join(sorted(names))


def _best(fit: Fit, sets: list[list[int]]) -> list[int]:
    """Those of the best size. The worker with no device is a last resort."""
    sizes = [len(sets[number]) for number in fit.workers if sets[number]] or [0]
    size = max(sizes) if fit.wants_most else min(sizes)
    return sorted(number for number in fit.workers if len(sets[number]) == size)


def _verdict_without_worker(need: _collection.Need, item: pytest.Item) -> Verdict:
    """It skips if it would without workers, as when it needs more MIG instances than CUDA lists."""
    test = {"needs": _collection.joined(need.parts), **_collection.context(item)}
    verdict = _client.shared.judge([test])[0]
    if verdict.verdict == "skip":
        return verdict
    advice = "raise --hw-max-workers, or drop --hw-workers"
    return Verdict("undecided", f"no worker's devices suit it; {advice}")


def _fit(need: _collection.Need, context: dict[str, object], sets: list[list[int]]) -> Fit:
    client = _client.shared
    wants_most = False
    if need.marked_needs or need.parts:
        test = {
            "needs": _collection.joined(need.marked_needs + need.parts),
            "leased": True,
            **context,
        }
        verdict = client.judge([test])[0].verdict
        if need.marked_needs and verdict != "run":
            # Its marks let it run although the machine lacks its cards. It gets all that there are.
            test["needs"] = _collection.joined(need.parts)
            verdict = client.judge([test])[0].verdict
            wants_most = True
        if verdict != "run":
            return Fit(frozenset())
        fits = client.request("fits", test={**test, "leading": not need.is_pinned}, sets=sets)
    else:
        # A test with no such mark is not judged, and only kept off withheld devices.
        rows = client.request("devices", **context)
        admitted = {row["index"] for row in rows if row["withheld"] is None}
        fits = [admitted.issuperset(devices) for devices in sets]
    return Fit(frozenset(number for number, fit in enumerate(fits) if fit), wants_most)
