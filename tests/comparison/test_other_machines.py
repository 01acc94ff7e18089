"""A worker on another machine has the same code, but in other folders."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlopt.errors import AGENTS, PACKAGE

pytestmark = pytest.mark.usefixtures("workdir")
THEIR_PACKAGE = """
import os, pathlib, rlopt
FOLDER = pathlib.Path(__file__).parent / "data"
FILE = os.path.join(os.path.dirname(__file__), "data", "rates.csv")
class Mine(rlopt.Optimizer):
    def step(self, theta, grad):
        return theta + self.lr * grad if FOLDER and FILE else theta
"""
PRINT_THE_VERSION = """
import rlopt, theirs
from rlopt.comparison.isolation import Isolated
from rlopt.settings.setup import Setup
{edit}
print(rlopt.__file__, Isolated.of(Setup.of(dict(opt=theirs.Mine)).sources).version(), sep="|")
"""


def install(machine):
    site = Path(machine, "site-packages").absolute()
    for package in PACKAGE, AGENTS:
        shutil.copytree(package, site / package.name, ignore=shutil.ignore_patterns("*.nb?"))
    (site / "theirs").mkdir()
    (site / "theirs" / "__init__.py").write_text(THEIR_PACKAGE)
    return site


def version(site, edit=""):
    command = [sys.executable, "-c", PRINT_THE_VERSION.format(edit=edit)]
    said = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": str(site)})
    loaded_from, version = said.split("|")
    assert Path(loaded_from).is_relative_to(site)
    return version


def test_the_version_follows_the_code_and_not_its_folder():
    laptop, cluster = install("laptop"), install("cluster")
    expected = version(laptop)
    assert version(cluster) == expected
    assert version(cluster, "theirs.FILE = theirs.FILE.replace('rates', 'other')") != expected
    assert version(cluster, "theirs.FOLDER = theirs.FOLDER.parent") != expected
