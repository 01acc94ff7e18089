"""Test every comparison in the rubric on the seeds of many students.

python -m experiments.course_findings [SETS] [EXPERIMENT ...]

Run it from a handout's folder to test the answers there, and not rlopt's own.
"""

import sys
import time
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.assignment.choice import TARGET, Choice
from rlopt.assignment.experiments.design import student_function
from rlopt.assignment.experiments.dispatch import Dispatch
from rlopt.assignment.experiments.studies import EXPERIMENTS, estimate, measure, panels_of
from rlopt.assignment.personal import open_task_seed, seeds_of

# In each expression, a[label] is the table's entry for panel (a), and A[label] is its line.
FINDINGS = {
    "two_step_check": [
        "abs(A['your two_step_moments'] - 1).max() < 1e-6",
        "abs(A['sampled episodes'] - 1).max() < 0.1",
        "abs(B['sampled episodes'] / B['your two_step_moments'] - 1).max() < 0.1",
        "abs(b['your two_step_moments'] - 1) < 1e-6 and B['your two_step_moments'].argmin() == 6",
    ],
    "score_check": [
        "a['your score'] < 1e-9 and a['your score × 1.001'] > 1e-4",
        "90 < A['your score'][-5] / A['your score'][-7] < 110",
        "A['your score'][0] > 1e6 * a['your score']",
    ],
    "ravine": [
        "d['sgd, η 0.019'] < 0.3 and d['sgd, η 0.0205'] > 50",
        "d['sgd, η 0.019'] > 20 * d['momentum, η 0.019']",
        "E['nesterov'].argmax() < E['sgd'].argmax() < E['momentum'].argmax()",
        "abs(F['nesterov'][10:]).max() < 0.05 and abs(F['momentum'][10:]).max() > 0.4",
    ],
    "stall": [
        "abs(a['adagrad'] - 6.3) < 0.2 and a['rmsprop'] > 19",
        "abs(b['adagrad'] * 1000**0.5 - 0.1) < 0.002 and abs(b['rmsprop'] - 0.1) < 0.002",
        "c['rmsprop'] > 10 * c['adagrad']",
    ],
    "bias": [
        "abs(a['uncorrected'] - 6.6) < 0.1 and abs(a['corrected'] - 1) < 0.02",
        "abs(b['uncorrected'] - 0.63) < 0.01",
        "c['uncorrected'] > 3 * c['corrected']",
    ],
    "choose": [
        "100 * max(a['adagrad'], a['adam']) < min(a['sgd'], a['momentum'])",
        "b['momentum'] < min(b['sgd'], b['adagrad'], b['rmsprop'])",
        "c['rmsprop'] == min(c.values())",
        "A['adagrad'].argmin() > A['sgd'].argmin() + 8",
    ],
    "step": [
        "a['sgd, η 0.01'] == max(a.values()) and d['adam, η 0.2'] == max(d.values())",
        "a['sgd, η 0.0001'] < 30 and d['adam, η 0.003'] < 30",
        "max(b['sgd, η 0.0001'], e['adam, η 0.003']) < 0.001",
        "min(b['sgd, η 1'], e['adam, η 30']) > 10",
        "1 / 10 < b['sgd, η 0.01'] / e['adam, η 0.2'] < 10",
        "min(c['sgd, η 0.0001'], f['adam, η 0.003']) > 0.68",
        "max(c['sgd, η 1'], f['adam, η 30']) < 0.12",
    ],
    "conditioning": [
        "min(a.values()) > 140",
        "d['adam, η 0.3'] < a['adam, η 0.2']",
        "d['adam, η 0.3'] > 1.3 * sorted(d.values())[-2]",
        "3 * E['sgd, η 0.01'][2] < E['sgd, η 0.01'][3]",
        "F['adam, η 0.3'][2] > 3 * F['adam, η 0.3'][3]",
    ],
    "batch": [
        "a['B = 16'] == max(a.values())",
        "b['B = 2'] < 0.7 * b['B = 16']",
        "4 < C['leave-one-out'][0] / C['leave-one-out'][-1] < 25",
    ],
    "baselines": [
        "a['leave-one-out'] > a['none'] and b['leave-one-out'] > b['none']",
        "b['leave-one-out'] - b['none'] > a['leave-one-out'] - a['none']",
        "C['none'][0] < 3 * C['leave-one-out'][0]",
        "c['none'] > 5 * c['leave-one-out']",
    ],
    "critic": [
        "a['λ 0.9'] > 200 + max(a['λ 1'], a['no critic'])",
        "b['no critic'] > 3 * b['λ 1'] > 9 * b['λ 0.9']",
        "a['λ 0'] > 100 + a['λ 1'] and d['λ 0'] < d['λ 1'] - 100",
        "b['λ 0'] < b['λ 0.9'] and 5 * e['λ 0'] < e['λ 1']",
        "F['angle to the true g'][0] > 1.5 * F['angle to the true g'][-1]",
        "f['angle to the true g'] > c['angle to the true g']",
    ],
    "trust": [
        "a['natural, kl 0.02'] > 400 + sorted(a.values())[-2]",
        "1 / 4 < b['plain, η 0.0001'] / b['natural, kl 0.02'] < 4",
        "c['natural, kl 0.02'] > 3 * c['plain, η 0.0001']",
        "min(B['plain, η 0.01'][0], b['natural, kl 2']) > 1",
    ],
    "clipping": [
        "a['6 epochs'] > 300 + max(a['1 epoch'], a['6, unclipped'])",
        "b['6 epochs'] < 0.04 and b['6, unclipped'] > 10 * b['6 epochs']",
        "c['6 epochs'] > 2 * c['1 epoch']",
    ],
    "open_task": [f"min(a['adagrad'], a['rmsprop'], a['adam']) >= {TARGET}"],
}
RULES_OF_THUMB = {"adagrad": 1, "rmsprop": 0.15, "adam": 0.15}  # lr times the features' size

