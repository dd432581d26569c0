"""`hwpolicy audit` on suites that have no torch."""

import json
import shutil
import sys

import pytest

HEAD = "import os, socket, subprocess, sys, time, unittest, pytest, hwpolicy\n"


def names(ids):
    return sorted(test.split("::")[-1] for test in ids)


def states(seen):
    return {name: sighting["state"] for name, sighting in seen.items()}


EVERY_WAY_TO_SKIP = """
OLD = not hwpolicy.check("hopper")

@pytest.mark.skipif(OLD, reason="by a mark")  # gate
def test_mark(): pass

@pytest.mark.skipif("OLD")  # gate
def test_condition_in_quotes(): pass

@pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.needs("hopper"))])  # gate
def test_parameter(n): pass

@pytest.mark.xfail(OLD, reason="would crash", run=False)  # gate
def test_not_run(): pass

@pytest.fixture(scope="module")
def device():
    if OLD:
        pytest.skip("by a fixture")  # gate
def test_fixture(device): pass

def test_body():
    if OLD:
        pytest.skip("by the body")  # gate

def test_xfail_in_the_body():
    if OLD:
        pytest.xfail("known")  # gate

def test_require():
    hwpolicy.require("hopper")  # gate

class Methods(unittest.TestCase):
    @unittest.skipIf(OLD, "by a decorator")  # gate
    def test_decorator(self): pass

    def test_skip_test(self):
        if OLD:
            self.skipTest("by the method")  # gate

@unittest.skipUnless(not OLD, "by the class")  # gate
class Whole(unittest.TestCase):
    def test_class(self): pass

class SetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        if OLD:
            raise unittest.SkipTest("by setUpClass")  # gate
    def test_set_up_class(self): pass
"""


def test_every_way_to_skip_is_seen_with_its_place(pytester, audit):
    source = pytester.makepyfile(test_it=HEAD + EVERY_WAY_TO_SKIP).read_text().split("\n")
    pytester.makepyfile(
        test_module=HEAD + "hwpolicy.require('hopper')\ndef test_within(): pass",
        test_package="import pytest\npytest.importorskip('no_such_package')",
        test_broken="import no_such_package",
    )
    report = audit("--runner=L4", "--runner=cpu", "--try=H100")

    gates = [f"test_it.py:{at}" for at, line in enumerate(source, 1) if line.endswith("# gate")]
    own = [gap for gap in report["gaps"] if gap["id"].startswith("test_it.py")]
    assert [gap["place"] for gap in own] == gates and len(gates) == 12
    assert report["unlocked"] == {"H100": ["test_module.py", *(gap["id"] for gap in own)]}
    assert sorted(report["nowhere"]) == sorted(["test_package.py", *report["unlocked"]["H100"]])
    assert report["only_on"] == {"H100": ["test_module.py::test_within"]}
    assert report["undecided"] == ["test_broken.py"]
    assert audit("--runner=L4", "--runner=H100")["nowhere"] == ["test_package.py"]


def test_a_test_stops_where_its_work_begins(pytester, audit, sightings):
    pytester.makepyfile(
        test_it=HEAD
        + """
import multiprocessing

def reached(): open("reached", "w")

def test_process(): subprocess.run(["touch", "reached"]); reached()
def test_shell(): os.system("touch reached"); reached()
def test_spawn(): multiprocessing.get_context("spawn").Process(target=reached).start(); reached()
def test_server(): socket.create_server(("127.0.0.1", 0)); reached()
def test_slow(): time.sleep(600); reached()

def test_catches():
    try: subprocess.run(["touch", "reached"])
    except BaseException: pass
    assert False

@pytest.fixture(scope="session")
def server():
    subprocess.run(["touch", "reached"])
    yield "address"
    reached()

def test_uses_it(server): server.upper(); reached()
def test_adds_to_it(server): server + "/path"; reached()
def test_gate_after_it(server): pytest.skip("seen all the same")

class Case(unittest.TestCase):
    def setUp(self): self.done = subprocess.run(["touch", "reached"])
    def test_after_set_up(self): self.done.stdout; reached()
    def test_gate_after_set_up(self): self.skipTest("seen all the same")
"""
    )
    report = audit("--runner=L4", "--test-seconds=0.5", command=["pytest", "--junitxml=out.xml"])
    assert names(report["nowhere"]) == ["test_gate_after_it", "test_gate_after_set_up"]
    assert list(states(sightings()["L4"]).values()).count("work") == 9
    assert not (pytester.path / "reached").exists() and not (pytester.path / "out.xml").exists()


