"""The playground in Chromium, as a reader uses it."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest

import rlopt
from rlopt import train
from rlopt.intervals import mean_interval
from rlopt.optimizers import Adam
from rlopt.playground.offer import LESSON
from rlopt.playground.race import path
from rlopt.playground.surfaces import RAVINE

MINE = "def mine(theta, grad, lr=0.1):\n    return theta + {}\n"


def settled(tab):
    tab.wait_for_selector("#stage[aria-busy=false]")
    return tab


def numbers(tab, rule):
    """Return a rule's numbers under the figure, by their titles."""
    table = settled(tab).get_by_role("region", name=rule, exact=True).locator("table")
    titles, of_x, of_y = table.evaluate(
        "table => [...table.rows].map((row) => [...row.cells].slice(1))"
        ".map((cells) => cells.map((cell) => [cell.textContent, cell.rowSpan]))"
    )
    found = {}
    for (title, _), (text, rows) in zip(titles, of_x):
        texts = [text] if rows == 2 else [text, of_y.pop(0)[0]]
        found[title] = [float(text.replace("−", "-").replace("–", "nan")) for text in texts]
    return found


def near(values):
    return pytest.approx(np.ravel(values).tolist(), rel=6e-3)


def press(control, *keys):
    for key in keys:
        control.press(key)


def axes(tab):
    return settled(tab).locator("#figure .axes").all_text_contents()


def drawn_by_the_script(tab, monkeypatch):
    """Run the program under "Repeat this", and return its figure's axes by their titles."""
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.switch_backend("agg")
    tab.get_by_role("button", name="Repeat this").click()
    exec(tab.locator("#script").inner_text(), {})
    tab.get_by_role("button", name="Close").click()
    figure = plt.gcf()
    figure.canvas.draw()
    plt.close(figure)
    keys = [text.get_text() for text in figure.legends[0].get_texts()]
    assert sorted(keys) == sorted(tab.locator(".keys text").all_text_contents())
    return {one.get_title("left"): one for one in figure.axes}


OVERLAPPING_LABELS = """() => {
  const labels = [...document.querySelectorAll("#figure .contents text")];
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return labels.flatMap((label, k) =>
    labels
      .slice(0, k)
      .filter((other) => overlap(label.getBoundingClientRect(), other.getBoundingClientRect()))
      .map((other) => [label.textContent, other.textContent]),
  );
}"""


def test_each_step_of_the_lesson_asks_shows_and_explains(serve, new_tab, expect):
    tab = new_tab(serve().address)
    for number, step in enumerate(LESSON):
        expect(tab.get_by_role("heading", name=step["title"])).to_be_visible()
        axes_before = axes(tab)
        expect(tab.locator(".explanation, .earlier, #error:visible")).to_have_count(0)
        assert 1 <= tab.locator("#knobs .control:visible").count() == len(step["controls"]) <= 2

        guess = number % len(step["answers"])
        tab.get_by_role("button", name=step["answers"][guess]).click()
        expect(tab.locator(".explanation")).to_have_text(step["explanation"])
        expect(tab.locator(".right")).to_have_text(step["answers"][step["right"]])
        expect(tab.locator(".wrong")).to_have_count(int(guess != step["right"]))
        expect(tab.locator(".keys")).to_contain_text("before:")
        assert tab.locator("#figure .earlier").count() and axes(tab) == axes_before
        (changed,) = step["change"].values()
        shown = tab.locator("#knobs output, #knobs [aria-pressed=true]").first
        assert shown.evaluate("control => control.value") == str(changed)
        expect(tab.locator("#readout")).to_be_in_viewport(ratio=1)  # on a small projector
        assert tab.evaluate(OVERLAPPING_LABELS) == []
        tab.locator(".onward").click()

    expect(tab.get_by_label("Paths on ravine")).to_be_visible()
    tab.get_by_role("link", name="Lesson").click()
    expect(tab.locator("#steps .answered")).to_have_count(len(LESSON))

    tab.emulate_media(reduced_motion="no-preference")
    tab.get_by_role("link", name="4", exact=True).click()
    tab.get_by_role("link", name="Start again").click()
    tab.locator(".answers button:enabled").first.click()
    expect(tab.locator(".keys")).to_contain_text("before:")
    expect(tab.locator("#step-number")).to_have_text("step 75 of 75")
    picture = tab.locator("#figure").inner_html()
    tab.emulate_media(reduced_motion="reduce")
    tab.reload()
    expect(tab.locator(".explanation")).to_have_text(LESSON[3]["explanation"])
    assert settled(tab).locator("#figure").inner_html() == picture


