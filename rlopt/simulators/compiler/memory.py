"""This module reads and writes the cells of memory, and loops over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rlopt.simulators.compiler import scalars
from rlopt.simulators.compiler.scalars import Type, plus, times
from rlopt.simulators.compiler.values import (
    INT,
    KINDS,
    Kinds,
    Number,
    Run,
    Value,
    exact_form,
    kinds_of,
)
from rlopt.simulators.compiler.writer import (
    SCRATCH,
    GivesUp,
    begin,
    branch,
    compute,
    current,
    jump,
    new_label,
    new_slot,
    require,
    write,
)


@dataclass(frozen=True)
class Slot:
    """This is a variable of the compiled code, which holds a number of one of these kinds."""

    kinds: Kinds
    address: str
    tag_address: str

    @classmethod
    def new(cls, kinds: Kinds) -> "Slot":
        tag_address = new_slot("i64") if len(kinds) > 1 else ""
        return cls(kinds, new_slot(scalars.llvm_type(kinds)), tag_address)

    def put(self, number: Value) -> None:
        kind = scalars.llvm_type(self.kinds)
        write(f"store {kind} {scalars.register_for(self.kinds, number)}, {kind}* {self.address}")
        if self.tag_address:
            write(f"store i64 {scalars.type_of(number).tag}, i64* {self.tag_address}")

    def get(self) -> Number:
        kind = scalars.llvm_type(self.kinds)
        register = compute(f"load {kind}, {kind}* {self.address}")
        if not self.tag_address:
            return scalars.typed(register, scalars.exactly(*self.kinds))
        return Number(self.kinds, register, compute(f"load i64, i64* {self.tag_address}"))


TOP = Slot(INT, "%top", "")  # the first cell of scratch space that is free


def repeat(count: Value, body: Callable[[Value], None]) -> None:
    """Write the loop `for i in range(count): body(i)`."""
    if not isinstance(count, Number) and count == 1:
        body(0)
        return
    counter = Slot.new(INT)
    counter.put(0)
    top = new_label()
    jump(top)
    begin(top)
    i = counter.get()
    inside, after = branch(str(scalars.less(i, count)))
    begin(inside)
    try:
        body(i)
    except GivesUp:  # So would any other turn. It is simplest to give up even if there is none.
        jump(after)
        begin(after)
        raise
    counter.put(plus(i, 1))
    jump(top)
    begin(after)


def allocate(count: Value) -> Value:
    """Return the address of so many cells of scratch space."""
    address = TOP.get()
    end = plus(address, count)
    require(scalars.at_most(end, SCRATCH))
    TOP.put(end)
    return address


def tabulate(cells: Sequence[float]) -> int:
    """Add these constants to the tables, and return their address."""
    tables = current().tables
    address = SCRATCH + len(tables)
    tables += cells
    return address


def pointer(address: Value, block: str = "%memory") -> str:
    offset = scalars.integer(address)
    return compute(f"getelementptr inbounds double, double* {block}, i64 {offset}")


def is_constant(address: Value, *sizes: Value) -> bool:
    """Say whether an address is known to lie in the tables, and these sizes are known too."""
    if any(isinstance(number, Number) for number in (address, *sizes)):
        return False
    return 0 <= address - SCRATCH < len(current().tables)


def read(address: Value, kind: Type, block: str = "%memory") -> Value:
    """Return the number in a cell, which is known to have this type."""
    if block == "%memory" and is_constant(address) and kind.tag.isdigit():
        return KINDS[int(kind.tag)](current().tables[address - SCRATCH])
    return scalars.from_double(compute(f"load double, double* {pointer(address, block)}"), kind)


def store(address: Value, number: Value, block: str = "%memory") -> None:
    write(f"store double {scalars.double(number)}, double* {pointer(address, block)}")


def read_tagged(address: Value, kinds: Kinds, block: str = "%memory") -> Value:
    """Return the number in a cell, whose tag is in the next cell."""
    if len(kinds) == 1:
        return read(address, scalars.exactly(*kinds), block)
    tag = read(plus(address, 1), scalars.exactly(int), block)
    return read(address, Type(kinds, scalars.integer(tag)), block)


def store_tagged(address: Value, number: Value, block: str = "%memory") -> None:
    store(address, number, block)
    store(plus(address, 1), scalars.an_int(scalars.type_of(number).tag), block)


def cell_of(run: Run, index: Value) -> Value:
    return plus(run.address, times(index, 2))


def as_run(numbers: tuple[Value, ...] | Run) -> Run:
    """Put a tuple of numbers into memory: into the tables, if all of them are known."""
    if isinstance(numbers, Run):
        return numbers
    kinds: Kinds = frozenset().union(*map(kinds_of, numbers))
    if any(isinstance(number, Number) for number in numbers):
        run = Run(allocate(2 * len(numbers)), len(numbers), kinds)
        for index, number in enumerate(numbers):
            store_tagged(cell_of(run, index), number)
        return run
    known = current().known
    key = tuple(map(exact_form, numbers))
    if key not in known:
        cells: list[float] = []
        for number in numbers:
            scalars.require_room_for(number)
            cells += float(number), int(scalars.type_of(number).tag)
        known[key] = Run(tabulate(cells), len(numbers), kinds)
    return known[key]
