"""Times the plugin's collection hook on 50,000 items with two marks each and 50 distinct reasons.

Run it with the Python of an environment that has the wheel.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hwpolicy import pytest_plugin

MODULE = """
import pytest
pytestmark = pytest.mark.needs("cuda")
""" + "".join(
    f"""
@pytest.mark.needs("count >= {count + 2}")
@pytest.mark.parametrize("n", range(1000))
def test_{count}(n): pass
"""
    for count in range(50)
)

hook = pytest_plugin.pytest_collection_modifyitems
seconds = []


@pytest.hookimpl(hookwrapper=True)
def timed(config, items):
    """Counts what the hook does before and after the other plugins' turns."""
    steps = hook(config, items)
    start = time.perf_counter()
    next(steps)
    seconds.append(time.perf_counter() - start)
    selection = yield
    start = time.perf_counter()
    with contextlib.suppress(StopIteration):
        steps.send(selection)
    seconds.append(time.perf_counter() - start)


pytest_plugin.pytest_collection_modifyitems = timed
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "test_many.py").write_text(MODULE)
    code = pytest.main([folder, "--collect-only", "-qqq", "--hw-machine=L4"])
print(f"the hook took {sum(seconds):.3f} s, with the start of its child")
sys.exit(code)
