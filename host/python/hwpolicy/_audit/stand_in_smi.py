"""Answers for NVIDIA's and AMD's management libraries. A handle is a device's `Gpu`."""

from __future__ import annotations

import importlib.machinery
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .machine import Gpu, Machine
from .unknown import Record, Unknown, known

#: From nvml.h.
NVML_ERROR_INVALID_ARGUMENT = 2
NVML_ERROR_LIBRARY_NOT_FOUND = 12
NVML_P2P_STATUS_OK = 0
NVML_P2P_STATUS_NOT_SUPPORTED = 5
NVML_P2P_CAPS_INDEX_NVLINK = 2
#: From amdsmi.h.
AMDSMI_LINK_TYPE_XGMI = 2


def _unanswered(name: str) -> Callable[..., Any]:
    return lambda *_, **__: known(None, f"the answer of {name}")


def patch_nvml(pynvml: Any, machine: Machine) -> None:
    gpus = machine.gpus("cuda")

    def start(*_: object) -> None:
        if not machine.has("cuda"):
            raise pynvml.NVMLError(NVML_ERROR_LIBRARY_NOT_FOUND)

    def by_index(index: int) -> Gpu:
        if not 0 <= index < len(gpus):
            raise pynvml.NVMLError(NVML_ERROR_INVALID_ARGUMENT)
        return gpus[index]

    def memory(gpu: Gpu, version: object = None) -> Record:
        used = gpu.memory - gpu.free_memory
        return Record("NVML's memory", total=gpu.memory, free=gpu.free_memory, used=used)

    def peer_status(gpu: Gpu, peer: Gpu, capability: int) -> Any:
        is_linked = machine.meets("linked >= 2", gpu, peer)
        if is_linked is True:
            return NVML_P2P_STATUS_OK
        if is_linked is False and capability == NVML_P2P_CAPS_INDEX_NVLINK:
            return NVML_P2P_STATUS_NOT_SUPPORTED
        return known(None, "the link between these devices")

    # NVML counts a partitioned GPU once, and the engine lists its instances.
    is_whole = all(machine.meets("partitioned", gpu) is False for gpu in gpus)
    count = machine.count("cuda") if is_whole else known(None, "NVML's count under MIG")
    answers: dict[str, Callable[..., Any]] = {
        "nvmlInit": start,
        "nvmlInitWithFlags": start,
        "nvmlShutdown": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: machine.driver("cuda"),
        "nvmlDeviceGetCount": lambda: count,
        "nvmlDeviceGetHandleByIndex": by_index,
        "nvmlDeviceGetIndex": lambda gpu: [own.index for own in gpus].index(gpu.index),
        "nvmlDeviceGetName": lambda gpu: gpu.name,
        "nvmlDeviceGetUUID": lambda gpu: gpu.uuid,
        "nvmlDeviceGetCudaComputeCapability": lambda gpu: gpu.capability,
        "nvmlDeviceGetMemoryInfo": memory,
        "nvmlDeviceGetP2PStatus": peer_status,
    }
    for name, value in list(vars(pynvml).items()):
        is_function = callable(value) and not isinstance(value, type)
        if is_function and name.startswith(
            ("nvmlInit", "nvmlShutdown", "nvmlSystem", "nvmlDevice")
        ):
            setattr(pynvml, name, answers.get(name) or _unanswered(name))


def amdsmi(machine: Machine) -> ModuleType | None:
    """The module. None, in `sys.modules`, makes its import fail."""
    if "rocm" not in machine.platforms:
        return None
    gpus = machine.gpus("rocm")

    def handles() -> Any:
        count = machine.count("rocm")
        return count if isinstance(count, Unknown) else list(gpus)

    def asic_info(gpu: Gpu) -> dict[str, object]:
        return _Fields(
            market_name=gpu.name,
            device_id="0x" + gpu.pci_id[-4:],
            num_compute_units=gpu.units,
            target_graphics_version=gpu.arch.split(":")[0],
        )

    def link_type(gpu: Gpu, peer: Gpu) -> Any:
        is_linked = machine.meets("linked >= 2", gpu, peer) is True
        link = {"hops": 1, "type": AMDSMI_LINK_TYPE_XGMI} if is_linked else None
        return known(link, "the link between these devices")

    def memory_total(gpu: Gpu, kind: object) -> Any:
        return known(gpu.memory if kind == "VRAM" else None, "the size of that kind of memory")

    def other(name: str) -> Any:
        if not name.lower().startswith("amdsmi"):
            raise AttributeError(name)
        return AmdSmiException if name.endswith("Exception") else known(None, f"amdsmi's {name}")

    module = ModuleType("amdsmi")
    vars(module).update(
        __spec__=importlib.machinery.ModuleSpec("amdsmi", None),
        __getattr__=other,
        AmdSmiMemoryType=Record("amdsmi's kinds of memory", VRAM="VRAM"),
        amdsmi_init=lambda *_: None,
        amdsmi_shut_down=lambda: None,
        amdsmi_get_processor_handles=handles,
        amdsmi_get_gpu_asic_info=asic_info,
        amdsmi_get_gpu_device_uuid=lambda gpu: gpu.uuid,
        amdsmi_get_gpu_device_bdf=lambda gpu: gpu.pci_address,
        amdsmi_get_gpu_memory_total=memory_total,
        amdsmi_topo_get_link_type=link_type,
    )
    return module


class AmdSmiException(Exception):
    """Programs import it and its subclasses. The stand-in raises none."""


class _Fields(dict[str, object]):
    """One of amdsmi's answers. Any key that is not given is unknown."""

    def __missing__(self, key: str) -> Any:
        return known(None, f"amdsmi's `{key}`")

    def get(self, key: str, default: object = None) -> Any:
        return self[key]
