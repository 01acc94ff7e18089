"""Load one student's files so that a fault costs only the task that it is in."""

import ast
import contextlib
import importlib.util
import re
import sys
import threading
from collections.abc import Iterable, Iterator

from rlopt.assignment.child.probing import PACKAGES, Outcome, Probe
from rlopt.assignment.isolation import SECONDS_TO_START, Call, Child, Stopped
from rlopt.assignment.tasks import Task, module_of

SECONDS_TO_SEARCH = 5
DECLARES_AN_ENCODING = re.compile(rb"[ \t]*#.*coding[:=]")
_PARSING = threading.Lock()

# These errors say that a module lacks a name, or that there is no such module in agents/.
MISSING_NAME = re.compile(
    r"(?:ImportError: cannot import name '\w+' from|AttributeError: module) '([\w.]+)'"
)
MISSING_MODULE = "ModuleNotFoundError: agents/"


class TaskRunner:
    """This runs one student's tasks in a child process.

    A task that hangs, crashes or has a syntax error costs only itself, and a file that cannot be
    imported costs only its own tasks.
    """

    def __init__(
        self,
        files: dict[str, bytes],
        starter: dict[str, str],
        tasks: Iterable[Task],
        seconds: float,
        user: str | None,
    ) -> None:
        self.seconds = seconds
        self.user = user
        self.starter = starter
        self.files = dict(files)
        for task in tasks:
            if task.file in files:
                self.files[task.file] = _isolate_syntax_error(self.files[task.file], task)
        self.child: Child | None = None
        self.loaded: tuple[str, bool] | None = None  # what the child imported last
        self.import_errors: dict[tuple[str, bool], str] = {}  # why a file cannot be imported
        self.missing_imports: dict[Task, str] = {}  # the error, if a task wants code that is absent

    def run(self, task: Task, probes: list[Probe]) -> list[Outcome]:
        """Return the task's outcome on each probe.

        The other tasks' files are taken as handed out, unless this one needs the student's.
        """
        calls = [("call", module_of(task.file), task.block, probe) for probe in probes]
        if task.file not in self.files:
            raise Stopped(f"{task.file} is missing")
        outcomes: list[Outcome] = []
        errors: list[str] = []
        for with_all_files in False, True:
            if import_error := self._load(task.file, with_all_files):
                errors.append(import_error)  # the first try's stay, since nothing has cured them
            else:
                outcomes = self._ask(calls, self.seconds)
                errors = [outcome.error for outcome in outcomes]
            if not any(_may_need_other_files(task, error) for error in errors):
                break
        if missing := next(filter(self._is_missing_import, errors), None):
            self.missing_imports[task] = missing
        if import_error:
            raise Stopped(f"{task.file} cannot be imported: {import_error}")
        return outcomes

    def near_miss(self, task: Task, probes: list[Probe], right: list[list[Outcome]]) -> str:
        """A hint at a small change that would make the task right. This tells the child answers."""
        with contextlib.suppress(Stopped):
            self.run(task, probes[:1])
            call = "search", module_of(task.file), task.block, probes, right
            (outcome,) = self._ask([call], SECONDS_TO_SEARCH)
            return "" if outcome.raised else outcome.error
        return ""

    def close(self) -> None:
        if self.child:
            self.child.close()
        self.child, self.loaded = None, None

    def _is_missing_import(self, error: str) -> bool:
        """Tell whether the error comes of asking the handout's code for something that it lacks.

        Another release's handout may have had it. A module that a release has dropped looks just
        like one that the student forgot to hand in, so both count.
        """
        if match := MISSING_NAME.match(error):
            return match[1] in map(module_of, self.starter)
        return error.startswith(MISSING_MODULE)

    def _load(self, file: str, with_all_files: bool) -> str:
        wanted = file, with_all_files
        if wanted != self.loaded and wanted not in self.import_errors:
            files = {name: text.encode() for name, text in self.starter.items()}
            for name, content in self.files.items():
                if with_all_files or name == file or name not in files:
                    files[name] = content
            texts = {name: content.decode("latin-1") for name, content in files.items()}
            try:
                self._preload()
                (outcome,) = self._ask([("load", module_of(file), texts)], 2 * self.seconds)
                self.loaded = wanted
                if outcome.raised:
                    self.import_errors[wanted] = outcome.error
            except Stopped as reason:
                self.import_errors[wanted] = str(reason)
        return self.import_errors.get(wanted, "")

    def _preload(self) -> None:
        """Importing SciPy or pyplot takes seconds, and they are not the student's."""
        if self.loaded is None:
            statements = sorted({s for code in self.files.values() for s in _libraries(code)})
            with contextlib.suppress(Stopped):
                self._ask([("preload", statements)], SECONDS_TO_START)

    def _ask(self, calls: list[Call], seconds: float) -> list[Outcome]:
        self.child = self.child or Child(self.user)
        try:
            return self.child.ask(calls, seconds)
        except Stopped:
            self.close()
            raise


