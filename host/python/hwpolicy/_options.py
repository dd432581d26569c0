"""From a pytest run's options and conftests to its client, and on to the processes it starts."""

from __future__ import annotations

import contextlib
import inspect
import os
import shlex
import traceback
from collections.abc import Mapping
from typing import Any

import pytest

from . import _client
from ._client import Client
from ._workers import Seat

PASSED_ON = ("machine", "expect", "config", "platform")
HOOK = "pytest_hwpolicy_facts"


def client_for(config: pytest.Config, given: Mapping[str, Any], seat: Seat | None) -> Client:
    """`given` has the run's options, which may not be final yet."""
    folder = config.invocation_params.dir
    chosen = {name: given.get(f"hw_{name}") for name in PASSED_ON}
    chosen["config"] = chosen["config"] and folder / chosen["config"]
    typed = given.get("hw_set") or []
    _export(config, chosen, typed)
    if seat:
        chosen["machine"] = seat.folder / "machine.json"
    options = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    client = Client([*options, *(f"--set={fact}" for fact in typed)], str(folder))

    def from_conftests() -> dict[str, object]:
        answers = [
            *_of_importing_conftests(config),
            *config.hook.pytest_hwpolicy_facts(config=config),
        ]
        keys = {fact.partition("=")[0] for fact in typed}
        return {key: own[key] for own in answers[::-1] for key in own if key not in keys}

    client.facts = from_conftests
    client._is_starting = True
    client._is_on_own_snapshot = seat is not None and seat.is_live
    client.run = "routed" if seat or given.get("hw_manifest") else "plain"
    return client


def _of_importing_conftests(config: pytest.Config) -> list[Mapping[str, object]]:
    """pytest knows of a conftest's hook only once it is imported, and it may ask before that."""
    answers = []
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "<module>" and (hook := frame.f_globals.get(HOOK)):
            arguments = {"config": config} if "config" in inspect.signature(hook).parameters else {}
            # It may need what `pytest_configure` sets up. It is called again once that has run.
            with contextlib.suppress(Exception):
                answers.append(hook(**arguments) or {})
    return answers


def _export(config: pytest.Config, chosen: Mapping[str, Any], typed: list[str]) -> None:
    """Gives child processes the run's options.

    The expectation is left out, since a test may show its child fewer devices.
    """
    environment = _environment(config)
    machine = chosen["machine"]
    if machine and ("/" in machine or machine.lower().endswith(".json")):
        machine = config.invocation_params.dir / machine
    variables = {"MACHINE": machine, "CONFIG": chosen["config"], "PLATFORM": chosen["platform"]}
    for name, value in variables.items():
        if value:
            environment.setenv(f"HWPOLICY_{name}", str(value))
    # A test may start its child in another folder.
    for variable in ("HWPOLICY_SITE_CONFIG", "HWPOLICY_LOG"):
        if path := os.environ.get(variable):
            environment.setenv(variable, str(config.invocation_params.dir / path))
    _export_facts(environment, typed)


def prepare_for_tests(config: pytest.Config) -> None:
    """Gives the tests' children the conftests' facts, and keeps a shard's list from them."""
    environment = _environment(config)
    environment.delenv("HWPOLICY_TESTS", raising=False)
    # A hook that fails has already failed the run, if any test needs its facts.
    with contextlib.suppress(Exception):
        facts = _client.as_texts(_client.shared.facts())
        _export_facts(environment, [f"{key}={value}" for key, value in facts.items()])


def _export_facts(environment: pytest.MonkeyPatch, facts: list[str]) -> None:
    if facts:
        inherited = os.environ.get("HWPOLICY_SET", "")
        environment.setenv("HWPOLICY_SET", f"{inherited} {shlex.join(facts)}".strip())


def _environment(config: pytest.Config) -> pytest.MonkeyPatch:
    """Changes that last until the run ends."""
    changes = pytest.MonkeyPatch()
    config.add_cleanup(changes.undo)
    return changes
