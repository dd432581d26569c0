"""What `hwpolicy generate` writes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


def run(tool, *arguments):
    return subprocess.run([BIN / tool, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    "schema, name, typo",
    [
        ("config", "hwpolicy.toml", "[defines]"),
        ("snapshot", "runner.json", '{"format": 1, "devices": [{}]}'),
    ],
)
def test_a_schema_accepts_the_docs_examples_and_refuses_a_slip(
    repository, tmp_path, schema, name, typo
):
    (tmp_path / "schema.json").write_text(run("hwpolicy", "generate", f"{schema}-schema").stdout)
    docs = "".join(page.read_text() for page in (repository / "docs").glob("*.md"))
    examples = re.findall(rf"```\w+ {name}\n(.*?)```", docs, re.S)
    assert len(examples) > 1
    for text, code in [*((example, 0) for example in examples), (typo, 1)]:
        (tmp_path / name).write_text(text)
        checked = run("check-jsonschema", "--schemafile", tmp_path / "schema.json", tmp_path / name)
        assert checked.returncode == code, checked.stdout


@pytest.mark.parametrize(
    "schema, option, text, path",
    [
        ("snapshot", "--machine", '{"zzz": 1}', []),
        ("snapshot", "--machine", '{"devices": [{"zzz": 1}]}', ["$defs", "device"]),
        ("config", "--config", "zzz = 1", []),
        ("config", "--config", "[[policy]]\nzzz = 1", ["$defs", "policy"]),
    ],
)
def test_a_schema_has_the_keys_that_the_binary_reads(tmp_path, schema, option, text, path):
    (tmp_path / "file").write_text(text)
    message = run("hwpolicy", "devices", option, tmp_path / "file").stderr
    part = json.loads(run("hwpolicy", "generate", f"{schema}-schema").stdout)
    for key in path:
        part = part[key]
    assert set(re.search("the choices are (.*)", message)[1].split(", ")) == set(part["properties"])


def test_every_command_has_a_man_page_with_an_example(tmp_path):
    assert run("hwpolicy", "generate", "man", tmp_path).returncode == 0
    pages = {page.stem: page.read_text() for page in tmp_path.iterdir()}
    leaves = [name for name in pages if not any(other.startswith(f"{name}-") for other in pages)]
    assert "hwpolicy-fleet-check" in leaves
    assert [name for name in leaves if "Example:" not in pages[name]] == []


def test_bash_completes_a_command():
    script = run("hwpolicy", "generate", "completions", "bash").stdout
    script += "COMP_WORDS=(hwpolicy do); COMP_CWORD=1; _hwpolicy hwpolicy do hwpolicy; "
    script += 'echo "${COMPREPLY[@]}"'
    assert (
        subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout == "doctor\n"
    )
