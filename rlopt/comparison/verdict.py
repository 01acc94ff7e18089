"""The answer in a few plain sentences: what to use, what to expect, and how the others compare."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rlopt.comparison import rounds
from rlopt.comparison.config import MAX_RUNS
from rlopt.comparison.contenders import words
from rlopt.comparison.plan import Plan
from rlopt.comparison.standings import Ranking, Standing
from rlopt.comparison.statistics import ALPHA
from rlopt.comparison.tables import counted, listed, score_name, style_for
from rlopt.intervals import Estimate
from rlopt.training.summary import resume_command

WIDTH = 100  # of a line in a terminal
SPARE_TIME = 2  # The command that settles a doubt allows this many times the time foreseen.


def sentences(
    plan: Plan, overall: Ranking, tasks: Mapping[str, Ranking], folder: Path | None
) -> list[str]:
    """Return the answer, and after it any warning that bears on what to do."""
    said = answer(overall)
    if overall.leaders and len(overall.ranked[0].scores) > 1:
        said += _wins_that_may_be_luck(overall)
        said += _exceptions(overall, tasks)
        if overall.judgement.doubts:
            said.append(f"{_doubts(overall)} {_what_would_settle(plan, overall, folder)}".lstrip())
    return [*said, *_failures(overall, tasks), *_caveats(plan)]


def answer(ranking: Ranking) -> list[str]:
    """Return what to use, what to expect of it, and what is known of the others."""
    if not ranking.leaders:
        return ["Every run diverged, so there is nothing to rank."]
    best = ranking.ranked[0]
    if len(best.scores) == 1:
        score = f"{_with_article(score_name(ranking))} of {best.score.value:{_style(ranking)}}"
        return [f"{best.label} had {score}. One seed gives no interval, and no ranking."]
    chosen, why = _choice(ranking)
    said = [_what_to_use(ranking, chosen, why), _what_to_expect(ranking, chosen), _decided(ranking)]
    return [sentence for sentence in said if sentence]


def for_a_terminal(said: Iterable[str]) -> str:
    """Wrap the sentences, and indent their commands. Those stay whole, to be copied."""
    lines = []
    for sentence in said:
        text, _, command = sentence.partition("\n")
        lines.append(textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False))
        if command:
            lines.append(f"    {command}")
    return "\n".join(lines)


def _choice(ranking: Ranking) -> tuple[Standing, str]:
    """Return the contender to use, with the reason if it is not the one with the highest score."""
    judgement = ranking.judgement
    chosen = ranking.ranked[0]
    why = ""
    if ranking.rules.against and ranking.rules.against != chosen.label:
        beat_it = [
            label
            for label, pair in judgement.contrasts.items()
            if pair.outcome == "better" and pair.ahead == label
        ]
        pivot = ranking[judgement.pivot]
        if beat_it:
            chosen = ranking[beat_it[0]]
        elif not pivot.failed.all():
            chosen = pivot
            why = ", since no other is shown to be better"

    # Tuning may serve a contender badly, and yet its play-off may find a setting that does better.
    own = chosen.recommendation.score
    rivals = [
        (score.value, standing)
        for standing in ranking.ranked
        if (score := standing.recommendation.score) and not standing.recommendation.diverged
        if own and score.lies_within(own.high or math.inf, math.inf)
        if score.value > own.value + ranking.rules.margin
    ]
    if rivals:
        why = f", since its best setting beats that of {chosen.label}, which tunes more reliably"
        _, chosen = max(rivals, key=lambda rival: rival[0])
    return chosen, why


def _what_to_use(ranking: Ranking, chosen: Standing, why: str) -> str:
    advice = chosen.recommendation
    if not advice.flags:
        return f"Use {chosen.label}{why}, with {words(dict(advice.values))}."
    if ranking.task:
        return f"Use {chosen.label}{why}. Train with:\n{advice.command}"
    return f"Use {chosen.label}{why}. Add --env and a task to this command:\n{advice.command}"


def _what_to_expect(ranking: Ranking, chosen: Standing) -> str:
    advice = chosen.recommendation
    if advice.score is None:
        return ""
    style = _style(ranking)
    seeds = counted(len(advice.scores), "fresh seed") + ("" if ranking.task else " a task")
    score = f"{_with_article(score_name(ranking))} of {_with_interval(advice.score, style)}"
    said = f"On {seeds}, that setting had {score}"
    if not ranking.task:
        said += ", where 0 is untrained and 1 is solved"
    if advice.spread:
        low, high = advice.spread
        said += (
            f". Of single runs, nine in ten should land between {low:{style}} and {high:{style}}"
        )
    if advice.diverged:
        said += f". It diverged in {advice.diverged:,} of those runs"
    return said + "."


def _decided(ranking: Ranking) -> str:
    """Return how the others compare with the pivot, as far as that is decided."""
    pivot = ranking.judgement.pivot
    style = _style(ranking)
    better: dict[str, float] = {}
    equivalent: list[str] = []
    worse: dict[str, float] = {}
    for label, pair in ranking.judgement.contrasts.items():
        if pair.outcome == "equivalent":
            equivalent.append(label)
        elif pair.outcome == "better":
            (better if pair.ahead == label else worse)[label] = pair.difference.value

    clauses = []
    if better:
        clauses.append(f"{_are(better)} better than {pivot}, by {_sizes(better, style)}")
    if equivalent:
        within = f"any gap is under the margin of {ranking.rules.margin:{style}}"
        clauses.append(f"{_are(equivalent)} as good as {pivot} ({within})")
    if worse:
        than = "" if clauses else f" than {pivot}"
        clauses.append(f"{_are(worse)} worse{than}, by {_sizes(worse, style)}")
    opening = "With each one tuned, " if ranking.judgement.is_tuned else "As they were set, "
    return f"{opening}{'; '.join(clauses)}." if clauses else ""


def _doubts(ranking: Ranking) -> str:
    pivot = ranking.judgement.pivot
    style = _style(ranking)
    leads = {pair.other_than(pivot): pair.lead_of(pivot).value for pair in ranking.judgement.doubts}
    ahead = {label: -lead for label, lead in leads.items() if lead < 0}
    behind = {label: lead for label, lead in leads.items() if lead >= 0}
    clauses = [f"{listed(ahead)} led {pivot} by {_sizes(ahead, style)}"] if ahead else []
    if behind:
        clauses.append(f"{listed(behind)} trailed {pivot} by {_sizes(behind, style)}")
    margin = ranking.rules.margin
    said = (
        f"Undecided: {' and '.join(clauses)}, but these runs cannot tell whether that matters "
        f"(the margin is {margin:{style}})."
    )

    # A reader who sees an interval inside the margin would otherwise expect "as good".
    inside = [
        pair.other_than(pivot)
        for pair in ranking.judgement.doubts
        if pair.difference.lies_within(-margin, margin)
    ]
    if inside:
        said += (
            f" For {listed(inside)}, the interval is already within the margin, but there are "
            "still too few runs or tunings to rule out a rare collapse."
        )
    return said


def _what_would_settle(plan: Plan, ranking: Ranking, folder: Path | None) -> str:
    runs = rounds.runs_to_settle(plan, ranking.judgement)
    if runs is None:
        return f"Not even {MAX_RUNS:,} runs would settle it: choose a wider --margin."
    count = int(float(f"{sum(runs.values()):.2g}"))
    if not plan.seconds:  # An earlier format stored no times.
        return f"About {count:,} more runs should settle it."
    minutes = rounds.seconds_for(plan, runs) / 60
    time = "under a minute" if minutes < 1 else counted(round(minutes), "minute")
    allowed = math.ceil(SPARE_TIME * minutes)
    said = f"About {count:,} more runs ({time}) should settle it, if the scores go on as they have"
    if folder:
        command = resume_command("compare", folder)
        return f"{said}. This allows time to spare:\n{command} --minutes {allowed}"
    return f"{said}: compare again with minutes={allowed + 1}, which in a shell is --minutes."


def _wins_that_may_be_luck(ranking: Ranking) -> Iterator[str]:
    """With --against, each pair is judged alone. Of many contenders, one may then win by luck."""
    contrasts = ranking.judgement.contrasts
    unsure = [
        label
        for label, pair in contrasts.items()
        if pair.outcome == "better" and pair.ahead == label
        if (pair.p_value_holm or 0) >= ALPHA
    ]
    if unsure:
        yield (
            f"{len(contrasts)} contenders were tested, so one could win by luck. After Holm's "
            f"correction for that, {_are(unsure)} no longer clearly ahead."
        )


def _exceptions(overall: Ranking, tasks: Mapping[str, Ranking]) -> Iterator[str]:
    """Name the tasks on which the advice for all of them does not hold."""
    chosen, _ = _choice(overall)
    lost = []
    for name, ranking in tasks.items():
        beaten = [p for p in ranking.pairs if p.outcome == "better" and p.behind == chosen.label]
        if beaten and len(tasks) > 1:
            lost.append(f"{name} (by {beaten[0].ahead})")
    if lost:
        yield f"{chosen.label} is beaten on {listed(lost)}. Each task's command is in the report."


def _failures(overall: Ranking, tasks: Mapping[str, Ranking]) -> Iterator[str]:
    for name, ranking in tasks.items():
        where = f" on {name}" if len(tasks) > 1 else ""
        flat = []
        on_edge = []
        for standing in ranking.ranked:
            scores = [score for _, score in standing.tuning.trials]
            if len(scores) > 1 and min(scores) == max(scores):
                flat.append(standing.label)
            elif standing.tuning.on_edge:
                on_edge.append(standing.label)
        if flat:
            yield f"{listed(flat)} scored the same at every rate{where}, so tuning told nothing."
        if on_edge:
            yield (
                f"The best rate for {listed(on_edge)}{where} is still on the edge of those tried: "
                "more --trials may find a better one."
            )
    failed = [
        f"{standing.label} diverged in {standing.diverged:,} of "
        + counted(standing.scores.size, "run")
        for standing in overall.ranked
        if standing.diverged
    ]
    if failed:
        yield f"{listed(failed)}. What such a run missed counts as the worst episode of any run."


def _caveats(plan: Plan) -> Iterator[str]:
    fixed = dict.fromkeys(entry.label for entry in plan.entries if not entry.tunes_rate)
    tuned = any(entry.is_tuned for entry in plan.entries)
    if len(plan.contenders) > 1 and not tuned:
        yield "Step sizes were not tuned, so this compares these rates, not the optimizers."
    elif fixed and tuned:
        yield f"The rate of {listed(fixed)} was fixed as named, and not tuned."
    if tuned and plan.protocol.repeats == 1 < plan.protocol.seeds:
        yield "With one tuning, the intervals leave out the luck of tuning."


def _style(ranking: Ranking) -> str:
    return style_for(standing.score for standing in ranking.standings)


def _with_article(name: str) -> str:
    return f"{'an' if name[0] == 'e' else 'a'} {name}"


def _with_interval(estimate: Estimate, style: str) -> str:
    value, low, high = estimate
    interval = "" if low is None else f" (95% interval {low:{style}} to {high:{style}})"
    return f"{value:{style}}{interval}"


def _sizes(gaps: Mapping[str, float], style: str) -> str:
    least = f"{min(gaps.values()):{style}}"
    most = f"{max(gaps.values()):{style}}"
    return least if least == most else f"{least} to {most}"


def _are(labels: Iterable[str]) -> str:
    labels = list(labels)
    return f"{listed(labels)} {'is' if len(labels) == 1 else 'are'}"
