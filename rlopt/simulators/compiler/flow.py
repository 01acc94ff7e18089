"""This module follows every path through one call of a function: its branches and its loops."""

import functools
import inspect
import operator
import sys
from collections import defaultdict

from rlopt.simulators.compiler import paths, scalars, sequences
from rlopt.simulators.compiler.bytecode import Instruction, listing_of
from rlopt.simulators.compiler.instructions import YIELDED, Frame
from rlopt.simulators.compiler.memory import Slot
from rlopt.simulators.compiler.paths import STACK, Meeting, Path
from rlopt.simulators.compiler.values import (
    INT,
    LONG,
    UNBOUND,
    Array,
    Cell,
    Cursor,
    Either,
    Number,
    Range,
    Run,
    Value,
    content_of,
)
from rlopt.simulators.compiler.writer import (
    Condition,
    GivesUp,
    Place,
    Unsupported,
    begin,
    branch,
    current,
    giving_up,
    jump,
    negation,
    new_label,
    require,
)

Arrivals = list[tuple[int, Path]]  # paths, each with the index of its next instruction

MOST_LINES = 100_000  # of LLVM's language. More would take too long to compile.
MOST_UNROLLED = 2500  # lines, beyond which a loop stays a loop if it can
MOST_PASSES = 12  # over a loop's body, to find out what its variables can hold
MOST_TURNS = 10**8  # of all loops in one step. Python plays a longer one, since Ctrl-C stops that.
TURNS = Slot(INT, "%turns", "")

# A function that has one of these is refused, even where only plain Python would reach it.
REFUSED = {
    "PUSH_EXC_INFO": "compiled code has no `try` or `with`",
    "STORE_ATTR": "compiled code remembers nothing but the state",
    "STORE_GLOBAL": "compiled code remembers nothing but the state",
}


