"""A policy's part of the configuration."""

from typing import Any, TypeVar, cast, get_args

from .answers import Problem
from .values import Fields, Value, did_you_mean

T = TypeVar("T")

_EXPECTED: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    str: "text in quotes",
    list[str]: "a list of texts in quotes",
    list[int]: "a list of whole numbers",
}


class Settings:
    """Nested tables have dotted keys, as in `models.x1.arch`.

    A `kind` is `bool`, `int`, `str`, `list[str]` or `list[int]`, and a value of another kind raises
    a `Problem`. A key that `configure` never asks for is refused as a typo.
    """

    def __init__(self, values: Fields) -> None:
        self._values = values
        self._asked: set[str] = set()
        self._words: dict[str, str] = {}
        """Each key that `word` has read, with its value."""

    def get(self, key: str, kind: type[T]) -> T | None:
        """The setting, or None if it is not there."""
        return None if self._ask(key) is None else self.require(key, kind)

    def require(self, key: str, kind: type[T]) -> T:
        """A setting that has no default."""
        value = self._ask(key)
        if value is None:
            message = f"the setting `{key}` is missing; it takes {_EXPECTED[kind]}"
            raise Problem(message, setting=key)
        if not _is_of_kind(value, kind):
            raise Problem(f"`{key}` takes {_EXPECTED[kind]}", setting=key)
        return cast(T, value)

    def word(self, key: str) -> str | None:
        """A setting for `Device.has`, such as `H100`. The host refuses one that is no such word."""
        word = self.get(key, str)
        if word is not None:
            self._words[key] = word
        return word

    def entries(self, table: str, kind: type[T]) -> dict[str, T]:
        """Every key and value in a table, in the file's order. The keys lack the table's name."""
        return {name: self.require(f"{table}.{name}", kind) for name in self._names_in(table)}

    def tables(self, table: str) -> list[str]:
        """The names of the tables inside a table. Those in a list are "0", "1" and so on."""
        self._asked.add(table)
        inner = [name.partition(".")[0] for name in self._names_in(table) if "." in name]
        return list(dict.fromkeys(inner))

    def _refuse_unread(self) -> None:
        """The SDK calls this after `configure`."""
        for key in self._values:
            if key not in self._asked:
                hint = did_you_mean(key, sorted(self._asked))
                raise Problem(f"unknown setting `{key}`{hint}", setting=key)

    def _ask(self, key: str) -> Value:
        self._asked.add(key)
        return self._values.get(key)

    def _names_in(self, table: str) -> list[str]:
        prefix = f"{table}."
        return [key.removeprefix(prefix) for key in self._values if key.startswith(prefix)]


def _is_of_kind(value: Value, kind: Any) -> bool:
    # `isinstance` would take True for a number.
    if isinstance(value, list):
        return bool(get_args(kind)) and all(type(item) in get_args(kind) for item in value)
    return type(value) is kind
