"""The man pages and completions that `hwpolicy generate` writes."""

import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def run(tool, *arguments):
    return subprocess.run([BIN / tool, *arguments], capture_output=True, text=True)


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