Tables = dict[str, dict[str, float]]  # by the panel's letter and the label


def open_task_scores(student: str) -> dict[str, float]:
    """Return what the rubric's step sizes score on this student's open task."""
    task = Dispatch(open_task_seed("", student))
    features, _ = task.random_play()
    typical_size = float(np.exp(np.log(features.std(axis=1)).mean()))
    loop = student_function("train_loop")
    return {
        name: task.mean_score(task.runs(loop, Choice(name, factor / typical_size, 20, {})))
        for name, factor in RULES_OF_THUMB.items()
    }


def failures(name: str, student: str, seeds: int | None = None) -> tuple[list[str], Tables]:
    """Return the findings that do not hold for this student, and the tables that they would see."""
    tables: Tables = {}
    lines: dict[str, dict[str, Array]] = {}
    if name == "open_task":
        tables["a"] = open_task_scores(student)
    else:
        experiment = EXPERIMENTS[name]
        curves = measure(experiment, seeds_of("", student, name, seeds or experiment.seeds))
        for letter, panel in panels_of(experiment).items():
            own = curves[letter]
            middle = np.median if panel.median else np.mean
            lines[letter.upper()] = {label: middle(own[label], axis=0) for label in own}
            if panel.summary:
                tables[letter] = {label: estimate(panel, own[label]).value for label in own}
    names: dict[str, Any] = {**tables, **lines}
    return [finding for finding in FINDINGS[name] if not eval(finding, names)], tables


def main() -> int:
    sets = int(sys.argv[1]) if sys.argv[1:] else 20
    failed = 0
    for name in sys.argv[2:] or FINDINGS:
        start = time.process_time()
        outcomes = [failures(name, f"student{n}") for n in range(sets)]
        print(f"{name}: {(time.process_time() - start) / sets:.1f} s of CPU for each set")
        for finding in FINDINGS[name]:
            held = sum(finding not in broken for broken, _ in outcomes)
            failed += held < sets
            print(f"  {held} of {sets}: {finding}")
        _, first_tables = outcomes[0]
        for letter, table in first_tables.items():
            for label in table:
                values = [tables[letter][label] for _, tables in outcomes]
                low, middle, high = np.percentile(values, [0, 50, 100])
                print(
                    f"  ({letter}) {label}: {middle:.4g}, from {low:.4g} to {high:.4g}", flush=True
                )
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
