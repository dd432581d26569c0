"""Our name schemes and our TPU probe, beside vLLM's, JAX's and tpu-info's own code."""

import json
import subprocess
import sys

import hwpolicy
import pytest
from published import LOADER, OPT_IN, TOOLS, unpack

pytestmark = OPT_IN

NAMES = [
    "NVIDIA H100 80GB HBM3",
    "NVIDIA H100 80GB HBM3 MIG 3g.40gb",
    "NVIDIA  H100 - PCIe",
    " NVIDIA\tH200/NVL ",
    "NVIDIA__H100",
    "NVIDIA A100-SXM4-80GB",
    "NVIDIA A10",
    "NVIDIA A10G",
    "NVIDIA A10_x",
    "xNVIDIA A10",
    "NVIDIA Tesla T4",
    "Tesla V100-PCIE-32GB",
    "NVIDIA L40S",
    "NVIDIA GH200 480GB",
    "NVIDIA VR200",
    "NVIDIA RTX PRO 6000 Blackwell Server Edition",
    "AMD Instinct MI250X / MI250",
    "AMD Instinct MI300X HF",
]

HELION = """
import json
sys.modules["regex"] = __import__("re")
helion = load("vllm.kernels.helion.utils")
load("vllm.platforms.interface")
by_id = load("vllm.platforms.rocm")._ROCM_DEVICE_ID_NAME_MAP
keys = [helion.canonicalize_gpu_name(name) for name in sys.argv[2:]]
print(json.dumps([keys, {id[2:]: helion.canonicalize_gpu_name(it) for id, it in by_id.items()}]))
"""
JAX_0_11 = """
import json, types
from jax._src import util
util.cache = lambda **_: lambda function: function
info = load("jax._src.pallas.triton.gpu_info")
info.get_device_platform = lambda: "gpu"
rows = []
for kind in sys.argv[2:]:
    info.get_device_kind = lambda: kind
    device = types.SimpleNamespace(device_kind=kind, compute_capability="8.7", platform="gpu")
    info.pxla.get_default_device = lambda: device
    try:
        found = info.get_gpu_info()
        version = found.gpu_version and found.gpu_version.name
        rows.append([version, found.arch_name, found.compute_capability])
    except ValueError:
        rows.append([None, None, None])
print(json.dumps(rows))
"""
JAX_0_12 = """
import json, sys, types
sys.path.insert(0, sys.argv[1])
from jax._src import gpu_info
rows = {kind: vars(info) for kind, info in gpu_info._specs_by_device_kind().items()}
l4 = types.SimpleNamespace(
    device_kind="NVIDIA L4", compute_capability="8.9", core_count=58,
    shared_memory_per_block_optin=101376,
)
print(json.dumps([rows, vars(gpu_info._local_gpu_info(l4))]))
"""
#: Both projects look in /sys, so their `glob` is pointed at the made-up tree.
TPU_DETECTION = """
import glob, json
real_glob = glob.glob
glob.glob = lambda pattern: real_glob(sys.argv[2] + pattern)
count, version = load("jax._src.hardware_utils").num_available_tpu_chips_and_device_id()
device = load("tpu_info.device")
kind, _ = device.get_local_chips()
print(json.dumps({
    "chips": count,
    "kind": kind and kind.value._asdict(),
    "order": [chip.base_addr for chip in device.get_chips()],
}))
"""


