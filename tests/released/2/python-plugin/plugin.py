"""A plugin with all six roles. With `drive.py`, it uses every public name of the Python SDK."""

from hwpolicy_sdk import (
    INAPPLICABLE,
    Admit,
    Decide,
    Declaration,
    Describe,
    Description,
    Device,
    Fields,
    Group,
    Layout,
    Machine,
    Mark,
    Marking,
    MarkRequest,
    Name,
    Outcome,
    Plan,
    PlanRequest,
    Policy,
    Problem,
    Settings,
    Size,
    Term,
    Test,
    TestMark,
    Value,
    Verdict,
    Version,
    Withheld,
    did_you_mean,
    export,
    fold,
    log,
    warn,
)


@export
class Acme(Policy, Describe, Admit, Decide, Name, Mark, Plan):
    def configure(self, settings: Settings) -> None:
        self.site = settings.require("site", str)
        self.model = settings.word("model") or "H100"
        self.spares = settings.get("spares", list[int]) or []
        self.pools = settings.entries("pools", str)
        self.tiers = {
            t: settings.require(f"tiers.{t}.units", int) for t in settings.tables("tiers")
        }
        if self.site != "north":
            raise Problem(f"no such site{did_you_mean(self.site, ['north'])}", setting="site")

    def vocabulary(self) -> list[Declaration]:
        return [
            Declaration.flags("acme.burned_in", otherwise=False),
            Declaration.integers("acme.slot"),
            Declaration.sizes("acme.scratch", otherwise=INAPPLICABLE),
            Declaration.versions("acme.firmware"),
            Declaration.texts("acme.site"),
            Declaration(kind="flag", words=["acme.spare"], otherwise=None),
        ]

    def describe(self, machine: Machine) -> list[Description]:
        values: Fields = {"acme.firmware": Version((2, 4)), "acme.site": self.site}
        found = [Description([device.index() for device in machine.devices()], "settings", values)]
        for device in machine.devices():
            if device.supplied("acme.burn_in") == "passed":
                passed = device.describe("operator").set("acme.burned_in", True)
                found.append(passed.set("acme.scratch", Size(2 * 10**9)))
            elif device.facts().get("remap_failed"):
                found.append(device.call_broken("bad memory").remedy("swap it"))
            else:
                found.append(device.warn_of("never burned in"))
        return found

    def resolve(self, name: str) -> Fields | None:
        return {"platform": "cuda", "arch": "sm_90"} if fold(name) == "acme_board" else None

    def catalogue(self, kind: str) -> list[str]:
        return ["acme-board"] if kind == "model" else []

    def admit(self, machine: Machine, test: Test) -> list[Withheld]:
        if test.has_label("large") or test.is_leased:
            return []
        kept = [device.withhold("kept") for device in machine.visible() if device.has(self.model)]
        return kept + [Withheld(device=index, reason="a spare") for index in self.spares]

    def decide(self, machine: Machine, test: Test, so_far: Verdict | None) -> Verdict | None:
        log(f"{test.id} {test.needs} {test.among} {test.withheld} {test.is_leading}")
        if so_far is None or so_far.outcome is not Outcome.RUN:
            return None
        if "veto" in test.labels:
            return Verdict.skip("not on this site")
        if "doubt" in test.labels:
            warn("the rack does not answer")
            return Verdict.undecided("no answer")
        return Verdict.run(so_far.devices[-1:], so_far.reason)

    def schemes(self) -> list[str]:
        return ["acme"]

    def name(self, scheme: str, named: str | Device) -> Fields | None:
        if isinstance(named, str):
            return {"name": fold(named)}
        model: Value = named.fact("model")
        texts = [named.name(), named.uuid(), named.hidden_by(), named.why_broken(), named.fault()]
        told = [named.platform(), named.is_real(), named.probed("units"), *texts]
        return {"name": model, "told": [str(value) for value in told]}

    def mark(self, machine: Machine, request: MarkRequest) -> Marking | None:
        platform, resource = request.resources[0]
        term: Term | None = machine.lookup("H100")
        more: Fields = {
            "subjects": [subject.platform() for subject in machine.subjects()],
            "faults": [fault.fault() or "" for fault in machine.faults()],
            "os": machine.facts().get("os"),
            "toolkit": machine.supplied("sw.cuda"),
            "driver": machine.driver("cuda") or machine.env("CUDA_VISIBLE_DEVICES"),
            "term": [term.word, term.kind] if term else None,
            "words": machine.words(),
            "first_is_h100": machine.values("H100")[0],
            "routed": request.options.get("routed"),
        }
        mark = TestMark(name=self.pools[resource], kwargs={"cards": request.cards_on(platform)})
        return Marking(marks=[mark], outcome=Outcome.SKIP, reason="too few cards", more=more)

    def kinds(self) -> list[str]:
        return ["tiers"]

    def plan(self, machine: Machine, request: PlanRequest) -> Layout | None:
        total = machine.device(request.device).probed("units")
        if not isinstance(total, int):
            raise Problem("its units are unknown", code="undecided")
        first = Group.placed(0, self.tiers[request.items[0]])
        rest = Group(size=4, ranges=[(128, 4)], env={"TIER": "rest"}, more=request.options)
        return Layout("SMs", total, [first, rest], exact=False, warnings=["a gap"], more={})
