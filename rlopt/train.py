"""Train one agent, and write its curves and checkpoint to a run folder.

python -m rlopt.train --opt adam
python -m rlopt.train --opt rmsprop --lr 0.03 --env Acrobot-v1
python -m rlopt.train --env Pendulum-v1 --preset
python -m rlopt.train --resume runs/NAME --episodes 3200
"""

from collections.abc import Sequence

from rlopt.command_line import execute, parse
from rlopt.settings.config import Config, Files


def main(argv: Sequence[str] | None = None) -> int:
    settings = parse("train", __doc__, argv, Config, Files)

    from rlopt.runner import train

    run = train(settings, as_command=True)
    print(run)
    return {"diverged": 1, "interrupted": 130}.get(run.status, 0)


if __name__ == "__main__":
    execute(main)