def theirs(script, *arguments, python=sys.executable):
    done = subprocess.run([python, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ours(*arguments):
    command = [hwpolicy._client.binary(), *arguments, "--json"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def of_devices(tmp_path):
    def name(scheme, devices):
        path = tmp_path / "machine.json"
        path.write_text(json.dumps({"format": 1, "devices": devices}))
        return ours("name", f"--scheme={scheme}", f"--machine={path}")

    return name


@pytest.fixture(scope="module")
def jax_sources(tmp_path_factory):
    folder = unpack(["jax==0.11.2"], tmp_path_factory.mktemp("jax"), "--python-version=3.13")
    return unpack(["tpu-info==0.14.2"], folder)


def test_helion_0_35(tmp_path, of_devices):
    keys, by_id = theirs(LOADER + HELION, unpack(["vllm==0.35.0"], tmp_path), *NAMES)
    assert [hwpolicy.canonicalize_gpu_name(it, scheme="helion-0.35") for it in NAMES] == keys
    assert [hwpolicy.canonicalize_gpu_name(it) for it in NAMES] != keys
    devices = [{"platform": "rocm", "name": "Other", "pci_id": f"1002:{id}"} for id in by_id]
    assert [row["name"] for row in of_devices("helion-0.35", devices)] == list(by_id.values())


def test_jax_0_11(jax_sources, of_devices):
    expected = theirs(LOADER + JAX_0_11, jax_sources, *NAMES)
    devices = [{"platform": "cuda", "name": name, "arch": "sm_87"} for name in NAMES]
    for scheme, is_same in [("jax-0.11", True), ("jax", False)]:
        rows = [[row["name"], row["arch"], row["cc"]] for row in of_devices(scheme, devices)]
        assert (rows == expected) == is_same, (rows, expected)


def test_jax_0_12(of_devices):
    # It needs jaxlib, and so a newer Python than the other tests do.
    python, folder = TOOLS / "torch/bin/python", TOOLS / "frameworks/jax-0.12.2"
    if not folder.exists():
        install = ["pip", "install", "--quiet", "--target", folder, "jax==0.12.2"]
        subprocess.run([python, "-m", *install], check=True)
    by_kind, l4 = theirs(JAX_0_12, folder, python=python)
    assert len(by_kind) > 20
    for row, info in zip(ours("name", "--scheme=jax-0.12", *by_kind), by_kind.values()):
        assert {key: row[key] for key in info} == info
    [row] = of_devices("jax-0.12", [{"platform": "cuda", "name": "NVIDIA L4"}])
    assert {key: row[key] for key in l4} == l4


@pytest.mark.parametrize("chips", [0, 1, 4, 8])
@pytest.mark.parametrize(
    "ids", ["0027 004e", "0027 004f", "005e 0", "0063 0", "0062 0", "006f 0", "0076 0"]
)
def test_the_tpu_probe_finds_what_jax_and_tpu_info_find(jax_sources, tmp_path, ids, chips):
    def add(slot, device, subsystem, group):
        folder = tmp_path / f"sys/bus/pci/devices/0000:00:{slot:02x}.0"
        folder.mkdir(parents=True)
        for file, id in [("vendor", "1ae0"), ("device", device), ("subsystem_device", subsystem)]:
            (folder / file).write_text(f"0x{id}\n")
        if group is not None:
            (folder / "iommu_group").symlink_to(f"../../../kernel/iommu_groups/{group}")

    add(1, "0042", "0058", None)  # A network card.
    for chip in range(chips):
        add(chip + 4, *ids.split(), group=12 - chip)

    found = theirs(LOADER + TPU_DETECTION, jax_sources, tmp_path)
    [machine] = ours("snapshot", f"--root={tmp_path}")
    addresses = [device["pci_address"].removesuffix(".0") for device in machine["devices"]]
    assert list(dict.fromkeys(addresses)) == found["order"]
    assert len(set(addresses)) == found["chips"] == chips
    if chips:
        (tmp_path / "machine.json").write_text(json.dumps(machine))
        rows = ours("devices", f"--machine={tmp_path}/machine.json")
        kind = found["kind"]
        assert [row["model"] for row in rows] == [f"tpu-{kind['name']}"] * len(rows)
        assert len(rows) == chips * kind["devices_per_chip"]
        # tpu-info gives a whole chip's memory for 7x, and a device's for the others.
        assert rows[0]["memory_mib"] * (2 if kind["name"] == "7x" else 1) == kind["hbm_gib"] << 10
