"""Write a run's greedy policy as a file that needs no rlopt.

python -m rlopt.export runs/NAME policy.py
python -m rlopt.export runs/NAME policy.onnx --best
"""

from collections.abc import Sequence

from rlopt.command_line import execute, parse
from rlopt.settings.reading import Reading


def main(argv: Sequence[str] | None = None) -> int:
    given = parse(
        "export", __doc__, argv, Reading, dir="a run folder", file="a .py or .onnx file to write"
    )
    folder = given.pop("dir")
    file = given.pop("file")
    reading = Reading.of(given)

    from rlopt.records.saved_run import load

    run = load(folder, **reading.parts())
    path = (run.best if reading.best else run).export(file)
    which = "best " if reading.best else "last "
    print(f"Wrote the {'' if run.best is run else which}policy to {path}")
    return 0


if __name__ == "__main__":
    execute(main)
