"""checkpoint.npz holds all that is needed to go on with a run, or to evaluate it."""

import contextlib
import json
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.inspection.encoding import Unsaveable, decode, encode, unsaveable
from rlopt.inspection.fingerprints import fingerprint
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import attributes
from rlopt.optimizers import OPTIMIZERS
from rlopt.records import migration
from rlopt.records.files import replacing
from rlopt.records.users_code import UsersCode
from rlopt.rollout.actor import Actor
from rlopt.rollout.memory import PREFIX, TaskState
from rlopt.settings.config import Config
from rlopt.settings.parts import short_name
from rlopt.training import baseline_trainer
from rlopt.training.assemble import make_actor, make_baseline, make_learner, parts_of
from rlopt.training.loop import Training

FORMAT = 4
NAME = "checkpoint.npz"
BEST_FEATURES = "best policy's features"
# The other parts' state is needed only for a resume.
NEEDED_TO_PLAY = ("features", "policy", BEST_FEATURES)


@dataclass
class Checkpoint:
    path: Path
    config: Config
    header: dict[str, Any]
    arrays: dict[str, Array]
    users_code: UsersCode | None = None  # of the run that is being saved

    @classmethod
    def of(cls, training: Training, users_code: UsersCode) -> Self:
        history = training.history
        actor = training.actor
        parts = training.parts()
        arrays = {
            "theta": training.theta,
            "returns": history.returns,
            "lengths": history.lengths,
            "latest_totals": training.latest_totals,
        }
        if training.final_returns is not None:
            arrays["final_returns"] = training.final_returns
        # A part may refer to any of these. They are saved on their own, or made afresh.
        others = [*parts.values(), actor.policy, actor.features, training.baseline]
        others.append(actor.environment)
        changed = users_code.changed_variables()
        task = actor.environment.state()
        arrays |= task.arrays
        header = {
            "config": training.config.to_toml(),
            "chosen": sorted(training.setup.chosen),
            "began_from_theta": training.began_from_theta,
            "versions": users_code.to_check_on_resuming(),
            "state": {},
            "shared": [[list(changed), encode(tuple(changed.values()), arrays)]] if changed else [],
            "task": {"seed": task.seed, "memory": task.memory},
            "unsaveable": list(users_code.unsaveable),
            "counts": vars(history.counts),
            "stopped_by": training.stopped_by,
            "divergence": training.divergence,
            "threshold": actor.environment.threshold,
            "why_gymnasium": training.why_gymnasium,
        }
        if kept := training.best.kept:
            arrays["best_theta"] = kept.theta
            arrays["best_returns"] = kept.returns
            header["best"] = {"episodes": kept.episodes, "score": kept.score}
            parts[BEST_FEATURES] = kept.written_features
        checkpoint = cls(Path(NAME), training.config, header, arrays, users_code)
        for name, part in parts.items():
            with checkpoint._left_out_if_unsaveable(name):
                checkpoint.header["state"][name] = encode(part, arrays, others)
        return checkpoint

    def verify(self, training: Training) -> None:
        """Find out now, and not on resuming, if some state would not come back as it is."""
        setup = training.setup
        actor = make_actor(setup, training.actor.environment)
        baseline = make_baseline(setup, actor)
        learner = make_learner(setup, actor, baseline)
        models = [actor.policy, actor.features, baseline]
        live_parts = training.parts()
        fresh_parts = parts_of(actor, baseline, learner, setup.optimizer())
        if training.baseline_trainer:
            fresh_parts[baseline_trainer.PART] = setup.optimizer()
        for name, fresh in fresh_parts.items():
            if self.header["state"][name] is None:
                continue
            with self._left_out_if_unsaveable(name):
                restored = attributes(self._decode(self.header["state"][name], fresh, models))
                live = attributes(live_parts[name])
                for key in restored.keys() - live.keys():  # The run has deleted this attribute.
                    raise unsaveable(key)
                for key in live:
                    if fingerprint(live[key]) != fingerprint(restored[key]):
                        raise unsaveable(key)

    @contextlib.contextmanager
    def _left_out_if_unsaveable(self, name: str) -> Iterator[None]:
        """Let the run go on without this part's state, with a warning, and refuse a resume."""
        try:
            yield
        except Unsaveable as error:
            if name in NEEDED_TO_PLAY or not self.users_code:
                raise
            label = f"the attribute {error.attribute!r} of the {name}"
            self.header["state"][name] = None
            self.header["unsaveable"].append(label)
            self.users_code.warn_of([label])

    def write(self, folder: Path, patience: float) -> None:
        with replacing(folder / NAME, patience) as file:
            content: dict[str, Any] = {"header": json.dumps(self.header).encode(), **self.arrays}
            np.savez(file, format_version=FORMAT, **content)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = find(folder)
        with _refusing(path), path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
            version = int(arrays["format_version"])
            if 1 <= version <= FORMAT:
                header = json.loads(arrays["header"].item())
                settings = migration.upgraded(tomllib.loads(header["config"]))
                if version == 1:
                    header = migration.header_of_format_1(header, _summary(folder))
                if version <= 2:
                    header = migration.header_of_format_2(header, settings)
                    arrays["latest_totals"] = np.empty(0)
                if version <= 3:
                    header = migration.header_of_format_3(header, settings)
                    arrays["final_returns"] = np.empty(0)  # Its last 100 returns stay its score.
                for name in "theta", "returns":
                    arrays[name] = arrays[name].astype(float, copy=False)
                return cls(path, Config.of(settings), header, arrays)
        raise UserError(
            f"{path} has format {version}, and this rlopt reads {FORMAT}: upgrade rlopt"
        )

    def of_the_best_policy(self) -> Self | None:
        """Return this checkpoint with the policy that did best in training, if it holds one."""
        if "best" not in self.header:
            return None
        with _refusing(self.path):
            state = self.header["state"] | {"features": self.header["state"][BEST_FEATURES]}
            best = {
                "theta": self.arrays["best_theta"],
                "final_returns": self.arrays["best_returns"],
            }
            return replace(self, header=self.header | {"state": state}, arrays=self.arrays | best)

    def task(self) -> TaskState:
        """Return which problem the run met, and what its environment had learned."""
        with _refusing(self.path):
            saved = self.header["task"]
            arrays = {key: array for key, array in self.arrays.items() if key.startswith(PREFIX)}
            name = short_name(self.config.env)
            return TaskState(name, int(saved["seed"]), dict(saved["memory"]), arrays)

    def fill(self, name: str, part: Any, models: Iterable[Any] = ()) -> Any:
        """Give a new part its saved state. It may hold copies of the objects in `models`."""
        if self.header["state"].get(name, ()) is None:
            raise UserError(f"{self.path} could not hold the state of the {name}")
        with _refusing(self.path):
            filled = self._decode(self.header["state"].get(name, ["object", {}]), part, models)
            migration.upgrade_critics(filled)
            return filled

    def fill_actor(self, actor: Actor) -> Actor:
        if len(actor.policy.network.start(np.random.default_rng(0))) != len(self.arrays["theta"]):
            raise UserError(
                f"{self.path} does not fit {self.config.env} and the policy as they are now"
            )
        self.fill("features", actor.written_features)
        self.fill("policy", actor.written_network)
        return actor

    def restore(self, training: Training) -> None:
        """Bring a fresh training, whose environment was made from `task`, to the saved point."""
        self._refuse_a_smaller_budget(training.config)
        if best := self.of_the_best_policy():  # This is first, since it uses the actor's features.
            best.fill_actor(training.actor)
            with _refusing(self.path):
                training.best.keep(best.arrays["theta"], **self.header["best"])
        actor = self.fill_actor(training.actor)
        for name, part in training.parts().items():
            self.fill(name, part, [actor.policy, actor.features, training.baseline])
        header = self.header
        history = training.history
        with _refusing(self.path):
            for labels, tree in header["shared"]:
                self._restore_variables(labels, tree, training.users_code)
            history.extend(self.arrays["returns"], self.arrays["lengths"])
            history.counts = replace(history.counts, **header["counts"])
            training.theta = self.arrays["theta"]
            training.began_from_theta = header["began_from_theta"]
            training.calibrated = history.counts.episodes > 0 or training.began_from_theta
            training.why_gymnasium = header["why_gymnasium"]  # and not "as asked"
            if header["stopped_by"] != "callback":  # A callback is not saved, so that run goes on.
                training.stopped_by = header["stopped_by"]
            if history.used >= 1 or training.stopped_by:
                training.final_returns = self.arrays.get("final_returns")

    def _restore_variables(self, labels: list[str], tree: Any, reach: Reach | None) -> None:
        """They were encoded together, so that two names for one array stay one array."""
        assert reach
        variables = [reach.variable(label) for label in labels]
        values = self._decode(tree, tuple(variable.get() for variable in variables), reach=reach)
        for variable, value in zip(variables, values):
            variable.set(value)

    def _refuse_a_smaller_budget(self, config: Config) -> None:
        played = len(self.arrays["returns"])
        steps = int(self.arrays["lengths"].sum(dtype=np.int64))
        if config.episodes and config.episodes < played:
            raise UserError(f"--episodes is below the {played:,} that this run has already played")
        if config.steps and config.steps < steps and config.steps != self.config.steps:
            raise UserError(f"--steps is below the {steps:,} that this run has already played")

    def _decode(
        self, tree: Any, fresh: Any, models: Iterable[Any] = (), reach: Reach | None = None
    ) -> Any:
        code = [*OPTIMIZERS.values(), *(reach or Reach(fresh)).code]
        return decode(tree, self.arrays, fresh, code, models)


def find(folder: Path) -> Path:
    if not (folder / NAME).is_file():
        hint = " It is a comparison." if (folder / "comparison.json").exists() else ""
        raise UserError(f"{folder} is not a run folder: it has no {NAME}.{hint}")
    return folder / NAME


def _summary(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads((folder / "summary.json").read_bytes()))
    return {}


@contextlib.contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, UserError | OSError) else type(error).__name__
        raise UserError(f"{path} is damaged, or is not an rlopt checkpoint ({cause})") from error