def test_the_race(serve, new_tab, expect, monkeypatch):
    tab = new_tab(serve().address + "#view=race")
    points = RAVINE.path(Adam(0.2), 100)
    assert numbers(tab, "adam")["loss"] == near(RAVINE.f(*points[100]))
    press(tab.get_by_label("step", exact=True), "Home", "ArrowRight", "ArrowRight")
    first, second = -RAVINE.gradient(points[0]), -RAVINE.gradient(points[1])
    assert numbers(tab, "adam") == {
        "state t": [2],
        "state m": near(0.1 * (0.9 * first + second)),
        "state v": near(0.001 * (0.999 * first**2 + second**2)),
        "g = −gradient": near(second),
        "step": near(points[2] - points[1]),
        "effective rate": near((points[2] - points[1]) / second),
        "θ after the step": near(points[2]),
        "loss": near(RAVINE.f(*points[2])),
    }
    expect(tab.get_by_role("region", name="adam")).to_contain_text("v ← β₂·v + (1 − β₂)·g²")
    tab.get_by_role("button", name="Play", exact=True).click()
    expect(tab.locator("#step-number")).to_have_text("step 100 of 100")
    expect(tab.locator(".colour-key")).to_contain_text("loss")
    expect(tab.locator(".optimum")).to_have_text("minimum")

    axes_at_first = axes(tab)
    tab.get_by_role("checkbox", name="nesterov").press("Space")
    tab.get_by_role("slider", name="adam β").press("Home")
    batch = tab.get_by_role("slider", name="batch")
    press(batch, "ArrowLeft", "ArrowLeft", "ArrowLeft")
    expect(tab.locator(".control", has=batch).locator("output")).to_have_text("16")
    tab.locator("#figure").press("ArrowUp")
    settled(tab).get_by_role("slider", name="adam step size").press("ArrowRight")
    expected = path("ravine", (-4, 1.08), 16, opt="adam", lr=0.21, opt_args={"beta1": 0})
    assert numbers(tab, "adam")["θ after the step"] == near(expected.points[-1])
    expect(tab.locator(".keys text", has_text="before")).to_have_text(
        "before: adam, step size 0.2, β₁ = 0"
    )
    assert axes(tab) == axes_at_first
    lines = drawn_by_the_script(tab, monkeypatch)["Ravine: x² + 100y²"].lines
    assert any(np.array_equal(line.get_xydata(), expected.points) for line in lines)

    press(tab.get_by_label("step", exact=True), "ArrowLeft")
    everything = tab.locator("#figure").inner_html(), tab.locator("body").inner_text()
    tab.reload()
    assert settled(tab).locator("#figure").inner_html() == everything[0]
    assert tab.locator("body").inner_text() == everything[1]

    with tab.expect_download() as saved:
        tab.get_by_role("button", name="Save figure").click()
    file = ElementTree.parse(saved.value.path())
    assert len(file.findall(".//{*}g[@class='map']//{*}g[@class='path']")) == 4

    tab.get_by_label("step", exact=True).press("Home")
    tab.locator(".start circle").hover()
    tab.mouse.down()
    tab.locator(".optimum path").hover(force=True)
    assert abs(np.array(numbers(tab, "adam")["θ after the step"])).max() < 0.05  # while it is held
    tab.mouse.up()

    slider = tab.get_by_role("slider", name="adam β").bounding_box()
    middle = slider["y"] + slider["height"] / 2
    tab.mouse.move(slider["x"] + 5, middle)
    tab.mouse.down()
    tab.mouse.move(slider["x"] + slider["width"], middle, steps=8)
    tab.mouse.up()
    expect(tab).to_have_url(re.compile(r"beta\.adam=0\.999&.*was\.beta\.adam=0(&|$)"))

    for name in "CartPole", "FrozenLake", "saddle", "Rosenbrock", "bowl":
        tab.get_by_label("landscape").select_option(name)
        expect(tab.get_by_label(f"Paths on {name}")).to_be_visible()
        expect(tab.locator(".diverged, .earlier")).to_have_count(0)
    tab.get_by_role("slider", name="sgd step size").press("End")
    expect(tab.locator(".diverged")).to_have_text(re.compile(r"diverged at step \d+"))
    expect(tab.locator(".exit")).to_have_text("off the map after step 0")


