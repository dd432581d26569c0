"""Uses every public name of the package, and prints what each gives as a row of JSON.

Arguments are passed by position and by keyword, since a caller may do either.
"""

import dataclasses
import io
import json
import sys
import unittest

import hwpolicy


def show(what, value):
    print(json.dumps({what: value}, default=dataclasses.asdict))


def raised(call, *arguments):
    """The public classes of the error that a call raises."""
    try:
        call(*arguments)
    except Exception as error:
        classes = [hwpolicy.Error, hwpolicy.Invalid, hwpolicy.Undecided]
        classes += [ValueError, unittest.SkipTest]
        return [kind.__name__ for kind in classes if isinstance(error, kind)]
    return None


def gates():
    show("check", hwpolicy.check("L4"))
    show("leading", hwpolicy.check(needs="H100"))
    show("pinned", hwpolicy.check("H100", pinned=True))
    show("truth", [bool(hwpolicy.check("cuda")), bool(hwpolicy.check("rocm"))])
    show("undecided", raised(bool, hwpolicy.check("sw.torch >= 2.4")))
    show("invalid", raised(bool, hwpolicy.check("cdua")))
    show("require", hwpolicy.require(needs="H100 and count >= 2", pinned=True))
    show("unmet", raised(hwpolicy.require, "rocm"))
    show("devices", hwpolicy.devices())

    class Cases(unittest.TestCase):
        @hwpolicy.needs("L4")
        def test_runs(self):
            self.assertTrue(hwpolicy.check("L4"))

        @hwpolicy.needs(requirement="H100", pinned=False)
        def test_skips(self):
            self.fail()

        @hwpolicy.needs("sw.torch >= 2.4")
        def test_undecided(self):
            self.fail()

    suite = unittest.defaultTestLoader.loadTestsFromTestCase(Cases)
    result = unittest.TextTestRunner(stream=io.StringIO()).run(suite)
    counts = {"ran": result.testsRun, "skipped": len(result.skipped)}
    show("unittest", counts | {"errors": len(result.errors), "failures": len(result.failures)})


def records():
    verdict = hwpolicy.Verdict("run", "met", (0, 1))
    show("verdict", [verdict.verdict, verdict.reason, verdict.devices])
    show("no_devices", hwpolicy.Verdict(verdict="skip", reason="unmet").devices)
    device = hwpolicy.Device(0, 1, "cuda", "NVIDIA L4", "l4", "sm_89", 23034, 58, None, "GPU-1")
    show("device", device)
    show("gpu_info", hwpolicy.GpuInfo("H100", "9.0", 90))
    show("hashable", len({verdict, dataclasses.replace(verdict), device}))
    error = hwpolicy.Undecided("lost")
    show("error", [str(error), hwpolicy.Error.latest is error])
    show("exported", sorted(hwpolicy.__all__))


def names():
    show("helion", hwpolicy.canonicalize_gpu_name(name="NVIDIA H100 PCIe"))
    show("empty", raised(hwpolicy.canonicalize_gpu_name, ""))
    show("local", [hwpolicy.get_canonical_gpu_name(), hwpolicy.get_canonical_gpu_name(device_id=1)])
    show("version", hwpolicy.gpu_version_from_device_kind(device_kind="NVIDIA H100 PCIe"))
    show("no_version", hwpolicy.gpu_version_from_device_kind("Board X"))
    show("info", [hwpolicy.get_gpu_info(), hwpolicy.get_gpu_info(device_kind="NVIDIA H200")])
    show("from_version", hwpolicy.get_gpu_info_from_version(gpu_version="A100"))
    show("keys", [hwpolicy.tuning_key(), hwpolicy.tuning_key(1)])
    show("key_of_name", hwpolicy.tuning_key(device="NVIDIA L40S"))


def client():
    project = hwpolicy.Client(["--machine=2xH100"], "project")
    show("attributes", [project.options, project.folder, project.run])
    project.facts = lambda: {"sw.torch": "2.9"}
    show("judge", project.judge(tests=[{"needs": "big"}, {"needs": "sw.torch >= 3.0"}]))
    show("request", project.request("eval", needs="cuda", among=[1]))
    show("mistake", raised(project.request, "no such operation"))
    show("refusal", raised(lambda: project.request(op="plan", kind="equal", items=[0])))
    show("default", hwpolicy.Client(options=(), folder=None).request("devices")[0]["model"])


{"gates": gates, "records": records, "names": names, "client": client}[sys.argv[1]]()
