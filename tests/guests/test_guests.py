"""Other libraries' optimizers, with the real libraries. Without them, these tests skip."""

import csv
import functools
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt import train
from rlopt.errors import Diverged
from rlopt.inspection.fingerprints import fingerprint
from rlopt.playground.runners import runners_of
from rlopt.playground.scenes import Race, Racer
from rlopt.settings.setup import Setup
from rlopt.training.stepper import Stepper

torch = pytest.importorskip("torch")
optax = pytest.importorskip("optax")
jax = pytest.importorskip("jax")
pytest.importorskip("pytorch_optimizer")

pytestmark = pytest.mark.usefixtures("workdir")
ADAMS = ["torch.optim:Adam", "optax:adam"]
SHAPES = [(2, 3), (2,)]
MINE = """
import jax, numpy as np, optax, rlopt, torch

class Noisy(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, momentum=0.5):
        super().__init__(params, dict(lr=lr, momentum=momentum))
        self.count = 0  # which state_dict() leaves out
        self.own = torch.Generator()
        self.numpys = np.random.default_rng()

    @torch.no_grad()
    def step(self, closure=None):
        self.count += 1
        for group in self.param_groups:
            for p in group["params"]:
                m = self.state[p].setdefault("m", torch.zeros(p.shape, dtype=torch.bfloat16))
                m.mul_(group["momentum"]).add_(p.grad.sign())
                noise = torch.randn_like(p) + torch.rand(p.shape, generator=self.own)
                noise += self.numpys.normal() + np.random.normal()
                p.data = p - group["lr"] * (m + noise / self.count)

def wrapped(params, lr=0.1):
    from pytorch_optimizer import Lookahead
    return Lookahead(torch.optim.Adam(params, lr), k=2)

def chained(lr=0.1, b1=0.8):
    return optax.chain(optax.add_noise(0.1, 0.5, key=0), optax.adam(lr, b1))

built = optax.adam(optax.linear_schedule(0.2, 0.1, 5))

class HoldsJax(rlopt.Optimizer):
    def __init__(self, lr=0.1):
        super().__init__(lr)
        self.m = jax.numpy.zeros(())
        self.key = jax.random.key(0)
        self.mix = jax.jit(lambda m, grad: 0.5 * m + grad)

    def step(self, theta, grad):
        self.key, key = jax.random.split(self.key)
        self.m = self.mix(self.m, grad) + jax.random.normal(key, grad.shape)
        return theta + self.lr * jax.numpy.tanh(self.m)
"""


@pytest.fixture(autouse=True)
def mine(workdir):
    Path("mine.py").write_text(MINE)


def stepper_of(opt, **settings):
    return Stepper(Setup.of({"opt": opt, **settings}, ["opt"]).optimizer(), SHAPES, None)


def iterates(opt, factors=(1,) * 30, **settings):
    stepper = stepper_of(opt, **settings)
    rng = np.random.default_rng(0)
    thetas = [rng.normal(size=8)]
    for factor in factors:
        with stepper.update(factor):
            gradient = rng.normal(size=8) - stepper.lookahead(thetas[-1])
            thetas.append(stepper.step(thetas[-1], gradient))
    return np.array(thetas)


@pytest.mark.parametrize(
    "opt, arguments",
    [
        ("torch.optim:Adam", "betas=(0.8, 0.99)"),
        ("torch.optim:Adam", "beta1=0.8 beta2=0.99"),
        ("optax:adam", "b1=0.8 b2=0.99"),
        (functools.partial(torch.optim.Adam, betas=(0.8, 0.99)), ""),
        (lambda params, lr: torch.optim.Adam(params, lr, (0.8, 0.99)), ""),
        (lambda p: torch.optim.Adam(p, 1.0, (0.8, 0.99)), ""),
        (lambda learning_rate: optax.adam(learning_rate, 0.8, 0.99), ""),
        (lambda: optax.adam(1.0, 0.8, 0.99), ""),
        (optax.adam(1.0, 0.8, 0.99), ""),
        (functools.partial(optax.adam, optax.constant_schedule(1.0)), "b1=0.8 b2=0.99"),
        (optax.MultiSteps(optax.adam(1.0, 0.8, 0.99), 1), ""),
    ],
)
def test_every_form_of_adam_gives_our_iterates_under_a_schedule(opt, arguments):
    factors = np.linspace(0.9, 0, 30)
    ours = iterates("adam", factors, lr=0.2, opt_args="beta1=0.8 beta2=0.99")
    assert_allclose(iterates(opt, factors, lr=0.2, opt_args=arguments), ours, rtol=0, atol=1e-10)


