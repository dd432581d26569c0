"""The versions of installed packages, found without importing them.

A package is looked up by the name that `import` takes, since distributions get renamed. It is
absent only if that import would fail. Any other doubt leaves it out, and so unknown.
"""

import importlib.util
import re
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

ABSENT = "absent"
USUAL_PACKAGES = ("torch", "triton", "jax")
#: The files of a package that may state its version.
VERSION_FILES = ("version.py", "_version.py", "__init__.py")


def installed(more_packages: Sequence[str]) -> dict[str, str]:
    """Facts such as `sw.torch`. `sw.cuda` and `sw.hip` are what torch was built for."""
    facts: dict[str, str | None] = {}
    for name in (*USUAL_PACKAGES, *more_packages):
        if name in sys.modules and getattr(sys.modules[name], "__spec__", None) is None:
            # Something has put a mock in its place, or blocked it.
            continue
        spec = importlib.util.find_spec(name)
        if spec is None:
            facts[f"sw.{name}"] = ABSENT
            continue
        # A namespace package has no file of its own.
        origin = Path(spec.origin) if spec.origin and spec.has_location else None
        facts[f"sw.{name}"] = _stated_version(origin) or _recorded_version(name, origin)
        if name == "torch" and origin:
            for toolkit in ("cuda", "hip"):
                facts[f"sw.{toolkit}"] = _assigned(origin.with_name("version.py"), toolkit)
    return {key: version for key, version in facts.items() if version}


def _stated_version(origin: Path | None) -> str | None:
    """From the package's own source, which is right even if two distributions claim the package."""
    if origin is None:
        return None
    is_package = origin.name == "__init__.py"
    for path in [origin.with_name(name) for name in VERSION_FILES] if is_package else [origin]:
        version = _assigned(path, "__version__")
        if version not in (None, ABSENT):
            return version
    return None


def _assigned(path: Path, variable: str) -> str | None:
    """The release numbers that a file gives a variable, once and at its top level."""
    try:
        source = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    assignments = re.findall(rf"^([ \t]*){variable}\s*(?::[^=\n]+)?=(?!=)\s*(.*)", source, re.M)
    if len(assignments) != 1 or assignments[0][0]:
        return None
    value = assignments[0][1].partition("#")[0].strip()
    if value == "None":
        return ABSENT
    text = re.fullmatch(r"""(?:\w+ = )?["']([^"'{%]*)["']""", value)
    return _release(text[1]) if text else None


def _recorded_version(name: str, origin: Path | None) -> str | None:
    """From the distributions that provide the package, if they agree."""
    for namesake in metadata.distributions(name=name):
        if origin and namesake.locate_file(name) == origin.parent:
            return _release(namesake.version)
    # This reads every distribution's list of files, so it comes last.
    owners = metadata.packages_distributions().get(name, [])
    versions = {_release(metadata.version(owner)) for owner in owners}
    return versions.pop() if len(versions) == 1 else None


def _release(version: str) -> str | None:
    """Its leading numbers. An odd suffix of a package that no test names must not be a mistake."""
    numbers = re.match(r"v?(\d{1,9}(\.\d{1,9}){0,7})(?![\d!])", version)
    return numbers[1] if numbers else None
