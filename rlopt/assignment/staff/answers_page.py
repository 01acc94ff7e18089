"""One page with the class's written answers and figures, question by question."""

from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2

from rlopt.assignment import answers
from rlopt.assignment.marking import Key
from rlopt.assignment.personal import FIGURE
from rlopt.assignment.staff.assessment import Marked
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.download import Student
from rlopt.assignment.staff.questions import TEMPLATES
from rlopt.assignment.staff.submissions import Submission
from rlopt.assignment.tasks import PERSONAL

MAX_ANSWER = 50_000  # characters on the page; a longer answer is also linked as a file


class WrittenWork(NamedTuple):
    """This holds a student's writing. Each file is given by its address beside the page."""

    texts: dict[str, str]  # by the question's title
    files: dict[str, str]  # by the name or the link that the student gave them
    whole_texts: dict[str, str]  # the files with answers too long for the page, by title
    has_unread_files: bool

    @property
    def empty(self) -> bool:
        """Say whether it is certain that the student wrote nothing at all."""
        return not (self.files or any(self.texts.values()) or self.has_unread_files)


class Entry(NamedTuple):
    """This is what the page shows of one student, under one question."""

    student: int
    label: str
    text: str
    files: dict[str, str]
    check: str  # what the grader found out about the work behind the answer
    has_other_text: bool
    wrote_nothing: bool


def save_written_work(key: Key, submission: Submission, folder: Path) -> WrittenWork:
    """Copy the pictures and documents to the folder, under names of our own."""

    def saved(name: str, content: bytes) -> str:
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
        return f"{quote(folder.name)}/{name}"

    figures = {name: x for name, x in submission.files.items() if name.endswith(".png")}
    files = {}
    for n, (name, content) in enumerate((submission.documents | figures).items()):
        files[name] = saved(f"{n}{PurePosixPath(name).suffix.lower()}", content)

    # Each file is cut up by itself, so that none runs on under another's last heading.
    by_file = [answers.sections(text, key.questions, key.title) for text in submission.texts]
    texts = {}
    whole_texts = {}
    for n, title in enumerate([*key.questions, answers.OTHER]):
        texts[title] = "\n\n".join(own[title] for own in by_file if own[title])
        if len(texts[title]) > MAX_ANSWER:
            whole_texts[title] = saved(
                f"answer{n}.txt", texts[title].encode("utf-8-sig", "replace")
            )
    return WrittenWork(texts, files, whole_texts, submission.has_unread_files)


def page(course: Course, works: list[tuple[Student, Marked, WrittenWork]]) -> str:
    asked = course.asked()
    sections: list[dict[str, Any]] = [
        {"name": name, **question._asdict(), "entries": []} for name, question in asked.items()
    ]
    sections.append({"name": "", "title": answers.OTHER, "text": "", "answer": "", "entries": []})
    for index, (student, marked, own) in enumerate(works):
        unused = dict(own.files)
        for section in sections:
            name = section["name"]
            text = own.texts[section["title"]]
            folder = PurePosixPath(FIGURE.format(name)).parent
            figures = [file for file in own.files if PurePosixPath(file).parent == folder]
            wanted = [*figures, *answers.links(text)] if name else list(unused)
            shown = {file: own.files[file] for file in wanted if file in own.files}
            unused = {file: unused[file] for file in unused if file not in shown}
            if not text and name:  # the answer may be in a PDF
                shown |= {
                    x: own.files[x] for x in own.files if x.lower().endswith(answers.DOCUMENTS)
                }
            if whole := own.whole_texts.get(section["title"]):
                shown["This answer is cut off here. Read all of it."] = whole
            check = _checked(marked, "seeds" if section.get("seconds") else name)
            if name and not text and own.has_unread_files:
                check += " The submission has files that this page cannot show."
            if name or text or shown:
                entry = Entry(
                    student=index,
                    label=student.label,
                    text=text[:MAX_ANSWER],
                    files=shown,
                    check=check,
                    has_other_text=bool(name and own.texts[answers.OTHER]),
                    wrote_nothing=own.empty,
                )
                section["entries"].append(entry)
    sections = [section for section in sections if section["name"] or section["entries"]]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True
    )
    html = environment.get_template("answers.html.jinja").render(
        title=course.heading,
        sections=sections,
        students=[(student.name, student.id) for student, _, _ in works],
        pictures=answers.PICTURES,
    )
    return html.encode(errors="replace").decode()


def _checked(marked: Marked, task: str) -> str:
    """What the grader found out about the work behind an answer."""
    if task not in PERSONAL or task not in marked.verdicts:
        return ""
    verdict = marked.verdicts[task]
    reason = f" ({verdict.reason})" * bool(verdict.reason)
    finding = marked.findings.get(task, "")
    return f"{marked.key.tasks[task].title}: {verdict.status}{reason}. {finding}".strip()
