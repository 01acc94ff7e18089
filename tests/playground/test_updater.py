import threading
from pathlib import Path

import numpy as np
import pytest

from rlopt.playground import updater
from rlopt.playground.landscapes import LANDSCAPES


@pytest.fixture
def running(workdir, monkeypatch):
    monkeypatch.setattr(updater, "USER_PARTS", {"opts": ["mine.py:rule"]})
    Path("mine.py").write_text(
        "def rule(theta, grad):\n    open('stuck', 'w').close()\n    while True: pass"
    )
    shown, ended = [], threading.Event()
    page = updater.ViewUpdater(shown.append)
    thread = threading.Thread(target=page.run, args=(ended.is_set,))
    thread.start()
    yield page, shown
    ended.set()
    thread.join()


def race(opt, lr):
    return {
        "view": "race",
        "landscape": "ravine",
        "start": [1, 1],
        "batch": None,
        "rules": {opt: (lr, None)},
    }


def test_an_endless_loop_ends_with_a_save_and_only_the_latest_request_is_answered(
    running, wait_for
):
    page, shown = running
    page.ask(race("mine.py:rule", 1))
    wait_for(Path("stuck").exists)
    for lr in range(1, 50):  # as when a slider is dragged
        page.ask(race("adam", lr))
    Path("mine.py").write_text("")
    wait_for(lambda: shown)
    assert len(shown) == 1 and "lr 49<" in shown[0]["below"] and not shown[0]["busy"]


def test_the_lakes_gradient_is_the_slope_of_its_return_and_the_mean_of_its_estimates():
    lake, point = LANDSCAPES["FrozenLake"], np.array([1.0, 2])
    exact = lake.sample(point, None, 0)[1]
    slope = [
        (lake.sample(point + d, None, 0)[0] - lake.sample(point - d, None, 0)[0]) / 2e-4
        for d in 1e-4 * np.eye(2)
    ]
    assert exact == pytest.approx(slope, rel=1e-4)
    assert np.mean([lake.sample(point, 64, k)[1] for k in range(1000)], axis=0) == pytest.approx(
        exact, abs=0.004
    )
