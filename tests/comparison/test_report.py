import csv
import json
import re
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlopt
from rlopt.comparison import latex, lettering, tables
from rlopt.comparison.contenders import combined, contenders_from
from rlopt.comparison.lettering import wrapped
from rlopt.comparison.page import page_of
from rlopt.comparison.plots.figures import styled
from rlopt.comparison.plots.styles import line_styles
from rlopt.intervals import Estimate
from rlopt.records.plots import COLOURS

LONG = "WWW a label of sixty characters, with_no_room_to_break_it_at"
OPTS = {
    "</script><b>x</b>": "adam",
    "=1+1": "momentum",
    r"$\nope$ & 5%": "sgd,lr=1e300",
    "自适应优化器，带有很长的名字": "rmsprop",
    "Адам β₁": "adam,beta1=0.5",
    "[λ − é] " + 24 * "\U00017000": "sgd,lr=0.001",
    "Adam+": "sgd",
    "Adam*": "adagrad",
    LONG: "ema",
}
SMALL = {"episodes": 64, "seeds": 8, "tunings": 2, "trials": 5, "tune_seeds": 1, "jobs": 1}
FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph|constrained_layout")  # a box, or no room
        return rlopt.compare_optimizers(OPTS, **SMALL, out=tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def pages(result, tmp_path_factory):
    folder, tasks = tmp_path_factory.mktemp("pages"), ["CartPole-v1", "MountainCarContinuous-v0"]
    crowd = {f"{LONG} {k}" if k % 9 == 0 else f"第{k}": f"adam,lr={k}e-2" for k in range(1, 51)}
    two = {label: OPTS[label] for label in (LONG, "Adam+")}
    others = {
        "crowd": rlopt.compare_optimizers(crowd, tune_seeds=0, episodes=48, seeds=3, jobs=1),
        "tasks": rlopt.compare_optimizers(two, env=tasks, vary="batch=8,16", **SMALL),
    }
    for name, other in others.items():
        (folder / f"{name}.html").write_text(page_of(other), encoding="utf-8")
    return [result.folder / "report.html", *folder.iterdir()]


def test_no_text_is_clipped_or_overlaps_on_any_screen(pages, page):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    for path in pages:
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        for width, scheme in (390, "light"), (390, "dark"), (1920, "dark"), (1920, "light"):
            page.set_viewport_size({"width": width, "height": 1000})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(FAULTS) == [], (path.name, width, scheme)
    assert not errors

    page.add_style_tag(
        content="h1 { margin: 0 0 -2em -99em } h2 { margin-bottom: -1em; color: #eee }"
    )
    assert {fault.split(":")[0] for fault in page.evaluate(FAULTS)} == {
        "clipped",
        "overlap",
        "faint",
    }


def test_the_page_is_self_contained_and_can_be_explored(result, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (result.folder / "report.html").as_uri())
    ranked = [one.label for one in result.ranked]
    assert requests == [address] and page.locator("b").count() == 0
    assert page.locator("#headline td.name").all_inner_texts() == ranked
    assert page.locator("#verdict p").all_inner_texts() == result.verdict
    assert page.locator(".ties .undecided").count() == 2 * sum(pair.tie for pair in result.pairs)
    assert "Heavy ball" in page.locator(".card").nth(1).inner_text()
    assert f"lr={result['=1+1'].tuning.lr}" in page.locator(".card").nth(1).text_content()
    assert page.locator(".curves .threshold").count() == 2

    page.get_by_role("button", name="Adam*").click()
    page.mouse.move(0, 0)
    shown = "[...document.querySelectorAll('figure [data-series]:not(.faded)')]"
    assert set(page.evaluate(f"{shown}.map(mark => mark.dataset.series)")) == {"7"}

    page.select_option("[name=label]", "Адам β₁")
    page.fill("[name=seed]", "5")
    (row,) = (r for r in result.rows() if (r["optimizer"], r["seed"]) == ("Адам β₁", 5))
    (command,) = page.locator("#found pre").all_inner_texts()
    assert command == row["command"]
    printed = str(
        rlopt.run(
            opt="adam", lr=row["lr"], seed=5, episodes=64, opt_args=f"beta1=0.5 {row['tuned']}"
        )
    )
    number = re.search(r"Mean return over training: (\S+)", printed)[1]
    assert f"mean return over training {number}" in page.locator("#found li").inner_text()


def test_each_plot_is_whole_and_has_a_key_nearby_in_a_narrow_window(result, page):
    page.set_viewport_size({"width": 900, "height": 800})
    page.goto((result.folder / "report.html").as_uri())
    for figure in page.locator("figure").all():
        plot = figure.locator("> svg path[style*='stroke: #000000']:not([clip-path])")
        assert max(path.bounding_box()["width"] for path in plot.all()) > 130
    for figure in page.locator("figure.curves").all():
        assert figure.locator(".legend span:visible").count() == len(OPTS)


def test_the_data_files(result):
    def rows(name):
        with (result.folder / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    assert {row["optimizer"] for row in rows("runs.csv")} == OPTS.keys() - {"=1+1"} | {"'=1+1"}
    assert len(rows("runs.csv")) == len(result.outcomes)
    curve = [r for r in rows("curves.csv") if (r["optimizer"], r["seed"]) == ("'=1+1", "3")]
    assert [int(row["episodes"]) for row in curve] == [16, 32, 48, 64]
    assert [float(row["return"]) for row in curve] == list(result["=1+1"].returns[3])

    table = (result.folder / "table.tex").read_text(encoding="utf-8")
    assert r"\$\textbackslash{}nope\$ \& 5\% & " in table and r"$\beta$$_{1}$" in table
    assert table.isascii() and not re.search(r"[ \[]-\d", table) and r"\caption{" in table
    assert rf"\boldmath {latex.escaped(result.leaders[0])[:3]}" in table
    assert "2 independent tunings" in (result.folder / "method.txt").read_text(encoding="utf-8")
    for_latex = (result.folder / "method.tex").read_text(encoding="utf-8")
    assert for_latex.count("%") == for_latex.count(r"\%") > 0
    (call,) = json.loads((result.folder / "summary.json").read_bytes())["history"]
    assert "seeds=8" in call["command"] and call["versions"]["numpy"] == np.__version__

    names = {path.name for path in (result.folder / "tensorboard").iterdir()}
    assert len(names) == len(OPTS) and {"Adam+", "Adam＊", "Адам β₁"} < names
    events = EventAccumulator(str(result.folder / "tensorboard/Adam+")).Reload()
    values = [event.value for event in events.Scalars("episode/return")]
    assert_allclose(values, result["Adam+"].returns.mean(axis=0), rtol=1e-6)


def test_figures_suit_a_paper_and_hold_all_their_points(result):
    pdf = (result.folder / "intervals.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/MediaBox [ 0 0 237.6 " in pdf
    figures = result.figures()
    assert figures["paper"].get_figwidth() == 5.5
    (axes,) = figures["intervals"].axes
    low, high = axes.get_xlim()
    assert all(low < x < high for o in result.ranked for x in (*o.score, *o.recommendation.score))
    assert sum(line.get_marker() == "x" for line in axes.lines) == 1  # the one that diverged
    with styled(result):
        for figure in figures.values():
            figure.draw_without_rendering()
            inner, outer = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
            assert outer.contains(*inner.min) and outer.contains(*inner.max)
    looks = line_styles(rlopt.compare_optimizers(lr=0, episodes=16, seeds=1).plan.contenders)
    assert {label: look["color"] for label, look in looks.items()} == COLOURS


def test_a_letter_that_no_font_has_is_spelled_out():
    assert (
        lettering.spelled("a\U0010fffd", lettering.fonts_for(["aβ\U0010fffd"])[1]) == "a[U+10FFFD]"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_table_compiles_and_fits_the_page(result, tmp_path):
    opts = {LONG: "adam", "*β₁ λ − Ångström": "sgd", "[自适应]": "ema"}
    suite = rlopt.compare_optimizers(
        opts, suite="quick", episodes=16, lr=0.1, seeds=2, against=LONG
    )
    costs = rlopt.compare_optimizers(opts, env="CliffWalking-v1", episodes=16, lr=0.1, seeds=2)
    body = "".join(latex.table_of(each.overall, each.tasks) for each in (result, suite, costs))
    start = r"\documentclass{article}\usepackage{booktabs}\setlength{\textwidth}{5.5in}"
    (tmp_path / "a.tex").write_text(rf"{start}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


@pytest.mark.parametrize("families, values", [(12, 2), (2, 25), (25, 2), (1, 50), (50, 1)])
def test_no_two_contenders_have_the_same_line(families, values):
    opts = {f"rule {number}": "adam" for number in range(families)}
    looks = line_styles(combined(contenders_from(opts), {"batch": list(range(2, 2 + values))}))
    assert len({(look["color"], look["linestyle"]) for look in looks.values()}) == len(looks)


def test_a_number_that_is_varied_is_drawn_against_the_score():
    vary = ["batch=16,4", "baseline=none,value"]
    result = rlopt.compare_optimizers(["adam"], vary=vary, lr=0.1, episodes=32, seeds=2)
    (axes,) = result.figures()["varied"].axes
    for line, baseline in zip(axes.lines, ["none", "value"], strict=True):
        scores = [result[f"adam batch={b} baseline={baseline}"].score.value for b in (4, 16)]
        assert line.get_xydata().tolist() == [[4, scores[0]], [16, scores[1]]]


def test_the_terminal_keeps_to_its_width(result):
    column = [Estimate(1773.5), Estimate(0.004, -0.01, 12)]
    assert tables._cells(column) == ["1,773.5", "0.0 [0.0, 12.0]"]
    assert max(map(tables.width, str(result).split("\n\n")[1].splitlines())) <= 100


def test_a_long_name_is_broken_between_its_words():
    assert wrapped("MountainCarContinuous-v0", 20) == "MountainCar\nContinuous-v0"
    assert wrapped("adam,schedule=cosine", 17) == "adam,\nschedule=cosine"
    assert wrapped("x" * 25, 10).split() == ["x" * 10, "x" * 10, "x" * 5]