def _may_need_other_files(task: Task, error: str) -> bool:
    """Tell whether the error may come of using another task's file."""
    if error.startswith("NotImplementedError: the task"):
        return f"write {task.block} in" not in error
    return error.startswith(("ImportError", "AttributeError: module 'agents"))


def parse(code: bytes) -> ast.Module:
    """One at a time: on some releases of Python 3.11, two threads in `ast.parse` make it fail."""
    with _PARSING:
        return ast.parse(code)


def _libraries(code: bytes) -> Iterator[str]:
    """Yield the file's import statements for anything but Python's and the handout's modules."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in ast.walk(parse(code)):
            if isinstance(node, ast.Import):
                yield from (
                    f"import {alias.name}" for alias in node.names if _is_library(alias.name)
                )
            elif isinstance(node, ast.ImportFrom) and not node.level and _is_library(node.module):
                yield ast.unparse(node)


def _is_library(module: str | None) -> bool:
    return str(module).split(".")[0] not in (*sys.stdlib_module_names, *PACKAGES)


def _isolate_syntax_error(code: bytes, task: Task) -> bytes:
    """Return the file, with this task's function made to raise its own syntax error if called."""
    lines = code.splitlines()
    place = block_lines(lines, task.block)
    if not lines[place] or _syntax_error(code) is None:
        return code
    heading = lines[place.start]
    indent = heading[: len(heading) - len(heading.lstrip())]
    # The lines above are left blank, apart from one that declares the file's encoding.
    above = [line if DECLARES_AN_ENCODING.match(line) else b"" for line in lines[: place.start]]
    if indent:
        above[-1:] = [b"if 1:"]
    if not (error := _syntax_error(b"\n".join(above + lines[place]))):
        return code
    name = task.block.split(".")[-1].encode()
    stub = b"%sdef %s(*_): raise SyntaxError(%a)" % (indent, name, error)
    lines[place] = [stub] + [b""] * (len(lines[place]) - 1)
    return b"\n".join(lines)


def block_lines(lines: list[bytes], block: str) -> slice:
    """The lines of a function or of `Class.method`, found without parsing."""
    start, stop = 0, len(lines)
    for name in block.encode().split(b"."):
        opening = re.compile(rb"([ \t]*)(?:def|class) +%s\b" % name)
        found = [(len(m[1]), n) for n in range(start, stop) if (m := opening.match(lines[n]))]
        depth, start = min(found, default=(0, stop))
        other = re.compile(rb"\s{0,%d}(def |class |@)|[A-Z_]+ *[:=]|import |from |if __" % depth)
        stop = next((n for n in range(start + 1, stop) if other.match(lines[n])), stop)
    return slice(start, stop)


def _syntax_error(code: bytes) -> str | None:
    try:
        importlib.util.decode_source(code)  # Only some releases of Python look inside comments.
    except (SyntaxError, UnicodeError):
        return "this is not UTF-8 text: save the file with the UTF-8 encoding"
    try:
        parse(code)
    except SyntaxError as error:
        return f"{error.msg}, at line {error.lineno}"
    except (ValueError, RecursionError, MemoryError):
        pass  # the child will say what is wrong with the file
    return None
