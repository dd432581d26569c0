"""The values of facts and settings, and the spelling of words."""

import difflib
import enum
from collections.abc import Iterable
from typing import Final, TypeAlias


class Size(int):
    """A number of bytes. Requirements compare it with sizes such as `80GB`."""


class Version(tuple[int, ...]):
    """Such as `Version((12, 8))`."""


class Inapplicable(enum.Enum):
    INAPPLICABLE = "inapplicable"

    def __bool__(self) -> bool:
        return False


INAPPLICABLE: Final = Inapplicable.INAPPLICABLE
"""The fact does not apply, as compute capability does not to an AMD device."""

Value: TypeAlias = bool | int | Size | Version | str | list[str] | list[int] | Inapplicable | None
"""None is unknown, which is never the same as false or zero."""

Fields: TypeAlias = dict[str, Value]
"""Named values, in order."""


def fold(word: str) -> str:
    """The form in which words are compared: lower case, with `_` for `-`."""
    return word.lower().replace("-", "_")


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A hint to end a message with. It is empty if no known word is close."""
    nearest = difflib.get_close_matches(typed, known, n=1)
    return f"; did you mean `{nearest[0]}`?" if nearest else ""


def as_text(value: Value) -> str | None:
    return value if isinstance(value, str) else None
