import importlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands that the tests interrupt would too.
signal.signal(signal.SIGINT, signal.default_int_handler)

USER_CODE = Path(__file__).parent / "fixtures" / "user_code"


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty working folder with a user's opts.py and my_envs.py, and a home of its own."""
    folder = tmp_path / "work"
    shutil.copytree(USER_CODE, folder)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MPLCONFIGDIR", importlib.import_module("matplotlib").get_cachedir())
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    yield folder
    sys.modules.pop("my_envs", None)


@pytest.fixture
def no_pictures(monkeypatch):
    """Figures take most of a small job's time. test_report.py and test_folder.py look at them."""
    monkeypatch.setattr("rlopt.comparison.report.sheets", lambda result: {})
    monkeypatch.setattr("rlopt.comparison.page.svg_panels", lambda result: [])
    monkeypatch.setattr("rlopt.records.curve.draw_curve", lambda run, path: path.touch())


@pytest.fixture
def cli(workdir):
    """Run `python -m rlopt.NAME ...` in a new process, and check its exit code."""

    def run(name, *flags, code=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", f"rlopt.{name}", *map(str, flags)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def start(workdir):
    """Start `python ...` in the background. Whatever is left of it is killed after the test."""
    import psutil

    started = []

    def popen(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen([sys.executable, *map(str, words)], **pipes | options))
        return started[-1]

    def kill(process):
        if process.poll() is None:
            for one in [*psutil.Process(process.pid).children(recursive=True)[::-1], process][::-1]:
                one.kill()
        process.communicate()

    popen.kill = kill
    yield popen
    for process in started:
        if process.returncode is None:
            kill(process)


@pytest.fixture
def wait_for():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def cluster(start, wait_for, tmp_path, free_port):
    pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    code = (
        "import dask, distributed, sys\n"
        "dask.config.set({'distributed.scheduler.allowed-failures': 0})\n"
        f"with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host='127.0.0.1',\n"
        f"        scheduler_port={free_port}, dashboard_address=None):\n"
        "    open('ready', 'w').close(); sys.stdin.read()"
    )
    start("-c", code, cwd=elsewhere, stdin=-1)
    wait_for((elsewhere / "ready").exists)


@pytest.fixture
def page():
    """A page in headless Chromium, found on PATH or named by RLOPT_CHROMIUM."""
    names = "chromium", "chromium-browser", "google-chrome"
    browser = os.environ.get("RLOPT_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not browser:
        pytest.skip("no Chromium on PATH, and RLOPT_CHROMIUM is not set")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=["--disable-quic"])
        yield chromium.new_page(viewport={"width": 1400, "height": 1000})
        chromium.close()
