"""A site's rules as its team ships them, in a wheel, and as pytest and an audit then meet them."""

import json
import shutil
import subprocess
import sys

import pytest

PROJECT = """
[project]
name = "acme-rules"
version = "1.0"

[tool.setuptools]
packages = []
data-files."share/acme-rules" = ["rules/*"]
"""
RULES = """
[[policy]]
path = "quarantine.wasm"
settings.reserved.B200 = "flagship"
"""
SUITE = """
import pytest

@pytest.mark.needs("cuda")
def test_small(): ...

@pytest.mark.flagship
@pytest.mark.needs("cuda")
def test_large(): ...
"""


@pytest.fixture
def rules(tmp_path, repository):
    folder = tmp_path / "package/rules"
    folder.mkdir(parents=True)
    (folder / "hwpolicy.toml").write_text(RULES)
    shutil.copy(repository / "tests/released/1/quarantine.wasm", folder)
    return folder / "hwpolicy.toml"


@pytest.fixture
def site(rules, tmp_path, monkeypatch, pytester):
    path = tmp_path / "site.toml"
    path.write_text(f"extends = ['{rules}']\nlog = 'log.jsonl'")
    monkeypatch.setenv("HWPOLICY_SITE_CONFIG", str(path))
    pytester.makepyfile(test_it=SUITE)
    pytester.makeini("[pytest]\nmarkers = flagship")
    pytester.makefile(".toml", hwpolicy="[devices.aliases]\n'NVIDIA B200' = 'H100'")
    return path


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def test_a_folder_keeps_its_pin_through_a_wheel(rules, site, tmp_path, hwpolicy_command):
    listing = hwpolicy_command("config", "--json", "--no-site", "--config", rules)
    pin = json.loads(listing.stdout)["files"][-1]["sha256"]
    (tmp_path / "package/pyproject.toml").write_text(PROJECT)
    pip("wheel", "--no-build-isolation", "--wheel-dir", tmp_path / "dist", tmp_path / "package")
    shutil.rmtree(tmp_path / "package")
    pip("install", "--prefix", tmp_path / "opt", *(tmp_path / "dist").glob("*.whl"))

    installed = tmp_path / "opt/share/acme-rules/hwpolicy.toml"
    site.write_text(f"extends = [{{ path = '{installed}', sha256 = '{pin}' }}]")
    assert hwpolicy_command("eval", "--machine=B200", "cuda").returncode == 77
    installed.write_text(RULES.replace("B200", "L4"))
    tampered = hwpolicy_command("eval", "--machine=B200", "cuda")
    assert (tampered.returncode, "not the pin" in tampered.stderr) == (2, True)


def test_pytest_obeys_the_site_and_logs_each_test(site, pytester, hwpolicy_command):
    pytester.runpytest_subprocess("--hw-machine=NVIDIA B200").assert_outcomes(passed=1, skipped=1)
    log = site.with_name("log.jsonl")
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert sorted((line["id"], line["verdict"]) for line in lines) == [
        ("test_it.py::test_large", "run"),
        ("test_it.py::test_small", "skip"),
    ]
    assert hwpolicy_command("replay", log).returncode == 0


def test_the_log_names_each_test_even_without_a_plugin(site, pytester):
    site.write_text("log = 'log.jsonl'")
    pytester.runpytest_subprocess("--hw-machine=L4").assert_outcomes(passed=2)
    lines = site.with_name("log.jsonl").read_text().splitlines()
    ids = sorted(json.loads(line)["id"] for line in lines)
    assert ids == ["test_it.py::test_large", "test_it.py::test_small"]


def test_an_audit_obeys_the_site(site, hwpolicy_command):
    def nowhere(*options):
        audit = hwpolicy_command("audit", "--json", "--runner=B200", *options, "--", "pytest")
        return json.loads(audit.stdout)["nowhere"]

    assert nowhere() == ["test_it.py::test_small"]
    assert nowhere("--no-site") == []
