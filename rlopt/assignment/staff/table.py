"""Read a CSV file as an LMS or a spreadsheet saved it, and keep the place of every cell."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rlopt.assignment.personal import plain_id
from rlopt.errors import UserError

MAX_SHEET = 100_000_000  # bytes


class Cell(NamedTuple):
    text: str
    start: int
    end: int


class Table:
    """This is a CSV file from its header on. Unlike `csv`, it knows where each cell lies."""

    def __init__(
        self, path: Path, is_header: Callable[[list[str], list[str]], bool], needed: str
    ) -> None:
        if not path.is_file():
            raise UserError(f"there is no file {path}")
        if path.stat().st_size > MAX_SHEET:
            raise UserError(f"{path} is larger than {MAX_SHEET:,} bytes")
        self.path, self.text = path, path.read_bytes().decode("utf-8", "surrogateescape")
        if "\0" in self.text:
            raise UserError(f"{path} is not UTF-8 text: save it as CSV UTF-8")
        for self.separator in ",;\t":
            rows = [row for row in self._split() if any(cell.text for cell in row)]
            texts = [[cell.text for cell in row] for row in rows[:21]] + [[]]
            for n in range(len(texts) - 1):
                if is_header([text.casefold() for text in texts[n]], texts[n + 1]):
                    self.header = texts[n]
                    self.rows = [row for row in rows[n + 1 :] if [c.text for c in row] != texts[n]]
                    return
        raise UserError(f"{path} is not {needed}")

    def column(self, title: str) -> int | None:
        titles = [plain_id(heading) for heading in self.header]
        return titles.index(plain_id(title)) if plain_id(title) in titles else None

    def number(self, text: str, what: str) -> float:
        """A number with a decimal point or comma, and perhaps its thousands set apart."""
        plain = "".join(text.split())
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", plain) and (
            "," in plain or self.separator != ","
        ):
            raise UserError(
                f"{self.path}: {what} is {text}, which can be read in two ways: "
                "write it with two decimals"
            )
        match = re.fullmatch(r"(\d+|\d{1,3}(?:[.,']\d{3})+?)(?:[.,](\d+))?", plain)
        if not match:
            raise UserError(f"{self.path}: {what} must be a number of 0 or more, not {text!r}")
        return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0"))

    def _split(self) -> list[list[Cell]]:
        cell = re.compile(
            rf'( *"(?:[^"]|"")*" *|[^{self.separator}\r\n]*)({self.separator}|\r\n?|\n|\Z)'
        )
        rows: list[list[Cell]] = [[]]
        for match in cell.finditer(self.text, self.text.startswith("\ufeff")):
            text = match[1].strip()
            text = text[1:-1].replace('""', '"').strip() if text.startswith('"') else text
            rows[-1].append(Cell(text, *match.span(1)))
            if match[2] != self.separator:
                rows.append([])
        return rows


def at(row: list[Cell], column: int | None) -> str:
    return row[column].text if column is not None and column < len(row) else ""


class Person(NamedTuple):
    """This is a student's row in an LMS's sheet."""

    name: str
    id: str
    row: int
    details: list[str]  # the row's other ids and addresses
    groups: tuple[str, ...] = ()  # the cells that may name their group
    late: bool = False
    locked: bool = False  # whether the LMS would refuse a new grade
    draft: bool = False  # whether the work was saved, but never submitted
