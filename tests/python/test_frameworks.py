"""The device checks of Ray, vLLM and verl, from their published wheels, on our masks."""

import json
import subprocess
import sys

import hwpolicy
import pytest
from published import LOADER, OPT_IN, unpack

pytestmark = OPT_IN

#: Releases that refuse the strict masks.
WHEELS = ["ray==2.47.1", "vllm==0.11.0", "verl==0.5.0"]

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
def sources(tmp_path_factory):
    return unpack(WHEELS, tmp_path_factory.mktemp("frameworks"))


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
