"""Seeded runs give the numbers that were recorded for them, up to rounding."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import pinned_runs

CASES = pinned_runs.cases()
RECORDED = json.loads(pinned_runs.FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_a_seeded_run_is_reproduced(name):
    now, recorded = pinned_runs.outcome(CASES[name]), RECORDED[name]
    assert now["steps"] == recorded["steps"]
    assert_allclose(now["returns"], recorded["returns"], rtol=1e-4)
    assert_allclose(now["theta"], recorded["theta"], atol=2e-3 * np.abs(recorded["theta"]).max())
