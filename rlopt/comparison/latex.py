"""The results as a LaTeX table. It compiles with pdflatex and booktabs, and fits 5.5 inches."""

import re
import unicodedata
from collections.abc import Mapping

from rlopt.comparison import tables
from rlopt.comparison.lettering import wrapped
from rlopt.comparison.standings import Ranking
from rlopt.comparison.tables import Table

LABEL_WIDTH = 24  # narrow letters in a line of a label
TASKS_IN_A_TABLE = 8

SPECIAL = {sign: "\\" + sign for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    "[": "{[}",  # After a line break, either of these two would be taken for its argument.
    "*": "{*}",
    "−": "$-$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "–": "--",
    "—": "---",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "µ": r"$\mu$",
}
ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}
ACCENTS |= {"\u030a": "r", "\u030c": "v", "\u0327": "c"}
GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "  # noqa: SIM905
        "tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
    )
)


def table_of(overall: Ranking, tasks: Mapping[str, Ranking]) -> str:
    """Return the ranking. Over several tasks, further tables have the score on each of them."""
    blocks = [_float(tables.for_a_paper(overall), {0: overall, 1: overall}, _caption(overall))]
    rankings = list(tasks.values()) if len(tasks) > 1 else []
    for start in range(0, len(rankings), TASKS_IN_A_TABLE):
        some = dict(enumerate(rankings[start : start + TASKS_IN_A_TABLE], 1))
        table = tables.by_task(overall, {f"T{start + k}": ranking for k, ranking in some.items()})
        names = [
            f"T{start + k} is {ranking.task and ranking.task.name}" for k, ranking in some.items()
        ]
        caption = f"Normalized score on each task, with its leaders in bold. {', '.join(names)}."
        blocks.append(_float(table, some, caption))
    return "\n".join(blocks)


def escaped(text: str) -> str:
    """Return text as LaTeX prints it. A letter that its fonts lack is written as its code point."""
    return "".join(map(_letter, unicodedata.normalize("NFC", text)))


def _letter(letter: str) -> str:
    if letter in SPECIAL:
        return SPECIAL[letter]
    if letter.isascii():
        return letter
    if letter in GREEK:
        return rf"$\{GREEK[letter]}$"
    plain = unicodedata.normalize("NFKD", letter)
    kind = unicodedata.decomposition(letter).partition(" ")[0]
    if kind in ("<sub>", "<super>") and plain.isascii() and plain.isalnum():
        return f"${'_' if kind == '<sub>' else '^'}{{{plain}}}$"
    if len(plain) == 2 and plain[0].isascii() and plain[0].isalpha() and plain[1] in ACCENTS:
        return f"\\{ACCENTS[plain[1]]}{{{plain[0]}}}"
    return f"{{[}}U+{ord(letter):04X}]"


def _caption(ranking: Ranking) -> str:
    rules = ranking.rules
    style = tables.style_for(standing.score for standing in ranking.standings)
    where = f"on {ranking.task.name}" if ranking.task else "over all tasks"
    tuned = " after tuning" if ranking.judgement.is_tuned else ""
    return (
        f"{tables.score_name(ranking).capitalize()} {where}{tuned}, with 95% intervals. Bold marks "
        f"the best contender and those shown to be equivalent to it, at a margin of "
        f"{rules.margin:{style}}. "
        f"Differences are from {ranking.judgement.pivot}, on the seeds that both contenders have. "
        "Their intervals and tests allow for any runs that were added in later rounds."
    )


def _float(table: Table, bold_by: Mapping[int, Ranking], caption: str) -> str:
    """Return a whole table. `bold_by` gives, for a column, the ranking whose leaders are bold."""
    header, *rows = table
    lines = [_row([_label(header[0]), *map(_heading, header[1:])]), r"\midrule"]
    for label, *numbers in rows:
        cells = [_label(label), *map(_number, numbers)]
        for column, ranking in bold_by.items():
            if label in ranking.leaders:
                cells[column] = rf"\textbf{{\boldmath {cells[column]}}}"
        lines.append(_row(cells))
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{escaped(caption)}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}@{{}}}}",
            r"\toprule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _label(label: str) -> str:
    """Return a label in as many lines as it needs to keep the table narrow."""
    spelled = "".join(f"[U+{ord(c):04X}]" if "U+" in _letter(c) else c for c in label)
    return _stacked(wrapped(spelled, LABEL_WIDTH).splitlines(), "[t]{@{}l@{}}")


def _heading(title: str) -> str:
    return _stacked(wrapped(title, 20).splitlines(), "[b]{@{}r@{}}")


def _number(cell: str) -> str:
    """Return a number with true minus signs. A long one has its interval on a second line."""
    cell = re.sub(r"-(?=\d)", "−", cell)
    lines = cell.replace(" [", "\n[").splitlines() if len(cell) > 24 else [cell]
    return _stacked(lines, "[t]{@{}r@{}}")


def _stacked(lines: list[str], layout: str) -> str:
    text = r"\\".join(map(escaped, lines))
    return rf"\begin{{tabular}}{layout}{text}\end{{tabular}}" if len(lines) > 1 else text
