"""What a run shows in TensorBoard. The step is the number of episodes played."""

from pathlib import Path

import numpy as np

from rlopt.records.board import Board
from rlopt.settings.arguments import words_of
from rlopt.settings.config import FOLLOW_THE_TASK, PARTS, Config
from rlopt.settings.parts import short_name
from rlopt.training.figures import Figures
from rlopt.training.loop import Training
from rlopt.training.result import Run

RESULTS = ["result/mean_return", "result/solved_at", "status/diverged", "status/finished"]
RESULTS += ["result/final_return", "status/stopped", "status/interrupted", "result/episodes"]
ALWAYS_NUMBERS = ("lr", "max_episode_steps", "patience", *FOLLOW_THE_TASK)  # once they are resolved
MOST_PAST_POINTS = 1024
ENDING = ".end"  # of the file that says how the run ended, which a resume takes back


class RunBoard(Board):
    def __init__(self, training: Training) -> None:
        self.training, self.logged, self.points = training, training.history.counts.episodes, 0
        step = self.logged + 1 if self.logged else 0
        super().__init__(step)
        config = training.config
        self.text(step, "config", config.to_toml())
        # All runs give the same keys and types. The budget is left out, as a resume can change it.
        table = {k: v for k, v in vars(config).items() if k not in ("episodes", "steps")}
        for name, value in table.items():
            if name in PARTS or isinstance(value, dict):
                table[name] = short_name(value) if name in PARTS else " ".join(words_of(value))
            elif isinstance(value, list):
                table[name] = " ".join(map(str, value))
            elif getattr(Config(), name) is None and name not in ALWAYS_NUMBERS:
                table[name] = "off" if value is None else str(value)
        self.hparams(step, table, RESULTS)

    def wants_figures(self) -> bool:
        """The first 1,024 updates all get a point, and each doubling after that gets 512 more."""
        config, played = self.training.config, self.training.history.counts.episodes
        done = played // config.batch
        on_stride = (done + 1) % (1 << (done >> 10).bit_length()) == 0
        return on_stride or not self.points or played + config.batch == config.episodes

    def log(self, figures: Figures) -> None:
        played = figures["episodes"].value
        shown = [figure for figure in figures.values() if figure.tag]
        numbers = {figure.tag: figure.value for figure in shown if not np.ndim(figure.value)}
        numbers[figures["return"].tag] = self.training.history.returns[self.logged :].mean()
        self.scalars(played, numbers)
        if self.points % 10 == 0:
            self._histograms(figures)
        self.latest = figures
        self.logged = played
        self.points += 1

    def log_past_returns(self) -> None:
        """Draw the curve of a run that was trained elsewhere, where no figures were worked out."""
        history = self.training.history
        steps_so_far = history.lengths.cumsum(dtype=np.int64)
        n_points = min(history.updates, MOST_PAST_POINTS)
        for played in np.linspace(0, len(history.returns), n_points + 1, dtype=int)[1:].tolist():
            mean = history.returns[self.logged : played].mean()
            steps = steps_so_far[played - 1]
            self.scalars(played, {"episode/return": mean, "episode/env_steps": steps})
            self.logged = played

    def close(self, run: Run, folder: Path) -> None:
        played = len(run.returns)
        if self.points % 10 != 1 and self.points:
            self._histograms(self.latest)
        if played > self.logged:
            rest = {"episode/return": run.returns[self.logged :].mean()}
            self.scalars(played, rest | {"episode/env_steps": run.steps})
        self.flush(folder)
        summary = run.summary() | {run.status: 1}
        if run.status == "diverged":
            summary["final_return"] = None
        values = {tag: summary.get(tag.partition("/")[2], 0) for tag in RESULTS}
        # The HParams tab sorts a missing value last, in either direction, but a NaN anywhere.
        self.scalars(played, {tag: value for tag, value in values.items() if value is not None})
        if run.status != "interrupted":
            self.ending(played, run.status != "diverged")
        self.flush(folder, ENDING)

    def _histograms(self, figures: Figures) -> None:
        for figure in figures.values():
            if np.ndim(figure.value) and np.isfinite(figure.value).any():
                finite = figure.value[np.isfinite(figure.value)]
                self.histogram(figures["episodes"].value, figure.tag, finite)
