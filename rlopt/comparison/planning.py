"""From the user's settings, and from any saved plan that they add to, to a plan with its code."""

import contextlib
import itertools
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rlopt.comparison import space
from rlopt.comparison.config import MAX_TASKS, Protocol, listed
from rlopt.comparison.contenders import Contender, contenders_from, label_for
from rlopt.comparison.extending import extended, repeats_looks
from rlopt.comparison.isolation import Isolated
from rlopt.comparison.plan import Entry, Plan
from rlopt.comparison.space import Space
from rlopt.comparison.tasks import GIVEN, measured, suite
from rlopt.comparison.unit_rates import untrained_run
from rlopt.errors import UserError
from rlopt.optimizers import OPTIMIZERS
from rlopt.records.resuming import changed, reopened
from rlopt.settings import trust
from rlopt.settings.arguments import pairs
from rlopt.settings.config import FOLLOW_THE_TASK, NAMES, PARTS, Config
from rlopt.settings.parts import name_of, same_part, short_name
from rlopt.settings.setup import Setup
from rlopt.settings.sources import overlaid, presets
from rlopt.training.defaults import completed
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable
from rlopt.training.summary import collector_name


@dataclass
class Prepared:
    plan: Plan
    setups: dict[tuple[str, str], Setup] = field(default_factory=dict)  # by label and task
    isolated: dict[tuple[str, str], Isolated] = field(default_factory=dict)
    objects: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)  # unnamed parts
    # Of one run: if its episodes stay as long as they start, and if they grow to their limit.
    seconds: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)
    timed: dict[str, tuple[float, float]] = field(default_factory=dict)  # the same, by config

    def add(
        self, contender: Contender, task: str, setup: Setup, saved: Entry | None, ranges: Space
    ) -> None:
        """`ranges` are those that were written in a new contender."""
        isolated = self.isolated[contender.label, task] = Isolated.of(setup.sources)
        with repeatable(), isolated.fresh() as sources:
            fresh = Setup(setup.config, sources)
            sample = Training.started(fresh)  # which also fills Numba's cache for the workers
            sample.collector.close()
            if (alike := repr(setup.with_(opt="", opt_args={}, lr=0).config)) not in self.timed:
                self.timed[alike] = _seconds(Setup(sample.config, sources))
        # The limit stays open, since another seed may draw a problem that needs another one.
        settled = sample.config.with_(max_episode_steps=setup.config.max_episode_steps)
        setup, rule = replace(setup, config=settled), setup.sources["opt"]
        self.setups[contender.label, task] = setup
        self.seconds[contender.label, task] = self.timed[alike]
        if saved:
            self.plan.entries.append(replace(saved, config=setup.config))
            return
        tunes, tables = self.plan.protocol.tune_seeds > 0, (contender.named, self.plan.shared)
        fixed = {*contender.named, *(key for t in tables for key in pairs(t.get("opt_args", {})))}
        if ranges and not tunes:
            raise UserError(
                f"{contender.label} has a range, but with --lr or --tune-seeds 0 nothing is tuned"
            )
        declared = space.declared(rule, fixed, setup.config.opt_args) if tunes else {}
        tuned = tunes and ("lr" in ranges or "lr" not in fixed), declared | ranges
        engine = collector_name(sample.config.engine, sample.why_gymnasium)
        is_public = sample.actor.environment.has_a_public_name()
        entry = Entry(contender.label, task, setup.config, *tuned, engine, is_public, _about(rule))
        entry.owners = space.owners_of(ranges, setup.config, rule)
        if not entry.owners:  # Otherwise `train` might fit its choices to a tuned setting.
            entry.left_to_train = _left_to_train(setup, sample.actor.environment.is_stock())
        self.plan.entries.append(entry)


