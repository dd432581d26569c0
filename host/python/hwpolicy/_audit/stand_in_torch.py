"""Answers torch's questions about devices, whatever the installed torch was built for."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import cuda_version
from .machine import Gpu, Machine
from .unknown import Lacking, Record, Unknown, known
from .watch import Watch, package_of

#: What only a build for GPUs could tell, by its path under `torch`.
OF_THE_BUILD = (
    "cuda.get_arch_list",
    "backends.cudnn.is_available",
    "backends.cudnn.version",
    "backends.cusparselt.is_available",
    "backends.cusparselt.version",
    "distributed.is_nccl_available",
)
#: The classes whose objects live on a device.
ON_DEVICE = ("Stream", "Event", "CUDAGraph", "MemPool")


class NoSuchDevice(AssertionError, RuntimeError):
    """torch raises one or the other, depending on its build."""


def patch(torch: Any, machine: Machine, watch: Watch) -> None:
    platform = machine.platforms[0] if machine.platforms else "cpu"
    # On ROCm, torch calls AMD's devices `cuda`.
    cuda = _Devices(machine, platform if platform in ("cuda", "rocm") else None, watch)
    xpu = _Devices(machine, platform if platform == "xpu" else None, watch)
    _patch_cuda(torch, cuda)
    if hasattr(torch, "xpu"):
        _patch_xpu(torch, xpu)
    replace(torch, "backends.mps.is_available", lambda: False)

    torch.version.cuda = machine.version("sw.cuda", "12.8") if platform == "cuda" else None
    if isinstance(torch.version.cuda, Unknown) and (oldest := machine.oldest_cuda()):
        cuda_version.stand_in(torch.version, oldest, torch.version.cuda)
    torch.version.hip = machine.version("sw.hip", "7.0") if platform == "rocm" else None
    torch.version.rocm = machine.version("sw.rocm", "7.0") if platform == "rocm" else None
    torch.version.xpu = (
        Unknown("torch.version.xpu is not known", exists=True) if xpu.platform else None
    )

    if platform == "cpu":
        _patch_accelerator(torch, None, cuda)
    elif cuda.platform:
        _patch_accelerator(torch, torch.device("cuda"), cuda)
    elif xpu.platform:
        _patch_accelerator(torch, torch.device("xpu"), xpu)
    else:
        unanswered = Unknown(f"no machine stands in behind torch.{platform}")
        setattr(torch, platform, unanswered)
        for name in ("is_available", "device_count", "current_accelerator"):
            replace(torch, f"accelerator.{name}", unanswered)
    watch.watch_tensors(_stop_at_tensors(torch, watch))


class _Devices:
    """The functions that `torch.cuda`, `torch.xpu` and `torch.accelerator` share."""

    def __init__(self, machine: Machine, platform: str | None, watch: Watch) -> None:
        self.machine = machine
        #: None if this module of torch finds no device.
        self.platform = platform
        self.watch = watch
        self.current = 0
        watch.before_test.append(lambda: self.set_device(0))

    def is_available(self) -> Any:
        return self.machine.has(self.platform) if self.platform else False

    def device_count(self) -> Any:
        return self.machine.count(self.platform) if self.platform else 0

    def current_device(self) -> int:
        self.gpu(None)
        return self.current

    def set_device(self, device: Any) -> int:
        """Gives the earlier one."""
        earlier, self.current = self.current, self._ordinal(device)
        return earlier

    def gpu(self, device: Any) -> Gpu:
        gpus = self.machine.gpus(self.platform) if self.is_available() and self.platform else []
        ordinal = self._ordinal(device)
        if ordinal >= len(gpus):
            raise NoSuchDevice(f"this machine has no such device as number {ordinal}")
        return gpus[ordinal]

    def memory_info(self, device: Any = None) -> tuple[Any, Any]:
        return self.gpu(device).free_memory, self.gpu(device).memory

    def start(self, *_: object, **__: object) -> NoReturn:
        self.watch.stop()
        raise Lacking("it uses a device outside any test, which a stand-in cannot do")

    def _ordinal(self, device: Any) -> int:
        if isinstance(device, str):
            number = device.partition(":")[2]
            device = int(number) if number else None
        elif device is not None and not isinstance(device, int):
            # A `torch.device`, or the context manager `torch.cuda.device`.
            device = device.idx if hasattr(device, "idx") else device.index
        return self.current if device is None or device < 0 else int(device)


def _patch_shared(module: Any, devices: _Devices) -> None:
    is_really_compiled = getattr(module, "_is_compiled", bool)

    def is_compiled() -> Any:
        """torch itself asks this before it imports what only such a build has."""
        is_for_torch = package_of(sys._getframe(1)) == "torch"
        return is_really_compiled() if is_for_torch else devices.platform is not None

    module._is_compiled = is_compiled
    module.is_available = lambda: devices.is_available()
    module.device_count = lambda: devices.device_count()
    module.current_device = lambda: devices.current_device()
    module.set_device = module._exchange_device = lambda device: devices.set_device(device)
    module._maybe_exchange_device = module._exchange_device
    module.get_device_name = lambda device=None: devices.gpu(device).name
    module.mem_get_info = lambda device=None: devices.memory_info(device)
    module._lazy_init = module.synchronize = lambda *_, **__: devices.start()
    for name in ON_DEVICE:
        if hasattr(module, name):
            getattr(module, name).__new__ = staticmethod(devices.start)


def _patch_cuda(torch: Any, devices: _Devices) -> None:
    def properties(device: Any = None) -> Record:
        gpu = devices.gpu(device)
        is_amd = devices.platform == "rocm"
        # From gfx10 on, HIP may count pairs of compute units.
        counts_pairs = (
            is_amd and not isinstance(gpu.capability, Unknown) and gpu.capability[0] >= 10
        )
        return Record(
            "a device's properties",
            name=gpu.name,
            major=gpu.capability[0],
            minor=gpu.capability[1],
            gcnArchName=gpu.arch if is_amd else gpu.name,
            total_memory=gpu.memory,
            multi_processor_count=known(
                None if counts_pairs else gpu.units, "HIP's count of units"
            ),
            warp_size=gpu.warp,
            shared_memory_per_block_optin=gpu.shared_memory,
        )

    def is_bf16_supported(including_emulation: bool = True) -> Any:
        if not devices.is_available():
            return False
        # torch says yes on any AMD device, and on any that can merely hold such a tensor.
        if devices.platform == "rocm" or including_emulation:
            return True
        return devices.machine.meets("bf16", devices.gpu(None))

    def can_access_peer(device: Any, peer_device: Any) -> Any:
        is_linked = devices.machine.meets(
            "linked >= 2", devices.gpu(device), devices.gpu(peer_device)
        )
        return known(True if is_linked is True else None, "peer access between these devices")

    cuda = torch.cuda
    _patch_shared(cuda, devices)
    cuda.get_device_properties = properties
    cuda.get_device_capability = lambda device=None: devices.gpu(device).capability
    cuda.is_bf16_supported = is_bf16_supported
    cuda.can_device_access_peer = can_access_peer
    cuda._device_count_nvml = cuda._device_count_amdsmi = cuda.device_count
    replace(torch, "backends.cuda.is_built", cuda._is_compiled)
    if devices.platform:
        for path in OF_THE_BUILD:
            fact = f"torch.{path}() of the runner's build"
            replace(torch, path, lambda fact=fact: known(None, fact))


def _patch_xpu(torch: Any, devices: _Devices) -> None:
    def properties(device: Any = None) -> Record:
        gpu = devices.gpu(device)
        return Record(
            "a device's properties", name=gpu.name, total_memory=gpu.memory, gpu_eu_count=gpu.units
        )

    _patch_shared(torch.xpu, devices)
    torch.xpu.get_device_properties = properties
    torch.xpu.get_device_capability = lambda device=None: known(None, "an XPU's capabilities")
    torch.xpu.is_bf16_supported = lambda including_emulation=True: (
        devices.is_available() and devices.machine.meets("bf16", devices.gpu(None))
    )


def _patch_accelerator(torch: Any, accelerator: Any, devices: _Devices) -> None:
    replacements: dict[str, Callable[..., object]] = {
        "_C._get_accelerator": lambda check=False: accelerator or torch.device("cpu"),
        "_C._accelerator_getAccelerator": lambda: accelerator,
        "_C._accelerator_deviceCount": lambda: devices.device_count(),
        "_C._accelerator_getDeviceIndex": lambda: devices.current_device(),
        "_C._accelerator_setDeviceIndex": lambda index: devices.set_device(index),
        "_C._accelerator_exchangeDevice": lambda index: devices.set_device(index),
        "_C._accelerator_maybeExchangeDevice": lambda index: devices.set_device(index),
        "_C._accelerator_getMemoryInfo": lambda index: devices.memory_info(index),
        "_C._accelerator_getStream": lambda _: devices.start(),
        "_C._accelerator_synchronizeDevice": lambda _: devices.start(),
        # An optimiser's or a seed's set-up asks these, and must not end a test.
        "_C._accelerator_isAllocatorInitialized": lambda: False,
    }
    for path, replacement in replacements.items():
        replace(torch, path, replacement)


def replace(library: Any, path: str, replacement: object) -> None:
    """Sets the attribute at a dotted path, unless this release of the library lacks it."""
    *parents, name = path.split(".")
    owner = library
    for parent in parents:
        owner = getattr(owner, parent, None)
    if hasattr(owner, name):
        setattr(owner, name, replacement)


def _stop_at_tensors(torch: Any, watch: Watch) -> Any:
    """A context in which a tensor operation is the start of a test's work."""

    def dispatch(_: Any, operation: Any, __: Any, args: Any = (), kwargs: Any = None) -> Any:
        watch.stop()
        return operation(*args, **(kwargs or {}))

    # By default torch guards the method against its compiler, which takes seconds to import.
    methods = {"__torch_dispatch__": dispatch, "_should_skip_dynamo": classmethod(lambda _: False)}
    return type("StopAtTensors", (torch.utils._python_dispatch.TorchDispatchMode,), methods)
