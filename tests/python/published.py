"""Runs other projects' own modules, unchanged, from their published wheels.

Some wheels are half a gigabyte, so this is opt-in. Whatever a module imports and a test does not
use, such as torch, is a mock.
"""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

OPT_IN = pytest.mark.skipif(
    "REAL_FRAMEWORKS" not in os.environ, reason="opt-in: see CONTRIBUTING.md"
)
TOOLS = Path(__file__).parents[2] / "target/tools"

#: The start of a script. Its `load` takes a module from the folder in the script's first argument.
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


def unpack(requirements, folder, *pip_options):
    """Puts the Python files of these wheels in a folder, and gives the folder."""
    for requirement in requirements:
        cache = TOOLS / "frameworks" / requirement
        download = ["pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "-d", cache]
        subprocess.run([sys.executable, "-m", *download, *pip_options, requirement], check=True)
        [path] = cache.glob("*.whl")
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.endswith(".py")])
    return folder
