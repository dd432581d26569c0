"""Between the SDK's types and those that componentize-py generates from the WIT."""

from typing import Any

from hwpolicy_sdk import (
    INAPPLICABLE,
    Fields,
    Layout,
    Marking,
    Outcome,
    Problem,
    Size,
    Test,
    Value,
    Verdict,
    Version,
    Withheld,
)
from wit_world.exports import mark, plan
from wit_world.imports import types

Pairs = list[tuple[str, Any]]


def read_value(value: Any) -> Value:
    match value:
        case types.Value_Unknown():
            return None
        case types.Value_Inapplicable():
            return INAPPLICABLE
        case types.Value_Size():
            return Size(value.value)
        case types.Value_Version():
            return Version(value.value)
    plain: Value = value.value
    return plain


def read_fields(pairs: Pairs) -> Fields:
    return {key: read_value(value) for key, value in pairs}


def read_test(test: Any) -> Test:
    context = test.context
    if context is None:
        return Test(test.needs)
    read = Test(test.needs, context.id, context.labels, context.among)
    if context.withheld:
        read.withheld = [Withheld(refusal.device, refusal.reason) for refusal in context.withheld]
    if context.more:
        more = read_fields(context.more)
        read.is_leading = more.get("leading") is True
        read.is_leased = more.get("leased") is True
    return read


def read_verdict(verdict: Any) -> Verdict:
    return Verdict(Outcome(verdict.outcome.value), verdict.reason, verdict.devices)


def write_value(value: Value) -> Any:
    match value:
        case None:
            return types.Value_Unknown()
        case bool():
            return types.Value_Flag(value)
        case Size():
            return types.Value_Size(int(value))
        case int():
            return types.Value_Integer(value)
        case Version():
            return types.Value_Version(list(value))
        case str():
            return types.Value_Text(value)
        case list() if all(isinstance(item, str) for item in value):
            return types.Value_Texts(value)
        case list() if all(isinstance(item, int) for item in value):
            return types.Value_Indices(value)
    if value is INAPPLICABLE:
        return types.Value_Inapplicable()
    raise TypeError(f"a policy cannot give the value {value!r}")


def write_fields(fields: Fields) -> Pairs:
    return [(key, write_value(value)) for key, value in fields.items()]


def write_problem(problem: Problem) -> Any:
    more = write_fields({"setting": problem.setting})
    return types.Problem(problem.code, problem.message, None, more)


def write_verdict(verdict: Verdict) -> Any:
    outcome = types.Outcome(verdict.outcome.value)
    return types.Verdict(outcome, verdict.reason, verdict.devices, [], [])


def write_marking(marking: Marking) -> Any:
    marks = [mark.TestMark(each.name, write_fields(each.kwargs)) for each in marking.marks]
    outcome = types.Outcome(marking.outcome.value)
    return mark.Marking(marks, outcome, marking.reason, write_fields(marking.more))


def write_layout(layout: Layout) -> Any:
    groups = [
        plan.Group(group.size, group.ranges, list(group.env.items()), write_fields(group.more))
        for group in layout.groups
    ]
    more = write_fields(layout.more)
    return plan.Layout(layout.unit, layout.total, groups, layout.exact, layout.warnings, more)