@pytest.mark.parametrize("opt", ADAMS)
def test_a_whole_run_is_adams_and_leaves_the_libraries_as_they_were(opt):
    before = torch.get_rng_state()
    ours = rlopt.run(opt="adam", lr=0.2, episodes=320)
    assert_allclose(rlopt.run(opt=opt, lr=0.2, episodes=320).theta, ours.theta, rtol=0, atol=1e-10)
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.zeros(1).dtype == torch.float32
    assert jax.numpy.zeros(1).dtype == "float32"


@pytest.mark.parametrize(
    "opt", ["pytorch_optimizer:ScheduleFreeAdamW", "optax.contrib:schedule_free_adamw"]
)
def test_a_rule_with_modes_plays_at_one_point_and_keeps_another(opt):
    assert_allclose(iterates(opt, lr=0.1), iterates("schedulefree", lr=0.1), atol=1e-5)


@pytest.mark.parametrize("opt", ADAMS)
def test_a_killed_run_resumes_identically(opt):
    command = [sys.executable, "-m", "rlopt.train", "--opt", opt, "--episodes", "1000000"]
    with subprocess.Popen([*command, "--out", "run"]) as process:
        while process.poll() is None and not Path("run/summary.json").exists():
            time.sleep(0.02)
        process.kill()
    episodes = len(rlopt.load("run").returns) + 160
    resumed = rlopt.run(resume="run", opt=opt, episodes=episodes)
    assert_array_equal(resumed.theta, rlopt.run(opt=opt, episodes=episodes).theta)


@pytest.mark.parametrize(
    "opt",
    [
        *(f"mine.py:{name}" for name in ("Noisy", "wrapped", "chained", "built", "HoldsJax")),
        *(f"pytorch_optimizer:{name}" for name in ("SOAP", "Muon", "ScalableShampoo", "SPlus")),
        "pytorch_optimizer:FAdam",  # which works only in float32
        "torch.optim:Muon",
    ],
)
def test_it_resumes_on_matrices_and_vectors(opt):
    settings = {
        "opt": opt,
        "env": "Pendulum-v1",
        "policy": "mlp",
        "batch": 2,
        "schedule": "inverse-sqrt",
    }
    half = rlopt.run(**settings, episodes=6, out="run")
    resumed = rlopt.run(resume="run", episodes=14)
    assert_array_equal(resumed.theta, rlopt.run(**settings, episodes=14).theta)
    assert not np.array_equal(resumed.theta, half.theta)


@pytest.mark.parametrize("opt", ADAMS)
def test_it_trains_a_value_network_as_adam_does_and_resumes(opt):
    settings = {"agent": "ppo", "baseline": "network", "lr": 0.01, "schedule": "inverse-sqrt"}
    rlopt.run(opt=opt, **settings, batch=4, episodes=8, out="run")
    ours = rlopt.run(opt="adam", **settings, batch=4, episodes=16)
    assert_allclose(rlopt.run(resume="run", episodes=16).theta, ours.theta, atol=1e-7)


def torchs_noise(params):
    rule = torch.optim.SGD(params, 1.0)
    rule.step = lambda: [param.data.normal_() for param in params]
    return rule


