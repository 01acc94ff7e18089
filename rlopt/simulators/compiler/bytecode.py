"""This module reads a function's bytecode, in a form that is the same for Python 3.11 to 3.14."""

import dis
import functools
import operator
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

IGNORED = {"RESUME", "NOP", "NOT_TAKEN", "PRECALL", "EXTENDED_ARG", "MAKE_CELL", "COPY_FREE_VARS"}
SYNONYMS = {
    "JUMP_FORWARD": "JUMP",
    "JUMP_BACKWARD": "JUMP",
    "LOAD_FAST_CHECK": "LOAD_FAST",
    "LOAD_SMALL_INT": "LOAD_CONST",
    "CALL": "CALL_FUNCTION",
    "POP_ITER": "POP_TOP",
    "LOAD_ASSERTION_ERROR": "RAISE_VARARGS",
    "BUILD_CONST_KEY_MAP": "BUILD_KEYED_MAP",
}
SYMBOLS = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
    "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne", "[]": "getitem",
}  # fmt: skip

# These instructions only apply a function to so many values from the top of the stack.
APPLICATIONS: dict[str, tuple[Any, int]] = {
    "UNARY_NEGATIVE": (operator.neg, 1),
    "UNARY_POSITIVE": (operator.pos, 1),
    "UNARY_INVERT": (operator.invert, 1),
    "UNARY_NOT": (operator.not_, 1),
    "TO_BOOL": (bool, 1),
    "LIST_TO_TUPLE": (tuple, 1),
    "BINARY_SUBSCR": (operator.getitem, 2),
}
ENDINGS = "JUMP", "RETURN_VALUE", "RAISE_VARARGS", "RERAISE"  # The next one does not follow these.


class Instruction(NamedTuple):
    name: str
    argument: Any
    line: int
    target: int | None = None  # the index of the instruction that it may jump to


@dataclass(frozen=True)
class Listing:
    instructions: list[Instruction]
    targets: set[int]
    loops: dict[int, int]  # the index of each loop's last instruction, by that of its first
    needed: list[frozenset[str]]  # the variables that may yet be read, at each index


@functools.lru_cache(1024)
def listing_of(code: CodeType) -> Listing:
    instructions: list[Instruction] = []
    index_at = {}
    line = code.co_firstlineno
    for step in dis.get_instructions(code):
        index_at[step.offset] = len(instructions)
        line = (step.positions and step.positions.lineno) or line
        offset = step.argval if step.opcode in dis.hasjrel else None
        for name, argument in _plain(step, code):
            if name == "CALL_FUNCTION" and instructions[-1].name == "KW_NAMES":
                instructions[-1] = instructions[-1]._replace(name="LOAD_CONST")
                name = "CALL_KW"  # as from Python 3.13 on
            instructions.append(Instruction(name, argument, line, offset))
    for index, instruction in enumerate(instructions):
        if instruction.target is not None:
            instructions[index] = instruction._replace(target=index_at[instruction.target])
    targets = {step.target for step in instructions if step.target is not None}
    _skip_messages(instructions)
    return Listing(instructions, targets, _loops(instructions), _needed(instructions, code))


