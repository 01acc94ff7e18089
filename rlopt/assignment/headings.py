"""Find the headings in a student's Markdown, and the questions that they stand for."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

HASHES = re.compile(r" {0,3}(#+)\s*(\S.*)")
BOLD = re.compile(r" {0,3}(\*\*|__)\S.*?\1")
UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
NUMBERING = re.compile(r"^(q|question|exercise|problem|part)? ?\d+ ")  # as in "Q3" or "3."
QUESTION_LEVEL = 2  # answers.md is handed out with `##` before each question
LOWEST_LEVEL = 7  # This is the level of a bold line, which ranks below every real heading.
ALIKE = 0.85  # Two titles with this share of their letters in common differ only by a slip.


class Heading(NamedTuple):
    level: int  # 1 for `#`, 2 for `##` and so on
    words: str


def plain(text: str) -> str:
    """Return the words in lower case. Courses number their experiments differently."""
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    return re.sub(r"^experiment \d+ ", "experiment ", words)


def headings(lines: list[str], titles: Sequence[str]) -> Iterator[Heading | None]:
    """Yield each line's heading, or None for a line of text or of code."""
    exact = {plain(title) for title in titles}
    in_code = _lines_of_code(lines)
    for n, line in enumerate(lines):
        is_sentence = line.rstrip().endswith((".", ")", "$"))  # Dashes below one are only a rule.
        is_underlined = not is_sentence and n + 1 < len(lines) and UNDERLINE.fullmatch(lines[n + 1])
        if n in in_code or line.startswith(("    ", "\t")):
            yield None
        elif hashes := HASHES.match(line):
            yield Heading(len(hashes[1]), plain(line))
        elif plain(line) and (is_underlined or plain(line) in exact):
            yield Heading(QUESTION_LEVEL, plain(line))
        elif BOLD.match(line):
            yield Heading(LOWEST_LEVEL, plain(line))
        else:
            yield None


def _lines_of_code(lines: list[str]) -> set[int]:
    """Return the numbers of the lines between fences. A fence that is never closed holds none."""
    in_code: set[int] = set()
    opening = ""
    start = 0
    for n, line in enumerate(lines):
        fence = FENCE.match(line)
        if fence and not opening:
            opening = fence[1]
            start = n
        elif fence and fence[1].startswith(opening) and not line[fence.end() :].strip():
            in_code.update(range(start, n + 1))
            opening = ""
    return in_code


def question_named(heading: Heading, titles: Sequence[str]) -> str | None:
    """Return the question whose whole title opens the heading. More words may follow it."""
    forms = heading.words, NUMBERING.sub("", heading.words)
    named = [title for title in titles if any(_opens(form, plain(title)) for form in forms)]
    return max(named, key=len, default=None)


def question_meant(heading: Heading, titles: Sequence[str]) -> str | None:
    """Return the one question whose title the heading shortens or mistypes."""
    words = NUMBERING.sub("", heading.words)
    meant = [title for title in titles if _stands_for(words, title)]
    return meant[0] if len(meant) == 1 else None


def _stands_for(words: str, title: str) -> bool:
    """A title such as "Derivation 1: the score function" has a label, and then a topic."""
    label, _, topic = map(plain, title.rpartition(":"))
    is_numbered = label[-1:].isdigit()
    if is_numbered and _opens(words, label):
        return True
    if label and _opens(words, label):
        words = words.removeprefix(label).strip()
    if re.findall(r"\d+", words) != re.findall(r"\d+", topic):
        return False
    return difflib.SequenceMatcher(None, words[:200], topic).ratio() >= ALIKE


def _opens(words: str, opening: str) -> bool:
    return bool(opening) and f"{words} ".startswith(f"{opening} ")
