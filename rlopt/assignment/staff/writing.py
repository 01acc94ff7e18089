"""Find a student's written answers, figures and experiments among the files handed in."""

import html
import re
from pathlib import PurePosixPath

from rlopt.assignment import answers
from rlopt.assignment.marking import Key
from rlopt.assignment.personal import FIGURE, ID_FILE, RESULTS
from rlopt.assignment.staff.archives import FoundFile
from rlopt.assignment.staff.submitted_files import SubmittedFiles, plain_name
from rlopt.assignment.workspace import linked_name

PAGES = ".html", ".htm"  # as an LMS saves typed text


def take_records(submitted: SubmittedFiles, key: Key) -> dict[str, bytes]:
    """Take the student's id and the experiments' files, under their names in the handout."""
    ids = submitted.take(lambda found: plain_name(found) == ID_FILE)
    records = {ID_FILE: ids[0].content} if ids else {}
    for file in (form.format(name) for name in key.experiments for form in (RESULTS, FIGURE)):
        copies = submitted.take(lambda found: found.path.match(file.removeprefix("figures/")))  # noqa: B023
        records |= {file: copies[0].content} if copies else {}
    return records


def take_text(submitted: SubmittedFiles, key: Key) -> str:
    """Take the texts, and join the latest version of each that says anything."""
    texts: dict[str, str] = {}
    for found in submitted.take(lambda found: _is(found, *answers.TEXTS, *PAGES)):
        text = found.content.decode("utf-8-sig", "replace")
        text = _without_tags(text) if _is(found, *PAGES) else text
        if any(answers.sections(text, key.questions).values()):
            texts.setdefault(plain_name(found), text)
    # The answers come last, so that no other text runs on under their last heading.
    return "\n\n".join(texts[name] for name in sorted(texts, key=lambda name: "answers" in name))


def take_documents(submitted: SubmittedFiles, text: str) -> dict[str, bytes]:
    """Take the pictures and documents, each under the text's link to it or else its name."""
    kinds = answers.PICTURES + answers.DOCUMENTS
    shown = [found for found in submitted.all if _is(found, *kinds)]
    documents = {}
    for link in answers.links(text):
        ends = (f"/{end}".lower() for end in (linked_name(link), PurePosixPath(link).name))
        if fits := [
            found for end in ends for found in shown if f"/{found.path}".lower().endswith(end)
        ]:
            documents[link] = fits[0].content
    linked = set(documents.values())
    for found in submitted.take(lambda found: _is(found, *kinds)):
        if found.content not in linked and not (text and plain_name(found) == "assignment.ipynb"):
            below = re.search(r"(?:^|/)(figures/.*)", str(found.path))
            documents.setdefault(below[1] if below else found.path.name, found.content)
    return documents


def _is(found: FoundFile, *endings: str) -> bool:
    return found.path.name.lower().endswith(endings)


def _without_tags(page: str) -> str:
    page = page.partition("</head>")[2] or page
    page = re.sub(r"(?i)<(br|/p|/div|/li|/h\d)\b[^<>]*>", "\n", page)
    return html.unescape(re.sub(r"<[^<>]*>", "", page)).strip()
