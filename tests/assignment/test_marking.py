"""Marking in a real child process: what passes, and what each accident costs."""

import contextlib
import dataclasses
import re
import runpy
import threading
from pathlib import Path

import psutil
import pytest

from rlopt.assignment.feedback import report
from rlopt.assignment.isolation import Child
from rlopt.assignment.marking import mark
from rlopt.assignment.tasks import OPTIMIZERS
from rlopt.assignment.verdicts import NOT_STARTED, PASSED, WRONG, Verdict

ENDLESS = "while True:\n    pass"


def failures(key, files):
    return {name: v for name, v in mark(key, files).items() if v.status != PASSED}


@pytest.mark.parametrize("style", ["solution", "loops", "arrays"])
def test_correct_answers_pass(key, answers, key2, answers2, style):
    assert failures(key, answers.files(getattr(answers, style))) == {}
    assert failures(key2, answers2.files(getattr(answers2, style))) == {}


def test_libraries_load_outside_the_time_limit(key, answers):
    body = "import os, matplotlib.pyplot as plt\nfrom scipy import (\nspecial, stats)\n"
    files = answers.files(answers.loops, softmax=body + "return special.softmax(logits, axis=0)")
    verdicts = mark(dataclasses.replace(key, seconds=0.2), files, only=["softmax"])
    assert verdicts["softmax"].status == PASSED


def test_time_without_a_core_is_not_charged(key, answers, monkeypatch):
    """A suspended process stands in for one that a busy machine keeps waiting."""
    ask = Child.ask

    def held_up(child, calls, seconds):
        if calls and calls[0][0] == "call":
            child.process.suspend()
            threading.Timer(3 * seconds, child.process.resume).start()
        return ask(child, calls, seconds)

    monkeypatch.setattr(Child, "ask", held_up)
    verdicts = mark(
        dataclasses.replace(key, seconds=0.3), answers.files(answers.loops), only=["ema"]
    )
    assert verdicts["ema"].status == PASSED


def test_a_task_may_use_the_students_own_work_in_another_file(key, answers):
    files = answers.files(
        answers.loops, baseline="from agents.returns import mine\nreturn mine(returns)"
    )
    files["agents/returns.py"] += b"def mine(g): return (g.sum(1)[:, None] - g) / (g.shape[1] - 1)"
    assert failures(key, files) == {}


@pytest.mark.parametrize("version", ["FIRST", "SECOND", "THIRD", "FOURTH"])
def test_answers_written_from_the_text_pass(key, answers, key2, answers2, version):
    key, answers = (key, answers) if version in ("FIRST", "SECOND") else (key2, answers2)
    file = Path(__file__).parents[1] / "fixtures" / "handout_answers.py"
    assert failures(key, answers.files(runpy.run_path(str(file))[version])) == {}


def test_returns_that_fail_only_where_gamma_to_the_t_underflows_are_caught(key, answers):
    body = (
        "if gamma == 0: return rewards * 1.0\n"
        "powers = gamma ** np.arange(len(rewards))\n"
        "return (np.cumsum((rewards.T * powers)[..., ::-1], -1)[..., ::-1] / powers).T"
    )
    assert list(failures(key, answers.files(answers.loops, returns=body))) == ["returns"]


def test_the_starter_code_is_not_started(key, answers):
    statuses = {name: verdict.status for name, verdict in mark(key, answers.files({})).items()}
    assert statuses == dict.fromkeys(key.sheets, NOT_STARTED)


