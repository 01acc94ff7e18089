"""The playground in Chromium. Whatever a test does, the page must log no error and stay local."""

import html
import os
import re
import shlex
import signal
import socket
import sys
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import psutil
import pytest

import rlopt
from rlopt import play, train
from rlopt.intervals import mean_interval
from rlopt.optimizers import Adam
from rlopt.playground.race import path
from rlopt.playground.surfaces import RAVINE

pytest.importorskip("marimo")
from playwright.sync_api import expect  # noqa: E402

expect.set_options(timeout=120_000)
MINE = "def mine(theta, grad, lr=0.1):\n    return theta + {}\n"


@pytest.fixture
def serve(start):
    def serve(*flags):
        process = start("-m", "rlopt.play", "--no-browser", "--port", 0, *flags)
        while not (
            address := re.search(r"http://127\.0\.0\.1:\d+/", line := process.stdout.readline())
        ):
            assert line
        return process, address[0]

    return serve


@pytest.fixture
def opened(serve, page):
    complaints = []

    def open_(*flags):
        process, address = serve(*flags)
        page.set_default_timeout(60_000)
        page.on(
            "console", lambda message: message.type == "error" and complaints.append(message.text)
        )
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith((address, "data:", "blob:")) or complaints.append(r.url),
        )
        page.goto(address)
        return process

    yield open_
    assert not complaints


def numbers(page, name):
    return page.locator(
        ".screen tr", has=page.locator("th", has_text=re.compile(f"^{name}"))
    ).locator("td")


def press(control, *keys):
    for key in keys:
        control.press(key)


def test_the_race(opened, page):
    opened()
    points = RAVINE.path(Adam(0.2), 100)
    expect(numbers(page, "adam").nth(1)).to_have_text(f"{RAVINE.f(*points[99]):.3g}")
    press(page.get_by_label("step", exact=True), "Home", "ArrowRight")
    gradient, momentum = (
        -RAVINE.gradient(points[1]),
        -0.1 * (0.9 * RAVINE.gradient(points[0]) + RAVINE.gradient(points[1])),
    )
    shown = [
        [float(x) for x in text.split()] for text in numbers(page, "adam").all_inner_texts()[2:]
    ]
    assert np.array(shown) == pytest.approx(
        np.array([gradient, momentum, abs((points[2] - points[1]) / gradient)]), rel=5e-3
    )
    assert "β₂" in numbers(page, "adam").first.inner_text()
    page.get_by_role("button", name="Play").press("Enter")
    expect(page.locator("output")).not_to_have_text("step 2")
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("step", exact=True).press("End")

    page.get_by_role("slider", name="adam rate").press("ArrowRight")
    page.get_by_role("slider", name="adam β").press("Home")
    press(page.get_by_role("slider", name="batch"), "ArrowLeft", "ArrowLeft")
    page.locator(".picture").press("ArrowUp")
    page.get_by_role("checkbox", name="nesterov").press("Space")
    expected = path("ravine", (-4, 1.08), 16, opt="adam", lr=0.3, opt_args={"beta1": 0})
    expect(numbers(page, "nesterov")).to_have_count(5)
    expect(numbers(page, "adam").nth(1)).to_have_text(f"{expected.values[-1]:.3g}")
    printed = []
    exec(page.locator(".screen pre").text_content(), {"print": printed.append})
    assert np.array_equal(printed[-1], expected.points)
    page.locator(".picture").click(position={"x": 200, "y": 200})
    expect(page.locator(".screen pre")).not_to_contain_text("1.08")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save figure").click()
    assert Path(saved.value.path()).read_text("utf-8").count("polyline") == 2 * 4

    page.get_by_label("scene").select_option("Too large a step")
    expect(page.locator("th .diverged")).to_have_text(re.compile(r"diverged at step \d+"))
    assert max(abs(float(tick)) for tick in page.locator(".tick").all_text_contents()) <= 100
    page.get_by_label("scene").select_option("AdaGrad stalling")
    expect(numbers(page, "rmsprop")).to_have_count(5)
    stalled, arrived = (
        float(numbers(page, name).nth(1).inner_text()) for name in ("adagrad", "rmsprop")
    )
    assert stalled > 10 * arrived
    page.get_by_label("scene").select_option("A real return")
    for name in "CartPole", "FrozenLake", "saddle", "Rosenbrock":
        page.get_by_label("landscape").select_option(name)
        expect(page.get_by_label(f"Paths on {name}")).to_be_visible()
        expect(page.locator(".diverged")).to_have_count(0)


