"""Score a run's saved policy on Gymnasium's own environment, on seeds that training never saw.

python -m rlopt.evaluate runs/NAME
python -m rlopt.evaluate runs/NAME --greedy --video cartpole.gif
python -m rlopt.evaluate runs/NAME --against rule.py:rule --env-args file=other.csv --picture p.png
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlopt.command_line import execute, parse
from rlopt.settings import Settings, location, setting, switch, text, whole
from rlopt.settings.arguments import pairs
from rlopt.settings.config import MAX_EPISODES
from rlopt.settings.reading import Reading

if TYPE_CHECKING:
    from rlopt.intervals import Estimate
    from rlopt.training.result import Run
    from rlopt.training.rules import Rule


@dataclass
class Options(Settings):
    """Settings."""

    episodes: int = setting(100, whole(1, MAX_EPISODES), "how many to play")
    greedy: bool = setting(False, switch, "always take the likeliest action", action="store_true")
    against: str | None = setting(
        None, text, "a function to play on the same episodes, as file.py:name", metavar="RULE"
    )
    env_args: dict[str, Any] = setting(
        {},
        pairs,
        "arguments of the environment to change, such as its data file",
        nargs="+",
        action="extend",
        metavar="KEY=VALUE",
    )
    picture: str | None = setting(
        None, location, "draw what the policy does, as a PNG, PDF or SVG", metavar="FILE"
    )
    video: str | None = setting(None, location, "record one episode as a GIF", metavar="FILE")


def main(argv: Sequence[str] | None = None) -> int:
    given = parse("evaluate", __doc__, argv, Options, Reading, dir="a run folder")
    folder = given.pop("dir")
    reading = Reading.of({item.name: given.pop(item.name, None) for item in fields(Reading)})
    options = Options.of(given)

    from rlopt.records.saved_run import load
    from rlopt.training.rules import find_rule

    run = load(folder, **reading.parts())
    if reading.best:
        run = run.best
        print(f"The run's best policy is {_which(run)}.")
    run = run.with_env_args(**options.env_args)
    rule = None if options.against is None else find_rule(options.against)
    if options.video:
        from rlopt.records.video import record

        record(run, Path(options.video), options.greedy)
    if options.picture:
        from rlopt.records.picture import draw_the_policy

        draw_the_policy(run, Path(options.picture), options.greedy, rule)

    if rule:
        _print_the_match(run, rule, options)
    else:
        _print_the_score(run, options)
    for name, file in ("Video", options.video), ("Picture", options.picture):
        if file:
            print(f"{name}: {file}")
    return 0


def _print_the_score(run: "Run", options: Options) -> None:
    from rlopt.intervals import mean_interval

    scores = run.scores(options.episodes, options.greedy)
    longest = int(scores.lengths.max())
    print(f"{_heading(run, options)}, of which the longest had {longest:,} steps")
    print(f"Mean return: {_with_its_interval(mean_interval(scores.returns))}")
    print(f"Worst episode: {scores.returns.min():.5g}")


def _print_the_match(run: "Run", rule: "Rule", options: Options) -> None:
    from rlopt.intervals import mean_interval

    match = run.against(rule, options.episodes, options.greedy)
    print(f"{_heading(run, options)}, and the rule on the same ones")
    print(f"Mean return: {_with_its_interval(mean_interval(match.policy))}")
    print(f"The rule's:  {mean_interval(match.rule).text('.5g')}")
    print(f"Difference:  {match.difference.text('+.5g')}")
    print(match.verdict)
    print(f"Worst episode: {match.policy.min():.5g}, and the rule's: {match.rule.min():.5g}")


def _heading(run: "Run", options: Options) -> str:
    from rlopt.settings.parts import short_name

    kind = "Greedy" if options.greedy else "Sampled"
    changes = "".join(f", {key}={value}" for key, value in options.env_args.items())
    task = short_name(run.config.env) + changes
    return f"{kind} policy on {task}, {options.episodes:,} fresh episodes"


def _which(run: "Run") -> str:
    return "its last" if run.kept_at is None else f"the one from episode {run.kept_at:,}"


def _with_its_interval(estimate: "Estimate") -> str:
    return estimate.text(".5g") + ("" if estimate.low is None else " (95% interval)")


if __name__ == "__main__":
    execute(main)
