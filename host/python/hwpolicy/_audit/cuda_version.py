"""`torch.version.cuda` on a runner of which only the oldest possible CUDA is known.

A helper such as `is_cuda_version_at_least(12, 8)` has one answer on a B200, whichever CUDA that
has. It turns the version into plain numbers, though, which cannot carry a range. So where a
function does nothing else, it is tried with every possible version. If the answers agree, it is
given one of them.
"""

from __future__ import annotations

import dis
import inspect
import sys
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from .unknown import Unknown

#: The only globals and attributes that such a function may use. None of them changes anything.
HARMLESS_NAMES = {
    *("torch", "cuda", "version", "hip", "is_available", "get_device_capability"),
    *("bool", "float", "int", "len", "list", "map", "str", "tuple"),
    *("split", "startswith", "packaging", "parse", "Version", "major", "minor", "release"),
}
#: The possible versions go this many majors past the oldest, with this many minors each.
MAJORS, MINORS = 4, 12


def stand_in(torch_version: ModuleType, oldest: str, unknown: Unknown) -> None:
    first_major, first_minor = map(int, oldest.split("."))
    possible = [
        f"{major}.{minor}"
        for major in range(first_major, first_major + MAJORS)
        for minor in range(MINORS)
        if (major, minor) >= (first_major, first_minor)
    ]

    def missing_attribute(name: str) -> object:
        if name != "cuda":
            raise AttributeError(name)
        return oldest if _is_settled(sys._getframe(1), torch_version, possible) else unknown

    vars(torch_version).pop("cuda", None)
    vars(torch_version)["__getattr__"] = missing_attribute


def _is_settled(frame: FrameType, torch_version: ModuleType, possible: list[str]) -> bool:
    """Whether the frame's function gives the same yes or no for every possible version."""
    code = frame.f_code
    parameters = code.co_varnames[: code.co_argcount]
    arguments = [frame.f_locals.get(name) for name in parameters]
    is_plain = all(type(argument) in (int, float, str, tuple) for argument in arguments)
    if not (is_plain and _can_be_called_again(code)):
        return False
    function: Any = FunctionType(code, frame.f_globals)
    answers = []
    try:
        for version in possible:
            vars(torch_version)["cuda"] = version
            answers.append(function(*arguments))
    except Exception:
        return False
    finally:
        del vars(torch_version)["cuda"]
    return all(answer is answers[0] for answer in answers) and isinstance(answers[0], bool)


def _can_be_called_again(code: CodeType) -> bool:
    is_function = bool(code.co_flags & inspect.CO_OPTIMIZED) and not code.co_freevars
    takes_more = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return is_function and not takes_more and _is_harmless(code)


def _is_harmless(code: CodeType) -> bool:
    if not HARMLESS_NAMES.issuperset(code.co_names):
        return False
    parameters = set(code.co_varnames[: code.co_argcount])
    for instruction in dis.get_instructions(code):
        operation, names = instruction.opname, instruction.argval
        if operation.startswith("STORE_FAST"):
            # With a parameter changed, the arguments of the call would be lost.
            if parameters.intersection(names if isinstance(names, tuple) else [names]):
                return False
        elif operation.startswith(("STORE_", "DELETE_")):
            return False
    return all(_is_harmless(inner) for inner in code.co_consts if isinstance(inner, CodeType))
