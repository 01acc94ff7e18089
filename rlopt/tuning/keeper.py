"""Keep the best trial as an ordinary run: in memory, and in a folder if the search has one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rlopt.records.checkpoint import Checkpoint
from rlopt.records.files import claim, write_text, writing
from rlopt.records.run_folder import RunFolder
from rlopt.records.users_code import UsersCode
from rlopt.settings import config_file, trust
from rlopt.settings.config import Files
from rlopt.settings.parts import short_name
from rlopt.settings.setup import Setup
from rlopt.training.assemble import make_environment
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable
from rlopt.training.result import Run
from rlopt.training.rules import Rule, find_rule
from rlopt.tuning.clock import Clock
from rlopt.tuning.findings import Findings, TunedRun, what_mattered
from rlopt.tuning.record import Record, Tried
from rlopt.tuning.scoring import fresh_returns, score_for_the_summary
from rlopt.tuning.space import Space, setup_of


class Keeper:
    def __init__(
        self,
        space: Space,
        record: Record,
        files: Files,
        needs_a_folder: bool,
        stack: contextlib.ExitStack,
    ) -> None:
        self.space = space
        self.record = record
        self.out = files.out
        self.needs_a_folder = needs_a_folder or bool(files.out)
        self.stack = stack
        self.folder = Path(files.resume) if files.resume else None
        self.checkpoint = Checkpoint.read(self.folder) if self.folder else None

    def keep(self, trials: list[Tried], checkpoint: Checkpoint | None) -> None:
        """Save new trials. From the first good one on, the folder opens as a run at any time."""
        if checkpoint:
            self.checkpoint = checkpoint
            if self.needs_a_folder and not self.folder:
                name = short_name(checkpoint.config.env)
                self.folder = claim(self.out, ["tune", name], self.stack)
                trust.grant(self.folder, self.record.config.names().values())
                trials = self.record.trials  # Any earlier ones diverged.
        if not self.folder:
            return
        if checkpoint:
            setup = Setup(checkpoint.config, {}, frozenset(checkpoint.header["chosen"]))
            with writing(self.folder):
                checkpoint.write(self.folder, patience=10)
                write_text(self.folder / "config.toml", config_file.text_of(setup, False))
        self.record.write(self.folder, trials)

    def result(self, against: str | Rule | None, clock: Clock) -> TunedRun:
        """Return the best trial, scored on episodes that took no part in choosing it."""
        record = self.record
        assert record.champion
        greedy = record.champion.greedy
        rule = None if against is None else find_rule(against)
        with repeatable(), self._champion() as (training, folder):
            score_for_the_summary(training, self.space, clock)
            if folder:
                folder.board.log_past_returns()
                self.record.write(folder.finish())
            run = Run.of(training, self.folder)
            returns, match = fresh_returns(training, greedy, rule, clock)

        findings = Findings(
            greedy=greedy,
            returns=returns,
            match=match,
            against=against if isinstance(against, str) else None,
            mattered=what_mattered(record.trials),
            trials=len(record.trials),
            is_finished=record.is_finished,
            has_the_users_budget=self.space.has_a_budget,
        )
        return TunedRun(**vars(run), findings=findings)

    @contextlib.contextmanager
    def _champion(self) -> Iterator[tuple[Training, RunFolder | None]]:
        """Take the best trial's checkpoint up in this process, as a resume would."""
        checkpoint = self.checkpoint
        assert checkpoint
        sources = setup_of(vars(checkpoint.config), self.space.base.sources).sources
        setup = Setup(checkpoint.config, sources, frozenset(checkpoint.header["chosen"]))
        environment = make_environment(setup, checkpoint.task(), self.space.environment.tryout)
        training = Training.started(setup, None, environment)
        with contextlib.closing(training.collector):
            folder = self._emptied_folder(training)  # Its curve is to begin at the first episode.
            checkpoint.restore(training)
            yield training, folder

    def _emptied_folder(self, training: Training) -> RunFolder | None:
        """Return the folder for this run, without the curves of any earlier champion."""
        if not self.folder:
            return None
        with writing(self.folder):
            for events in self.folder.glob("events.out.tfevents.*"):
                events.unlink()
        return RunFolder(training, UsersCode(training), str(self.folder), True, self.stack)
