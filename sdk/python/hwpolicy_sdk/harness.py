"""Runs a policy in plain Python, on a machine that a test makes up."""

from __future__ import annotations

from typing import Generic

from .answers import Layout, Marking, Verdict, Withheld
from .machine import Machine, Subject, Term
from .requests import MarkRequest, PlanRequest, Test
from .roles import Admit, Decide, Describe, Mark, Name, P, Plan, start
from .settings import Settings
from .values import Fields, Size, Value, Version, fold

_KINDS = {bool: "flag", int: "integer", Size: "size", Version: "version", str: "text"}


class FakeDevice:
    """A device, with only the facts that the test gives it. All others are unknown."""

    def __init__(self, platform: str) -> None:
        self._subject = Subject("device", platform, {})
        self._words: Fields = {}

    def probed(self, key: str, value: Value) -> FakeDevice:
        """Sets a snapshot key, such as `uuid`."""
        self._subject.probed[key] = value
        return self

    def recorded(self, key: str, value: Value) -> FakeDevice:
        """Sets one of `Device.facts`, such as `remap_failed`."""
        return self.probed(f"facts.{key}", value)

    def supplied(self, key: str, value: str) -> FakeDevice:
        """Sets a fact as `[set_on]` does."""
        return self.probed(f"set.{fold(key)}", value)

    def fact(self, word: str, value: Value) -> FakeDevice:
        """Gives a word such as `H100` its value, as an earlier policy would have."""
        self._words[fold(word)] = value
        return self


class Harness:
    """The settings and the machine for one policy."""

    def __init__(self) -> None:
        self._settings: Fields = {}
        self._keys: Fields = {}
        self._devices: list[FakeDevice] = []
        self._faults: list[FakeDevice] = []

    def setting(self, key: str, value: Value) -> Harness:
        self._settings[key] = value
        return self

    def device(self, device: FakeDevice) -> Harness:
        self._devices.append(device)
        return self

    def fault(self, platform: str, message: str) -> Harness:
        """Adds a driver that is present and does not work."""
        self._faults.append(_stand_in("fault", platform).probed("message", message))
        return self

    def recorded(self, key: str, value: Value) -> Harness:
        """Sets one of `Machine.facts`, such as `cpu_arch`."""
        self._keys[f"facts.{key}"] = value
        return self

    def supplied(self, key: str, value: str) -> Harness:
        """Sets a fact as `[set]` does."""
        self._keys[f"set.{fold(key)}"] = value
        return self

    def start(self, policy: type[P]) -> Running[P]:
        """Configures the policy. That raises a `Problem` for a setting that it refuses."""
        fakes = [*self._devices, *self._faults, _stand_in("cpu", "cpu")]
        subjects = [fake._subject for fake in fakes]
        visible = [i for i in range(len(self._devices)) if "hidden_by" not in subjects[i].probed]
        machine = Machine(subjects, visible, self._keys, _GivenWords(fakes))
        return Running(start(policy, Settings(self._settings)), machine)


class Running(Generic[P]):
    """A configured policy and its machine. A method fails if the policy lacks its role."""

    def __init__(self, policy: P, machine: Machine) -> None:
        self.policy = policy
        self.machine = machine

    def described(self, device: int, word: str) -> Value:
        """The value that the policy gives a word, or `broken`, for one device."""
        assert isinstance(self.policy, Describe), "the policy does not describe"
        values: Fields = {}
        for declaration in self.policy.vocabulary():
            values.update({fold(declared): declaration.otherwise for declared in declaration.words})
        for description in self.policy.describe(self.machine):
            if device in description.subjects:
                values.update({fold(key): value for key, value in description.values.items()})
        return values.get(fold(word))

    def admit(self, test: Test) -> list[Withheld]:
        assert isinstance(self.policy, Admit), "the policy does not admit"
        return self.policy.admit(self.machine, test)

    def decide(self, test: Test, so_far: Verdict | None = None) -> Verdict | None:
        assert isinstance(self.policy, Decide), "the policy does not decide"
        return self.policy.decide(self.machine, test, so_far)

    def name(self, scheme: str, named: str | int) -> Fields | None:
        """Names a text, or the device with this index."""
        assert isinstance(self.policy, Name), "the policy does not name"
        if isinstance(named, str):
            return self.policy.name(scheme, named)
        return self.policy.name(scheme, self.machine.device(named))

    def mark(self, request: MarkRequest) -> Marking | None:
        assert isinstance(self.policy, Mark), "the policy does not mark"
        return self.policy.mark(self.machine, request)

    def plan(self, request: PlanRequest) -> Layout | None:
        assert isinstance(self.policy, Plan), "the policy does not plan"
        return self.policy.plan(self.machine, request)


def _stand_in(kind: str, platform: str) -> FakeDevice:
    fake = FakeDevice(platform)
    fake._subject.kind = kind
    return fake


class _GivenWords:
    """The words that the test gave values with `FakeDevice.fact`."""

    def __init__(self, fakes: list[FakeDevice]) -> None:
        self._fakes = fakes

    def lookup(self, word: str) -> Term | None:
        for value in self.values(word):
            if type(value) in _KINDS:
                return Term(fold(word), _KINDS[type(value)])
        return None

    def words(self) -> list[str]:
        return sorted({word for fake in self._fakes for word in fake._words})

    def values(self, word: str) -> list[Value]:
        return [fake._words.get(fold(word)) for fake in self._fakes]
