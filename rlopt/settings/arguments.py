"""Convert a part's own arguments, such as `beta1=0.8`, from text, to text, and to its types."""

import ast
import contextlib
import functools
import inspect
import math
import numbers
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rlopt.errors import UserError
from rlopt.settings.fields import as_number, switch

# This matches the comma, semicolon or space in front of a `key=`.
SEPARATOR = re.compile(r"([,;\s]\s*)(?=[A-Za-z_][\w-]*\s*=)")


def pairs(value: Any) -> dict[str, Any]:
    """Read keyword arguments from a mapping, or from words like `beta1=0.8` and `a=1,b=2`."""
    if isinstance(value, Mapping):
        return {str(key).replace("-", "_"): item for key, item in value.items()}
    if isinstance(value, str):
        value = [value] if value.strip() else []
    if not isinstance(value, list | tuple):
        raise ValueError("pairs written as key=value")
    arguments = {}
    for word in value:
        for key, item in _split_pairs(str(word)):
            arguments[key.replace("-", "_")] = _literal(item)
    return arguments


def _split_pairs(word: str) -> Iterator[tuple[str, str]]:
    """Give each key in a word like `a=1,b='x,c=2'`, with the text of its value."""
    pieces = SEPARATOR.split(word)  # Pairs and separators take turns in this list.
    while pieces:
        key, equals, item = pieces.pop(0).partition("=")
        key = key.strip()
        item = item.strip()
        while pieces and _is_unclosed(item):  # That separator was inside quotes or brackets.
            separator = pieces.pop(0)
            item += separator + pieces.pop(0)
        item = item.rstrip(",;")
        if not key or not equals or _is_unclosed(item):
            raise ValueError("pairs written as key=value, with quotes and brackets closed")
        yield key, item
        if pieces:
            pieces.pop(0)


def _is_unclosed(word: str) -> bool:
    """Say whether a word opens a quote or a bracket, and yet is no whole Python value."""
    return word.startswith(("(", "[", "{", "'", '"')) and _literal(word) == word


def _literal(word: str) -> Any:
    """Return the Python value that a word spells, or else the word itself."""
    if word in ("inf", "-inf"):
        return float(word)
    if word.lower() in ("true", "false"):
        return switch(word)
    try:
        return ast.literal_eval(word)
    except (ValueError, SyntaxError):
        return word


def words_of(arguments: Mapping[str, Any]) -> list[str]:
    """Write the words that `pairs` reads back. A value that text cannot carry is refused."""
    words = []
    for key, value in arguments.items():
        is_numpys = isinstance(value, numbers.Real) and hasattr(value, "item")
        plain = value.item() if is_numpys else value
        if type(_literal(repr(plain))) is not type(plain):
            raise UserError(f"the argument {key} cannot be saved: use numbers, text and lists")
        words.append(f"{key}={plain!r}")
    return words


def is_maker(source: Any) -> bool:
    """Say whether a part was given as a class or a function, and not as an object."""
    return isinstance(source, type | functools.partial) or inspect.isroutine(source)


def parameters(maker: Any) -> Mapping[str, inspect.Parameter]:
    """Return what a class or a function takes. An object takes nothing: it is made already."""
    return _parameters(maker) if is_maker(maker) else {}


def has_a_default(maker: Any, name: str) -> bool:
    """Say whether a class or a function takes this keyword, and has a value of its own for it."""
    parameter = parameters(maker).get(name)
    return parameter is not None and parameter.default is not parameter.empty


@functools.lru_cache(64)
def _parameters(maker: Any) -> Mapping[str, inspect.Parameter]:
    for evaluate_annotations in True, False:
        with contextlib.suppress(Exception):
            return inspect.signature(maker, eval_str=evaluate_annotations).parameters
    return {}


class Range(NamedTuple):
    """This is what a type from agents/ranges.py says."""

    kind: type
    needed: str
    test: Callable[[float], bool]


def typed(maker: Any, arguments: Mapping[str, Any], flag: str) -> dict[str, Any]:
    """Give each argument the type that its annotation or its default shows, and check its range."""
    takes = parameters(maker)
    converted = {}
    for key, value in arguments.items():
        try:
            converted[key] = _typed(value, takes.get(key))
        except ValueError as needed:
            raise UserError(f"{flag} {key} must be {needed}, not {value!r}") from None
    return converted


def _typed(value: Any, parameter: inspect.Parameter | None) -> Any:
    annotation = parameter.annotation if parameter else None
    default = parameter.default if parameter else None
    if allowed := _range_in(annotation):
        return _within(value, allowed)

    # An annotation is binding. The type of a default is only a hint at how to read a text.
    is_annotated = annotation in (bool, int, float, str)
    kind = annotation if is_annotated else type(default)
    if kind is str:
        return str(value) if isinstance(value, numbers.Real) else value
    if kind is bool and (is_annotated or isinstance(value, str)):
        return switch(value)
    if kind in (int, float):
        number = _number(value, wants_whole=annotation is int)
        if not math.isnan(number):
            return number
        if is_annotated and isinstance(value, str | tuple):
            raise ValueError("a number")
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return switch(value)
    return value


def _range_in(annotation: Any) -> Range | None:
    attached = list(getattr(annotation, "__metadata__", []))
    if len(attached) < 2 or not callable(attached[1]):
        return None
    return Range(annotation.__origin__, needed=attached[0], test=attached[1])


def _within(value: Any, allowed: Range) -> Any:
    number = _number(value, wants_whole=allowed.kind is int)
    is_right_kind = allowed.kind is not int or isinstance(number, int)
    if math.isnan(number) or not (is_right_kind and allowed.test(number)):
        raise ValueError(allowed.needed)
    return number


def _number(value: Any, wants_whole: bool) -> Any:
    """Return the number in a value, or NaN. With `wants_whole`, 4.0 becomes 4."""
    number = as_number(value)
    return int(number) if wants_whole and float(number).is_integer() else number
