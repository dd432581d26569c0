"""A value for a fact that the engine lacks, so that the stand-in never has to guess."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from _pytest.outcomes import OutcomeException


class Lacking(OutcomeException):
    """Ends code that depends on such a fact. `except Exception` does not catch it."""


def refuse(fact: str) -> None:
    raise Lacking(fact)


#: Is told what is lacking when code depends on it. If it returns, the code goes on with a
#: meaningless value, and it must see to it that whatever comes of that counts as unknown.
on_use: Callable[[str], None] = refuse


def use(fact: str) -> None:
    on_use(fact)


class Unknown:
    """What is computed from it is unknown too, until Python needs a real answer, as for `if`."""

    def __init__(self, fact: str, *, exists: bool = False) -> None:
        #: A sentence that says what is lacking.
        self._fact = fact
        #: Whether it is known not to be None or empty, as is the CUDA version on an NVIDIA runner.
        self._exists = exists

    def _derived(self, *_: object, **__: object) -> Any:
        return Unknown(self._fact)

    __lt__ = __le__ = __gt__ = __ge__ = __call__ = __getitem__ = __round__ = __neg__ = _derived
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __rshift__ = _derived
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = _derived
    __and__ = __or__ = __rand__ = __ror__ = _derived

    def __getattr__(self, name: str) -> Any:
        # pytest and others look for private attributes on every global.
        if name.startswith("_"):
            raise AttributeError(name)
        return self._derived()

    def __eq__(self, other: object) -> Any:
        return False if self._exists and other is None else self._derived()

    def __ne__(self, other: object) -> Any:
        return True if self._exists and other is None else self._derived()

    def __repr__(self) -> str:
        return "unknown"

    def __format__(self, _: str) -> str:
        """Messages and logs may show it."""
        return "unknown"

    def __bool__(self) -> bool:
        if not self._exists:
            use(self._fact)
        return self._exists

    def __index__(self) -> int:
        use(self._fact)
        return 1

    __hash__ = __len__ = __index__

    def __str__(self) -> str:
        use(self._fact)
        return "1.0"

    def __iter__(self) -> Iterator[str]:
        use(self._fact)
        return iter(("1", "0"))


def known(value: object, fact: str) -> Any:
    """The engine gives None for what it does not know."""
    return Unknown(f"{fact} is not known") if value is None else value


class Record:
    """A driver's struct. Any field that is not given is unknown."""

    def __init__(self, what: str, /, **fields: object) -> None:
        self._what = what
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return known(None, f"`{name}` of {self._what}")
