"""The manual's commands that name other libraries' optimizers, on small budgets."""

from pathlib import Path

import pytest

from tests.test_manual import PAGES, blocks, run_command

MINE = "import torch\nclass MyTorchClass(torch.optim.SGD): pass"
COMMANDS = [
    line
    for page in PAGES
    for _, language, text in blocks(page)
    if language == "console"
    for line in text.splitlines()
]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_runs(workdir, command):
    for library in "torch", "optax", "pytorch_optimizer":
        pytest.importorskip(library)
    Path("mine.py").write_text(MINE)
    run_command(command)
    assert list(Path("runs").glob("*/summary.json"))
