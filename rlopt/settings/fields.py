"""A setting is a dataclass field. Flags, TOML files and keywords are read by the same rules."""

import copy
import difflib
import math
import numbers
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from rlopt.errors import UserError

# A reader returns the clean form of a value, or raises ValueError("what the value should be").
Reader = Callable[[Any], Any]

YES = ("true", "yes", "on", "1")
NO = ("false", "no", "off", "0")


def setting(default: Any, read: Reader, help: str, **argparse: Any) -> Any:
    """Declare a field of a `Settings` class. Further keywords go to argparse's `add_argument`."""
    metadata = {"default": default, "read": read, "help": help, "argparse": argparse}
    return field(default_factory=lambda: default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known word closest to a misspelt one, if any is close."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


@dataclass
class Settings:
    """A subclass checks and cleans its fields when it is made. None stands for the default."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None:
                value = declared.metadata["default"]
            if value is None:
                continue
            try:
                setattr(self, declared.name, declared.metadata["read"](value))
            except ValueError as needed:
                raise UserError(f"{flag(declared.name)} must be {needed}, not {value!r}") from None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Make the settings from a mapping, and refuse any key that is not one of them."""
        known = cls.__dataclass_fields__
        for name in values:
            if name not in known:
                raise UserError(f"there is no setting {name!r}.{suggestion(name, known)}")
        return cls(**values)

    def with_(self, **changes: Any) -> Self:
        """Return a copy with other values, which must be clean already: they are not checked."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


def read_toml(path: str | Path) -> dict[str, Any]:
    """Read a settings file. Its keys may be written with dashes, and in any case."""
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it with the UTF-8 encoding") from None
    except tomllib.TOMLDecodeError as error:
        hint = "Write key = value, with text in straight quotes and Windows paths in single ones."
        raise UserError(f"{path} is not valid TOML: {error}. {hint}") from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise UserError(f"{path} gives one setting twice, in two spellings")
    return values


def as_number(value: Any) -> Any:
    """Return the number that a value is or spells. Anything else is NaN, which fails any range."""
    if isinstance(value, str):
        try:
            return int(value) if value.strip().isdecimal() else float(value)
        except ValueError:
            return math.nan
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return value
    return math.nan


def whole(low: int, high: int) -> Reader:
    """Return a reader of whole numbers from `low` to `high`."""

    def read(value: Any) -> int:
        number = as_number(value)
        if not (low <= number <= high and number == int(number)):
            raise ValueError(f"a whole number from {low:,} to {high:,}")
        return int(number)

    return read


def real(needed: str = "a finite number", test: Callable[[float], bool] = math.isfinite) -> Reader:
    """Return a reader of the numbers that pass the test. `needed` says which those are."""

    def read(value: Any) -> float:
        number = as_number(value)
        fits_a_float = abs(number) < 1e308
        if not (fits_a_float and test(number)):
            raise ValueError(needed)
        return float(number)

    return read


positive = real("a number above 0", lambda x: x > 0)
non_negative = real("a number of 0 or more", lambda x: x >= 0)
fraction = real("a number from 0 to 1", lambda x: 0 <= x <= 1)


def choice(*names: str) -> Reader:
    """Return a reader of one of these names, in any case and with `_` for `-`."""

    def read(value: Any) -> str:
        name = str(value).strip().lower().replace("_", "-")
        if name not in names:
            raise ValueError("one of " + ", ".join(names))
        return name

    return read


def text(value: Any) -> str:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError("a name, as text")
    return str(value).strip()


def location(value: Any) -> str:
    """Read a path. Windows' shell, TOML and Python leave a `~` for the program to expand."""
    return os.path.expanduser(text(value))  # noqa: PTH111  (Path's raises where there is no home)


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in YES + NO:
        raise ValueError("true or false")
    return word in YES


def several(read: Reader) -> Reader:
    """Return a reader of one or more values: a list, one alone, or text with commas or spaces."""

    def read_all(value: Any) -> list[Any]:
        items = value if isinstance(value, list | tuple) and value else [value]
        values = []
        for item in items:
            words = str(item).replace(",", " ").split()
            values += [read(word) for word in words or [""]]  # `read` refuses the empty word.
        return values

    return read_all
