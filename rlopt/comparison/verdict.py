"""The numbers in a few plain sentences."""

from collections.abc import Iterable, Iterator, Mapping

from rlopt.comparison.config import METRICS
from rlopt.comparison.plan import Plan
from rlopt.comparison.standings import Ranking
from rlopt.comparison.statistics import ALPHA
from rlopt.comparison.tables import counted, score_name, style_for
from rlopt.intervals import Estimate

NAMED = 8  # contenders in one list, at most


def sentences(plan: Plan, overall: Ranking, tasks: Mapping[str, Ranking]) -> list[str]:
    said = ranking_of(overall, plan.protocol.metric)
    if len(tasks) > 1:
        best = overall.ranked[0].label
        lost = [name for name, ranking in tasks.items() if best not in ranking.unbeaten]
        said += [f"{best} is beaten on {_listed(lost)}."] if lost else []
        said.append(
            f"A score is the {METRICS[plan.protocol.metric]}, normalized by its task's references. "
            "The intervals hold for these tasks only."
        )
    return [*said, *_twins(overall), *_failures(overall, tasks), *_caveats(plan)]


def ranking_of(ranking: Ranking, metric: str) -> list[str]:
    best, style = ranking.ranked[0], style_for(standing.mean for standing in ranking.standings)
    pairs = [pair for pair in ranking.pairs if pair.ahead == best.label]
    name = score_name(ranking, metric)
    score = f"{'an' if name[0] == 'e' else 'a'} {name} of {_with_interval(best.mean, style)}"
    data = counted(len(best.scores), "seed")
    data += f" from {ranking.groups} tunings" if ranking.groups else ""
    if all(standing.failed.all() for standing in ranking.standings):
        return ["Every run diverged, so there is nothing to rank."]
    if len(best.scores) == 1:
        return [f"{best.label} had {score}. One seed gives no interval, and no ranking."]
    unbeaten = ranking.unbeaten
    tied, beaten = [p for p in pairs if p.behind in unbeaten], [p for p in pairs if not p.tie]
    if tied:
        closest = max(pair.difference.high or 0 for pair in tied)
        leaders = (
            f"All {len(unbeaten)} contenders" if tied == pairs and tied[2:] else _listed(unbeaten)
        )
        said = [
            f"{leaders} tie for first place: "
            f"{data} cannot tell the leader from the {'others' if tied[1:] else 'other'}.",
            f"{best.label} has {score}. The data allow it a lead of up to {closest:{style}} "
            "within that group.",
        ]
    else:
        said = [f"{best.label} {'is best, with' if pairs else 'has'} {score}, on {data}."]
    if beaten:
        first, *rest = beaten
        others = f", and it also beats {_listed(pair.behind for pair in rest)}" if rest else ""
        lead = _with_interval(first.difference, style)
        said.append(f"{best.label} beats {first.behind} by {lead}{others}.")
    return said + _disagreements(ranking, style)


def _disagreements(ranking: Ranking, style: str) -> list[str]:
    """Where the middle half of the runs tells another story than all of them."""
    best, unbeaten = ranking.ranked[0], ranking.unbeaten
    middle = max(ranking.ranked, key=lambda standing: standing.interquartile_mean.value)
    values = [f"{standing.interquartile_mean.value:{style}}" for standing in (middle, best)]
    unclear, apart, flipped = [], [], []
    for pair in ranking.pairs:
        gap, p = pair.interquartile_difference, pair.interquartile_p_value
        is_clear, leads = p is not None and p < ALPHA, pair.ahead == best.label
        if gap and gap.value < 0 and (is_clear or not pair.tie):
            flipped.append(f"{pair.behind} above {pair.ahead}")
        elif leads and is_clear and pair.behind in unbeaten:
            apart.append(pair.behind)
        elif leads and not pair.tie and gap and gap.low is not None and gap.low <= 0:
            unclear.append(pair.behind)
    ways = []
    if values[0] != values[1]:
        ways.append(f"puts {middle.label} first, with {values[0]} to {values[1]} for {best.label}")
    ways += [f"puts {best.label} clearly above {_listed(apart)}"] if apart else []
    ways += [f"does not tell {best.label} from {_listed(unclear)}"] if unclear else []
    ways += [f"puts {_listed(flipped)}"] if flipped else []
    opening = "The interquartile mean, which leaves out the best and the worst quarter of the runs,"
    return [f"{opening} disagrees: it {'; it '.join(ways)}."] if ways else []


def _twins(ranking: Ranking) -> Iterator[str]:
    for pair in ranking.pairs:
        a, b = ranking[pair.ahead], ranking[pair.behind]
        differences = {k for k, value in vars(a.config).items() if vars(b.config)[k] != value}
        twins = {a.config.opt, b.config.opt} == {"momentum", "ema"} and differences <= {"opt", "lr"}
        if twins and a.config.schedule == "constant" and pair.tie and pair.p_value is not None:
            yield (
                f"{pair.ahead} and {pair.behind} tie: at a constant rate, ema is momentum with its "
                "step scaled by 1 - beta."
            )
            return


def _failures(overall: Ranking, tasks: Mapping[str, Ranking]) -> Iterator[str]:
    for name, ranking in tasks.items():
        where = f" on {name}" * (len(tasks) > 1)
        flat = [
            o
            for o in ranking.ranked
            if o.tuning.trials[1:] and len({s for _, s in o.tuning.trials}) == 1
        ]
        if flat:
            labels = _listed(standing.label for standing in flat)
            yield f"{labels} scored the same at every rate{where}, so tuning told nothing."
        if edgy := [
            standing.label
            for standing in ranking.ranked
            if standing.tuning.on_edge and standing not in flat
        ]:
            yield (
                f"The best rate for {_listed(edgy)}{where} is still on the edge of those tried: "
                "a better one may lie beyond."
            )
    failed = [
        f"{standing.label} diverged in {standing.diverged:,} of "
        + counted(standing.scores.size, "run")
        for standing in overall.ranked
        if standing.diverged
    ]
    if failed:
        yield f"{_listed(failed)}. All that such a run missed counts as its own worst episode."


def _caveats(plan: Plan) -> Iterator[str]:
    fixed = dict.fromkeys(entry.label for entry in plan.entries if not entry.tunes_rate)
    tuned = any(entry.is_tuned for entry in plan.entries)
    if len(plan.contenders) > 1 and not tuned:
        yield "Step sizes were not tuned, so this compares these rates, not the optimizers."
    elif fixed and tuned:
        yield f"The rate of {_listed(fixed)} was fixed as named, and not tuned."
    if tuned and plan.protocol.repeats == 1 < plan.protocol.seeds:
        yield "With one tuning, the intervals leave out the luck of tuning."
    rules = [
        (c.stop_return, c.stop_gradient, c.stop_plateau) for c in (e.config for e in plan.entries)
    ]
    if any(rule is not None for some in rules for rule in some):
        yield "Every run went on to its budget. runs.csv shows where a rule would have stopped it."


def _with_interval(estimate: Estimate, style: str) -> str:
    value, low, high = estimate
    interval = "" if low is None else f" (95% interval {low:{style}} to {high:{style}})"
    return f"{value:{style}}{interval}"


def _listed(names: Iterable[str]) -> str:
    *most, last = names
    if len(most) > NAMED:
        most, last = most[:NAMED], f"{len(most) - NAMED + 1} more"
    return f"{', '.join(most)} and {last}" if most else last