@pytest.mark.parametrize(
    "body, words",
    [
        (ENDLESS, "did not finish in 0.5 seconds"),
        ("import time\ntime.sleep(100)", "did not finish"),
        ("while True:\n    print('x' * 1000)", "did not finish"),
        ("import sys\nsys.exit(0)", "exit()"),
        ("import os\nos._exit(0)", "crashed Python, or ended it"),
        ("input()", "remove input()"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("return softmax(logits)", "RecursionError"),
        ("pass", "`return` missing"),
        ("return np.zeros((1000, 1000))", "shape (1000, 1000)"),
        ("import os\nfor fd in 3, 4:\n    try: os.write(fd, b'[[1]]\\n')\n    except OSError: pass",
         "crashed Python"),
    ],
)  # fmt: skip
def test_an_accident_costs_only_its_task(key, answers, body, words):
    key = dataclasses.replace(key, seconds=0.5)
    verdicts = mark(key, answers.files(answers.loops, softmax=body))
    assert [name for name in verdicts if verdicts[name].status != PASSED] == ["softmax"]
    assert words in report(key, verdicts)


def test_a_memory_hog_is_stopped(key, answers):
    hog = "import time\nheld = [np.ones(10**6) for _ in range(100)]\ntime.sleep(60)"
    (verdict,) = failures(key, answers.files(answers.loops, adam=hog)).values()
    assert "more than 400 MB" in verdict.reason


@pytest.mark.parametrize(
    "ending, words",
    [
        (b"def broken(:", "SyntaxError"),
        (ENDLESS.encode(), "did not finish"),
        (b"import sys; sys.exit()", "exit()"),
        (b"NOTE = 1  # caf\xe9", "not UTF-8"),
        (b"from rlopt.assignment.staff import key", "not among the files"),
    ],
)
def test_a_file_that_cannot_be_imported_costs_only_its_own_tasks(key, answers, ending, words):
    files = answers.files(answers.loops)
    files["agents/policies.py"] += ending  # which reinforce.py imports
    failed = failures(dataclasses.replace(key, seconds=0.5), files)
    assert list(failed) == ["softmax", "score"]
    assert words in failed["score"].reason


@pytest.mark.parametrize("line", [b"# caf\xe9", b"'caf\xe9'"], ids=["comment", "string"])
def test_another_encoding_inside_a_task_costs_only_that_task(key, answers, line):
    files = answers.files(answers.loops)
    files["agents/policies.py"] += b"        " + line  # `score` is the last thing in that file.
    failed = failures(key, files)
    assert list(failed) == ["score"]
    assert "not UTF-8" in str(failed["score"].example)


def test_a_declared_encoding_holds_when_another_task_has_a_syntax_error(key, answers):
    files = answers.files(answers.loops)
    lines = files["agents/policies.py"].decode().encode("ascii", "replace").splitlines()
    (heading,) = [n for n, line in enumerate(lines) if line.startswith(b"def softmax(")]
    lines[heading] += b"  # caf\xe9"
    files["agents/policies.py"] = b"\n".join([b"# coding: latin-1", *lines, b"        return ("])
    assert list(failures(key, files)) == ["score"]


@pytest.mark.parametrize("inside", [False, True], ids=["on import", "in the function"])
@pytest.mark.parametrize(
    "line, missing",
    [
        ("from agents.episodes import gone", True),
        ("from rlopt.optimizers import gone", True),
        ("from agents import episodes; episodes.gone", True),
        ("from agents.gone import anything", True),
        ("from agents import gone", True),
        ("from agents.mine import gone", False),
        ("from numpy import gone", False),
        ("np.gone", False),
        ("import gone", False),
        ("gone", False),
    ],
)
def test_what_the_handout_lacks_is_told_from_other_errors(key, answers, line, missing, inside):
    files = answers.files(answers.loops, **{"baseline": line} if inside else {})
    files["agents/baselines.py"] += b"" if inside else line.encode()
    verdict = mark(key, files | {"agents/mine.py": b""}, only=["baseline"])["baseline"]
    assert verdict.status != PASSED
    assert ("gone" in verdict.missing_import) == missing


def test_a_missing_import_is_not_hidden_by_an_error_in_another_file(key, answers):
    files = answers.files(answers.loops)
    files["agents/reinforce.py"] += b"from agents.policies import gone"
    files["agents/policies.py"] += b"gone = 1\n"
    assert mark(key, files, only=["estimate"])["estimate"] == Verdict(PASSED)
    files["agents/policies.py"] += b"1 / 0"
    assert "gone" in mark(key, files, only=["estimate"])["estimate"].missing_import


def test_a_missing_or_emptied_file_costs_only_its_own_tasks(key, answers):
    files = answers.files(answers.loops) | {"agents/baselines.py": b""}
    del files["agents/returns.py"]
    failed = failures(key, files)
    assert list(failed) == ["returns", "baseline"]
    assert failed["returns"].reason == "agents/returns.py is missing"


@pytest.mark.parametrize(
    "momentum, ahead",
    [
        ("raise NotImplementedError", "self.delta"),
        ("raise NotImplementedError", "(self.v if hasattr(self, 'v') else 0)"),
        ("raise NotImplementedError", "self.__dict__.get('v', 0)"),
        ("raise NotImplementedError", "vars(self).setdefault('v', 0)"),
        ("raise NotImplementedError", "(vars(self)['v'] if 'v' in vars(self) else 0)"),
        ("raise NotImplementedError", "(super().lookahead(theta) - theta + self.delta)"),
        ("return theta - grad", "self.delta"),
        ("self.v = self.lr * grad\nreturn theta + self.v", "getattr(self, 'v', 0)"),
        ("self.v = self.beta * self.v + grad\nreturn theta", "self.lr * getattr(self, 'v', 0)"),
        ("self.delta = self.beta * self.delta + grad\nreturn theta - self.lr * self.delta",
         "-self.lr * self.delta"),
        ("self.last = theta\nreturn theta + grad", "(theta - getattr(self, 'last', theta))"),
        (ENDLESS, "self.delta"),
    ],
)  # fmt: skip
def test_nesterov_is_not_charged_for_momentum(key, answers, momentum, ahead):
    def statuses(nesterov):
        files = answers.files(answers.loops, momentum=momentum, nesterov=nesterov)
        verdicts = mark(
            dataclasses.replace(key, seconds=0.3), files, only=["nesterov"], with_hints=False
        )
        return verdicts["nesterov"].status

    assert statuses(f"return theta + self.beta * {ahead}") == PASSED
    assert statuses(f"return theta + {ahead}") != PASSED


@pytest.mark.parametrize("slip", [b"step = (self.lr", b"step == = self.lr", b" step = self.lr"])
def test_a_syntax_error_costs_only_the_function_that_it_is_in(key, answers, slip):
    files = answers.files(answers.loops)
    files[OPTIMIZERS] = files[OPTIMIZERS].replace(b"step = self.lr", slip)
    line = files[OPTIMIZERS][: files[OPTIMIZERS].index(slip)].count(b"\n") + 1
    failed = failures(key, files)
    assert list(failed) == ["momentum"]
    assert re.search(f"at line ({line}|{line + 1})$", failed["momentum"].example.got.error)


TORCH = "self.{0} = self.beta * getattr(self, '{0}', 0) + grad\nreturn theta + self.lr * self.{0}"
UPDATE = "self.delta = self.beta * self.delta + self.lr * grad\n"


@pytest.mark.parametrize("name", ["delta", "velocity"])
def test_the_texts_nesterov_passes_beside_pytorchs_momentum(key, answers, name):
    files = answers.files(answers.loops, momentum=TORCH.format(name))
    verdicts = mark(key, files, only=["momentum", "nesterov"])
    assert [verdict.status for verdict in verdicts.values()] == [PASSED, PASSED]
    assert "make the two agree" in report(key, verdicts)


@pytest.mark.parametrize(
    "momentum, ahead",
    [
        (UPDATE + "return theta - self.delta", "self.lr * self.delta"),
        (UPDATE + "return theta - self.delta", "(theta - self.delta)"),
        (UPDATE + "return theta - self.delta", "self.velocity"),
        (UPDATE.replace("self.lr * ", "") + "return theta + self.delta", "self.lr * self.delta"),
        (UPDATE, "self.lr * self.delta"),
        ("return theta + undefined", "self.lr * self.delta"),
        (TORCH.format("v"), "getattr(self, 'v', 0)"),
    ],
)
def test_a_wrong_nesterov_fails_whatever_is_in_momentum(key, answers, momentum, ahead):
    nesterov = f"return theta + self.beta * {ahead}"
    files = answers.files(answers.loops, momentum=momentum, nesterov=nesterov)
    assert mark(key, files, only=["nesterov"], with_hints=False)["nesterov"].status == WRONG


@pytest.mark.parametrize(
    "name, pasted, twice",
    [
        ("softmax", "def softmax(logits):\n    raise NotImplementedError", "softmax"),
        ("softmax", "if True:\n    def softmax(logits):\n        return logits", "softmax"),
        ("softmax", "softmax = lambda logits: logits", "softmax"),
        ("adam", "class Adam(Optimizer):\n    pass", "Adam"),
    ],
)
def test_a_second_definition_is_named_with_its_line(key, answers, name, pasted, twice):
    files = answers.files(answers.loops)
    file = key.tasks[name].file
    line = files[file].count(b"\n") + 1 + pasted.startswith("if")
    files[file] += pasted.encode()
    verdict = mark(key, files, only=[name])[name]
    assert (verdict.status, verdict.hints) == (WRONG, ())
    assert re.match(
        rf"{twice} is defined twice in {file}, at lines \d+ and {line}\.", verdict.reason
    )


def test_code_that_never_runs_is_not_called_unstarted(key, answers):
    files = answers.files(
        answers.loops,
        ema=answers.loops["ema"] + "\nAGAIN",
        adam="raise NotImplementedError\n" + answers.loops["adam"],
        baseline="def leave_one_out(returns):\n    return returns",
    )
    again = b"    def step(self, theta, grad): raise NotImplementedError"
    files[OPTIMIZERS] = files[OPTIMIZERS].replace(b"        AGAIN", again)
    failed = failures(key, files)
    assert "EMAMomentum.step is defined twice" in failed["ema"].reason
    assert "reaches a `raise`" in failed["adam"].reason
    assert "inside the one at line" in failed["baseline"].reason


def test_a_missing_return_is_the_reason(key, answers):
    files = answers.files(answers.loops, ema=answers.edited("ema", "return ", ""))
    assert "`return` missing" in mark(key, files, only=["ema"])["ema"].reason


def test_state_shared_between_optimizers_is_caught(key, answers):
    shared = "Momentum.last = getattr(Momentum, 'last', 0) * self.beta + self.lr * grad\n"
    files = answers.files(answers.loops, momentum=shared + "return theta + Momentum.last")
    assert list(failures(key, files)) == ["momentum"]


def test_answers_copied_from_the_handouts_key_earn_nothing(key, answers):
    task_key = key.sheets["baseline"]
    known = zip(task_key.probes[: task_key.shown], task_key.right[0])
    table = {str(probe["returns"]["values"]): right.values for probe, right in known}
    body = f"return np.array({table!r}.get(str(returns.tolist()), 0))"
    (verdict,) = failures(key, answers.files(answers.loops, baseline=body)).values()
    assert "not on others" in verdict.reason
    assert verdict.example is None


def test_helpers_prints_and_windows_line_ends_are_fine(key, answers):
    noisy = "print('x' * 10**6)\nfrom agents.mine import plus\n"
    noisy += "return plus(theta, self.delta, self.beta)"
    files = answers.files(answers.loops, nesterov=noisy)
    files["agents/mine.py"] = "def plus(θ, δ, β):\n    return θ + β * δ\n".encode()
    files[OPTIMIZERS] += b"if __name__ == '__main__':\n    input()\n"
    saved = {name: b"\xef\xbb\xbf" + code.replace(b"\n", b"\r\n") for name, code in files.items()}
    assert failures(key, saved) == {}


def test_what_was_printed_is_shown_short_and_harmless(key, answers):
    files = answers.files(answers.loops, ema="print('\\x1b[2Jhello' * 10**5)\nreturn theta")
    text = report(key, mark(key, files))
    assert "printed   ?[2Jhello" in text
    assert len(text) < 3000


def test_no_process_outlives_the_marking(key, answers, tmp_path, wait_for):
    body = (
        "import pathlib, subprocess, sys\n"
        "sleeper = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(30)'])\n"
        f"pathlib.Path({str(tmp_path / 'pid')!r}).write_text(str(sleeper.pid))\n{ENDLESS}"
    )
    before = psutil.Process().children()
    mark(dataclasses.replace(key, seconds=0.5), answers.files(answers.loops, adam=body))
    assert psutil.Process().children() == before
    with contextlib.suppress(psutil.NoSuchProcess):  # a kill takes a moment
        sleeper = psutil.Process(int((tmp_path / "pid").read_text()))
        wait_for(lambda: sleeper.status() == psutil.STATUS_ZOMBIE, seconds=10)