def test_what_could_not_be_seen_is_undecided(pytester, audit):
    pytester.makepyfile(
        test_it=HEAD
        + """
def skip_if_slow(seconds):
    if seconds: pytest.skip("slow")

def test_skips_late():
    subprocess.run(["true"])
    skip_if_slow(1)

@pytest.fixture
def late():
    subprocess.run(["true"])
    pytest.importorskip("something")
def test_fixture_skips_late(late): pass

def test_fails_first(): assert False
def test_exits(): sys.exit(0)
def test_asks_a_tool(): subprocess.run(["nvidia-smi", "-L"])

@pytest.mark.needs("sw.cuda >= 12")
def test_lacks_a_fact(): pass

def test_gate_is_behind_it():
    skip_if_slow(0)
    subprocess.run(["true"])
"""
    )
    report = audit("--runner=L4")
    reasons = {gap["id"].split("::")[1]: gap["reason"] for gap in report["gaps"]}
    assert len(report["undecided"]) == len(reasons) == 6
    assert "after its work has begun" in reasons["test_skips_late"]
    assert "after its work has begun" in reasons["test_fixture_skips_late"]
    assert "AssertionError" in reasons["test_fails_first"] and "SystemExit" in reasons["test_exits"]
    assert "nvidia-smi" in reasons["test_asks_a_tool"] and "sw.cuda" in reasons["test_lacks_a_fact"]
    assert len(audit("--runner=L4", "--set=sw.cuda=12.8")["undecided"]) == 5


def test_marks_only_runs_no_fixture_and_no_body(pytester, audit):
    pytester.makeconftest(
        "import pytest\n@pytest.fixture(autouse=True)\ndef trace(): open('reached', 'w')"
    )
    pytester.makepyfile(test_it=HEAD + EVERY_WAY_TO_SKIP)
    report = audit("--runner=L4", "--marks-only")
    assert len(report["nowhere"]) == 6 and len(report["undecided"]) == 6
    assert "test_body" in names(report["undecided"]) and not (pytester.path / "reached").exists()


def test_each_distinct_machine_is_collected_once_and_jobs_cost_no_more(pytester, audit):
    pytester.makeini("[pytest]\nmarkers = slow\naddopts = -m 'not slow'")
    pytester.makeconftest("with open('collections', 'a') as file: file.write('x')")
    pytester.makepyfile(
        **{
            "unit/test_a": HEAD
            + """
def test_plain(): pass
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.slow
def test_slow_and_forgotten(): pass
@pytest.mark.needs("hopper")
def test_new(): pass
@pytest.mark.parametrize("arch", [device.arch for device in hwpolicy.devices()][:1])
def test_own(arch): pass
class TestSome:
    def test_named(self): pass
    def test_named_not(self): pass
""",
            "e2e/test_b": "def test_ignored(): pass",
            "e2e/test_c": "def test_deselected(): pass\ndef test_kept(): pass",
        }
    )
    fleet = """
runner = [
  { name = "l4", machine = "L4" },
  { name = "twin", machine = "L4" },
  { name = "h100", machine = "H100" },
]
job = [
  { name = "unit", runner = "l4", args = "unit -k 'not named'" },
  { name = "slow", runner = "h100", args = ["-m", "slow", "-k", "not forgotten"] },
  { name = "one", runner = "twin", args = "unit/test_a.py::TestSome::test_named -x" },
  { name = "e2e", runner = "l4", args = [
    "e2e", "--ignore-glob=*_b.py", "--deselect", "e2e/test_c.py::test_d"] },
]
"""
    (pytester.path / "fleet.toml").write_text(fleet)
    report = audit("--fleet=fleet.toml")
    assert (pytester.path / "collections").read_text() == "xx"
    assert names(report["unselected"]) == ["test_deselected", "test_ignored", "test_named_not"]
    assert names(report["always_skipped"]) == ["test_new", "test_own[sm_90]"]
    assert report["nowhere"] == report["undecided"] == []