def _plain(step: dis.Instruction, code: CodeType) -> Iterator[tuple[str, Any]]:
    """Give the names and arguments of the simple instructions that do what this one does."""
    name = step.opname.replace("_BORROW", "").replace("_FORWARD_IF", "_IF")
    name = name.replace("_BACKWARD_IF", "_IF")
    if name == "CALL_INTRINSIC_1":
        name = step.argrepr.removeprefix("INTRINSIC_")
    name = SYNONYMS.get(name, name)
    flags = step.arg or 0
    if name in IGNORED or (name == "END_FOR" and sys.version_info >= (3, 13)):
        return
    if name.count("_FAST") == 2:  # such as STORE_FAST_LOAD_FAST
        first, _, second, _ = name.split("_")
        yield f"{first}_FAST", step.argval[0]
        yield f"{second}_FAST", step.argval[1]
    elif name in APPLICATIONS:
        yield "APPLY", APPLICATIONS[name]
    elif name in ("BINARY_OP", "COMPARE_OP"):
        symbol = step.argrepr if name == "BINARY_OP" else step.argval
        method = SYMBOLS.get(symbol) or "i" + SYMBOLS[symbol.removesuffix("=")]
        yield "APPLY", (getattr(operator, f"__{method}__"), 2)
        if step.argrepr.startswith("bool("):
            yield "APPLY", (bool, 1)
    elif name in ("IS_OP", "CONTAINS_OP"):
        if name == "CONTAINS_OP":
            yield "SWAP", 2
        yield "APPLY", (operator.is_ if name == "IS_OP" else operator.contains, 2)
        if flags:
            yield "APPLY", (operator.not_, 1)
    elif name in ("BINARY_SLICE", "STORE_SLICE"):
        yield "BUILD_SLICE", 2
        yield ("APPLY", (operator.getitem, 2)) if name == "BINARY_SLICE" else ("STORE_SUBSCR", None)
    elif name == "RETURN_CONST":
        yield "LOAD_CONST", step.argval
        yield "RETURN_VALUE", None
    elif name == "KW_NAMES":
        yield name, code.co_consts[flags]
    elif name == "END_FOR":
        yield "POP_TOP", None
    elif name == "LOAD_SUPER_ATTR":
        yield name, step.argval
        if flags & 1:
            yield "PUSH_NULL", None
    elif name in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL"):
        has_flag = name == "LOAD_GLOBAL" or sys.version_info >= (3, 12)
        is_for_a_call = name == "LOAD_METHOD" or (has_flag and flags & 1)
        if is_for_a_call and name == "LOAD_GLOBAL":
            yield "PUSH_NULL", None
        yield name.replace("METHOD", "ATTR"), step.argval
        if is_for_a_call and name != "LOAD_GLOBAL":
            yield "PUSH_NULL", None
    elif name in ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE"):
        yield name, flags
    elif name == "CALL_FUNCTION_EX":
        yield name, bool(flags & 1) or sys.version_info >= (3, 14)
    else:
        yield name, step.argval


def _skip_messages(instructions: list[Instruction]) -> None:
    """Let code that can only lead to a `raise` give up at once. Python will make the message."""
    for index in reversed(range(len(instructions) - 1)):
        name, _, line, target = instructions[index]
        following = [] if name in ENDINGS else [index + 1]
        following += [] if target is None else [target]
        if following and all(instructions[at].name == "RAISE_VARARGS" for at in following):
            instructions[index] = Instruction("RAISE_VARARGS", None, line)


def _loops(instructions: list[Instruction]) -> dict[int, int]:
    loops = {}
    for index, instruction in enumerate(instructions):
        if instruction.target is not None and instruction.target <= index:
            loops[instruction.target] = index
    for first in sorted(loops, reverse=True):  # A loop takes in all of any that starts within it.
        loops[first] = max(last for inner, last in loops.items() if first <= inner <= loops[first])
    return loops


def _needed(instructions: list[Instruction], code: CodeType) -> list[frozenset[str]]:
    """Work backwards from each use of a variable, until nothing more is found."""
    captured = frozenset(code.co_cellvars)
    if "__class__" in code.co_freevars:  # `super()` reads the first argument.
        captured |= set(code.co_varnames[:1])
    needed = [captured] * len(instructions) + [frozenset()]
    before = None
    while needed != before:
        before = list(needed)
        for index in reversed(range(len(instructions))):
            name, argument, _, target = instructions[index]
            later = captured if name in ENDINGS else needed[index + 1]
            if target is not None:
                later |= needed[target]
            if name == "STORE_FAST":
                later -= {argument}
            elif "_FAST" in name:
                later |= {argument}
            needed[index] = later | captured
    return needed
