"""A ranking's numbers as strict JSON, for summary.json. There, "never" is null."""

import json
import math
from pathlib import Path
from typing import Any

from rlopt.comparison import statistics
from rlopt.comparison.format3 import FIGURES_OF_FORMAT_2
from rlopt.comparison.pairs import Pair
from rlopt.comparison.standings import Ranking, Standing
from rlopt.intervals import Estimate

Json = dict[str, Any]


def of(ranking: Ranking) -> Json:
    middles = [pair.interquartile_gap.p_value() for pair in ranking.pairs]
    if None not in middles and middles and not ranking.rules.against:
        middles = list(statistics.holm([p_value or 0 for p_value in middles]))
    return {
        "leaders": ranking.leaders,
        "margin_as_score": ranking.rules.margin,
        "optimizers": [_of_a_standing(standing, ranking) for standing in ranking.ranked],
        "pairs": [_of_a_pair(pair, p_value) for pair, p_value in zip(ranking.pairs, middles)],
    }


def stored_in(folder: Path) -> Json:
    path = folder / "summary.json"
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def restore(ranking: Ranking, stored: Json) -> None:
    """Give a ranking the intervals and the p-values that were stored with it."""
    for numbers in stored["optimizers"]:
        standing = ranking[numbers["label"]]
        vars(standing).update(_estimates(numbers))
        standing.score = standing.mean
    pairs = {frozenset(pair.labels): pair for pair in ranking.pairs}
    for numbers in stored["pairs"]:
        pair = pairs[frozenset([numbers["ahead"], numbers["behind"]])]
        vars(pair).update(_estimates(numbers))
        pair.p_value = pair.p_value_holm = numbers["p_value"]
        pair.outcome = "undecided" if numbers["tie"] else "better"


def _of_a_standing(standing: Standing, ranking: Ranking) -> Json:
    advice = standing.recommendation
    tuning = standing.tuning
    numbers: Json = {"label": standing.label, "seeds": len(standing.scores)}
    numbers |= dict.fromkeys(FIGURES_OF_FORMAT_2) | standing.figures  # Those keys are always there.
    numbers["recommended"] = {
        "values": dict(advice.values),
        "flags": advice.flags,
        "score": _plain(advice.score),
        "nine_runs_in_ten": advice.spread and list(advice.spread),
    }
    if ranking.task:
        winners = [dict(winner) for winner in tuning.winners]
        numbers |= {"lr": tuning.lr, "on_edge": tuning.on_edge, "winners": winners}
    has_one_for_all = not ranking.task and ranking.judgement.samples[standing.label].is_tuned
    single = statistics.Mean.of(advice.scores).estimate() if has_one_for_all else None
    numbers["single"] = _plain(single)
    if not ranking.task:
        numbers["single_values"] = dict(advice.values) if has_one_for_all else {}
    return numbers | _fields(standing)


def _of_a_pair(pair: Pair, interquartile_p_value: float | None) -> Json:
    return _fields(pair) | {
        "tie": pair.tie,
        "seeds": len(pair.scores[0]),
        "improvement": _plain(pair.improvement),
        "interquartile_difference": _plain(pair.interquartile_gap.estimate()),
        "interquartile_p_value": interquartile_p_value,
    }


def _fields(record: Standing | Pair) -> Json:
    """Return those of its fields that are a number, a word or an estimate."""
    simple = Estimate | str | int | float | None
    fields = {name: item for name, item in vars(record).items() if isinstance(item, simple)}
    fields.pop("groups", None)
    return {name: _plain(item) for name, item in fields.items()}


def _plain(item: Any) -> Any:
    if isinstance(item, Estimate):
        return {name: None if end == math.inf else end for name, end in item._asdict().items()}
    return item


def _estimates(numbers: Json) -> dict[str, Estimate]:
    """Read estimates back. Only a bound above a known one can be "never"."""
    estimates = {}
    for name, item in numbers.items():
        if isinstance(item, dict):
            value, low, high = (math.inf if item[k] is None else item[k] for k in Estimate._fields)
            estimates[name] = Estimate(value) if item["low"] is None else Estimate(value, low, high)
    return estimates
