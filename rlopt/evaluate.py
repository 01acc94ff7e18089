"""Score a run's saved policy on Gymnasium's own environment, on seeds that training never saw.

python -m rlopt.evaluate runs/NAME
python -m rlopt.evaluate runs/NAME --greedy --video cartpole.gif
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rlopt.command_line import execute, parse
from rlopt.settings import Settings, location, setting, switch, text, whole
from rlopt.settings.config import MAX_EPISODES

AGAIN = "to say where its code is now, or to allow that code to run"


@dataclass
class Options(Settings):
    """Settings."""

    episodes: int = setting(100, whole(1, MAX_EPISODES), "how many to play")
    greedy: bool = setting(False, switch, "always take the likeliest action", action="store_true")
    video: str | None = setting(None, location, "record one episode as a GIF", metavar="FILE")
    env: str | None = setting(None, text, f"the run's environment, {AGAIN}")
    features: str | None = setting(None, text, f"the run's features, {AGAIN}")
    policy: str | None = setting(None, text, f"the run's policy, {AGAIN}")


def main(argv: Sequence[str] | None = None) -> int:
    given = parse("evaluate", __doc__, argv, Options, dir="a run folder")
    folder, options = given.pop("dir"), Options.of(given)

    from rlopt.intervals import mean_interval
    from rlopt.records.saved_run import load
    from rlopt.settings.parts import short_name

    run = load(folder, env=options.env, features=options.features, policy=options.policy)
    if options.video:
        from rlopt.records.video import record

        record(run, Path(options.video), options.greedy)
    scores = run.scores(options.episodes, options.greedy)
    estimate = mean_interval(scores.returns)
    print(
        f"{'Greedy' if options.greedy else 'Sampled'} policy on Gymnasium's "
        f"{short_name(run.config.env)}, {options.episodes:,} fresh episodes of at most "
        f"{int(scores.lengths.max()):,} steps"
    )
    print(f"Mean return: {estimate.text('.5g')}" + " (95% interval)" * (estimate.low is not None))
    if options.video:
        print(f"Video: {options.video}")
    return 0


if __name__ == "__main__":
    execute(main)
