"""A setup is all that a run is made from: its resolved settings, and the code that they name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from rlopt.optimizers import Optimizer
from rlopt.settings import making
from rlopt.settings.arguments import has_a_default
from rlopt.settings.config import FOLLOW_THE_TASK, NAMES, PARTS, Config
from rlopt.settings.resolving import resolve

# A part's own arguments often have these names, so it is not offered the settings that do too.
NOT_OFFERED = (*PARTS, "batch", "episodes")

# A part keeps its own default for one of these, unless the run's setting is another than this.
OFFERED_IF_CHANGED = {"activation": "tanh", "biases": True, "orthogonal": False}


@dataclass
class Setup:
    config: Config  # Those that depend on the task stay open until a run has begun.
    sources: dict[str, Any]  # for each part, the class, function or object that it is made from
    chosen: frozenset[str] = frozenset()  # the settings that the user left for rlopt to choose

    @classmethod
    def of(cls, settings: Mapping[str, Any], wanted: Collection[str] = PARTS) -> Self:
        """Resolve the user's settings. Only the code of the `wanted` parts is loaded.

        A part may be given as an object. The key `chosen` lists any settings whose values rlopt
        chose earlier, as a run's config.toml does.
        """
        settings = dict(settings)
        chosen_earlier = settings.pop("chosen", ())
        objects = {
            part: settings.pop(part)
            for part in PARTS
            if not isinstance(settings.get(part), str | Path | None)
        }
        asked = Config.of(settings)
        config, sources = resolve(asked, objects, wanted)
        return cls(config, sources, frozenset([*chosen_earlier, *_left_open(asked, objects)]))

    def with_(self, **changes: Any) -> Self:
        """Return a setup with other values that need no checking, such as another seed."""
        return replace(self, config=self.config.with_(**changes))

    def is_own(self, part: str) -> bool:
        """Say whether this part is the user's, and not one of rlopt's."""
        return getattr(self.config, part) not in NAMES[part]

    def make(self, part: str, **offered: Any) -> Any:
        """Return a new part. Besides `offered`, it gets any setting of the run that it names."""
        settings = {k: value for k, value in vars(self.config).items() if k not in NOT_OFFERED}
        for name, usual in OFFERED_IF_CHANGED.items():
            if settings[name] == usual and has_a_default(self.sources[part], name):
                del settings[name]
        arguments = self.config.arguments(part)
        return making.make(part, self.sources[part], arguments, **settings | offered)

    def optimizer(self) -> Optimizer:
        """Return a new optimizer."""
        return making.make_optimizer(self.sources["opt"], self.config.opt_args, self.config.lr)


def _left_open(asked: Config, objects: Mapping[str, Any]) -> list[str]:
    """Return the names of the settings for which the user gave no value."""
    is_open = {
        "lr": asked.lr is None and "opt" not in objects,
        "baseline": asked.baseline is None and "baseline" not in objects,
        "engine": asked.engine == "auto",
        "max_episode_steps": asked.max_episode_steps is None,
        "patience": asked.patience is None,
    }
    for name in FOLLOW_THE_TASK:
        is_open[name] = getattr(asked, name) is None and name not in objects
    is_open["episodes"] = is_open["episodes"] and not asked.steps
    is_open["features"] = is_open["features"] and not asked.features_args
    is_open["baseline_args"] = is_open["baseline"] and not asked.baseline_args
    return [name for name in is_open if is_open[name]]
