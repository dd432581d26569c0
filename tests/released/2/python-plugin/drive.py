"""Runs the plugin in the SDK's harness, and prints what it answers as rows of JSON."""

import dataclasses
import json

from hwpolicy_sdk import INAPPLICABLE, MarkRequest, Outcome, PlanRequest, Problem, Test, Verdict
from hwpolicy_sdk.harness import FakeDevice, Harness, Running
from plugin import Acme


def plain(value):
    if value is INAPPLICABLE:
        return "inapplicable"
    return value.name if isinstance(value, Outcome) else dataclasses.asdict(value)


def show(**row):
    print(json.dumps(row, default=plain))


def problem_of(call):
    try:
        call()
    except Problem as problem:
        return [problem.code, problem.setting, bool(problem.message)]


first = FakeDevice("cuda").probed("uuid", "GPU-0a").probed("units", 132).fact("H100", True)
running: Running[Acme] = (
    Harness()
    .setting("site", "north")
    .setting("spares", [2])
    .setting("pools.H100", "training")
    .setting("tiers.gold.units", 64)
    .device(first.fact("model", "h100").supplied("acme.burn_in", "passed"))
    .device(FakeDevice("cuda").recorded("remap_failed", True))
    .device(FakeDevice("cuda"))
    .fault("rocm", "no driver")
    .recorded("os", "linux")
    .supplied("sw.cuda", "12.8")
    .start(Acme)
)
show(site=running.policy.site, visible=len(running.machine.visible()))
show(resolved=running.policy.resolve("Acme-Board"), catalogue=running.policy.catalogue("model"))
words = ["acme.burned_in", "acme.scratch", "acme.firmware", "broken", "remedy", "warning"]
for device in range(3):
    show(described=[running.described(device, word) for word in words])

withheld = running.admit(Test("cuda"))
show(withheld=withheld, leased=running.admit(Test("cuda", is_leased=True)))
so_far = Verdict(outcome=Outcome.RUN, reason="met", devices=[0, 1])
for label in ["fine", "veto", "doubt"]:
    test = Test("cuda", id="a", labels=[label], among=[0, 1], withheld=withheld, is_leading=True)
    show(decided=running.decide(test, so_far))
show(first_to_decide=running.decide(Test(needs="cuda")))
show(of_text=running.name("acme", "Big-Box"), of_device=running.name("acme", 0))
show(marking=running.mark(MarkRequest([("cuda", "H100")], {"cuda": 4}, {"routed": True})))
show(layout=running.plan(PlanRequest(kind="tiers", device=0, items=["gold"], options={"a": "b"})))

show(no_units=problem_of(lambda: running.plan(PlanRequest("tiers", 1, ["gold"]))))
show(missing=problem_of(lambda: Harness().start(Acme)))
show(refused=problem_of(lambda: Harness().setting("site", "nroth").start(Acme)))
show(unread=problem_of(lambda: Harness().setting("site", "north").setting("x", 1).start(Acme)))
