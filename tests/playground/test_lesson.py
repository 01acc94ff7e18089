"""Each step's figure must show what its explanation claims."""

import numpy as np
import pytest

from rlopt.playground import race_view, train_view
from rlopt.playground.address import scene_of
from rlopt.playground.offer import LESSON, Offer
from rlopt.playground.scenes import Race

STEPS = {step["name"]: step for step in LESSON}


def panels(name, **changes):
    scene = scene_of(STEPS[name]["settings"] | changes, None, Offer({}))
    view = race_view if isinstance(scene, Race) else train_view
    return {panel.name: panel for panel in view.figure_of(scene).panels}


def before_and_after(name, panel):
    return panels(name)[panel], panels(name, **STEPS[name]["change"])[panel]


def curves(name, panel):
    """Return the last line's values before and after the change. Its axis must hold them."""
    both = before_and_after(name, panel)
    for one in both:
        assert one.y.low <= one.lines[-1].y.min() and one.lines[-1].y.max() <= one.y.high
    return [one.lines[-1].y for one in both]


def ends(name):
    return [(one.lines[-1].x[-1], one.lines[-1].y[-1]) for one in before_and_after(name, "map")]


def of_kind(panel, kind):
    return [line for line in panel.lines if line.kind == kind]


def test_a_larger_step_size_covers_a_larger_share_of_the_way():
    before, after = curves("step-size", "height")
    assert np.sqrt(before[1:] / before[:-1]) == pytest.approx(0.98)
    assert np.sqrt(after[1:] / after[:-1]) == pytest.approx(0.8)


def test_too_large_a_step_climbs_out_and_stays_on_the_chart():
    before, after = curves("too-large", "side")
    assert (np.diff(before) < 0).all() and (np.diff(after) > 0).all()
    assert after[-1] > 4 * after[0]


def test_in_the_ravine_it_zigzags_before_it_arrives_and_diverges_just_above():
    before, after = curves("ravine", "across")
    assert (before > 0).all() and (after[1:] * after[:-1] < 0).all()
    assert ends("ravine")[1][0] < -1.5
    assert abs(panels("ravine", lr=0.0101)["across"].lines[0].y[-1]) > 2


def test_momentum_gathers_speed_along_the_floor():
    before, after = curves("momentum", "speed")
    assert after[0] == before[0] and after.max() > 4 * before.max()
    (x_before, _), (x_after, _) = ends("momentum")
    assert x_before < -2 and abs(x_after) < 0.1


def test_nesterov_damps_the_swings_and_keeps_its_speed():
    before, after = curves("nesterov", "across")
    assert abs(after[10:]).max() < abs(before[10:]).max() / 5
    slow, fast = curves("nesterov", "speed")
    assert fast == pytest.approx(slow, abs=0.005)


def test_adagrad_gives_each_parameter_its_own_rate():
    before, after = before_and_after("adagrad", "rate")
    assert [line.label for line in before.lines] == ["one rate for both"]
    of_x, of_y = after.lines
    assert (of_x.y > 10 * of_y.y).all()
    line = before_and_after("adagrad", "map")[1].lines[0]
    assert line.x[1] - line.x[0] == pytest.approx(line.y[0] - line.y[1])


def test_adagrads_rate_only_falls_and_rmsprops_recovers():
    before, after = curves("rmsprop", "rate-of-x")
    assert (np.diff(before) < 0).all() and after[-1] > 4 * after.min()
    (x_before, _), (x_after, _) = ends("rmsprop")
    assert x_before < -2.5 and abs(x_after) < 0.2


def test_adams_average_smooths_the_path():
    before, after = curves("adam", "turn")
    assert after.mean() < before.mean() / 2.5
    before, after = curves("adam", "length")
    assert after.mean() < before.mean() / 2


def test_without_the_correction_adams_first_steps_are_too_long():
    before, after = curves("bias-correction", "stride")
    assert before[0] == pytest.approx(1) and before.max() < 1.01
    assert after[0] == pytest.approx(0.1 / np.sqrt(0.001)) and after.max() > 4


@pytest.mark.parametrize(("name", "low", "high"), [("noise", 3, 7), ("baseline", 0.25, 0.6)])
def test_the_estimates_change_their_scatter_and_not_their_mean(name, low, high):
    scatters = []
    for panel in before_and_after(name, "estimates"):
        (rays,) = of_kind(panel, "rays")
        (arrow,) = of_kind(panel, "arrow")
        scatters.append(np.sqrt(rays.x.var() + rays.y.var()))
        bias = np.hypot(rays.x.mean() - arrow.x[1], rays.y.mean() - arrow.y[1])
        assert bias < 0.5 * scatters[-1]
    assert low < scatters[1] / scatters[0] < high


def summary(name):
    """Return the table's numbers before and after the step's change, each in column order."""
    settings = STEPS[name]["settings"]
    scene = scene_of(settings | STEPS[name]["change"], settings, Offer({}))
    (rule,) = race_view.answer(scene, with_relief=False)["rules"]
    return [
        np.array([float(cell.strip("°")) for cell in rule["summary"][when].values()])
        for when in ("before", "now")
    ]


def test_the_tables_agree_with_the_points_of_their_steps():
    before, now = summary("adam")
    assert (now < before / 2).all()  # the mean turn, and the mean length of a step
    corrected, uncorrected = summary("bias-correction")
    assert (corrected == 1).all() and (uncorrected > 3).all()  # the first and the longest step
    (error_before, _), (error_now, _) = summary("noise")
    assert error_now > 3 * error_before
    (error_before, return_before), (error_now, return_now) = summary("baseline")
    assert error_now < error_before / 2 and return_now > return_before + 50


def test_a_baseline_keeps_every_climb_on_the_hill():
    before, after = (
        panels("baseline", baseline=name, panels="height")["height"]
        for name in ("none", "leave-one-out")
    )
    assert min(line.y[-1] for line in before.lines) < 100
    assert min(line.y[-1] for line in after.lines) > 300


def test_a_batch_of_one_starts_sooner_and_some_seeds_collapse():
    before, after = curves("batch", "endings")
    assert before.min() > 350 and (after < 100).sum() >= 2 and np.median(after) > 450
    before, after = before_and_after("batch", "returns")
    assert len(of_kind(after, "seed")) == 20
    early = [np.interp(64, one.lines[-1].x, one.lines[-1].y) for one in (before, after)]
    assert early[1] > 1.5 * early[0]


def test_without_a_baseline_good_policies_are_knocked_down():
    def n_falls(panel):
        seeds = [line.y for line in of_kind(panel, "seed")]
        return sum(((np.maximum.accumulate(y) > 495) & (y < 300)).any() for y in seeds)

    before, after = before_and_after("no-baseline", "returns")
    assert min(line.y[-1] for line in of_kind(before, "seed")) > 490
    assert n_falls(before) <= 1 and n_falls(after) >= 6
    before, after = curves("no-baseline", "gradient_norm")
    assert np.median(before[-10:]) < 0.01 and after[-10:].min() > 10


def test_the_lesson_is_the_same_whatever_parts_the_user_has_named():
    flags = "opts", "env", "agent", "policy", "features", "baseline"
    offer = Offer(dict.fromkeys(flags, ["mine.py:adam"]))
    for step in LESSON:
        assert scene_of(step["settings"], None, offer) == scene_of(
            step["settings"], None, Offer({})
        )
