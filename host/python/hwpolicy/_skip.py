"""The exception by which `require` skips under pytest."""

import unittest

from _pytest import outcomes


class _OutsideException(type):
    """Keeps `Exception` from a class's ancestors, which are what `except` looks at."""

    def mro(cls) -> list[type]:
        return [ancestor for ancestor in super().mro() if ancestor is not Exception]


class Skipped(outcomes.Skipped, unittest.SkipTest, metaclass=_OutsideException):
    """`except Exception` lets it pass, as it does pytest's own. `except SkipTest` still sees it."""

    # As with pytest's own, a report then says just `Skipped:`.
    __module__ = "builtins"