def interval(seeds, **settings):
    return mean_interval(
        np.array([rlopt.run(seed=s, **settings).mean_return for s in range(seeds)])
    ).text()


def test_training(opened, page):
    opened()
    scenes = {
        "Twenty seeds": {},
        "No baseline": {"baseline": "none"},
        "A batch of one": {"batch": 1, "episodes": 320},
    }
    for scene, settings in scenes.items():
        page.get_by_label("scene").select_option(scene)
        expect(numbers(page, "adam").nth(1)).to_have_text(
            interval(20, **{"episodes": 640} | settings)
        )

    menus = {"seeds": 5, "batch": 64, "task": "FrozenLake-v1", "learner": "ppo", "policy": "mlp"}
    for label, choice in (
        menus | {"features": "raw", "baseline": "value", "episodes": 640}
    ).items():
        page.get_by_label(label, exact=True).select_option(str(choice))
    page.get_by_role("slider", name="adam factor").press("ArrowRight")
    settings = {
        "env": "FrozenLake-v1",
        "agent": "ppo",
        "policy": "mlp",
        "baseline": "value",
        "batch": 64,
    }
    expect(numbers(page, "adam").nth(1)).to_have_text(
        interval(5, **settings, episodes=640, lr=0.02)
    )
    command = page.locator(".screen pre").text_content().splitlines()[-1]
    train.main([*shlex.split(command)[3:], "--out", "run"])
    assert np.array_equal(
        rlopt.load("run").returns, rlopt.run(**settings, episodes=640, lr=0.02).returns
    )

    page.get_by_label("scene").select_option("A ravine")
    expect(page.get_by_label("Paths on ravine")).to_be_visible()
    page.get_by_role("radio", name="Train").click()
    page.get_by_label("episodes", exact=True).select_option("320")
    page.get_by_role("checkbox", name="momentum").click()
    page.get_by_role("slider", name="percent of training").press("Home")
    page.get_by_role("checkbox", name="play the policy").click()
    expect(page.get_by_alt_text("adam after 0 episodes")).to_have_js_property("naturalWidth", 200)
    page.get_by_role("button", name="Run the fair comparison").click()
    expect(page.locator("progress")).to_be_visible()
    verdict = rlopt.compare_optimizers(["sgd", "adam"], episodes=320).verdict
    expect(page.locator(".verdict p")).to_have_text(verdict)


def test_saving_your_own_file_updates_the_page_and_an_error_does_not_end_it(opened, page):
    def save(text):
        Path("mine.py").write_text(text)

    save("def mine(:")
    opened("--opts", "mine.py:mine")
    expect(page.get_by_role("alert")).to_contain_text("mine.py, line 1")
    save(MINE.format("0 * grad"))
    expect(numbers(page, "mine").nth(1)).to_have_text("116")
    save(MINE.format("{}['<b>']"))
    expect(page.get_by_role("alert")).to_contain_text("KeyError: '<b>' (mine.py, line 2)")
    save(MINE.format("__import__('os')._exit(3)"))
    expect(page.get_by_role("alert")).to_contain_text("ended its process, with 3")
    save(MINE.format("grad * float('nan')"))
    expect(page.locator("th .diverged")).to_have_text("diverged at step 1")
    page.get_by_role("radio", name="Train").click()
    expect(numbers(page, "mine").last).to_have_text("20 of 20")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_leaves_no_process(serve, page):
    process, address = serve()
    page.goto(address)
    expect(page.locator(".figure")).to_be_visible()
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0 and "Traceback" not in process.stdout.read()
    assert family and all(one.status() == "zombie" for one in psutil.wait_procs(family, 5)[1])


def test_a_port_in_use_gets_another_and_only_this_machine_is_served(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process, address = serve("--port", port := taken.getsockname()[1])
        assert str(port) not in address
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert "updater.ask" not in html.unescape(
        direct.open(address).read().decode()
    )  # nor is its code
    for header in {"Host": "elsewhere.example"}, {"Origin": "http://elsewhere.example"}:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(urllib.request.Request(address, headers=header))
    if sys.platform == "linux":
        listening = [
            c.laddr.ip
            for c in psutil.Process(process.pid).net_connections()
            if c.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"]


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "marimo", None)
    with pytest.raises(rlopt.UserError, match=r'pip install "\.\[play\]"'):
        play.main([])
