"""The written answers: answers.md cut into its questions, and the pictures that it links."""

import html
import re
from collections.abc import Sequence
from urllib.parse import unquote

from rlopt.assignment.headings import LOWEST_LEVEL, headings, plain, question_meant, question_named

OTHER = "Under no question's heading"
PICTURES = ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"
DOCUMENTS = ".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", ".tex", ".ipynb", ".heic"
TEXTS = ".md", ".markdown", ".txt"
PRINTED = "The questions are in ASSIGNMENT.md."  # below the title of a blank answers.md
LINKS = re.compile(
    r"""\]\(\s*<([^>\n]+)>|\]\(\s*((?:[^()\n]|\([^()\n]*\))+?)(?:\s+["'][^\n]*?["'])?\s*\)"""
    r"""|<img[^>]+?src\s*=\s*["']([^"']+)|(?m:^\s*\[[^\]\n]+\]:\s*<?([^\s>]+))|!\[\[([^\]|\n]+)"""
)


def sections(text: str, questions: Sequence[str], title: str = "") -> dict[str, str]:
    """Return each question's answer, and under `OTHER` whatever belongs to no question for sure.

    Only what was handed out is dropped: the questions' headings, and the course's `title`.
    """
    printed = {plain(f"Answers: {title}"), plain(PRINTED)}
    lines = [line for line in text.splitlines() if plain(line) not in printed]
    filed: dict[str, list[str]] = {question: [] for question in (*questions, OTHER)}
    current = OTHER
    level = LOWEST_LEVEL  # of the heading that opened the current answer
    for line, heading in zip(lines, headings(lines, questions)):
        if heading is None:
            filed[current].append(line)
            continue
        named = question_named(heading, questions)
        is_bare_title = named is not None and heading.words == plain(named)
        is_subheading = current != OTHER and heading.level > level
        is_unmistakable = is_bare_title or (named is not None and ":" in named)
        if is_subheading and not is_unmistakable:
            filed[current].append(line)
            continue
        current = named or question_meant(heading, questions) or OTHER
        level = heading.level
        if not is_bare_title:
            filed[current].append(line)
    return {question: "\n".join(own).strip() for question, own in filed.items()}


def links(text: str) -> list[str]:
    """The pictures and documents on the student's disk that the text points to."""
    targets = ("".join(groups).strip().replace("\\", "/") for groups in LINKS.findall(text))
    local = (unquote(html.unescape(t)) for t in targets if not re.match(r"\w\w+:|//", t))
    return list(dict.fromkeys(t for t in local if t.lower().endswith(PICTURES + DOCUMENTS)))
