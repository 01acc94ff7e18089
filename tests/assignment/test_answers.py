"""Written answers: every word is shown, under no wrong question, and gets no mark by default."""

import json
import re

import pytest

from rlopt.assignment.answers import OTHER, sections
from rlopt.assignment.staff.answers_page import MAX_ANSWER

SCORE = "Derivation 1: the score function"
BIAS = "Derivation 2: baselines add no bias"
RAVINE = "Experiment: momentum in a ravine"
STEP = "Experiment: step size"
TITLES = [SCORE, BIAS, RAVINE, STEP, "Part 1", "Tuning"]
FIRST = f"## {SCORE}\nalpha\n"


@pytest.mark.parametrize(
    "text, place",
    [
        ("## Q1\nomega", OTHER),
        ("## 3. Momentum\nomega", OTHER),
        ("##Q2\nomega", OTHER),
        ("Question 2\n----------\nomega", OTHER),
        ("## omega", OTHER),
        ("# Answers: omega", OTHER),
        ("## Experiment: batch size\nomega", OTHER),
        ("## Part 12\nomega", OTHER),
        ("## Derivation 3\nomega", OTHER),
        ("It is omega.\n---", SCORE),
        ("### Step size\nomega", SCORE),
        ("### Derivation 2\nomega", SCORE),
        ("### Tuning the rate\nomega", SCORE),
        ("**Step size** omega", SCORE),
        ("```python\n# Experiment: step size\n```\nomega", SCORE),
        ("~~~\n# Tuning\nomega\n~~~", SCORE),
        ("    # Tuning\n    omega", SCORE),
        (f"```\nnever closed\n## {STEP}\nomega", STEP),
        (f"## {STEP} omega", STEP),
        (f"**{STEP}:** omega", STEP),
        (f"### {STEP}\nomega", STEP),
        (f"## 4. {STEP}\nomega", STEP),
        ("## Step size\nomega", STEP),
        ("## experiment 9: stepsize\nomega", STEP),
        ("## Derivation 2: omega", BIAS),
    ],
)
def test_words_are_kept_and_filed_only_where_they_surely_belong(text, place):
    filed = sections(FIRST + text, TITLES)
    assert [title for title in filed if "omega" in filed[title]] == [place]
    assert "alpha" in filed[SCORE]


def test_bold_lines_may_be_the_only_headings():
    filed = sections("**Derivation 1**\nalpha\n**Derivation 2**\nomega", TITLES)
    assert (filed[SCORE].split()[-1], filed[BIAS].split()[-1]) == ("alpha", "omega")


def test_only_certain_silence_gets_a_zero(kit, answers, grade, tmp_path):
    blank = (kit / "handout/answers.md").read_bytes()
    notebook = json.loads((kit / "handout/assignment.ipynb").read_bytes())
    notebook["cells"].append({"cell_type": "markdown", "source": ["in the ", "notebook"]})
    work = {
        "silent": {"answers.md": blank},
        "marked": {"answers.md": FIRST.encode()},
        "numbered": {"answers.md": b"## Q1\nnumbered words"},
        "heading": {"answers.md": b"# only a heading"},
        "folders": {"a/answer.md": b"first folder", "b/answer.md": b"second folder"},
        "notebook": {
            "answers.md": FIRST.encode(),
            "assignment.ipynb": json.dumps(notebook).encode(),
        },
        "unknown": {"answers.rst": b"words"},
        "inline": {"ASSIGNMENT.md": b"words between the questions"},
        "long": {"answers.md": FIRST.encode() + b"x" * MAX_ANSWER + b" the very end"},
    }
    for name, files in work.items():
        answers.save(tmp_path / "class" / name, files)
    (tmp_path / "w.csv").write_text("submission,written\nmarked,1\n")
    rows = grade(tmp_path / "class", "--written", tmp_path / "w.csv")
    assert {name for name in rows if rows[name]["total"]} == {"silent", "marked"}

    page = (tmp_path / "grades-answers/index.html").read_text("utf-8")
    zeros = re.findall(r"<h3>(\w+)\s+<label><input[^>]*value=0", page)
    assert set(zeros) == {"silent"}
    for words in (
        "numbered words",
        "only a heading",
        "first folder",
        "second folder",
        "the notebook",
    ):
        assert words in page
    assert "Google Colab" not in page
    (whole,) = re.findall(r'href="([^"]+\.txt)"', page)
    assert (tmp_path / "grades-answers" / whole).read_text("utf-8").endswith("the very end")