def prepare(
    settings: dict[str, Any],
    preset: bool = False,
    saved: Plan | None = None,
    folder: Path = Path(),
    afresh: Collection[str] = (),
) -> Prepared:
    """Return the plan for these settings, with its code.

    What `saved` holds stays as it is, but for the tasks named in `afresh`, which are measured
    again. Its code is trusted where it is named again, and may then be in another place.
    """
    own = {k: v for k, v in settings.items() if k in Protocol.__dataclass_fields__}
    given = {k: v for k, v in settings.items() if k not in (*own, "env", "opt")}
    Config.of({key: value for key, value in given.items() if key not in PARTS})
    protocol = Protocol.of(own | ({"tune_seeds": 0} if "lr" in given else {}))
    opts = protocol.opts or ([settings["opt"]] if "opt" in settings else [])
    named = contenders_from(opts or ([] if saved else OPTIMIZERS), "lr" in given)
    if saved:
        had_presets = any("reaches" in task.settings for task in saved.tasks)
        if preset and not had_presets:
            raise changed("preset", False, True)
        preset = had_presets
    envs = _environments(settings.get("env"), protocol.suite, preset, saved)
    for name in protocol.references.keys() - envs.keys():
        raise UserError(f"--references: {name} is not one of the tasks: {', '.join(envs)}")
    plan = Plan(protocol, given, named, [], [])
    plan.repeats_looks = repeats_looks(protocol, set(own), saved)
    named_now = [part for _, part in _parts_in(plan)]
    if saved:
        plan = extended(saved, plan, {*own, *["tune_seeds"] * ("lr" in given)})
        stored = [("env", task.env) for task in saved.tasks if envs[task.name][0] is None]
        stored += [item for task in saved.tasks for item in task.settings.items()]
        for key, part in [*_parts_in(plan), *stored]:
            if key in PARTS and isinstance(part, str) and part not in named_now:
                trust.require(folder, {"opts" if key == "opt" else key: part})

    prepared, contenders = Prepared(plan), plan.contenders
    old_tasks = {task.name: task for task in saved.tasks} if saved else {}
    to_check = [k for k, v in given.items() if saved and (k in NAMES or saved.shared.get(k) != v)]
    old_entries = {(kept.label, kept.task): kept for kept in saved.entries} if saved else {}
    _check_the_terms(plan.protocol, contenders, len(envs))
    for name, (env, comes_with) in envs.items():
        old = old_tasks.get(name)
        shared = plan.shared | {"env": old.env if old and env is None else env}
        references = protocol.references.get(name)
        if old and references and references != (old.low, old.high):
            raise changed("references", (old.low, old.high), references)
        if old and old.references == GIVEN:
            references = old.low, old.high
        if old and old.references and name not in afresh:
            task = old
        else:
            comes_with = old.comes_with if old else comes_with
            below = _untuned(comes_with, plan.protocol)
            task = measured(name, comes_with, overlaid(below, shared), references)
        for unit in given.keys() & {"episodes", "steps"}:
            if (unit, int(float(given[unit]))) != (task.unit, task.budget):
                raise changed(unit, f"{task.budget} {task.unit}", given[unit])
        plan.tasks.append(task)
        below = _untuned(task.settings, plan.protocol)
        for contender in contenders:
            entry = None if name in afresh else old_entries.get((contender.label, name))
            if entry:
                again = {k: given[k] for k in to_check if k not in contender.named}
                parts = (contender.named | {"opt": contender.opt}).items()
                again |= {k: part for k, part in parts if k in NAMES and part in named_now}
                setup = reopened(
                    entry.config, again | ({} if env is None else {"env": env}), folder
                )
            else:
                setup = contender.setup(below, shared)
            ranges = {} if entry else contender.checked_ranges(below, shared)
            prepared.add(contender, name, setup, entry, ranges)
            parts = (shared | contender.named | {"opt": contender.opt}).items()
            prepared.objects[contender.label, name] = {
                key: part
                for key, part in parts
                if key in PARTS and not isinstance(part, str | Path)
            }
    return prepared


def _check_the_terms(protocol: Protocol, contenders: list[Contender], tasks: int) -> None:
    if protocol.against:
        protocol.against = label_for(protocol.against, contenders)
    if tasks > 1 and not isinstance(protocol.margin, str) and protocol.margin >= 1:
        raise UserError(
            f"--margin {protocol.margin:g} is more than a whole task's range, since scores on "
            "several tasks run from 0 to 1: give a share such as 0.05 or 5%"
        )


