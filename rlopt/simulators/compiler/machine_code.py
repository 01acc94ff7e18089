"""This module completes the functions that were written, and has LLVM compile them."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from rlopt.simulators.compiler.flow import TURNS
from rlopt.simulators.compiler.memory import TOP
from rlopt.simulators.compiler.writer import current, write

FINISHED = -1  # A function returns this, or else the number of the place where it gave up.


def function_text(name: str, parameters: str, write_body: Callable[[], None]) -> str:
    """Return the definition of a function. `%memory`, `%rng` and `%spare_rng` must be given it."""
    writer = current()
    writer.lines = []
    writer.slots = [f"{slot.address} = alloca i64" for slot in (TOP, TURNS)]
    writer.variables = {}
    write_body()
    write(f"ret i64 {FINISHED}")
    exits = [f"give_up{number}:\nret i64 {number}" for number in writer.places.values()]
    heading = f"define i64 @{name}({parameters}) nounwind {{"
    return "\n".join([heading, *writer.slots, *writer.lines, *exits, "}"])


def start_afresh() -> None:
    """Write the start of a step, which has all the scratch space to itself."""
    TOP.put(0)
    TURNS.put(0)


class _Library(JITCodeLibrary):
    """Numba optimizes a module three times over. Once is enough here, and takes half the time."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = False
        options.loop_interleaving = False
        builder = binding.create_pass_builder(self.codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


@functools.cache
@global_compiler_lock
def library_of(text: str) -> Any:
    """Compile a module. `get_pointer_to_function` then gives the address of each function."""
    codegen = cpu_target.target_context.codegen()
    library = _Library(codegen, hashlib.sha256(text.encode()).hexdigest())
    module = binding.parse_assembly(text)
    empty = library.create_ir_module("empty")
    module.triple = empty.triple
    module.data_layout = empty.data_layout
    module.verify()
    for function in module.functions:  # LLVM would end the process if one of these were missing.
        is_from_c = function.is_declaration and not function.name.startswith("llvm.")
        if is_from_c and not binding.address_of_symbol(function.name):
            raise LookupError(f"the C library has no `{function.name}`")
    library.add_llvm_module(module)
    library.finalize()
    return library
