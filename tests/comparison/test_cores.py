import contextlib
import os
import signal
import threading

import pytest
import threadpoolctl

from rlopt.comparison.workers import Workers


@pytest.fixture
def failures_in_threads(monkeypatch):
    failures = []
    monkeypatch.setattr(threading, "excepthook", failures.append)
    return failures


def answers(jobs):
    return list(Workers(2, None, []).answers(iter(jobs)))


def interrupted_after(count):
    yield from [os.getpid] * count
    signal.raise_signal(signal.SIGINT)


@pytest.mark.filterwarnings("ignore:.*benefit from adjusting")
def test_ctrl_c_while_jobs_are_handed_out_stops_them_cleanly(failures_in_threads):
    for count in 2, 3, 2:
        assert len(answers([os.getpid] * 4)) == 4
        with pytest.raises(KeyboardInterrupt):
            answers(interrupted_after(count))
    assert failures_in_threads == []


def test_a_process_that_ignores_ctrl_c_goes_on():
    with contextlib.ExitStack() as afterwards:
        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
        afterwards.callback(signal.signal, signal.SIGINT, usual)
        assert len(answers(interrupted_after(3))) == 3


def test_each_worker_keeps_to_one_thread():
    (libraries,) = answers([threadpoolctl.threadpool_info])
    assert {library["num_threads"] for library in libraries} == {1}
