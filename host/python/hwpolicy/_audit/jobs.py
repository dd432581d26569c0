"""Which of the collected tests a job's pytest arguments would select."""

from __future__ import annotations

import copy
import fnmatch
import glob
import os
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import pytest
from _pytest.mark import deselect_by_keyword, deselect_by_mark

from .._modules import is_within


class Job:
    def __init__(self, config: pytest.Config, name: str, args: Sequence[str]) -> None:
        self.config = config
        self.name = name
        self.folder = Path(config.invocation_params.dir)
        #: What the job may do that is not seen here.
        self.notes: list[str] = []
        parser = config._parser
        self.options, strange = parser.parse_known_and_unknown_args(
            [*config.getini("addopts"), *args]
        )
        if strange:
            raise self._mistake(
                f"pytest does not know {strange[0]}; install its plugin, or leave it out"
            )
        for option in parser._anonymous.options:
            if getattr(self.options, option.dest, None) != getattr(
                config.option, option.dest, None
            ):
                self.notes.append(
                    f"the job `{name}` differs from the audit's command in {option.names()[0]}, "
                    "which is the project's own option and was not applied to it"
                )
        self.targets: list[str] = self.options.file_or_dir or _default_targets(config)
        for target in self.targets:
            if not (self.folder / target.partition("::")[0]).exists():
                raise self._mistake(f"there is no file or folder {target}")

    def selected(self, by_file: Mapping[Path, list[pytest.Item]]) -> set[pytest.Item]:
        named: list[pytest.Item] = []
        for target in self.targets:
            path, separator, name = target.partition("::")
            for file, items in by_file.items():
                if self._reaches(self._absolute(path), file):
                    named += [
                        item for item in items if not separator or is_within(_name(item), name)
                    ]
        try:
            return set(filtered(self.config, named, self.options))
        except pytest.UsageError as error:
            raise self._mistake(str(error)) from error

    def _reaches(self, target: Path, file: Path) -> bool:
        """pytest ignores only what it finds by itself, and not a path that it is given."""
        if not file.is_relative_to(target):
            return False
        found = [path for path in (file, *file.parents) if target in path.parents]
        ignored = {self._absolute(path) for path in self.options.ignore or []}
        patterns = [str(self._absolute(pattern)) for pattern in self.options.ignore_glob or []]
        for path in found:
            if path in ignored or any(fnmatch.fnmatch(str(path), own) for own in patterns):
                return False
        return True

    def _absolute(self, path: str) -> Path:
        return Path(os.path.abspath(self.folder / path))

    def _mistake(self, cause: str) -> pytest.UsageError:
        return pytest.UsageError(f"the job `{self.name}`: {cause}")


def filtered(
    config: pytest.Config, items: Sequence[pytest.Item], options: Namespace
) -> list[pytest.Item]:
    """Those that `-k`, `-m` and `--deselect` leave. pytest's own code reads the expressions."""
    kept = [item for item in items if not item.nodeid.startswith(tuple(options.deselect or ()))]
    # No plugin must hear of these tests as deselected.
    of_job = copy.copy(config)
    vars(of_job).update(option=options, hook=SimpleNamespace(pytest_deselected=lambda items: None))
    deselect_by_keyword(kept, of_job)
    deselect_by_mark(kept, of_job)
    return kept


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def _default_targets(config: pytest.Config) -> list[str]:
    if config.invocation_params.dir != config.rootpath:
        return ["."]
    patterns = config.getini("testpaths")
    return [path for pattern in patterns for path in glob.glob(pattern, recursive=True)] or ["."]