@pytest.mark.parametrize(
    "args, cause",
    [("--no-such", "does not know --no-such"), ("gone", "no file"), ("-m 'a and'", "-m")],
)
def test_a_slip_in_a_jobs_arguments_names_the_job(pytester, hwpolicy_command, args, cause):
    pytester.makepyfile(test_it="def test_a(): pass")
    fleet = f"""runner = [{{ name = "l4", machine = "L4" }}]
job = [{{ name = "nightly", runner = "l4", args = "{args}" }}]"""
    (pytester.path / "fleet.toml").write_text(fleet)
    done = hwpolicy_command("audit", "--fleet=fleet.toml", "--", "pytest")
    assert done.returncode == 2 and "the job `nightly`" in done.stderr and cause in done.stderr


def test_a_saved_audit_serves_every_report_and_runs_nothing(pytester, audit, hwpolicy_command):
    pytester.makeconftest("with open('collections', 'a') as file: file.write('x')")
    source = """
def test_any(): pass
@hwpolicy.hardware_test(res={"cuda": "H100"})
def test_routed(): pass
@pytest.mark.needs("fp4")
def test_new(): pass
def test_unsure(): assert False
"""
    pytester.makepyfile(test_it=HEAD + source)
    fleet = """
audit = "audit.json"
job = [{ name = "all", runner = "l4", args = "" }]
[[runner]]
name = "l4"
machine = "L4"
cost = 1
[[runner]]
name = "h100"
machine = "H100"
"""
    path = pytester.path / "fleet.toml"
    path.write_text(fleet)
    report = audit("--fleet=fleet.toml", "--try=B200")

    for saved in ("audit.json", "fleet.toml"):
        assert json.loads(hwpolicy_command("fleet", "check", saved, "--json").stdout) == report
        plan = json.loads(hwpolicy_command("fleet", "plan", saved, "--json").stdout)
        assert [names(job["tests"]) for job in plan["jobs"]] == [
            ["test_any", "test_unsure"],
            ["test_routed"],
        ]
        assert (names(plan["unplaced"]), names(plan["unsure"])) == (["test_new"], ["test_unsure"])
    check = ["fleet", "check", "fleet.toml", "--markdown=out.md", "--html=out.html"]
    shown = hwpolicy_command(*check).stdout
    assert shown.index("No runner can run, and B200 would: 1") < shown.index("No runner is known")
    assert "B200 would unlock 1 test in 1 file" in (pytester.path / "out.md").read_text()
    assert hwpolicy_command(*check, "--baseline=known.json", "--update-baseline").returncode == 0

    # A machine that was tried can join the fleet. Any other change needs a new audit.
    path.write_text(fleet.replace('"H100"', '"B200"'))
    assert json.loads(hwpolicy_command(*check, "--json").stdout)["nowhere"] == []
    for change in [('"H100"', '"A100"'), ('args = ""', 'args = "-k any"'), ("cost", "set.sw.a")]:
        path.write_text(fleet.replace(*change))
        done = hwpolicy_command(*check)
        assert done.returncode == 2 and "fleet.toml:" in done.stderr and "audit" in done.stderr
    assert (pytester.path / "collections").read_text() == "xxx"


