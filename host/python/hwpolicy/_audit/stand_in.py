"""Puts the machine behind each library that a gate may ask, as that library is imported."""

from __future__ import annotations

import importlib.machinery
import shutil
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from . import stand_in_smi, stand_in_torch, unknown
from .machine import Machine
from .stand_in_torch import replace
from .watch import TOOLS, Watch

#: The functions by which gates ask libraries that nothing stands behind.
UNANSWERED = {
    "jax": ("devices", "local_devices", "device_count", "local_device_count", "default_backend"),
    "cupy": ("is_available",),
    "numba.cuda": ("is_available", "get_current_device"),
    "tensorflow": ("config.list_physical_devices", "test.is_gpu_available"),
}

Patch = Callable[[ModuleType], None]


def install(machine: Machine, watch: Watch) -> None:
    finder = _Finder(machine, watch)
    sys.meta_path.insert(0, finder)
    # The real amdsmi cannot be imported without AMD's library, so ours takes its place.
    sys.modules["amdsmi"] = stand_in_smi.amdsmi(machine)  # type: ignore[assignment]
    for name, module in list(sys.modules.items()):
        if module and (patch := finder.patch_for(name)):
            patch(module)
    _watch_which(watch)


def _watch_which(watch: Watch) -> None:
    which = shutil.which

    def watched_which(command: Any, *arguments: Any, **keywords: Any) -> Any:
        if command in TOOLS:
            watch.on_probe(command)
        return which(command, *arguments, **keywords)

    shutil.which = watched_which  # type: ignore[assignment]


class _Finder:
    """An import hook that has other finders find a module, and patches it once it has run."""

    def __init__(self, machine: Machine, watch: Watch) -> None:
        self.machine = machine
        self.watch = watch

    def patch_for(self, name: str) -> Patch | None:
        if name == "torch":
            return lambda torch: stand_in_torch.patch(torch, self.machine, self.watch)
        # Projects such as vLLM keep a copy of their own.
        if name.rpartition(".")[2] == "pynvml":
            return lambda pynvml: stand_in_smi.patch_nvml(pynvml, self.machine)
        if name in UNANSWERED and self.machine.platforms:
            return _leave_unanswered
        return None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        patch = self.patch_for(name)
        if patch is None:
            return None
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec(name, path, target)
            if spec and spec.loader:
                spec.loader = _PatchingLoader(spec.loader, patch)  # type: ignore[assignment]
            if spec:
                return spec
        return None


class _PatchingLoader:
    def __init__(self, loader: Any, patch: Patch) -> None:
        self._loader = loader
        self._patch = patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._patch(module)


def _leave_unanswered(module: ModuleType) -> None:
    """Left alone, these would answer for the computer that the audit runs on."""
    for path in UNANSWERED[module.__name__]:
        fact = f"no machine stands in behind {module.__name__}.{path}"
        replace(module, path, lambda *_, fact=fact, **__: unknown.Unknown(fact))
