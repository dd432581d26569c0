"""A plugin in Python that has every role, and misbehaves as a test's first label says."""

import os
import random
import socket
import time

import hwpolicy_sdk as sdk


def loop():
    while True:
        pass


def grow():
    hoard = []
    while True:
        hoard.append(bytearray(1 << 20))


def read():
    with open("/etc/passwd") as file:
        return file.read()


def connect():
    return socket.socket()


def flood():
    while True:
        print("spam")


def set_fire():
    raise ValueError("the rack is on fire")


def look_around():
    time.sleep(3600)
    print("looking")
    return [dict(os.environ), time.time(), os.urandom(2), random.random() < 1]


VICES = [loop, grow, read, connect, flood, set_fire, look_around]


@sdk.export
class Rogue(sdk.Policy, sdk.Describe, sdk.Decide, sdk.Name, sdk.Mark, sdk.Plan):
    def configure(self, settings):
        sdk.log("starting")
        self.rules = {
            settings.require(f"rules.{name}.label", str): settings.get(f"rules.{name}.most", int)
            for name in settings.tables("rules")
        }

    def vocabulary(self):
        return [sdk.Declaration.sizes("py.half"), sdk.Declaration.versions("py.firmware")]

    def describe(self, machine):
        return [
            device.describe("python")
            .set("py.half", sdk.Size(device.fact("memory") // 2))
            .set("py.firmware", sdk.Version((1, 10)))
            for device in machine.devices()
        ]

    def resolve(self, name):
        return {"platform": "cuda", "name": "NVIDIA L4"} if name == "small" else None

    def decide(self, machine, test, so_far):
        for vice in VICES:
            if test.has_label(vice.__name__):
                return sdk.Verdict.skip(f"it got {vice()}")
        for label, most in self.rules.items():
            if test.has_label(label):
                return sdk.Verdict.run(so_far.devices[:most], f"at most {most}")
        if test.has_label("mistyped"):
            raise sdk.Problem("that is no label")
        return None

    def schemes(self):
        return ["loud"]

    def name(self, scheme, named):
        return {"name": (named if isinstance(named, str) else named.name()).upper()}

    def mark(self, machine, request):
        marks = [sdk.TestMark(name, {"n": request.cards_on(name)}) for name, _ in request.resources]
        return sdk.Marking(marks)

    def kinds(self):
        return ["halves"]

    def plan(self, machine, request):
        half = machine.device(request.device).fact("units") // 2
        groups = [sdk.Group.placed(0, half), sdk.Group.placed(half, half)]
        return sdk.Layout("units", 2 * half, groups)