class Flow:
    def __init__(self, frame: Frame, is_users: bool) -> None:
        self.frame = frame
        self.is_users = is_users  # Otherwise it is a function from `library/`.
        self.listing = listing_of(frame.code)
        self.end = len(self.listing.instructions)

    def result(self, arguments: dict[str, Value]) -> Value:
        """Translate the call. Return what the function returns, or all that a generator gives."""
        for instruction in self.listing.instructions:
            if instruction.name in REFUSED:
                self._note(instruction)
                raise Unsupported(REFUSED[instruction.name])
        writer = current()
        for name, value in (arguments | {YIELDED: ()}).items():
            writer.variables[Cell(self.frame.serial, name)] = value
        returning = self._region(-1, self.end - 1, [(0, self._paused())])
        if not returning:
            begin(new_label())  # The caller ends a block, though nothing leads to this one.
            raise GivesUp
        self._resume(self._merged(self.end, [path for _, path in returning]))
        writer.variables.pop(Cell(self.frame.serial, YIELDED))
        return self.frame.stack.pop()

    def _region(self, first: int, last: int, arrivals: Arrivals) -> Arrivals:
        """Follow paths while they are after the instruction `first`, and not after `last`.

        The earliest path always goes first, so all that lead to an instruction meet there.
        """
        waiting: dict[int, list[Path]] = defaultdict(list)
        leaving: Arrivals = []
        while True:
            for target, path in arrivals:
                if first < target <= last:
                    waiting[target].append(path)
                else:
                    leaving.append((target, path))
            if not waiting:
                return leaving
            at = min(waiting)
            path = self._merged(at, waiting.pop(at))
            arrivals = self._loop(at, path) if at in self.listing.loops else self._block(at, path)

    def _tidied(self, at: int, path: Path) -> Path:
        return paths.tidied(path, self.frame.serial, self.listing.needed[at] | {YIELDED})

    def _merged(self, at: int, arrived: list[Path]) -> Path:
        if len(arrived) == 1 and at != self.end:
            return arrived[0]
        arrived = [self._tidied(at, path) for path in arrived]
        return paths.merged(arrived) if len(arrived) > 1 else arrived[0]

    def _loop(self, first: int, path: Path) -> Arrivals:
        """Write a short loop out turn by turn, so that its index is known in each."""
        writer = current()
        start = len(writer.lines)
        leaving = self._unrolled(first, path, MOST_UNROLLED)
        if leaving is not None:
            return leaving
        try:
            del writer.lines[start:]
            return self._real_loop(first, self._tidied(first, path))
        except Exception:  # The body may need to know its index, however long that makes it.
            del writer.lines[start:]
            leaving = self._unrolled(first, path, MOST_LINES)
            if leaving is None:
                raise
            return leaving

    def _unrolled(self, first: int, path: Path, most_lines: int) -> Arrivals | None:
        """Return None if the turns are not known, or if they would take too many lines."""
        lines = current().lines
        start = len(lines)
        leaving: Arrivals = []
        while (count := self._turns_to_unroll(first, path)) is not None:
            before = len(lines)
            again, left = self._one_turn(first, path)
            leaving += left
            if not again:
                return leaving
            if before - start + count * (len(lines) - before) > most_lines:
                break
            path = self._merged(first, again)
        return None

    def _turns_to_unroll(self, first: int, path: Path) -> int | None:
        """Return how many turns are left, if that is known and they are few."""
        if self.listing.instructions[first].name != "FOR_ITER":
            return None
        cursor = path.variables[STACK][-1]
        if not isinstance(cursor, Cursor) or isinstance(cursor.position, Number):
            return None
        current().variables = path.variables
        source = content_of(cursor.source)
        count = sequences.known_length(source)
        is_in_memory = isinstance(source, Array | Run | Range)
        most = 3 if is_in_memory and not self.is_users else LONG
        return count - cursor.position if count is not None and count <= most else None

    def _real_loop(self, first: int, entry: Path) -> Arrivals:
        """Write the body again, until its variables' forms fit all that they hold at its end."""
        lines = current().lines
        start = len(lines)
        form = entry.variables
        if self.listing.instructions[first].name == "FOR_ITER":  # This spares one pass.
            *below, cursor = form[STACK]
            if isinstance(cursor, Cursor):
                moved = Cursor(cursor.source, scalars.an_int("0"))
                form = paths.widened(form, Path("", form | {STACK: (*below, moved)}))
        for _ in range(MOST_PASSES):
            top = Meeting(form, entry.variables)
            top.admit(entry)
            again, leaving = self._one_turn(first, self._counted(top.onwards()))
            again = [self._tidied(first, path) for path in again]
            wider = functools.reduce(paths.widened, again, form)
            if paths.are_identical(wider, form):
                for path in again:
                    top.admit(path)
                return leaving
            form = wider
            del lines[start:]
        self._note(self.listing.instructions[first])
        raise Unsupported("a variable holds too many kinds of thing in this loop")

    def _counted(self, path: Path) -> Path:
        """Count a turn of one of the user's loops, which might never end."""
        if not self.is_users:
            return path
        self._resume(path)
        turns = scalars.plus(TURNS.get(), 1)
        TURNS.put(turns)
        require(scalars.less(turns, MOST_TURNS))
        return self._paused()

    def _one_turn(self, first: int, path: Path) -> tuple[list[Path], Arrivals]:
        """Return the paths that go round again, and those that leave the loop."""
        arrivals = self._region(first, self.listing.loops[first], self._block(first, path))
        again = [path for target, path in arrivals if target == first]
        return again, [(target, path) for target, path in arrivals if target != first]

    def _block(self, at: int, path: Path) -> Arrivals:
        """Translate instructions, up to one that jumps or that a jump leads to."""
        if len(current().lines) > MOST_LINES:
            raise Unsupported("this is too much code to compile")
        self._resume(path)
        while True:
            arrivals = self._instruction(at)
            if arrivals is not None:
                return arrivals
            at += 1
            if at in self.listing.targets:
                return [(at, self._paused())]

    def _instruction(self, at: int) -> Arrivals | None:
        """Translate one instruction. Return None if the one path simply goes on."""
        stack = self.frame.stack
        instruction = self.listing.instructions[at]
        for depth, value in enumerate(stack):
            if isinstance(value, Either):
                return self._for_each_option(at, depth, value)
        self._note(instruction)
        try:
            if instruction.target is not None:
                return self._jump(at, instruction.name, instruction.target)
            if instruction.name == "RETURN_VALUE":
                return self._return()
            self._straight(instruction)
        except GivesUp:
            jump(giving_up())
            return []
        return None

    def _straight(self, instruction: Instruction) -> None:
        method = getattr(self.frame, instruction.name.lower(), None)
        if method is None:
            raise Unsupported("compiled code cannot do this")
        method(instruction.argument)
        if self.frame.stack:
            require(self.frame.stack[-1] is not UNBOUND)

    def _for_each_option(self, at: int, depth: int, either: Either) -> Arrivals:
        """Translate an instruction once for each thing that a value on the stack may be."""
        arrivals: Arrivals = []
        for index, option in enumerate(either.options):
            is_last = index == len(either.options) - 1
            chosen, others = self._fork(is_last or scalars.equal(either.choice, index))
            if chosen:
                self._resume(chosen)
                self.frame.stack[depth] = option
                arrivals += self._with_option(at, option)
            if not others:
                break
            self._resume(others)
        return arrivals

    def _with_option(self, at: int, option: Value) -> Arrivals:
        if option is not UNBOUND:
            try:
                arrivals = self._instruction(at)
                return [(at + 1, self._paused())] if arrivals is None else arrivals
            except Unsupported:
                if option is not None:  # The code has usually tested for None before it gets here.
                    raise
        jump(giving_up())
        return []

    def _jump(self, at: int, name: str, target: int) -> Arrivals:
        frame = self.frame
        if name == "JUMP":
            return [(target, self._paused())]
        if name == "FOR_ITER":
            return self._next_item(at, target)
        if not name.startswith(("POP_JUMP_IF", "JUMP_IF")):
            raise Unsupported("compiled code cannot do this")
        value = frame.stack.pop()
        test = frame.call(operator.is_, value, None) if "NONE" in name else frame.call(bool, value)
        holds = scalars.nonzero(test)
        taken, passed = self._fork(negation(holds) if "FALSE" in name or "NOT" in name else holds)
        if taken and name.endswith("OR_POP"):
            taken.variables[STACK] += (value,)
        return [(index, path) for index, path in [(target, taken), (at + 1, passed)] if path]

    def _next_item(self, at: int, target: int) -> Arrivals:
        cursor = sequences.start_loop(self.frame.stack.pop())
        going, finished = self._fork(scalars.less(cursor.position, sequences.length(cursor.source)))
        arrivals = []
        if finished:
            if sys.version_info >= (3, 12):  # Another instruction takes the iterator away.
                finished.variables[STACK] += (None,)
            arrivals.append((target, finished))
        if going:
            self._resume(going)
            try:
                self.frame.push(Cursor(cursor.source, scalars.plus(cursor.position, 1)))
                self.frame.push(sequences.item(cursor.source, cursor.position))
                arrivals.append((at + 1, self._paused()))
            except GivesUp:
                jump(giving_up())
        return arrivals

    def _return(self) -> Arrivals:
        frame = self.frame
        is_a_generator = frame.code.co_flags & inspect.CO_GENERATOR
        yielded = current().variables[Cell(frame.serial, YIELDED)]
        frame.stack = [yielded if is_a_generator else frame.stack[-1]]
        return [(self.end, self._paused())]

    def _fork(self, condition: Condition) -> tuple[Path | None, Path | None]:
        """Return the path on which a condition holds, and the one on which it does not."""
        if isinstance(condition, bool):
            return (self._paused(), None) if condition else (None, self._paused())
        holds, fails = branch(condition)
        return self._path(holds), self._path(fails)

    def _paused(self) -> Path:
        path = self._path(new_label())
        jump(path.label)
        return path

    def _path(self, label: str) -> Path:
        return Path(label, current().variables | {STACK: tuple(self.frame.stack)})

    def _resume(self, path: Path) -> None:
        begin(path.label)
        current().variables = dict(path.variables)
        self.frame.stack = list(current().variables.pop(STACK))

    def _note(self, instruction: Instruction) -> None:
        current().is_in_users_code = self.is_users
        if self.is_users:
            current().place = Place(self.frame.code.co_filename, instruction.line)