@pytest.mark.parametrize(
    "source, expected",
    [
        ("def test_a(): os._exit(0)", ["ended (exit status: 0) at test_it.py::test_a"]),
        ("def test_a(): os.abort()", ["SIGABRT", "Fatal Python error"]),
        ("def helper(): pass", ["collected no test"]),
        ("time.sleep(600)", ["hung at test_it.py", 'test_it.py", line 2']),
        ("@pytest.mark.needs('cdua')\ndef test_a(): pass", ["unknown word `cdua`"]),
        ("def test_a(): raise KeyboardInterrupt", ["ended (exit status: 2)"]),
    ],
)
def test_a_suite_with_no_result_is_an_error(pytester, hwpolicy_command, source, expected):
    pytester.makepyfile(test_it=HEAD + source)
    patience = "--timeout=10" if "sleep" in source else "--timeout=300"
    done = hwpolicy_command("audit", "--json", "--runner=2xL4", patience, "--", "pytest")
    assert (done.returncode, done.stdout) == (2, "")
    assert all(text in done.stderr for text in ["error: on 2xL4,", *expected]), done.stderr


def test_a_slip_is_refused_before_any_command_runs(pytester, hwpolicy_command):
    for options, cause in [
        (["--runner=H10O"], "did you mean `h100`"),
        (["--runner=L4", "--try=L4"], "is a runner already"),
        (["--runner=L4", "--set=sw.cuda=new"], "not a version"),
        (["--runner=L4", "--baseline=gone.json"], "gone.json"),
        (["--try=L4"], "--runner"),
    ]:
        done = hwpolicy_command("audit", *options, "--", "touch", "reached")
        assert done.returncode == 2 and cause in done.stderr
    assert not (pytester.path / "reached").exists()
    assert "audit's plugin" in hwpolicy_command("audit", "--runner=L4", "--", "true").stderr
    assert "cannot be started" in hwpolicy_command("audit", "--runner=L4", "--", "./gone").stderr


def test_a_ci_jobs_own_options_do_not_cut_the_audit_short(pytester, audit, monkeypatch):
    pytester.makepyfile(test_a="import no_such_package", test_it=HEAD + EVERY_WAY_TO_SKIP)
    monkeypatch.setenv("HWPOLICY_EXPECT", "count == 8")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    options = ["-n2", "-x", "--hw-workers", "--hw-machine=cpu", "--hw-expect=rocm", "--reruns=2"]
    report = audit("--runner=H100", command=[sys.executable, "-m", "pytest", *options])
    assert report["machines"][0]["counts"]["work"] == 12 and report["undecided"] == ["test_a.py"]


def test_the_suite_has_the_audits_configuration_and_plugins(pytester, audit, repository):
    shutil.copy(repository / "target/examples/rogue/rogue.wasm", pytester.path)
    (pytester.path / "own.toml").write_text("define.big = 'memory >= 80GB'")
    source = """
pytestmark = pytest.mark.needs("big")
def test_runs(): pass
@pytest.mark.veto
def test_vetoed(): pass
"""
    pytester.makepyfile(test_it=HEAD + source)
    report = audit("--runner=H100", "--config=own.toml", "--policy=rogue.wasm")
    assert names(gap["id"] for gap in report["gaps"]) == names(report["nowhere"]) == ["test_vetoed"]


@pytest.mark.parametrize("release", ["6.2.5", "7.2.1"])
def test_an_old_pytest_can_be_audited(pytester, audit, repository, monkeypatch, release):
    monkeypatch.setenv("PYTHONPATH", str(repository / f"target/tools/pytest-{release}"))
    pytester.makepyfile(test_it=HEAD + EVERY_WAY_TO_SKIP)
    command = [sys.executable, "-m", "pytest", "--assert=plain", "-p", "no:rerunfailures"]
    assert len(audit("--runner=L4", "--try=H100", command=command)["unlocked"]["H100"]) == 12