def test_training(serve, new_tab, expect, monkeypatch):
    def mean_return(seeds, **settings):
        means = [rlopt.run(seed=seed, **settings).mean_return for seed in range(seeds)]
        return mean_interval(np.array(means)).text()

    tab = new_tab(serve().address + "#view=train")
    cell = tab.get_by_role("row", name="adam").locator("td").nth(1)
    expect(cell).to_have_text(mean_return(20, episodes=640))
    expect(tab.locator(".returns .seed")).to_have_count(2 * 20)
    expect(tab.locator("#film")).to_contain_text("adam after 640 episodes")
    expect(tab.locator("#film img")).to_have_js_property("naturalWidth", 600)
    tab.get_by_role("slider", name="percent of training").press("Home")
    untrained = rlopt.run(episodes=16, lr=0).evaluate(1)[0]
    expect(tab.locator("#film")).to_contain_text("adam after 0 episodes")
    expect(tab.locator("#film")).to_contain_text(f"Return {untrained:g}.")

    tab.get_by_label("episodes", exact=True).select_option("320")
    tab.get_by_label("batch", exact=True).select_option("64")
    tab.get_by_role("checkbox", name="sgd").click()
    tab.get_by_role("button", name="Run the fair comparison").click()
    verdict = rlopt.compare_optimizers(["adam"], episodes=320, batch=64).verdict
    expect(tab.locator("#stage > :first-child p")).to_have_text(verdict)

    tab.get_by_label("seeds", exact=True).select_option("5")
    expect(tab.locator("#verdict")).to_be_hidden()
    menus = {"task": "FrozenLake-v1", "learner": "ppo"}
    for label, choice in (menus | {"policy": "mlp", "baseline": "value"}).items():
        tab.get_by_label(label, exact=True).select_option(choice)
    settled(tab).get_by_role("slider", name="adam factor").press("PageUp")
    expect(tab.locator(".returns .earlier")).to_have_count(1)
    lr = float(settled(tab).get_by_role("row", name="adam").locator("td").first.inner_text())
    settings = {"env": "FrozenLake-v1", "agent": "ppo", "policy": "mlp", "baseline": "value"}
    settings |= {"batch": 64, "episodes": 320, "lr": lr}
    expect(cell).to_have_text(mean_return(5, **settings))

    returns = rlopt.run(**settings).returns
    lines = drawn_by_the_script(tab, monkeypatch)["Return"].lines
    assert lines[0].get_ydata() == pytest.approx(returns.reshape(5, 64).mean(axis=1))
    command = tab.locator("#commands pre").text_content()
    train.main([*shlex.split(command)[3:], "--out", "run"])
    assert np.array_equal(rlopt.load("run").returns, returns)


def test_saving_your_own_file_updates_the_page_whatever_the_file_does(serve, new_tab, expect):
    def save(text):
        Path("mine.py").write_text(text)

    save("def mine(:")
    tab = new_tab(serve("--opts", "mine.py:mine").address)
    alert = tab.get_by_role("alert")
    expect(alert).to_contain_text("mine.py, line 1")
    save(MINE.format("(print('{'), 0)[1] * grad"))
    expect(tab.get_by_role("region", name="mine")).to_contain_text("116")

    save("while True: __import__('time').sleep(1)")
    expect(tab.get_by_text("Out of date. Running the file that was saved")).to_be_visible()
    expect(tab.locator("#figure")).to_have_css("opacity", "0.45")
    press(tab.get_by_role("slider", name="adam step size"), *["ArrowRight"] * 3)
    save(MINE.format("{}['<b>']"))
    expect(alert).to_contain_text("KeyError: '<b>' (mine.py, line 2)")
    save(MINE.format("__import__('os')._exit(3)"))
    expect(alert).to_contain_text("ended its process, with 3")
    save(MINE.format("grad * float('nan')"))
    expect(tab.locator(".diverged")).to_have_text("diverged at step 1")
    expect(tab.locator("#figure")).to_have_css("opacity", "1")
    expect(tab.locator(".keys")).to_contain_text("adam, step size 0.24")

    tab.get_by_role("link", name="Train").click()
    expect(tab.get_by_role("row", name="mine").locator("td").last).to_have_text("20 of 20")

    Path("other.py").write_text("open('ran', 'w')")
    tab.evaluate("location.hash = 'view=race&opts=other.py:<i>x</i>'")
    expect(alert).to_contain_text("opts=other.py:<i>x</i>, which this playground does not offer")
    assert not Path("ran").exists()
    tab.get_by_role("link", name="Start again").click()
    expect(tab.get_by_label("Paths on ravine")).to_be_visible()
