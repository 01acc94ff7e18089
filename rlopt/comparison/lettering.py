"""Users' labels in figures: wrapped to fit, and in a font that has their letters."""

import contextlib
import functools
import re
from collections.abc import Collection, Iterable

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from rlopt.comparison.tables import width

FONT = "DejaVu Sans"  # Matplotlib's own, with Latin, Greek and Cyrillic letters
JOINT = re.compile(r"[a-z](?=[A-Z])|.[-_,](?=.)")


def wrapped(text: str, room: int, wide: Collection[str] = ()) -> str:
    """Return text in lines of at most `room` narrow letters, broken at a space or between words.

    Each of the `wide` letters takes the room of two, as the box for a missing letter does.
    """
    lines = [""]
    for letter in text:
        lines[-1] += letter
        used = sum(2 if c in wide else width(c) + (c.isupper() or c in "mw") / 2 for c in lines[-1])
        if used > room:
            head, _, tail = lines[-1].rpartition(" ")
            at = max((joint.end() for joint in JOINT.finditer(lines[-1])), default=-1)
            lines[-1:] = [head, tail] if head else [lines[-1][:at], lines[-1][at:]]
    return "\n".join(filter(None, lines))


def fonts_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """The families that cover the texts, and the letters that no font on this machine has."""
    families, missing = _covering(frozenset("".join(texts)))
    return list(families), set(missing)


def spelled(text: str, missing: Collection[str]) -> str:
    """A letter that cannot be drawn is written as its code point, which still tells it apart."""
    return "".join(f"[U+{ord(letter):04X}]" if letter in missing else letter for letter in text)


@functools.lru_cache(8)
def _covering(letters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    families, missing = [FONT], _lacking(font_manager.findfont(FONT), letters)
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        with contextlib.suppress(OSError, RuntimeError):  # not every font can be read or scaled
            if missing and (left := _lacking(path, missing)) != missing:
                font_manager.fontManager.addfont(path)
                families, missing = [*families, FT2Font(path).family_name], left
    return tuple(families), missing


def _lacking(path: str, letters: frozenset[str]) -> frozenset[str]:
    font = FT2Font(path)
    if "lastresort" in font.family_name.lower().replace(" ", ""):  # it draws boxes
        return letters
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))
