import json
import shutil
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlopt
from rlopt.records import curve

TAGS = {
    "episode/return",
    "episode/env_steps",
    "policy/entropy",
    "optimizer/gradient_norm",
    "optimizer/step_norm",
    "optimizer/learning_rate",
    "policy/kl",
    "gradient/signal_to_noise",
    "gradient/zero_share",
}


def scalars(folder):
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    tags = events.Tags()["scalars"]
    return {tag: np.array([(e.step, e.value) for e in events.Scalars(tag)]).T for tag in tags}


def test_the_logged_numbers_are_the_runs(workdir):
    run = rlopt.run(opt="sgd", schedule="linear", episodes=64, out="run")
    logged = {tag: values for tag, (_, values) in scalars("run").items()}
    assert {tag for tag in logged if not tag.startswith(("result/", "status/"))} == TAGS
    assert_allclose(logged["episode/return"], run.returns.reshape(4, 16).mean(axis=1))
    assert_allclose(logged["episode/env_steps"], run.lengths.cumsum()[15::16])
    assert_allclose(logged["optimizer/learning_rate"], [0.003, 0.00225, 0.0015, 0.00075])
    lengths = logged["optimizer/learning_rate"] * logged["optimizer/gradient_norm"]
    assert_allclose(logged["optimizer/step_norm"], lengths, rtol=1e-6)
    assert logged["policy/entropy"][0] == pytest.approx(np.log(2), rel=1e-5)


def test_a_long_run_is_thinned_without_losing_episodes(workdir):
    run = rlopt.run(batch=2, episodes=20_002, max_episode_steps=20, out="run")
    steps, values = scalars("run")["episode/return"]
    assert steps[-1] == 20_002 and 2000 < len(steps) < 3000
    assert values @ np.diff(steps, prepend=0) == pytest.approx(run.returns.sum(), rel=1e-6)


@pytest.fixture(params=["true", "false"], ids=["rust loader", "python loader"])
def board(request, start, wait_for, free_port):
    """The real TensorBoard on two runs. One was resumed from a checkpoint older than its events."""
    if request.param == "true" and sys.platform != "linux":
        pytest.skip("the Rust loader is tried on Linux only")
    rlopt.run(opt="sgd", episodes=320, out="runs/sgd")
    rlopt.run(episodes=160, out="runs/adam")
    shutil.copy("runs/adam/checkpoint.npz", "older.npz")
    rlopt.run(resume="runs/adam", episodes=240)
    shutil.copy("older.npz", "runs/adam/checkpoint.npz")
    rlopt.run(resume="runs/adam", episodes=320)
    flags = "--logdir", "runs", "--host", "127.0.0.1", "--port", free_port
    start("-m", "tensorboard.main", *flags, f"--load_fast={request.param}")
    address = f"http://127.0.0.1:{free_port}"

    def get(path, body=None):
        try:
            url, headers = f"{address}/data/plugin/{path}", {"Content-Type": "text/plain"}
            with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as answer:
                return json.load(answer)
        except OSError:
            return None

    for run in "sgd", "adam":
        path = f"histograms/histograms?run={run}&tag=policy/theta"
        wait_for(lambda path=path: (get(path) or [[0, 0]])[-1][1] == 320)
    return address, get


def test_each_step_is_served_once(board):
    _, get = board
    for run in "sgd", "adam":
        for tag in TAGS:
            points = get(f"scalars/scalars?run={run}&tag={tag}")
            assert [step for _, step, _ in points] == list(range(16, 321, 16))
        steps = [step for _, step, _ in get(f"histograms/histograms?run={run}&tag=policy/theta")]
        assert steps == sorted(set(steps))
        assert f'opt = "{run}"' in get(f"text/text?run={run}&tag=config")[-1]["text"]
    statuses = ["STATUS_UNKNOWN", "STATUS_SUCCESS", "STATUS_FAILURE"]
    request = json.dumps({"sliceSize": 10, "allowedStatuses": statuses}).encode()
    groups = get("hparams/session_groups", request)["sessionGroups"]
    assert {(g["hparams"]["opt"], g["hparams"]["lr"]) for g in groups} == {
        ("sgd", 0.003),
        ("adam", 0.2),
    }


def test_the_browser_draws_both_curves(page, board):
    page.route(lambda url: not url.startswith(board[0]), lambda route: route.abort())
    page.goto(f"{board[0]}/?tagFilter=episode/return#scalars&tagFilter=episode/return")
    page.wait_for_function(
        """() => {
            const all = root => [...root.querySelectorAll('*')]
                .flatMap(e => e.shadowRoot ? [e, ...all(e.shadowRoot)] : [e]);
            const curves = all(document).filter(e => e.matches('path.line')
                && (e.getAttribute('d') || '').split('L').length === 20 && e.getBBox().height > 20);
            return new Set(curves.map(e => e.getAttribute('stroke'))).size === 2;
        }""",
        timeout=90_000,
    )
    assert Path("runs/adam/events.out.tfevents.000003").exists()  # so the run was resumed twice
    assert (
        page.get_by_text("adam", exact=True).count() and page.get_by_text("sgd", exact=True).count()
    )


def hparams(folder):
    """As the HParams tab gets them."""
    from tensorboard import context
    from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
    from tensorboard.plugins import base_plugin
    from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups

    events = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(folder).Reload()
    provider = data_provider.MultiplexerDataProvider(events, folder)
    backend = backend_context.Context(base_plugin.TBContext(data_provider=provider))
    request = api_pb2.ListSessionGroupsRequest(slice_size=9, allowed_statuses=range(4))
    (group,) = (
        list_session_groups.Handler(context.RequestContext(), backend, "", request)
        .run()
        .session_groups
    )
    metrics = {one.name.tag: one.value for one in group.metric_values}
    return set(group.hparams), metrics, api_pb2.Status.Name(group.sessions[0].status)


@pytest.mark.skipif(sys.platform == "win32", reason="there TensorBoard finds no HParams metrics")
def test_hparams_show_how_a_run_ended_and_nothing_stale(workdir, monkeypatch):
    rlopt.run(episodes=160, out="run")
    run = rlopt.run(resume="run", episodes=480)
    columns, metrics, status = hparams("run")
    assert "lr" in columns and "episodes" not in columns and status == "STATUS_SUCCESS"
    assert metrics["result/mean_return"] == pytest.approx(run.mean_return)
    assert (metrics["result/solved_at"], metrics["result/episodes"]) == (run.solved_at, 480)
    assert (metrics["status/finished"], metrics["status/diverged"]) == (1, 0)

    drawn = []
    monkeypatch.setattr(curve, "save", lambda figure, *_, **__: drawn.append(figure.axes[0]))
    monkeypatch.setattr(rlopt.optimizers.Adam, "step", lambda self, theta, grad: theta * np.nan)
    assert "Not solved" in str(rlopt.run(resume="run", episodes=640))
    _, metrics, status = hparams("run")
    assert (status, metrics["status/finished"], metrics["status/diverged"]) == (
        "STATUS_FAILURE",
        0,
        1,
    )
    assert "result/solved_at" not in metrics  # which sorts it last
    assert drawn[0].get_title("left").startswith("Diverged")
