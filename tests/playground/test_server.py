"""The server's guards, and what is left of it when tabs close or it ends."""

import functools
import http.server
import os
import signal
import socket
import sys
import threading
import urllib.error
import urllib.request
from pathlib import Path

import joblib
import psutil
import pytest

import rlopt
from rlopt import play

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")

STUCK = """
import time
def stuck(theta, grad):
    open("stuck", "w").close()
    while True:
        time.sleep(1)
"""
STUCK_IN_A_COMPARISON = """
import multiprocessing, time
def rule(theta, grad, lr=0.003):
    while multiprocessing.current_process().name.startswith("Loky"):
        time.sleep(1)
    return theta + lr * grad
"""


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def ctrl_c(server, wait_for):
    """Press Ctrl-C as a terminal does. Nothing may be printed, and no process may be left."""
    family = server.family()
    os.killpg(server.pid, signal.SIGINT)
    assert server.wait() == 0
    wait_for(lambda: have_ended(family))
    assert server.stdout.read() == ""


@posix_only
def test_two_tabs_a_reload_and_closed_tabs_leave_nothing(serve, new_tab, expect, wait_for):
    Path("mine.py").write_text(STUCK)
    server = serve("--opts", "mine.py:stuck", start_new_session=True)
    first = new_tab(server.address + "#view=race&opts=sgd")
    second = new_tab(server.address + "#view=race&opts=adam&landscape=saddle")
    expect(first.get_by_label("Paths on ravine")).to_be_visible()
    expect(second.get_by_label("Paths on saddle")).to_be_visible()
    assert len(server.family()) == 2

    second.get_by_role("checkbox", name="stuck").click()
    wait_for(Path("stuck").exists)
    first.get_by_role("checkbox", name="momentum").click()
    first.reload()
    expect(first.locator(".keys text")).to_have_count(2)
    second.close()
    wait_for(lambda: len(server.family()) == 1)
    first.close()
    wait_for(lambda: not server.family())
    ctrl_c(server, wait_for)


@pytest.mark.skipif(sys.platform != "linux", reason="looks into /dev/shm")
@pytest.mark.skipif(joblib.cpu_count() < 2, reason="a comparison then starts no processes")
def test_ctrl_c_during_a_comparison_leaves_nothing_and_says_so(serve, new_tab, expect, wait_for):
    Path("mine.py").write_text(STUCK_IN_A_COMPARISON)
    server = serve("--opts", "mine.py:rule", start_new_session=True)
    tab = new_tab(server.address + "#view=train&opts=rule+sgd&seeds=5&episodes=320&film=off")
    expect(tab.get_by_label("Learning curves")).to_be_visible()
    (worker,) = server.family()
    tab.get_by_role("button", name="Run the fair comparison").click()
    expect(tab.locator("#verdict")).to_contain_text("Tuning")

    def shared_memory():
        return list(Path("/dev/shm").glob(f"*[-_]{worker.pid}[-_]*"))

    wait_for(lambda: shared_memory() and len(server.family()) > 3)
    ctrl_c(server, wait_for)
    assert not shared_memory()
    expect(tab.get_by_role("alert")).to_contain_text("The playground has stopped")
    expect(tab.get_by_text("Tuning")).to_have_count(0)


def test_a_port_in_use_gets_another_and_only_this_machines_page_is_served(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        server = serve("--port", port)
        assert f":{port}/" not in server.address
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert (
        "frame-ancestors 'none'" in direct.open(server.address).headers["Content-Security-Policy"]
    )
    with pytest.raises(urllib.error.HTTPError, match="404"):
        direct.open(server.address + "../server.py")
    for header in (
        {"Host": "elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": f"http://127.0.0.1:{port}"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ):
        for name in "offer.js", "socket":
            with pytest.raises(urllib.error.HTTPError, match="403"):
                direct.open(urllib.request.Request(server.address + name, headers=header))
    if sys.platform == "linux":
        connections = psutil.Process(server.pid).net_connections()
        assert [one.laddr.ip for one in connections if one.status == "LISTEN"] == ["127.0.0.1"]


def test_another_sites_page_can_link_to_it_but_not_frame_it(serve, page, expect, workdir):
    address = serve().address
    Path("index.html").write_text(f'<iframe src="{address}"></iframe><a href="{address}">go</a>')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=workdir)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{site.server_port}/")
            assert page.frames[1].locator("#stage").count() == 0
            page.get_by_role("link", name="go").click()
            expect(page.get_by_label("Paths on bowl")).to_be_visible()
        finally:
            site.shutdown()


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    with pytest.raises(rlopt.UserError, match=r'pip install "\.\[play\]"'):
        play.main([])
