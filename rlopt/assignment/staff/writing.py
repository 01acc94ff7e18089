"""Find a student's written answers, figures and experiments among the files handed in."""

import contextlib
import html
import json
import re
from pathlib import PurePosixPath

from rlopt.assignment import answers
from rlopt.assignment.choice import CHOICE
from rlopt.assignment.marking import Key
from rlopt.assignment.personal import FIGURE, ID_FILE, RESULTS, number
from rlopt.assignment.staff.archives import FoundFile, is_archive
from rlopt.assignment.staff.submitted_files import SubmittedFiles, plain_name
from rlopt.assignment.workspace import linked_name

PAGES = ".html", ".htm"  # as an LMS saves typed text
NOTEBOOK = "assignment.ipynb"


def take_records(submitted: SubmittedFiles, key: Key) -> dict[str, bytes]:
    """Take the id, the choice and the experiments' files, under their names in the handout."""
    ids = submitted.take(lambda found: plain_name(found) == ID_FILE)
    records = {ID_FILE: ids[0].content} if ids else {}
    names = list(key.experiments)
    if "open_task" in key.tasks:
        choices = submitted.take(lambda found: plain_name(found).removesuffix(".txt") == CHOICE)
        records |= {CHOICE: choices[0].content} if choices else {}
        names.append("open_task")
    for file in (form.format(name) for name in names for form in (RESULTS, FIGURE)):
        copies = submitted.take(lambda found: found.path.match(file.removeprefix("figures/")))  # noqa: B023
        records |= {file: copies[0].content} if copies else {}
    return records


def take_texts(submitted: SubmittedFiles, key: Key) -> list[str]:
    """Take the texts, and return the latest version of each that says anything."""
    texts: dict[str, str] = {}
    for found in submitted.take(lambda found: _is(found, *answers.TEXTS, *PAGES)):
        text = found.content.decode("utf-8-sig", "replace")
        text = _without_tags(text) if _is(found, *PAGES) else text
        if any(answers.sections(text, key.questions, key.title).values()):
            texts.setdefault(_place(found), text)
    for found in submitted.remaining:
        if _is_our_notebook(found) and (text := _typed_cells(found.content)):
            texts.setdefault(_place(found), text)
    return list(dict.fromkeys(texts.values()))


def take_documents(submitted: SubmittedFiles, text: str) -> dict[str, bytes]:
    """Take the pictures and documents, each under the text's link to it or else its place."""
    kinds = answers.PICTURES + answers.DOCUMENTS
    shown = [found for found in submitted.all if _is(found, *kinds)]
    documents = {}
    for link in answers.links(text):
        ends = (f"/{end}".lower() for end in (linked_name(link), PurePosixPath(link).name))
        if fits := [
            found for end in ends for found in shown if f"/{found.path}".lower().endswith(end)
        ]:
            documents[link] = fits[0].content
    for found in submitted.take(lambda found: _is(found, *kinds)):
        is_read_already = bool(text) and _is_our_notebook(found)
        if found.content not in documents.values() and not is_read_already:
            below = re.search(r"(?:^|/)(figures/.*)", str(found.path))
            documents.setdefault(below[1] if below else str(_inside(found)), found.content)
    return documents


def _inside(found: FoundFile) -> PurePosixPath:
    """Return a file's path within its innermost archive."""
    archives = [path for path in found.path.parents if is_archive(path.name)]
    return found.path.relative_to(archives[0]) if archives else found.path


def _place(found: FoundFile) -> str:
    """Return a name that two attempts at one file share, and two different files do not."""
    return str(_inside(found).with_name(plain_name(found) or found.path.name))


def _is_our_notebook(found: FoundFile) -> bool:
    """Say whether this is the handout's notebook, with the checksums that show what was typed."""
    return plain_name(found) == NOTEBOOK and b'"checksum"' in found.content


def _typed_cells(notebook: bytes) -> str:
    """Return the text cells of the handout's notebook that the student has added or changed."""
    typed = []
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for cell in json.loads(notebook)["cells"]:
            text = "".join(cell["source"]).strip()
            is_handed_out = cell.get("metadata", {}).get("checksum") == number(text)
            if cell["cell_type"] != "code" and not is_handed_out:
                typed.append(text)
    return "\n\n".join(typed).strip()


def _is(found: FoundFile, *endings: str) -> bool:
    return found.path.name.lower().endswith(endings)


def _without_tags(page: str) -> str:
    page = page.partition("</head>")[2] or page
    page = re.sub(r"(?i)<(br|/p|/div|/li|/h\d)\b[^<>]*>", "\n", page)
    return html.unescape(re.sub(r"<[^<>]*>", "", page)).strip()