@pytest.mark.parametrize(
    "opt", [torchs_noise, optax.chain(optax.scale(0), optax.add_noise(1, 0, 0))]
)
def test_a_rules_noise_follows_the_seed(opt):
    first, again, other = (rlopt.run(opt=opt, seed=seed, episodes=16).theta for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("earlier", [0, 3, 70])
@pytest.mark.parametrize("opt", [*ADAMS, "mine.py:Noisy", "pytorch_optimizer:ScheduleFreeSGD"])
def test_a_diverged_update_is_undone(opt, earlier):
    stepper = stepper_of(opt)
    theta = np.ones(8)
    for k in range(earlier):
        with stepper.update(1 / (k + 1)):
            theta = stepper.step(theta, -theta)
    before = fingerprint(stepper.optimizer)
    with pytest.raises(Diverged), stepper.update(0.5):
        stepper.step(stepper.step(theta, theta), np.full(8, np.nan))
    assert fingerprint(stepper.optimizer) == before


@pytest.mark.parametrize(
    "opt, arguments, words",
    [
        ("torch.optim:LBFGS", "", "LBFGS needs a closure"),
        ("pytorch_optimizer:SophiaH", "", "SophiaH needs a hessian"),
        ("pytorch_optimizer:AliG", "", "AliG needs a closure"),
        ("pytorch_optimizer:Lookahead", "", "wraps another optimizer"),
        ("pytorch_optimizer:Lion", "bets=0.5", "Lion has no bets"),
        ("optax:polyak_sgd", "", "a loss"),
        ("optax:scale_by_adam", "", "only part of a rule"),
        ("optax:adam", "learning_rate=1", "use --lr"),
        (torch.optim.SGD([torch.zeros(1)]), "", "pass its class"),
    ],
)
def test_what_cannot_run_is_refused_in_one_line(opt, arguments, words):
    with pytest.raises(rlopt.UserError, match=words) as refusal:
        rlopt.run(opt=opt, opt_args=arguments, out="run")
    assert "\n" not in str(refusal.value)
    assert not Path("run").exists()


def test_a_rule_that_passes_over_the_parameters_is_refused():
    with pytest.raises(rlopt.UserError, match="LoRARite ignores parameters of the shapes"):
        rlopt.run(opt="pytorch_optimizer:LoRARite")


def test_a_librarys_rule_is_not_taken_for_ours_of_the_same_name():
    assert rlopt.run(opt=optax.adam, episodes=16, out="run").config.opt == "optax:adam"
    with pytest.raises(rlopt.UserError, match="cannot change --opt"):
        rlopt.run(resume="run", opt="adam")


def test_the_playgrounds_beta_reaches_a_guest():
    racers = [Racer(opt, opt, (1, 1), lr=0.1, beta=0.5) for opt in ["adam", *ADAMS]]
    ours, *guests = runners_of(Race("ravine", tuple(racers), steps=20))
    for guest in guests:
        assert_allclose(guest.path.points, ours.path.points, atol=1e-6)


def test_two_workers_tune_guests_like_adam_and_each_command_repeats_its_run(capfd, monkeypatch):
    monkeypatch.setattr("rlopt.comparison.report.sheets", lambda result: {})
    monkeypatch.setattr("rlopt.comparison.page.svg_panels", lambda result: [])
    monkeypatch.setattr("rlopt.comparison.sweeps.sweep_keys", lambda *_: [])
    opts = ["adam", *ADAMS, "mine.py:Noisy", "torch.optim:RAdam,betas=(0.5,0.9)"]
    sizes = {"episodes": 32, "seeds": 2, "tunings": 1, "trials": 2, "tune_seeds": 1}
    result = rlopt.compare_optimizers(opts, **sizes, jobs=2, out="both")
    assert "one process" not in capfd.readouterr().err
    adam, torchs, optaxs, noisy, radam = (entry.space for entry in result.plan.entries)
    assert torchs == adam
    assert optaxs == {"b1": adam["beta1"], "b2": adam["beta2"], "eps": adam["eps"]}
    assert noisy == {"momentum": [0, 0.98, "decay"]}
    assert list(radam) == ["eps"]

    with Path("both/runs.csv").open() as file:
        rows = {row["optimizer"]: row for row in csv.DictReader(file)}
    assert len(rows) == len(opts)
    for number, row in enumerate(rows.values()):
        words = shlex.split(row["command"].replace("\\", "/"))[3:]
        train.main([*words, "--out", f"again{number}"])
        assert rlopt.load(f"again{number}").returns.mean() == float(row["mean_return"])
