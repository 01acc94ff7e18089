"""The manual's commands and snippets, page by page, on small budgets."""

import functools
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

import rlopt
from rlopt.comparison import report
from rlopt.playground import server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = {"seeds": 2, "tunings": 1, "trials": 2, "tune_seeds": 1, "episodes": 16, "jobs": 1}
BRIEF = {"minutes": 0.02, "jobs": 1}
# Other tests run these with what they need: a cluster, TensorBoard, a handout, a class's work.
ELSEWHERE = (
    r"dask |.*--scheduler|tensorboard |.* -m (pip|venv|rlopt\.(check|experiment|course grade)) "
)
MINE = "import rlopt\nclass Mine(rlopt.optimizers.SGD): pass"


def blocks(page):
    """Each fenced block, with its language and the file that the text before it names."""
    text = page.read_text(encoding="utf-8")
    return re.findall(r"(?:`(\w+\.py)`:\n\n)?^```(\w*)\n(.*?)^```", text, re.S | re.M)


def run_command(line):
    python, dash_m, module, *words = shlex.split(line, comments=True)
    assert (python, dash_m) == ("python", "-m")
    if module.startswith("experiments."):  # .ci/run has the short ones; the others take minutes
        assert callable(importlib.import_module(module).main)
        return
    if module == "rlopt.compare":
        words += [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    if module == "rlopt.tune":
        words += [f"--{name}={value}" for name, value in BRIEF.items()]
    if "runs/NAME" in words and "--out" not in words and not Path("runs/NAME").exists():
        rlopt.run(episodes=32, out="runs/NAME")
    assert not importlib.import_module(module).main(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_every_command_and_snippet_runs(workdir, monkeypatch, page):
    shutil.copytree(ROOT / "examples", "examples")
    Path("mine.py").write_text(MINE)
    monkeypatch.setattr(
        rlopt, "compare_optimizers", functools.partial(rlopt.compare_optimizers, **SMALL)
    )
    tune = rlopt.tune
    monkeypatch.setattr(rlopt, "tune", lambda **settings: tune(**settings | BRIEF))
    monkeypatch.setattr(
        server, "serve", lambda own, *_: [rlopt.run(opt=o, episodes=1) for o in own["opts"]]
    )
    monkeypatch.setattr(report, "write_all", lambda *_: None)  # drawing is the slow part
    names = {"rlopt": rlopt, "__name__": "__main__"}
    for file, language, text in blocks(page):
        if file:
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
        elif language == "toml" and "opt =" in text:
            Path("job.toml").write_text(text)
            assert rlopt.run(config="job.toml").status == "finished"
        for line in text.splitlines() if language in ("", "sh") else ():
            if re.match("python|dask|tensorboard", line) and not re.match(ELSEWHERE, line):
                run_command(line)
