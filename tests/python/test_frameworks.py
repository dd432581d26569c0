"""The device checks of Ray, vLLM and verl, from their published wheels, on our masks.

The wheels are half a gigabyte, so this is opt-in. Their own modules run unchanged. Whatever those
import and the checks do not use, such as torch, is a mock.
"""

import json
import os
import subprocess
import sys
import zipfile

import hwpolicy
import pytest

pytestmark = pytest.mark.skipif(
    "REAL_FRAMEWORKS" not in os.environ, reason="opt-in: see docs/developing.md"
)

#: Releases that refuse the strict masks.
WHEELS = ["ray==2.47.1", "vllm==0.11.0", "verl==0.5.0"]

LOADER = """
import importlib.machinery, importlib.util, os, sys
from unittest.mock import MagicMock

class Mocks:
    def find_spec(self, name, *_):
        return importlib.machinery.ModuleSpec(name, self, is_package=True)
    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec)
    def exec_module(self, module):
        pass

def load(name):
    path = os.path.join(sys.argv[1], *name.split(".")) + ".py"
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]

sys.meta_path.append(Mocks())
"""

RAY = """
for module in ("accelerator", "nvidia_gpu"):
    load("ray._private.accelerators." + module)
manager = load("ray._private.accelerators.{}").{}AcceleratorManager
print(*manager.get_current_process_visible_accelerator_ids())
"""
VLLM = """
import vllm.utils
sys.modules["vllm.utils"].import_pynvml().nvmlDeviceGetCount.return_value = 0
load("vllm.platforms.interface")
platform = load("vllm.platforms.{}").{}
print(*map(platform.device_id_to_physical_device_id, range(2)))
"""
VERL = """
import verl.utils.ray_utils
sys.modules["verl.utils.ray_utils"].ray_noset_visible_devices = lambda: False
load("verl.single_controller.base.worker").Worker._setup_env_cuda_visible_devices(None)
print(*os.environ["CUDA_VISIBLE_DEVICES"].split(","))
"""


@pytest.fixture(scope="session")
def sources(repository, tmp_path_factory):
    wheels, folder = repository / "target/tools/frameworks", tmp_path_factory.mktemp("frameworks")
    download = ["pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "-d", wheels]
    subprocess.run([sys.executable, "-m", *download, *WHEELS], check=True)
    for path in wheels.glob("*.whl"):
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.endswith(".py")])
    return folder


@pytest.mark.parametrize(
    ("platform", "check", "refuses_strict"),
    [
        ("cuda", RAY.format("nvidia_gpu", "NvidiaGPU"), False),
        ("rocm", RAY.format("amd_gpu", "AMDGPU"), True),
        ("cuda", VLLM.format("cuda", "NvmlCudaPlatform"), True),
        ("rocm", VLLM.format("rocm", "RocmPlatform"), True),
        ("xpu", VLLM.format("xpu", "XPUPlatform"), False),
        ("rocm", VERL, True),
    ],
    ids=["ray-cuda", "ray-rocm", "vllm-cuda", "vllm-rocm", "vllm-xpu", "verl-rocm"],
)
def test_a_framework_finds_the_leased_devices(sources, tmp_path, platform, check, refuses_strict):
    devices = [{"platform": platform, "uuid": f"GPU-{at}"} for at in range(4)]
    machine = tmp_path / "machine.json"
    machine.write_text(json.dumps({"format": 1, "devices": devices}))

    def found(style):
        run = [hwpolicy._client.binary(), "run", f"--machine={machine}", f"--mask-style={style}"]
        python = [sys.executable, "-c", LOADER + check, sources]
        return subprocess.run([*run, "count >= 2", "--", *python], capture_output=True, text=True)

    with hwpolicy.Client([f"--machine={machine}"]).lease("count >= 2"):
        plain, strict = found("plain"), found("strict")
    assert plain.stdout == "2 3\n", plain.stderr
    # This shows that the check can fail. With AMD's strict mask, vLLM looks at GPUs 0 and 1.
    assert not refuses_strict or strict.stdout != plain.stdout
