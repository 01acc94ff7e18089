import importlib
import re
import tomllib
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlopt
from rlopt import command_line, course, train
from rlopt.settings.config import Config, Files


@pytest.mark.parametrize(
    "flags, words",
    [
        ("--lr nan", "--lr"),
        ("--lr -0.1", "--lr"),
        ("--lr 0,1", "--lr"),
        ("--gamma 1.5", "--gamma"),
        ("--episodes 0", "--episodes"),
        ("--episodes 2.5", "--episodes"),
        ("--seed -1", "--seed"),
        ("--opt adm", "Did you mean adam"),
        ("--opt-args beta=0.5", "takes lr, beta1, beta2, eps"),
        ("--opt-args beta1=1", "beta1 must be at least 0 and below 1"),
        ("--opt-args eps=tiny", "eps must be"),
        ("--opt-args 0.5", "key=value"),
        ("--opt missing.py:Mine", "no file missing.py"),
        ("--opt opts.py:mine", "no class mine"),
        ("--opt opts.py:Forgetful", "must return an array"),
        ("--env-args colour=red", "colour"),
        ("--batch 1 --baseline leave-one-out", "--batch of 2"),
        ("--policy sigmoid --env Acrobot-v1", "two actions"),
        ("--engine compiled --env Blackjack-v1", "no compiled simulator"),
        ("--config missing.toml", "missing.toml"),
        ("--resume nowhere", "not a run folder"),
        ("--out opts.py", "is a file"),
        ("--episodes 1e12", "20,000,000"),
        ("--batch 1000000", "65,536"),
        ("--max-episode-steps 1000000000", "1,000,000"),
        ("--batch 60000 --max-episode-steps 900000", "250,000,000"),
        ("--env my_envs:Bandit-v0 --env-args arms=100000000", "250,000,000"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_a_mistake_is_refused_by_name_and_leaves_no_folder(workdir, flags, words):
    with pytest.raises(rlopt.UserError, match=words):
        train.main(flags.split())
    assert not Path("runs").exists()


def test_too_many_features_are_refused(monkeypatch):
    import gymnasium as gym

    class Vast(gym.Env):
        action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(10**12)

    monkeypatch.setitem(gym.registry, "Vast-v0", gym.envs.registration.EnvSpec("Vast-v0", Vast))
    with pytest.raises(rlopt.UserError, match="features; the limit is 200,000"):
        rlopt.run(env="Vast-v0")


def test_natural_spellings_are_accepted():
    assert rlopt.run(opt="Adam", lr="1e-3", episodes=1).config.lr == 0.001
    config = rlopt.run(opt="RMSProp", baseline="Leave_One_Out", episodes=1e1).config
    assert (config.opt, config.baseline, config.episodes) == ("rmsprop", "leave-one-out", 16)


@pytest.mark.parametrize(
    "content",
    [
        b'opt = "sgd"\nlr = 1\nmax_episode_steps = 30\n',
        b'\xef\xbb\xbfopt = "SGD"\r\nLR = 1.0\r\nmax-episode-steps = "30"',
    ],
)
def test_config_files_as_people_save_them(workdir, content):
    Path("job.toml").write_bytes(content)
    config = rlopt.run(config="job.toml", episodes=16).config
    assert (config.opt, config.lr, config.max_episode_steps) == ("sgd", 1, 30)
    assert rlopt.run(config="job.toml", lr=0.5, episodes=16).config.lr == 0.5


@pytest.mark.parametrize(
    "content, words",
    [
        (b"episods = 3", "'episods'. Did you mean episodes"),
        (b"opt = adam", "line 1"),
        (b"lr = true", "--lr"),
        (b"stop-return = 1\nstop_return = 2", "twice"),
        ("lr = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_file_is_explained(workdir, content, words):
    Path("job.toml").write_bytes(content)
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.run(config="job.toml")


@pytest.mark.filterwarnings("ignore:.*(Overriding|share an object)")
@pytest.mark.parametrize(
    "settings",
    [
        {
            "opt_args": {"beta1": 0.5},
            "policy": "mlp",
            "hidden": 3,
            "clip": 9,
            "exact_discount": True,
        },
        {"opt": "opts.py:Sign", "env": "my_envs:Grid-v0", "env_args": {"goals": (1,)}},
    ],
)
def test_a_saved_config_repeats_its_run(workdir, settings):
    first = rlopt.run(episodes=48, seed=5, out="first", **settings)
    again = rlopt.run(config="first/config.toml")
    assert again.config == first.config
    assert_array_equal(again.theta, first.theta)
    saved = tomllib.loads(Path("first/config.toml").read_text())
    assert saved["lr"] == first.config.lr and saved["baseline"] == "leave-one-out"
    assert rlopt.run(config="first/config.toml", opt="sgd").config.opt_args == {}


def test_help_explains_every_flag(cli):
    shown = cli("train", "--help").stdout
    for item in fields(Config) + fields(Files):
        assert "--" + item.name.replace("_", "-") in shown


@pytest.mark.parametrize("command", command_line.HEADINGS)
def test_help_groups_the_flags_and_begins_with_a_few(capsys, command):
    with pytest.raises(SystemExit):
        importlib.import_module(f"rlopt.{command}").main(["--help"])
    _, sections = capsys.readouterr().out.split(f"\n{command_line.FIRST}:\n")
    first, *others = [re.findall(r"^  --([\w-]+)", text, re.M) for text in sections.split("\n\n")]
    assert 1 <= len(first) <= 7
    assert max(map(len, others)) <= 8

    shown = [name.replace("-", "_") for section in (first, *others) for name in section]
    listed = " ".join(command_line.HEADINGS[command].values()).split()
    assert sorted(shown) == sorted(set(listed))


def test_help_gives_one_default_for_each_flag(capsys):
    with pytest.raises(SystemExit):
        course.main(["build", "--help"])
    explanations = re.split(r"^  --", capsys.readouterr().out, flags=re.M)
    assert max(text.count("(default:") for text in explanations) == 1


def test_help_shows_a_flag_that_no_heading_lists(capsys, monkeypatch):
    monkeypatch.setitem(command_line.HEADINGS, "train", {"Few": "lr"})
    with pytest.raises(SystemExit):
        command_line.parse("train", "", ["--help"], Config)
    few, others = " ".join(capsys.readouterr().out.split()).split("Settings of a run:")
    assert "--lr LR" in few and "--lr LR" not in others
    assert "such as 64 64 (default: 8)" in others and "(default: true)" in others


def test_a_users_class_gets_its_own_default_rate_and_arguments(workdir):
    assert rlopt.run(opt="opts.py:Mine", episodes=16).config.lr == 0.5
    run = rlopt.run(opt="opts.py:Sign", opt_args={"shrink": 0.5}, lr=3, episodes=16)
    assert set(abs(run.theta)) == {1.5} and run.engine == "compiled"


def test_a_users_exception_is_located(cli):
    Path("raise").touch()
    error = cli("train", "--opt", "opts.py:Fragile", code=2).stderr
    assert "Fragile.step raised RuntimeError: the spring broke (opts.py, line" in error


@pytest.mark.parametrize(
    "words, meant",
    [
        (["a=False,b=8x8"], {"a": False, "b": "8x8"}),
        (["a=false,", "b=1;c=2"], {"a": False, "b": 1, "c": 2}),
        (
            "a = 1, b=(1, 2) c='x, d=y' e={'f': 1}",
            {"a": 1, "b": (1, 2), "c": "x, d=y", "e": {"f": 1}},
        ),
        (
            ["desc=['SF','FG'],map-name=None", "who=it's me"],
            {"desc": ["SF", "FG"], "map_name": None, "who": "it's me"},
        ),
    ],
)
def test_arguments_as_people_type_them(words, meant):
    assert Config(env_args=words).env_args == meant


def test_arguments_in_quotes_mean_what_they_say(workdir):
    Path("job.toml").write_text(
        'env = "FrozenLake-v1"\nepisodes = 16\n[opt_args]\nbeta1 = "0.8"\n'
        '[env_args]\nis_slippery = "false"\nmap_name = "4x4"'
    )
    run = rlopt.run(config="job.toml", env_args=["map_name=8x8"], opt_args="eps=1")
    assert (
        run.config.env_args == {"is_slippery": False, "map_name": "8x8"} and len(run.theta) == 260
    )
    assert (run.optimizer.beta1, run.optimizer.eps) == (0.8, 1)
    for words, wrong in [("is_slippery=Flase", "true or false"), ("desc=['SF'", "brackets closed")]:
        with pytest.raises(rlopt.UserError, match=wrong):
            rlopt.run(config="job.toml", env_args=words)
    with pytest.raises(rlopt.UserError, match=r"beta1 must be .*, not \(0, 8\)"):
        rlopt.run(opt_args="beta1=0,8")


@pytest.mark.parametrize(
    "change",
    [
        {"opt": "sgd"},
        {"agent": "ppo"},
        {"env": "FrozenLake-v1"},
        {"batch": 1},
        {"features": np.sin},
        {"steps": 99},
    ],
    ids=str,
)
def test_what_was_chosen_for_one_run_is_not_carried_to_another(workdir, change):
    rlopt.run(episodes=16, out="run")
    budget = {} if "steps" in change else {"episodes": 16}
    assert (
        rlopt.run(config="run/config.toml", **change).config == rlopt.run(**budget, **change).config
    )
