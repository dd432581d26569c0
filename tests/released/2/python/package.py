"""Uses every name that the package gained, and prints what it finds as rows of JSON."""

import json
import threading

import hwpolicy


def show(**row):
    print(json.dumps(row))


def failure_of(call):
    try:
        call()
    except hwpolicy.Error as error:
        kinds = (hwpolicy.Busy, hwpolicy.Invalid, hwpolicy.Undecided, hwpolicy.Unmet, TimeoutError)
        return [kind.__name__ for kind in kinds if isinstance(error, kind)]


# HWPOLICY_MACHINE is machines/sick.json, whose device 1 is broken.
show(devices=[[d.cc, d.broken is not None, d.withheld] for d in hwpolicy.devices()])

with hwpolicy.lease("count >= 2", timeout=0, labels=["large"], holder="nightly") as held:
    assert isinstance(held, hwpolicy.Lease)
    show(held=[held.devices, held.share, held.env["CUDA_VISIBLE_DEVICES"]])
    show(leases=[[holder["command"] for holder in row["holders"]] for row in hwpolicy.leases()])
    give_up = threading.Event()
    give_up.set()
    show(busy=failure_of(lambda: hwpolicy.lease("cuda", timeout=0)))
    show(given_up=failure_of(lambda: hwpolicy.lease("cuda", give_up=give_up)))
show(unmet=failure_of(lambda: hwpolicy.lease("rocm")))

client = hwpolicy.Client(["--machine", "MI300X"])
half = client.lease("rocm", timeout=60, share=2, labels=[], holder="quick", give_up=None)
show(half=[half.devices, half.share, half.env["HSA_CU_MASK"]])
half.release()

show(
    helion=hwpolicy.canonicalize_gpu_name("AMD Instinct MI250X / MI250", scheme="helion-0.35"),
    of_device=hwpolicy.get_canonical_gpu_name(0, scheme="helion-0.35"),
    version=hwpolicy.gpu_version_from_device_kind("NVIDIA H100 PCIe", scheme="jax-0.11"),
    cc=hwpolicy.get_gpu_info(scheme="jax-0.11").compute_capability,
)
