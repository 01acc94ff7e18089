"""A run's folder. The checkpoint is the truth: every other file can be brought in line with it."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from rlopt.records.checkpoint import Checkpoint
from rlopt.records.files import claim, replacing, write_json, write_text, writing
from rlopt.records.users_code import UsersCode
from rlopt.settings import config_file, trust
from rlopt.settings.parts import short_name
from rlopt.training.figures import Figures
from rlopt.training.loop import Training
from rlopt.training.result import Run

SECONDS_BETWEEN_SAVES = 2.0


class RunFolder:
    """A new folder is made after the first update, so a run that cannot start leaves nothing."""

    def __init__(
        self,
        training: Training,
        users_code: UsersCode,
        out: str | None,
        resumed: bool,
        stack: contextlib.ExitStack,
    ) -> None:
        from rlopt.records.run_board import RunBoard

        self.training = training
        self.users_code = users_code
        self.out = out
        self.stack = stack
        self.path = Path(str(out)) if resumed else None
        self.board = RunBoard(training)
        self.rows: int | None = None  # in episodes.csv, once this process has written it
        self.next_save = 0.0

    def record(self, figures: Figures | None) -> None:
        if figures:
            self.board.log(figures)
        if (started := time.monotonic()) >= self.next_save:
            checkpoint, path = self._prepare()
            # Another program has a file open, as on Windows. The next save brings it up to date.
            with writing(path), contextlib.suppress(PermissionError):
                self._save(checkpoint, path, patience=0)
            # Saving a long run takes longer, so it is done less often: a tenth of the time at most.
            now = time.monotonic()
            self.next_save = now + max(SECONDS_BETWEEN_SAVES, 10 * (now - started))

    def finish(self) -> Path:
        from rlopt.records.curve import draw_curve

        checkpoint, path = self._prepare()
        with writing(path):
            try:
                self._save(checkpoint, path, patience=0)
            except PermissionError:
                self._save(checkpoint, path, patience=10)
            self.board.close(run := Run.of(self.training), path)
            draw_curve(run, path / "curve.png")
        return path

    def _prepare(self) -> tuple[Checkpoint, Path]:
        config = self.training.config
        checkpoint = Checkpoint.of(self.training, self.users_code)
        checkpoint.verify(self.training)
        words = [short_name(config.agent)] * (config.agent != "reinforce")
        rate = f"lr{config.lr:g}".replace("+", "")  # In a name, 1e+06 would become 1e-06.
        words += short_name(config.opt), rate, short_name(config.env)
        self.path = self.path or claim(self.out, [*words, f"seed{config.seed}"], self.stack)
        return checkpoint, self.path

    def _save(self, checkpoint: Checkpoint, path: Path, patience: float) -> None:
        config, rows, self.rows = self.training.config, self.rows, None
        if rows is None:
            trust.grant(path, config.names().values())
            for ending in path.glob("events.out.tfevents.*.end"):
                ending.unlink()
        if (path / "checkpoint.npz").exists():  # a resume drops events that are ahead of it
            self.board.flush(path)
        checkpoint.write(path, patience)
        self.board.flush(path)
        if rows is None:
            text = config_file.text_of(self.training.setup, self.training.began_from_theta)
            write_text(path / "config.toml", text, patience)
        table = path / "episodes.csv"
        with replacing(table, patience) if rows is None else table.open("ab") as file:
            file.writelines(self._rows_from(rows))
        self.rows = self.training.history.counts.episodes
        write_json(path / "summary.json", Run.of(self.training).summary(), patience)

    def _rows_from(self, first: int | None) -> Iterator[bytes]:
        if first is None:
            yield b"episode,return,length\n"
        history = self.training.history
        for start in range(first or 0, history.counts.episodes, 10_000):
            part = slice(start, start + 10_000)
            rows = enumerate(
                zip(history.returns[part].tolist(), history.lengths[part].tolist()), start + 1
            )
            yield "".join([f"{n},{total!r},{length}\n" for n, (total, length) in rows]).encode()
