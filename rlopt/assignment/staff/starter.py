"""Make the starter code from the real source, so that the two cannot drift apart."""

import ast
from pathlib import Path
from typing import Any

from rlopt.assignment.child.importer import REST
from rlopt.assignment.staff import excerpts
from rlopt.assignment.staff.config import Course
from rlopt.assignment.tasks import GIVEN, OPTIMIZERS, TASKS, files_of, solution_file

ROOT = Path(__file__).parents[3]
STAFF_ONLY = ("rlopt/course.py", "rlopt/assignment/staff/")
SHIPPED = ("agents/*.py", "rlopt/**/*")
RELATED = {"rlopt/more_optimizers.py"}
ALWAYS_DENSE = "return False  # In the assignment, `score` is to get only NumPy arrays."
AGENTS_INIT = (
    '"""The learner. This file keeps any other package called `agents` out of its way."""\n'
)


def source_code() -> dict[str, bytes]:
    """Every file of the two packages, by its path."""
    paths = {path.relative_to(ROOT): path for pattern in SHIPPED for path in ROOT.glob(pattern)}
    # Beside an installed rlopt, agents/ may also hold another distribution's files.
    installed = _installed_files()
    return {"agents/__init__.py": AGENTS_INIT.encode()} | {
        name.as_posix(): path.read_bytes()
        for name, path in sorted(paths.items())
        if path.is_file()
        and not any(part.startswith((".", "__pycache__")) for part in name.parts)
        and path.suffix not in (".pyc", ".orig", ".bak", ".py~")
        and (not installed or name.as_posix() in installed)
    }


def starter_code(course: Course) -> dict[str, bytes]:
    """Return the packages as a student gets them. A task is set, kept for later, or given.

    One of rlopt's files with a task to do is an excerpt, and its name with `REST` has the rest.
    """
    source = source_code()
    files = {name: code for name, code in source.items() if not name.startswith(STAFF_ONLY)}
    tasks = course.set_tasks()
    withheld = course.withheld()
    built_in = {name: task for name, task in TASKS.items() if name in course.included}

    def edit(file: str, change: Any, *arguments: str) -> None:
        text = files[file].decode().replace("\r\n", "\n")
        files[file] = change(text, *arguments).encode()

    files |= {task.file: source[solution_file(task)] for task in built_in.values()}
    files |= {
        own.task.file: own.stub_source().encode() for k, own in course.own.items() if k in tasks
    }
    for name, task in (built_in | tasks).items():
        if name in tasks:
            message = f"the task '{name}' is not done: write {task.block} in {task.file}"
            edit(task.file, replace_body, task.block, _raising(message))
        elif name in withheld:
            edit(task.file, _withheld, task.block, f"'{name}' belongs to a later assignment")
        else:
            edit(task.file, _given, task.block)
    if any(TASKS[name].file == OPTIMIZERS for name in TASKS.keys() & {*tasks, *withheld}):
        for file in files.keys() & RELATED:
            edit(file, _without_rules)
    if "score" in tasks:
        edit("agents/shortcuts.py", replace_body, "sparse_is_quicker", ALWAYS_DENSE)
    if "natural" in tasks:
        natural = files[TASKS["natural"].file].decode()
        files["agents/conjugate.py"] = excerpts.solver_module(natural).encode()

    shown = [name for name in built_in if name not in withheld]
    shown += [TASKS[name].builds_on for name in shown if TASKS[name].builds_on]
    for file in excerpts.FILES.keys() & files_of(tasks):
        names = [TASKS[name].block.split(".")[0] for name in shown if TASKS[name].file == file]
        excerpt, rest = excerpts.split(file, files[file].decode(), names)
        files[file] = excerpt.encode()
        files[file + REST] = rest.encode()
    return files


def _raising(message: str) -> str:
    return f'raise NotImplementedError(\n    "{message}"\n)'


def _given(text: str, block: str) -> str:
    lines, indent = text.split("\n"), " " * find_block(text, block).body[0].col_offset
    lines.insert(body_lines(text, block).start, indent + GIVEN)
    return "\n".join(lines)


def _withheld(text: str, block: str, message: str) -> str:
    """With neither its code nor the formulas in its docstrings."""
    text = replace_body(text, block, _raising(message))
    for name in {block, block.split(".")[0]}:
        node, lines = find_block(text, name), text.split("\n")
        if ast.get_docstring(node):
            first = node.body[0]
            lines[first.lineno - 1 : first.end_lineno] = [
                " " * first.col_offset + '"""For later."""'
            ]
        text = "\n".join(lines)
    return text


def _without_rules(text: str) -> str:
    """Other optimizers contain the tasks' rules, so only their names and settings stay."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef) and ast.get_docstring(node):
            node.body[0] = ast.parse('"Not part of this handout."').body[0]
        elif isinstance(node, ast.FunctionDef):
            node.body = ast.parse(_raising("this optimizer is not part of the handout")).body
    return ast.unparse(tree) + "\n"


def find_block(text: str, block: str) -> Any:
    """The syntax tree of a function, or of `Class.method`."""
    node: Any = ast.parse(text)
    for name in block.split("."):
        (node,) = (child for child in node.body if getattr(child, "name", None) == name)
    return node


def body_lines(text: str, block: str) -> slice:
    """The lines of a function after its docstring, with any comments before and after the code."""
    node, lines = find_block(text, block), text.split("\n")
    has_docstring = ast.get_docstring(node) is not None
    start = node.body[0].end_lineno if has_docstring else node.body[0].lineno - 1
    while not has_docstring and lines[start - 1].strip()[:1] in ("#", ""):
        start -= 1
    end = node.end_lineno
    while lines[end].startswith(" " * node.body[0].col_offset + "#"):
        end += 1
    return slice(start, end)


def replace_body(text: str, block: str, body: str) -> str:
    lines, indent = text.split("\n"), " " * find_block(text, block).body[0].col_offset
    lines[body_lines(text, block)] = [indent + line for line in body.split("\n")]
    return "\n".join(lines)


def _installed_files() -> set[str]:
    """What the wheel put here, or nothing if this is a checkout."""
    from importlib.metadata import distributions

    found = distributions(name="rlopt-lab", path=[str(ROOT)])
    return {file.as_posix() for distribution in found for file in distribution.files or []}
