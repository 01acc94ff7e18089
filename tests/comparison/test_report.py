import csv
import json
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlopt
from rlopt.comparison import lettering, tables, verdict
from rlopt.comparison.figures import styled
from rlopt.comparison.lettering import wrapped
from rlopt.comparison.page import page_of
from rlopt.comparison.standings import Ranking
from rlopt.comparison.statistics import Mean, interquartile_mean
from rlopt.comparison.styles import line_styles
from rlopt.intervals import Estimate
from rlopt.records.plots import COLOURS

LONG = "WWW a label of sixty characters, with_no_room_to_break_it_at"
OPTS = {
    "</script><b>x</b>": "adam",
    "=1+1": "momentum",
    r"$\nope$ & 5%": "sgd,lr=1e300",
    "自适应优化器，带有很长的名字": "rmsprop",
    "Адам β₁": "adam,beta1=0.5",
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
    assert page.locator(".ties .tie").count() == 2 * sum(pair.tie for pair in result.pairs)
    assert "Heavy ball" in page.locator(".card").nth(1).inner_text()
    assert f"lr={result['=1+1'].tuning.lr}" in page.locator(".card").nth(1).text_content()
    assert page.locator(".curves .threshold").count() == 2

    page.get_by_role("button", name="Adam*").click()
    page.mouse.move(0, 0)
    shown = "[...document.querySelectorAll('figure [data-series]:not(.faded)')]"
    assert set(page.evaluate(f"{shown}.map(mark => mark.dataset.series)")) == {"6"}

    page.select_option("[name=label]", "Адам β₁")
    page.fill("[name=seed]", "5")
    (row,) = (r for r in result.rows() if (r["optimizer"], r["seed"]) == ("Адам β₁", 5))
    assert page.locator("#found pre").all_inner_texts() == [row["command"]]


def test_the_data_files(result):
    def rows(name):
        with (result.folder / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    assert {row["optimizer"] for row in rows("runs.csv")} == OPTS.keys() - {"=1+1"} | {"'=1+1"}
    assert len(rows("runs.csv")) == len(result.outcomes)
    curve = [r for r in rows("curves.csv") if (r["optimizer"], r["seed"]) == ("'=1+1", "3")]
    assert [int(row["episodes"]) for row in curve] == [16, 32, 48, 64]
    assert [float(row["return"]) for row in curve] == list(result["=1+1"].returns[3])

    latex = (result.folder / "table.tex").read_text(encoding="utf-8")
    assert r"{\$\textbackslash{}nope\$ \& 5\%} & " in latex and r"with\_no\_room" in latex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines()[4:-2]} == {5}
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
    (axes,) = figures["intervals"].axes
    low, high = axes.get_xlim()
    assert all(low < x < high for o in result.ranked for x in (*o.mean, *o.interquartile_mean))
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


def said(result, **scores):
    standings = []
    for (label, values), one in zip(scores.items(), rlopt.load(result.folder).standings):
        one.label, one.scores = label, np.array(values, float)
        one.mean, one.interquartile_mean = (
            Mean.of(one.scores).estimate(),
            interquartile_mean(one.scores),
        )
        standings.append(one)
    return " ".join(verdict.ranking_of(Ranking(result.overall.task, standings, None), "mean"))


def test_the_verdict_is_plain_and_true(result):
    assert "by 1,773.5 " in said(result, a=[1800, 1801], b=[26.5, 27.5])
    wide, even = [-500, 900, 300, 200], np.array([100, 101, 102, 104])
    assert said(result, a=wide, b=even, c=even - 50).startswith("a and b tie for first place")
    assert "One seed gives no interval" in said(result, a=[2], b=[1])
    assert "disagrees" not in said(result, a=np.arange(20) + 9, b=np.arange(20))
    assert "it puts b first, with 500.0 to 450.0" in said(
        result, a=20 * [450], b=16 * [500] + 4 * [0]
    )
    rare = said(result, a=420 + np.arange(20), b=[0, *(400 + np.arange(1, 20))])
    assert "tie for first place" in rare and "it puts a clearly above b" in rare
    lost = rlopt.compare_optimizers(["sgd", "adam"], lr=1e300, episodes=32, seeds=1)
    assert lost.verdict[0] == "Every run diverged, so there is nothing to rank."
    assert "1 of 1 run " in lost.verdict[1] and "tie" not in str(lost)
    column = [Estimate(1773.5), Estimate(0.004, -0.01, 12)]
    assert tables._cells(column) == ["1,773.5", "0.0 [0.0, 12.0]"]
    assert max(map(tables.width, str(result).split("\n\n")[1].splitlines())) <= 100


def test_a_long_name_is_broken_between_its_words():
    assert wrapped("MountainCarContinuous-v0", 20) == "MountainCar\nContinuous-v0"
    assert wrapped("adam,schedule=cosine", 17) == "adam,\nschedule=cosine"
    assert wrapped("x" * 25, 10).split() == ["x" * 10, "x" * 10, "x" * 5]


def test_the_lead_that_the_data_allow_is_the_largest_within_the_tie(result):
    a = np.array([100.0, 104, 96, 102, 98])
    near, noisy = a + [1, -2, 1, -2, 1], a + [30, -40, 25, -35, 10]
    largest = Mean.of(a - noisy).estimate().high
    assert largest > 10 * Mean.of(a - near).estimate().high
    assert f"a lead of up to {largest:.1f} " in said(result, a=a, b=near, c=noisy)
