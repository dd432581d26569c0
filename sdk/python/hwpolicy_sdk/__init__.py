"""Write policies for hwpolicy.

A policy is a class that derives from `Policy` and some of the six roles, and is marked `@export`.
The same code runs under plain pytest, through `hwpolicy_sdk.harness`.

In the sandbox there are no files, so import everything at the top of a module.
"""

from .answers import (
    Declaration,
    Description,
    Group,
    Layout,
    Marking,
    Outcome,
    Problem,
    TestMark,
    Verdict,
    Withheld,
)
from .machine import Device, Machine, Term, log, warn
from .requests import MarkRequest, PlanRequest, Test
from .roles import Admit, Decide, Describe, Mark, Name, Plan, Policy, export
from .settings import Settings
from .values import INAPPLICABLE, Fields, Size, Value, Version, did_you_mean, fold

__all__ = [
    "INAPPLICABLE",
    "Admit",
    "Decide",
    "Declaration",
    "Describe",
    "Description",
    "Device",
    "Fields",
    "Group",
    "Layout",
    "Machine",
    "Mark",
    "MarkRequest",
    "Marking",
    "Name",
    "Outcome",
    "Plan",
    "PlanRequest",
    "Policy",
    "Problem",
    "Settings",
    "Size",
    "Term",
    "Test",
    "TestMark",
    "Value",
    "Verdict",
    "Version",
    "Withheld",
    "did_you_mean",
    "export",
    "fold",
    "log",
    "warn",
]
