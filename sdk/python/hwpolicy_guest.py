"""Connects the WIT's exports and imports to a plugin's class, inside the sandbox.

`hwpolicy policy build` gives this module to componentize-py, which finds each export by its
class's name.
"""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import hwpolicy_about
import hwpolicy_sdk as sdk
import hwpolicy_wit as wit
import plugin  # noqa: F401 (importing it exports the policy)
from componentize_py_types import Err, Ok
from hwpolicy_sdk import machine as sdk_machine
from hwpolicy_sdk import roles
from wit_world import exports
from wit_world.imports import facts

if len(roles.exported) != 1:
    raise TypeError("plugin.py must mark exactly one class with @export")
sdk_machine.emit = facts.log

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

MAX_FRAMES_SHOWN = 6
ASKED_FOR_EACH_TEST = ("admit", "decide")

# An instance has one policy, and serves one machine.
policy: Any = None


class HostsWords:
    def lookup(self, word: str) -> sdk.Term | None:
        term = facts.lookup(word)
        return None if term is None else sdk.Term(term.word, term.kind)

    def words(self) -> list[str]:
        return list(facts.words())

    def values(self, word: str) -> list[sdk.Value]:
        return [wit.read_value(value) for value in facts.values(word)]


@functools.cache
def fetched_machine() -> sdk.Machine:
    subjects = [
        sdk_machine.Subject(subject.kind, subject.platform, wit.read_fields(subject.probed))
        for subject in facts.subjects()
    ]
    return sdk.Machine(subjects, facts.visible(), wit.read_fields(facts.machine()), HostsWords())


def current_machine() -> sdk.Machine:
    """Each export asks for it once."""
    machine = fetched_machine()
    machine._forget_values()
    return machine


def exported(function: Callable[Arguments, T]) -> Callable[Arguments, T]:
    """Tells the host of an exception, which fails the call."""

    @functools.wraps(function)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except Err:
            raise
        except BaseException as error:
            facts.log("exception", f"{type(error).__name__}: {error} (in {frames_of(error)})")
        finally:
            sys.stdout.flush()
        # Returning keeps the instance. A new one takes milliseconds, for each test that fails.
        if function.__name__ in ASKED_FOR_EACH_TEST:
            return cast(T, [])
        os._exit(1)

    return guarded


def frames_of(error: BaseException) -> str:
    """The functions that were running, innermost first and without those of this module."""
    frames = [
        f"{frame.f_code.co_name} at {os.path.basename(frame.f_code.co_filename)}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename != __file__
    ]
    return " < ".join(frames[::-1][:MAX_FRAMES_SHOWN]) or "its answer"


def reply(write: Callable[[T], Any], ask: Callable[..., T | None], *arguments: object) -> Any:
    """One item of a role's answer: nothing, a result, or a problem."""
    try:
        answer = ask(*arguments)
    except sdk.Problem as problem:
        return Err(wit.write_problem(problem))
    return None if answer is None else Ok(write(answer))


class Plugin:
    @exported
    def configure(self, pairs: wit.Pairs) -> Any:
        global policy
        settings = sdk.Settings(wit.read_fields(pairs))
        try:
            policy = roles.start(roles.exported[0], settings)
        except sdk.Problem as problem:
            raise Err(wit.write_problem(problem)) from None
        handles = []
        if isinstance(policy, sdk.Name):
            handles += policy.schemes()
        if isinstance(policy, sdk.Plan):
            handles += policy.kinds()
        more: sdk.Fields = {f"word.{key}": word for key, word in settings._words.items()}
        more["roles"] = [role.__name__.lower() for role in roles.ROLES if isinstance(policy, role)]
        name, version = hwpolicy_about.NAME, hwpolicy_about.VERSION
        return exports.plugin.About(name, version, handles, wit.write_fields(more))


class Describe:
    @exported
    def vocabulary(self) -> list[Any]:
        return [
            exports.describe.Declaration(each.words, each.kind, wit.write_value(each.otherwise), [])
            for each in policy.vocabulary()
        ]

    @exported
    def describe(self) -> list[Any]:
        try:
            descriptions = policy.describe(current_machine())
        except sdk.Problem as problem:
            raise Err(wit.write_problem(problem)) from None
        return [
            exports.describe.Description(
                each.subjects, wit.write_fields(each.values), each.source, []
            )
            for each in descriptions
        ]

    @exported
    def resolve(self, names: list[str]) -> list[Any]:
        return [reply(wit.write_fields, policy.resolve, name) for name in names]

    @exported
    def catalogue(self, kind: str) -> list[str]:
        return list(policy.catalogue(kind))


class Admit:
    @exported
    def admit(self, tests: list[Any]) -> list[list[sdk.Withheld]]:
        machine = current_machine()
        # A `Withheld` has the fields of the WIT's record, so it needs no conversion.
        return [list(policy.admit(machine, wit.read_test(test))) for test in tests]


class Decide:
    @exported
    def decide(self, tests: list[Any], so_far: list[Any], options: wit.Pairs) -> list[Any]:
        machine = current_machine()
        answers: list[Any] = []
        # The list is empty for the first policy.
        for test, earlier in zip(tests, so_far or [None] * len(tests), strict=True):
            if isinstance(earlier, Err):
                answers.append(None)
                continue
            verdict = None if earlier is None else wit.read_verdict(earlier.value)
            read = wit.read_test(test)
            answers.append(reply(wit.write_verdict, policy.decide, machine, read, verdict))
        return answers


class Name:
    @exported
    def name(self, scheme: str, inputs: list[Any], options: wit.Pairs) -> list[Any]:
        machine = current_machine()
        answers = []
        for each in inputs:
            named = each.value if isinstance(each.value, str) else machine.device(each.value)
            answers.append(reply(wit.write_fields, policy.name, scheme, named))
        return answers


class Mark:
    @exported
    def mark(self, requests: list[Any]) -> list[Any]:
        machine = current_machine()
        answers = []
        for each in requests:
            request = sdk.MarkRequest(each.resources, dict(each.cards), wit.read_fields(each.more))
            answers.append(reply(wit.write_marking, policy.mark, machine, request))
        return answers


class Plan:
    @exported
    def plan(self, asked: Any) -> Any:
        options = wit.read_fields(asked.options)
        request = sdk.PlanRequest(asked.kind, asked.device, asked.items, options)
        return reply(wit.write_layout, policy.plan, current_machine(), request)
