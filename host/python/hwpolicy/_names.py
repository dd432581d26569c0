"""Device names, with the signatures of vLLM's Helion helpers and of JAX's `gpu_info`.

Give `scheme="helion-0.35"` or `scheme="jax-0.11"` for the answers of those later releases.
"""

from dataclasses import dataclass
from typing import Any

from . import _client
from ._client import Invalid, Undecided

#: The schemes whose answers have the fields that each project's functions give.
_HELION_SCHEMES = ("helion", "helion-0.35")
_JAX_SCHEMES = ("jax", "jax-0.11")


@dataclass(frozen=True)
class GpuInfo:
    """JAX's, with a version as its member's name: `GpuVersion[info.gpu_version]`."""

    gpu_version: str | None
    arch_name: str
    compute_capability: int


def _check_scheme(scheme: str, served: tuple[str, ...]) -> None:
    if scheme not in served:
        raise Invalid(
            f"this function serves the schemes {' and '.join(served)}, and not {scheme!r}; "
            'ask for any other with Client().request("name", scheme=...)'
        )


def _of_text(scheme: str, text: str) -> Any:
    return _client.shared.request("name", scheme=scheme, names=[text])[0]


def _of_device(scheme: str, ordinal: int) -> Any:
    rows = _client.shared.request("name", scheme=scheme)
    if 0 <= ordinal < len(rows):
        return rows[ordinal]
    for fault in _client.shared.request("snapshot").get("faults", []):
        raise Undecided(f"the {fault['platform']} probe failed: {fault['message']}")
    raise Invalid(f"there is no device {ordinal}; {len(rows)} are visible")


def canonicalize_gpu_name(name: str, *, scheme: str = "helion") -> str:
    """Helion's key for a device name. An empty name is a ValueError."""
    _check_scheme(scheme, _HELION_SCHEMES)
    return str(_of_text(scheme, name or "")["name"])


def get_canonical_gpu_name(device_id: int | None = None, *, scheme: str = "helion") -> str:
    """Helion's key for a visible device, by default the first."""
    _check_scheme(scheme, _HELION_SCHEMES)
    return str(_of_device(scheme, device_id or 0)["name"])


def gpu_version_from_device_kind(device_kind: str, *, scheme: str = "jax") -> str | None:
    """The name of JAX's GpuVersion for a device kind, such as `H100`."""
    _check_scheme(scheme, _JAX_SCHEMES)
    version: str | None = _of_text(scheme, device_kind)["name"]
    return version


def get_gpu_info(device_kind: str | None = None, *, scheme: str = "jax") -> GpuInfo:
    """JAX's facts for a device kind, by default the first visible device's."""
    _check_scheme(scheme, _JAX_SCHEMES)
    row = _of_device(scheme, 0) if device_kind is None else _of_text(scheme, device_kind)
    if row["arch"] is None:
        raise Invalid(f"JAX does not know the device kind {device_kind or 'of this machine'}")
    return GpuInfo(row["name"], row["arch"], row["cc"])


def get_gpu_info_from_version(gpu_version: object) -> GpuInfo:
    """The same for a version: its name, or JAX's own GpuVersion."""
    row = _of_text("jax-version", str(gpu_version))
    return GpuInfo(row["name"], row["arch"], row["cc"])


def tuning_key(device: int | str = 0) -> str | None:
    """hwpolicy's own key for tuned kernels, of a visible device or of a name."""
    row = _of_text("key", device) if isinstance(device, str) else _of_device("key", device)
    key: str | None = row["name"]
    return key
