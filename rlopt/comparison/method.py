"""A paragraph that says how a comparison was made, to paste into a paper."""

from collections.abc import Iterable

from rlopt.comparison import tuning
from rlopt.comparison.plan import Plan
from rlopt.comparison.standings import Ranking
from rlopt.comparison.statistics import TRIMMED
from rlopt.comparison.tables import counted, listed, score_name, style_for
from rlopt.settings.parts import short_name


def paragraph(plan: Plan, overall: Ranking, tasks: Iterable[Ranking]) -> str:
    said = [_runs(plan, list(tasks)), _learner(plan), _tuning(plan, overall)]
    said.append(_verdicts(plan, overall))
    if any(standing.diverged for standing in overall.standings):
        said.append("What a diverged run missed was counted as the worst episode of any run.")
    return " ".join(said)


def _runs(plan: Plan, rankings: list[Ranking]) -> str:
    version = plan.history[-1]["versions"].get("rlopt-lab", "") if plan.history else ""
    tasks = [f"{task.name} ({counted(task.budget, task.unit[:-1])} a run)" for task in plan.tasks]
    names = " or ".join(dict.fromkeys(score_name(ranking) for ranking in rankings))
    said = f"We compared {counted(len(plan.labels), 'contender')} on {', '.join(tasks)} "
    said += f"with {f'rlopt {version}'.strip()}. A run was scored by its {names}."
    if len(plan.tasks) > 1:
        ends = [f"{task.low:.4g} to {task.high:.4g} on {task.name}" for task in plan.tasks]
        said += " Scores were normalized for each task, from untrained at 0 to successful at 1"
        said += f" ({', '.join(ends)}), and averaged over these tasks."
    return said


def _learner(plan: Plan) -> str:
    def values_of(setting: str) -> str:
        values = (getattr(entry.config, setting) for entry in plan.entries)
        return " or ".join(dict.fromkeys(short_name(str(value)) for value in values))

    return (
        f"The learner was {values_of('agent')}, the policy was {values_of('policy')}, and a batch "
        f"had {values_of('batch')} episodes."
    )


def _searched(plan: Plan) -> str:
    """Return what was tuned, and for whom. The rate's range follows the rule, so it has none."""
    labels_by_search: dict[str, dict[str, None]] = {}
    for entry in plan.entries:
        ranges = {
            name: f"{name} from {low:g} to {high:g}" for name, (low, high, _) in entry.space.items()
        }
        rate = {"lr": "the learning rate"} if entry.tunes_rate else {}
        searched = listed((rate | ranges).values() or ["nothing"], most=len(ranges) + 1)
        labels_by_search.setdefault(searched, {})[entry.label] = None
    return " ".join(
        f"For {listed(labels, most=len(labels))}, we tuned {what}."
        for what, labels in labels_by_search.items()
    )


def _tuning(plan: Plan, overall: Ranking) -> str:
    protocol = plan.protocol
    seeds = [len(standing.scores) for standing in overall.standings]
    if not overall.judgement.is_tuned:
        return (
            f"Nothing was tuned, and each contender ran on the same series of {_span(seeds)} seeds."
        )
    tunings = [plan.looks.tunings(plan.looks.look_with(count)) for count in seeds]
    runs = tuning.cost(protocol.trials, protocol.tune_seeds)
    said = (
        f"{_searched(plan)} "
        f"On each task, each contender had {_span(tunings)} independent tunings, each a search of "
        f"{protocol.trials} quasi-random settings in {runs} runs. The winners shared "
        f"{_span(seeds)} further seeds, from the same series for all contenders."
    )
    if overall.rules.trims and max(tunings) >= TRIMMED:
        said += (
            " A contender's score is the mean over its tunings, without their best and their worst "
            "eighth, and its interval is Yuen's, with the tuning as the unit."
        )
    elif max(tunings) > 1:
        said += " Intervals are Student's, with the tuning as the unit."
    return said + " Intervals were lengthened on one side to allow for skew (Cornish-Fisher)."


def _verdicts(plan: Plan, overall: Ranking) -> str:
    rules = overall.rules
    style = style_for(standing.score for standing in overall.standings)
    if rules.against:
        test = f"Each contender was tested against {rules.against} alone, paired by seed,"
    else:
        test = "All pairs were tested, paired by seed and with Holm's correction,"
    said = (
        f"{test} at the 5% level. Two contenders were called equivalent if each had at least "
        f"{rules.runs_for_equivalence:,} scored runs in all, and if two 95% intervals for their "
        f"difference both lay within a margin of {rules.margin:{style}}: the one that is reported, "
        "and one for the plain means that is lengthened on both sides to allow for rare collapses."
    )
    if plan.repeats_looks:
        said += (
            " Runs were added to undecided pairs in rounds, among which the 5% had been divided "
            "beforehand, so tests and intervals of differences allow for the repeated looks."
        )
    return said


def _span(counts: list[int]) -> str:
    return (
        f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
    )
