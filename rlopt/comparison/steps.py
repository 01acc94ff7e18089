"""A stage of a comparison is a generator, which yields the runs it needs and is sent their results.

So many stages can share the workers, and none of them needs to know how runs are made or saved.
"""

from collections.abc import Callable, Generator, Hashable, Mapping
from typing import Any, TypeVar

Result = TypeVar("Result")
Name = TypeVar("Name", bound=Hashable)

Steps = Generator[list[Any], list[Any], Result]  # yields keys or queries, and is sent the answers
Answer = Callable[[list[Any]], Mapping[Any, Any]]  # runs whichever of those are still missing


def interleaved(pending: Mapping[Name, Steps[Result]], answer: Answer) -> dict[Name, Result]:
    """Take all the stages to their ends together, and return what each came to."""
    results: dict[Name, Result] = {}
    wanted = {name: next(steps) for name, steps in pending.items()}
    while wanted:
        answers = answer([key for keys in wanted.values() for key in keys])
        for name in list(wanted):
            try:
                wanted[name] = pending[name].send([answers[key] for key in wanted[name]])
            except StopIteration as end:
                results[name] = end.value
                del wanted[name]
    return results
