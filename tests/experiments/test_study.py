import numpy as np
import pytest

from experiments.study import best_rate, panels
from rlopt.intervals import mean_band
from rlopt.optimizers import Nesterov
from rlopt.playground.surfaces import RAVINE, ROSENBROCK, SADDLE, descend
from rlopt.records.plots import draw_band


def test_descend_minimizes_and_measures_at_the_look_ahead_point():
    path = descend(Nesterov(lr=0.25, beta=0.5), lambda x: x, [1], 3)
    assert path.ravel().tolist() == [1, 0.75, 0.46875, 0.24609375]


def test_a_rate_that_diverges_is_not_the_best():
    assert best_rate(np.array([1, 2, 3]), {1: np.nan, 2: 7.0, 3: 5.0}.get) == 3


def test_a_band_is_the_t_interval_over_seeds():
    _, axes = panels(1, 1)
    draw_band(axes, [0, 1], mean_band(np.repeat([[100], [200], [300], [400], [500]], 2, axis=1)))
    edges = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert [edges.min(), edges.max()] == pytest.approx([300 - 196.32, 300 + 196.32], abs=0.01)


@pytest.mark.parametrize(
    "surface", [RAVINE, ROSENBROCK, SADDLE], ids=["ravine", "Rosenbrock", "saddle"]
)
def test_a_surfaces_gradient_and_minima_are_those_of_its_function(surface):
    for point in np.random.default_rng(0).normal(size=(10, 2)):
        nudges = 1e-6 * np.eye(2)
        differences = (surface.heights(point + nudges) - surface.heights(point - nudges)) / 2e-6
        np.testing.assert_allclose(surface.gradient(point), differences, rtol=1e-5, atol=1e-6)
    assert not surface.heights(np.array(surface.minima)).any()
