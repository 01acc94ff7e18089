"""A simulator is translated from its bytecode, so a worker needs nothing but the code itself."""

from types import CodeType

REWRITTEN: dict[CodeType, CodeType] = {}


def rewritten(code: CodeType) -> CodeType:
    return code
