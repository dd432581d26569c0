"""Decides whether a test runs on this machine's accelerators, and says why.

Every question goes to one `hwpolicy serve` child, which starts at the first one. No driver is ever
loaded into this process.
"""

from ._client import Client, Error, Invalid, Undecided, Verdict
from ._gates import Device, check, devices, needs, require
from ._leases import Busy, Lease, Unmet, lease, leases
from ._marks import hardware_marks, hardware_test
from ._names import (
    GpuInfo,
    canonicalize_gpu_name,
    get_canonical_gpu_name,
    get_gpu_info,
    get_gpu_info_from_version,
    gpu_version_from_device_kind,
    tuning_key,
)

__all__ = [
    "Busy",
    "Client",
    "Device",
    "Error",
    "GpuInfo",
    "Invalid",
    "Lease",
    "Undecided",
    "Unmet",
    "Verdict",
    "canonicalize_gpu_name",
    "check",
    "devices",
    "get_canonical_gpu_name",
    "get_gpu_info",
    "get_gpu_info_from_version",
    "gpu_version_from_device_kind",
    "hardware_marks",
    "hardware_test",
    "lease",
    "leases",
    "needs",
    "require",
    "tuning_key",
]
