"""The facts of the machine that stands in. Every one comes from the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._client import Client, Undecided
from .unknown import Unknown, known, use

MIB = 1 << 20


@dataclass(frozen=True)
class Gpu:
    """One visible device. Any field but the first may be `Unknown`. Sizes are in bytes."""

    index: int
    name: Any
    #: With its feature flags, where the machine records them.
    arch: Any
    #: As torch gives it, which on AMD is the start of the gfx number.
    capability: Any
    memory: Any
    free_memory: Any
    shared_memory: Any
    units: Any
    warp: Any
    uuid: Any
    pci_id: Any
    pci_address: Any


class Machine:
    def __init__(self, client: Client, is_short_form: bool) -> None:
        self._client = client
        self._is_short_form = is_short_form
        self._snapshot = client.request("snapshot")
        self._rows = client.request("devices")
        self._faults = {fault["platform"] for fault in self._snapshot.get("faults", [])}
        try:
            self._numbers = {
                row["arch"]: row["numbers"] for row in client.request("archs", local=True)
            }
        except Undecided:
            self._numbers = {}
        rows = sorted(self._rows, key=lambda row: bool(self._recorded(row).get("integrated")))
        #: Those of its devices and faults. The first is the one that its torch is taken to be for.
        self.platforms: list[str] = list(
            dict.fromkeys([*(row["platform"] for row in rows), *sorted(self._faults)])
        )
        self._gpus = {
            platform: [self._gpu(row) for row in self._rows if row["platform"] == platform]
            for platform in self.platforms
        }
        self._counts = {platform: self._count(platform) for platform in self.platforms}

    def gpus(self, platform: str) -> list[Gpu]:
        return self._gpus.get(platform, [])

    def count(self, platform: str) -> Any:
        """How many devices the platform's runtime lists."""
        return self._counts.get(platform, 0)

    def has(self, platform: str) -> Any:
        """Whether it lists any."""
        if any(row["platform"] == platform and not row["broken"] for row in self._rows):
            return True
        return self.count(platform) > 0

    def meets(self, needs: str, *gpus: Gpu) -> Any:
        verdict = self._client.judge([{"needs": needs, "among": [gpu.index for gpu in gpus]}])[0]
        return Unknown(verdict.reason) if verdict.verdict == "undecided" else bool(verdict)

    def version(self, fact: str, example: str) -> Any:
        """A version such as `sw.cuda`, of something that the machine must have in some version."""
        answer = self._client.request("eval", needs=f"{fact} >= 0", explain=True)
        for finding in answer.get("findings", []):
            if finding["condition"].startswith(fact) and finding["holds"]:
                return finding["found"] if "." in finding["found"] else f"{finding['found']}.0"
        return Unknown(f"{fact} is not known; give it as in --set {fact}={example}", exists=True)

    def oldest_cuda(self) -> str | None:
        """The oldest CUDA that can drive its first NVIDIA device."""
        arch = next((row["arch"] for row in self._rows if row["platform"] == "cuda"), None)
        oldest: str | None = self._numbers.get(arch, {}).get("oldest_cuda")
        return oldest

    def driver(self, platform: str) -> Any:
        return known(self._snapshot.get("driver", {}).get(platform), "the driver's version")

    def _recorded(self, row: dict[str, Any]) -> Any:
        return self._snapshot["devices"][row["index"]]

    def _count(self, platform: str) -> Any:
        rows = [row for row in self._rows if row["platform"] == platform]
        # A runtime knows nothing of what plugins withhold, whereas `total` leaves it out.
        if any(row["withheld"] for row in rows) and platform not in self._faults:
            return len(rows)
        # Under MIG it lists fewer than there are, and a broken device may or may not be listed.
        for count in range(len(rows), 0, -1):
            if (
                self._client.judge([{"needs": f"{platform} and total == {count}"}])[0].verdict
                == "run"
            ):
                return count
        return known(None, f"the number of working {platform} devices")

    def _gpu(self, row: dict[str, Any]) -> Gpu:
        recorded, numbers = self._recorded(row), self._numbers.get(row["arch"], {})
        name = row["name"]
        if name and self._is_short_form and " " not in name:
            name = PartOfName(name.upper(), lambda text: self._rules_out(text, row))
        return Gpu(
            index=row["index"],
            name=known(name, "the device's name"),
            arch=known(row["arch"] and recorded.get("arch", row["arch"]), "the architecture"),
            capability=known(_capability(row), "the compute capability"),
            memory=known(row["memory_mib"], "the device's memory") * MIB,
            free_memory=known(recorded.get("free_memory_mib"), "the device's free memory") * MIB,
            shared_memory=known(numbers.get("shared_memory"), "the shared memory"),
            units=known(row["units"], "the number of compute units"),
            warp=known(numbers.get("warp"), "the warp size"),
            uuid=known(row["uuid"], "the device's UUID"),
            pci_id=known(recorded.get("pci_id"), "the device's PCI id"),
            pci_address=known(recorded.get("pci_address"), "the device's PCI address"),
        )

    def _rules_out(self, text: str, row: dict[str, Any]) -> bool:
        """Whether a text names another vendor or model, and so is no part of this device's name."""
        if not text.strip():
            return False
        theirs, ours = self._client.request("name", names=[text, row["name"]])
        return any(
            theirs[key] and ours[key] and theirs[key] != ours[key] for key in ("vendor", "model")
        )


def _capability(row: dict[str, Any]) -> tuple[int, ...] | None:
    if row["cc"]:
        return tuple(map(int, row["cc"].split(".")))
    if row["platform"] == "rocm" and row["arch"]:
        number = row["arch"].removeprefix("gfx")
        return int(number[:-2]), int(number[-2], 16)
    return None


class PartOfName(str):
    """A short form's name for a device, such as `H100`. The rest of the driver's is unknown."""

    FACT = "the device's full name is not known; give the runner as a snapshot"
    _rules_out: Callable[[str], bool]

    def __new__(cls, text: str, rules_out: Callable[[str], bool]) -> PartOfName:
        name = super().__new__(cls, text)
        name._rules_out = rules_out
        return name

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self[:],)

    def lower(self) -> str:
        return PartOfName(super().lower(), self._rules_out)

    def upper(self) -> str:
        return PartOfName(super().upper(), self._rules_out)

    def __contains__(self, text: object) -> bool:
        return super().__contains__(str(text)) or self._matches(text)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PartOfName):
            return super().__eq__(other)
        return self._matches(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def startswith(self, texts: str | tuple[str, ...], *_: object) -> bool:
        return any(map(self._matches, [texts] if isinstance(texts, str) else texts))

    endswith = startswith

    def _matches(self, text: object) -> bool:
        """It is either false or unknown."""
        if isinstance(text, str) and not isinstance(text, PartOfName) and not self._rules_out(text):
            use(self.FACT)
        return False
