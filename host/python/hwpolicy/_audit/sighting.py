"""What the audit saw of one test on one machine."""

from __future__ import annotations

import traceback
import unittest
from dataclasses import dataclass, replace
from typing import Literal

import pytest

from .._gates import SKIP_PREFIX
from .._late_skips import Project
from .unknown import Lacking
from .watch import Stack

MAX_REASON_LENGTH = 400


@dataclass(frozen=True)
class Sighting:
    #: `work` says that no gate stopped it. Nothing says that it would pass.
    state: Literal["work", "skip", "xfail", "unknown"]
    reason: str = ""
    #: The gate's file and line.
    place: str | None = None
    #: Whether it is of a module or a class that was not collected, and so of all its tests.
    whole: bool = False

    def tidied(self) -> Sighting:
        reason = " ".join(self.reason.removeprefix(SKIP_PREFIX).split())[:MAX_REASON_LENGTH]
        return replace(self, reason=as_text(reason))


def as_text(text: str) -> str:
    """A file's name or a message may hold bytes that are no text, which JSON cannot carry."""
    return text.encode(errors="backslashreplace").decode()


def stack_of(error: BaseException) -> Stack:
    return list(traceback.walk_tb(error.__traceback__))[::-1]


def original(error: BaseException) -> BaseException:
    """pytest raises its own exceptions for unittest's skip, and for an error at import."""
    if isinstance(error.__context__, unittest.SkipTest) and isinstance(
        error, pytest.skip.Exception
    ):
        return error.__context__
    if isinstance(error, pytest.Collector.CollectError):
        return error.__cause__ or error
    return error


def of_error(error: BaseException, project: Project, failure: str) -> Sighting:
    """`failure` starts the reason if the exception is no gate's."""
    error = original(error)
    place = project.first_place(stack_of(error))
    if isinstance(error, pytest.skip.Exception | unittest.SkipTest):
        return Sighting("skip", str(error), place)
    if isinstance(error, pytest.xfail.Exception):
        return Sighting("xfail", str(error), place)
    if isinstance(error, Lacking):
        return Sighting("unknown", str(error), place)
    return Sighting("unknown", f"{failure}: {type(error).__name__}: {error}", place)
