"""Each shortcut gives what the plain formula gives, or is not taken."""

import inspect
import runpy
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from agents import reinforce, returns, shortcuts
from agents.features import few_active
from agents.returns import returns_to_go


@given(st.integers(0, 2**32), st.integers(1, 15_000), st.integers(1, 5), st.floats(0, 1))
def test_returns_by_matrix_products_are_those_of_the_loop(seed, steps, episodes, gamma):
    rewards = np.random.default_rng(seed).normal(size=(steps, episodes))
    before = rewards.copy()
    quick = shortcuts.quick_returns(returns_to_go, rewards, gamma)
    assert_allclose(quick, returns_to_go(rewards, gamma), atol=1e-9)
    assert_array_equal(rewards, before)


@pytest.mark.parametrize("steps", [1, 23, 24, 25, 576, 577])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, int])
def test_tied_rewards_give_exactly_tied_returns_in_a_new_array(steps, dtype):
    varied = np.random.default_rng(0).normal(0, 9, (steps, 1))
    for one_episode in varied, np.full((steps, 1), -3):
        rewards = one_episode.repeat(13, axis=1).astype(dtype)
        shortcuts.quick_returns(returns_to_go, rewards, 0.9)[...] = 99
        quick = shortcuts.quick_returns(returns_to_go, rewards, 0.9)
        plain = returns_to_go(rewards, 0.9)
        assert quick.dtype == plain.dtype and not np.ptp(quick, axis=1).any()
        assert_allclose(quick, plain, atol=1e-4)


def test_the_checksum_is_that_of_todays_function():
    """After an edit to `returns_to_go` that the tests above pass, put the new checksum in."""
    assert zlib.crc32(inspect.getsource(returns_to_go).encode()) == shortcuts.CHECKSUM
    assert shortcuts._is_unedited(returns_to_go.__code__)


@pytest.mark.parametrize("condition", ["t % 50", "rewards[t, 0] != 7"])
def test_an_edit_to_returns_py_is_what_runs(tmp_path, condition):
    source = Path(returns.__file__).read_text()
    (file := tmp_path / "returns.py").write_text(
        source.replace("+= gamma", f"+= bool({condition}) * gamma")
    )
    edited, rewards = runpy.run_path(str(file))["returns_to_go"], np.ones((100, 4))
    rewards[60] = 7
    quick = shortcuts.quick_returns(edited, rewards, 0.9)
    assert_array_equal(quick, edited(rewards, 0.9))
    assert not np.allclose(quick, returns_to_go(rewards, 0.9))


def test_an_edit_in_place_counts_from_the_next_run(monkeypatch):
    assert rlopt.run(episodes=160).final_return > 60
    monkeypatch.setattr(returns.returns_to_go, "__code__", (lambda r, gamma: 0 * r).__code__)
    assert reinforce.returns_to_go is returns.returns_to_go
    assert not rlopt.run(episodes=160).theta.any()


@given(st.lists(st.sampled_from([-1.0, 0.0, 2.0]), min_size=1, max_size=4))
def test_the_quick_tests_agree_with_numpy(values):
    array = np.array(values)
    assert shortcuts.all_zero(array) == (not array.any())
    assert shortcuts.all_equal(array) == (len(set(values)) == 1)
    assert shortcuts.episodes_tie(np.array([0 * array + 5, array])) == (len(set(values)) == 1)


def test_sparse_features_are_the_dense_ones():
    rows = np.array([[0, 3], [2, 1], [3, 0]])
    dense = few_active(rows, 4, 0.5, np.dtype(np.float32))
    assert_array_equal(dense, [[0.5, 0, 0.5], [0, 0.5, 0], [0, 0.5, 0], [0.5, 0, 0.5]])
    assert_array_equal(shortcuts.sparse_columns(rows, 4, 0.5, dense.dtype).toarray(), dense)
