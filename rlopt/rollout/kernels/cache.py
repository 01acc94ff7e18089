"""Compile a function, and keep its machine code on disk for as long as that is right."""

import contextlib
import functools
import hashlib
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

from rlopt import simulators


def compiled(function: Any, variant: tuple[Any, ...]) -> Any:
    """`variant` stands for all that the function has captured. The function may allocate nothing,
    and call nothing from Numba's library."""
    # Numba names its cache after the function and watches only the function's own file. A name
    # that covers the variant and every file compiled in keeps the cache from going stale.
    digest = hashlib.sha256(repr(variant).encode() + _sources()).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest[:16]}"
    dispatcher = numba.njit(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        dispatcher._cache = _Cache(function)
    return dispatcher


@functools.cache
def _sources() -> bytes:
    folders = Path(__file__).parent, Path(simulators.__file__).parent
    return b"".join(
        path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))
    )


class _Cache(FunctionCache):
    """A cache only saves time, so one that is damaged or cannot be written must stop nothing."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple()  # the name stands for the rest

    def load_overload(self, *arguments: Any) -> Any:
        # Numba's own first loads its whole library and SciPy's, which is a third of a short run.
        try:
            return self._load_overload(*arguments)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*arguments)
