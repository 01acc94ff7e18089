"""This module translates a call of any function, by finding out what kind of function it is."""

import inspect
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from rlopt.simulators.compiler import outside
from rlopt.simulators.compiler.flow import Flow
from rlopt.simulators.compiler.instructions import Frame
from rlopt.simulators.compiler.values import (
    Function,
    Generator,
    Method,
    Table,
    Value,
    new_reference,
)
from rlopt.simulators.compiler.writer import Unsupported, current

Callee = TypeVar("Callee", bound=Callable[..., Any])

MOST_DEPTH = 40  # of calls within calls

# A primitive is called during the translation, with stand-ins, and writes instructions itself.
# A replacement is plain Python, and is translated like the user's own code.
PRIMITIVES: dict[Any, Callable[..., Value]] = {}
REPLACEMENTS: dict[Any, Callable[..., Any]] = {}
ANY_OTHER = object()  # This stands for every function that has neither.


def primitive(*originals: Any) -> Callable[[Callee], Callable[..., Any]]:
    """Declare that the decorated function translates calls of these, and of itself.

    So a replacement may call it with what are, in its own terms, real arrays and lists.
    """

    def register(function: Callee) -> Callee:
        PRIMITIVES.update(dict.fromkeys((*originals, function), function))
        return function

    return register


def replaces(*originals: Any) -> Callable[[Callee], Callee]:
    """Declare that the decorated function is to be translated in place of these."""

    def register(function: Callee) -> Callee:
        REPLACEMENTS.update(dict.fromkeys(originals, function))
        return function

    return register


def call(function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """Translate a call, and return its result."""
    if isinstance(function, Method):
        return call(function.function, function.owner, *arguments, **keywords)
    if isinstance(function, Hashable):
        if function in PRIMITIVES:
            return PRIMITIVES[function](*arguments, **keywords)
        function = REPLACEMENTS.get(function, function)
    if outside.is_users_function(function):
        function = outside.as_function(function)
    if not isinstance(function, Function):
        return PRIMITIVES[ANY_OTHER](function, *arguments, **keywords)
    named = _by_name(function, arguments, keywords)
    if function.code.co_flags & inspect.CO_GENERATOR:
        generator = Generator(function, Table(tuple(named), tuple(named.values())))
        return new_reference(generator, is_a_list=False)
    return run(function, named)


def run(function: Function, arguments: dict[str, Value]) -> Value:
    """Translate a function's body in the place where it is called."""
    writer = current()
    if writer.depth == MOST_DEPTH:
        raise Unsupported("a compiled function cannot go on calling itself")
    is_users = not function.globals.get("__name__", "").startswith("rlopt.simulators.")
    place = writer.place
    was_in_users_code = writer.is_in_users_code
    writer.depth += 1
    try:
        result = Flow(Frame(function, call), is_users).result(arguments)
    finally:
        writer.depth -= 1
    writer.place = place
    writer.is_in_users_code = was_in_users_code
    return result


def _by_name(
    function: Function, arguments: tuple[Value, ...], keywords: dict[str, Value]
) -> dict[str, Value]:
    """Give each parameter its argument."""
    code = function.code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    positional = names[: code.co_argcount]
    given = dict(zip(positional, arguments))
    takes_more = code.co_flags & inspect.CO_VARARGS
    may_be_named = set(names[code.co_posonlyargcount :]) - given.keys()
    defaults = dict(zip(reversed(positional), reversed(function.defaults)))
    defaults.update(zip(function.keyword_defaults.keys, function.keyword_defaults.values))
    named = defaults | given | keywords
    fits = keywords.keys() <= may_be_named and named.keys() == set(names)
    has_too_many = len(arguments) > len(positional) and not takes_more
    if not fits or has_too_many or code.co_flags & inspect.CO_VARKEYWORDS:
        raise Unsupported("compiled code cannot make a call with these arguments")
    if takes_more:
        named[code.co_varnames[len(names)]] = arguments[len(positional) :]
    return named