def _left_to_train(setup: Setup, is_stock: bool) -> list[str]:
    """Return the settings that a command need not name, as `train` would choose the same values.

    On a task of the user's, those may depend on the problem that a seed draws.
    """
    config = setup.config
    if not is_stock or any(setup.is_own(part) for part in NAMES if part != "opt"):
        return []
    if setup.is_own("opt"):  # None of these choices depends on the optimizer.
        config = config.with_(opt="sgd", opt_args={})
    for names in FOLLOW_THE_TASK, ("endless", "action_scale", "log_std", "features"):
        opened = dict.fromkeys(names) | {"env": setup.sources["env"]}
        usual = completed(Setup.of(vars(config) | opened)).config
        if all(getattr(usual, name) == getattr(config, name) for name in names):
            return list(names)
    return []


def _parts_in(plan: Plan) -> list[tuple[str, Any]]:
    """Every part that its contenders and its shared settings name."""
    tables = [
        plan.shared,
        *(contender.named | {"opt": contender.opt} for contender in plan.families),
    ]
    varied = [(key, value) for key, values in plan.protocol.vary.items() for value in values]
    items = [*varied, *(item for table in tables for item in table.items())]
    return [(key, part) for key, part in items if key in NAMES]


def _environments(
    env: Any, suite_name: str | None, preset: bool, saved: Plan | None
) -> dict[str, tuple[Any, dict[str, Any]]]:
    """For each task, its environment if that was named now, and the settings it comes with."""
    table = suite(suite_name) if suite_name else {}
    named = [*table, *([] if env is None else listed(env))] or ([] if saved else [Config().env])
    places = {task.name: task.env for task in saved.tasks} if saved else {}
    envs: dict[str, tuple[Any, dict[str, Any]]] = dict.fromkeys(places, (None, {}))
    for given in named:
        place = str(given) if isinstance(given, str | Path) else name_of("env", given)
        name, number = short_name(place), 1
        while name in envs and envs[name][0] != given:
            if envs[name][0] is None and same_part(places[name], place):
                break  # a saved task, named again
            name = f"{short_name(place)} ({(number := number + 1)})"
        if preset and place not in presets():
            raise UserError(f"--preset: there is none for {place}, only for {', '.join(presets())}")
        comes_with = table.get(place, {})
        if preset:
            comes_with = presets()[place] | {"references": comes_with.get("references")}
        places[name], envs[name] = (
            place,
            (given, {k: v for k, v in comes_with.items() if v is not None}),
        )
    if len(envs) > MAX_TASKS:
        raise UserError(f"--env: {len(envs)} tasks; the limit is {MAX_TASKS}")
    return envs


def _untuned(comes_with: dict[str, Any], protocol: Protocol) -> dict[str, Any]:
    """A preset's optimizer is one contender among others, and must not start ahead of them."""
    unused = ["references", "reaches", *["lr", "opt_args"] * bool(protocol.tune_seeds)]
    return {"opt": "adam"} | {k: v for k, v in comes_with.items() if k not in unused}


def _about(rule: Any) -> str:
    text = getattr(rule, "func", rule).__doc__ or ""
    is_written = not re.match(r"\w+\(", text)  # a dataclass without one gets its signature
    return " ".join(text.split("\n\n")[0].split()) if is_written else ""


def _seconds(setup: Setup) -> tuple[float, float]:
    """From the quickest of the untrained policy's first few updates."""
    training, times = untrained_run(setup, 0), [time.perf_counter()]
    with contextlib.closing(training.collector):
        for _ in itertools.islice(training.updates(), 5):
            times.append(time.perf_counter())
            if times[-1] > times[0] + 1:
                break
    counts, config, updates = training.history.counts, training.config, len(times) - 1
    if not updates:  # it diverged at once
        return 1, 1
    seconds = float(np.diff(times).min()) * updates / training.history.used
    pays_by_step = config.engine != "compiled" or counts.gradients > updates
    growth = (config.max_episode_steps or 0) * counts.episodes / counts.steps
    return seconds, seconds * (growth if config.episodes and pays_by_step else 1)
