"""The quarantine example in Python. It passes the same cases as ../src/lib.rs.

A quarantined device is broken: no test gets it, and one that needs it is undecided, so that
somebody notices. A scarce device is reserved: a test without the right label skips.
"""

from hwpolicy_sdk import (
    Admit,
    Declaration,
    Describe,
    Description,
    Device,
    Machine,
    Policy,
    Problem,
    Settings,
    Test,
    Withheld,
    export,
)


@export
class Quarantine(Policy, Describe, Admit):
    def configure(self, settings: Settings) -> None:
        self.uuids = {uuid.lower() for uuid in settings.get("uuids", list[str]) or []}
        # A word such as `B200`, and the label that a test needs for such a device.
        self.reserved = settings.entries("reserved", str)

    def vocabulary(self) -> list[Declaration]:
        return [Declaration.flags("acme.burned_in", otherwise=False)]

    def describe(self, machine: Machine) -> list[Description]:
        for word in self.reserved:
            if machine.lookup(word) is None:
                raise Problem(f"unknown word `{word}`", setting=f"reserved.{word}")
        descriptions = []
        for device in machine.devices():
            if self.is_listed(device):
                advice = "once it is mended, take it off the list in hwpolicy.toml"
                descriptions.append(device.call_broken("it is quarantined").remedy(advice))
        for device in [*machine.devices(), *machine.faults()]:
            # With no record the word is unknown, and a test that asks for it is undecided.
            record = device.supplied("acme.burn_in")
            has_passed = None if record is None else record.lower() == "passed"
            descriptions.append(device.describe("acme.burn_in").set("acme.burned_in", has_passed))
        return descriptions

    def admit(self, machine: Machine, test: Test) -> list[Withheld]:
        # The host keeps the first reason for a device that is withheld twice.
        withheld = []
        for word, label in self.reserved.items():
            if test.has_label(label):
                continue
            for device in machine.visible():
                if device.has(word):
                    withheld.append(device.withhold(f"kept for tests labelled {label}"))
        return withheld

    def is_listed(self, device: Device) -> bool:
        # A MIG instance is quarantined with its parent GPU.
        uuids = [device.uuid(), device.probed("parent")]
        return any(isinstance(uuid, str) and uuid.lower() in self.uuids for uuid in uuids)
