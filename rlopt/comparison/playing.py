"""Go through the protocol: run what is not saved yet, save it, and keep to the time allowed."""

import time
from collections.abc import Callable
from typing import Any

from rlopt.comparison import journal, rounds
from rlopt.comparison.jobs import Done
from rlopt.comparison.journal import Record
from rlopt.comparison.outcomes import Key
from rlopt.comparison.pool import Pool
from rlopt.comparison.protocol import Conductor, expected_runs, last_runs
from rlopt.comparison.rounds import LookOfEach
from rlopt.terminal import progress_bar

Callback = Callable[[int, int], object]  # It gets the runs that are done, and those expected.
Save = Callable[[list[dict[str, Any]], bool], None]  # the journal's new lines; whether the plan too


class Player:
    def __init__(self, record: Record, pool: Pool, save: Save, callback: Callback | None) -> None:
        self.record = record
        self.plan = record.plan
        self.pool = pool
        self.save = save
        self.callback = callback
        self.answers: dict[Any, Any] = dict(record.runs)
        self.conductor = Conductor(self.plan, record.runs, self._answer)
        self.expected = expected_runs(self.plan)
        self.bar: Any = None

    def play(self, started: float, quiet: bool) -> None:
        """Finish the comparison. `started` is when it was called, by `time.monotonic`."""
        plan = self.plan
        with progress_bar(self.expected, len(self.answers), "run", quiet) as self.bar:
            self._show_progress()
            self.conductor.decide()
            if plan.protocol.minutes:
                self._go_on_until(started + 60 * plan.protocol.minutes)
            self.conductor.recommend()

        unused = [key for key in self.record.runs if not self.conductor.is_used(key)]
        for key in unused:
            del self.record.runs[key]
        self.save([journal.line_for_unused(key) for key in unused], False)
        self._note_the_times()
        plan.runs = len(self.record.runs)
        self.save([], True)
        if self.callback and plan.runs < self.expected:
            self.callback(plan.runs, plan.runs)

    def _go_on_until(self, deadline: float) -> None:
        """Add rounds while there are doubts, and time for one round and the play-offs."""
        plan = self.plan
        conductor = self.conductor
        at_the_end = {label: last_runs(plan, label) for label in plan.labels}

        def is_affordable(looks: LookOfEach) -> bool:
            in_the_round = rounds.further_runs(plan, conductor.looks, looks)
            seconds = rounds.seconds_for(plan, in_the_round) + rounds.seconds_for(plan, at_the_end)
            return time.monotonic() + seconds <= deadline

        while True:
            self._note_the_times()
            wanted = conductor.wanted(is_affordable)
            if wanted == conductor.looks:
                return
            plan.reached = wanted  # It is saved first, so that a resume finishes this round.
            plan.runs = None
            self.save([], True)
            self.expected = expected_runs(plan)
            conductor.reach(wanted)

    def _note_the_times(self) -> None:
        """Where nothing has been timed, not even before a resume, the plan's guess has to do."""
        guesses = {label: most for (label, _), (_, most) in self.pool.prepared.seconds.items()}
        self.plan.seconds = guesses | self.plan.seconds | self.pool.seconds_by_label()

    def _answer(self, keys: list[Any]) -> dict[Any, Any]:
        missing = [key for key in dict.fromkeys(keys) if key not in self.answers]
        if missing:
            self.pool.run(missing, self._keep)
        return self.answers

    def _keep(self, done: Done) -> None:
        self.answers.update(done)
        runs = [(key, run) for key, run in done if isinstance(key, Key)]
        if runs:
            digests = self.pool.digests
            self.save([journal.line_of(key, run, digests[key[:2]]) for key, run in runs], False)
            self.record.runs.update(runs)
            self._show_progress()

    def _show_progress(self) -> None:
        done = len(self.record.runs)
        self.expected = max(self.expected, done)
        if self.bar is not None:
            self.bar.total = self.expected
            self.bar.update(done - self.bar.n)
        if self.callback:
            self.callback(done, self.expected)
