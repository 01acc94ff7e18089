"""Do what `python -m rlopt.experiment NAME` asks, and leave the record that the grader checks."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlopt.assignment.choice import CHOICE, TARGET, read_choice
from rlopt.assignment.experiments import own_work, studies
from rlopt.assignment.experiments.design import student_function
from rlopt.assignment.experiments.dispatch import RUNS, Dispatch
from rlopt.assignment.marking import mark
from rlopt.assignment.personal import (
    FIGURE,
    RESULTS,
    TRAINER,
    fingerprint,
    open_task_seed,
    results_in,
    seeds_of,
)
from rlopt.assignment.workspace import Handout
from rlopt.errors import UserError, describe
from rlopt.records.files import write_json
from rlopt.records.plots import save


class Output(NamedTuple):
    figures: dict[str, Figure]  # by file name
    lines: list[str]  # to print
    results: dict[str, object] | None = None  # to record


def run_experiment(handout: Handout, name: str) -> str:
    """Write the experiment's folder, and return what to print."""
    own = {"bug": _trainer, "train_loop": _loop, "open_task": _open_task}
    try:
        with np.errstate(all="ignore"):
            output = own[name](handout) if name in own else _study(handout, name)
    except (UserError, NotImplementedError):
        raise
    except Exception as error:  # it is the student's code that runs
        raise UserError(f"{describe(error)}. Run python -m rlopt.check") from None

    main_figure = handout.folder / FIGURE.format(name)
    main_figure.parent.mkdir(parents=True, exist_ok=True)
    lines = [*output.lines, ""]
    signature = f"{name}: {handout.student}".strip(": ")
    for file, figure in output.figures.items():
        figure.suptitle(signature, x=0.99, ha="right", fontsize=9, parse_math=False)
        save(figure, main_figure.with_name(file), dpi=110)
        lines.append(f"Figure: {main_figure.with_name(file)}")
    if output.results:
        signed = {"student": handout.student, "figure": fingerprint(main_figure.read_bytes())}
        write_json(handout.folder / RESULTS.format(name), output.results | signed)
    return "\n".join(lines)


def _study(handout: Handout, name: str) -> Output:
    experiment = studies.EXPERIMENTS[name]
    seeds = seeds_of(handout.key.salt, handout.student, name, experiment.seeds)
    curves = studies.measure(experiment, seeds)
    lines = studies.table(experiment, curves) + _doubts(handout)
    results: dict[str, object] = {"seed": seeds[0], "table": lines}
    if experiment.starts:
        results["first"] = experiment.starts[0](seeds[0])
    return Output({"figure.png": studies.draw(experiment, curves, seeds[0])}, lines, results)


def _doubts(handout: Handout) -> list[str]:
    """Return a warning if the checker objects to any task that the student has begun."""
    verdicts = mark(handout.key, handout.work(), with_hints=False)
    if doubtful := [name for name, verdict in verdicts.items() if verdict.reason]:
        names = ", ".join(doubtful)
        warning = f"Warning: check objects to {names}. Results that use that code may be off."
        return ["", warning]
    return []


def _trainer(handout: Handout) -> Output:
    """The faulty curves come from the trainer as it was handed out, so mending it loses none."""
    handout.enrol(handout.student)  # which writes the trainer again if it was deleted
    own = handout.trainer()
    assert own is not None
    faulty = {"with the bug": own_work.run_trainer(own.text, TRAINER)}
    figures = {"figure.png": own_work.draw_trainer(own, faulty)}
    now = (handout.folder / TRAINER).read_text("utf-8-sig")
    if now.split() == own.text.split():
        return Output(figures, [f"Once you have edited {TRAINER}, this draws your version too."])
    both = faulty | {"yours now": own_work.run_trainer(now, TRAINER)}
    figures["edited.png"] = own_work.draw_trainer(own, both)
    return Output(figures, ["Once the bug is gone, your curves lie on the healthy ones."])


def _loop(handout: Handout) -> Output:
    (seed,) = seeds_of(handout.key.salt, handout.student, "train_loop", 1)
    returns = own_work.train_with_the_loop(seed)
    line = f"The mean return went from {returns[0]:.0f} to {returns[-1]:.0f}."
    return Output({"figure.png": own_work.draw_loop(returns)}, [line, *_doubts(handout)])


def _open_task(handout: Handout) -> Output:
    work = handout.work()
    seed = open_task_seed(handout.key.salt, handout.student)
    task = Dispatch(seed)
    features, rewards = task.random_play()
    sizes = ", ".join(f"{size:.3g}" for size in features.std(axis=1))
    lines = [
        f"The features' standard deviations: {sizes}",
        f"The rewards': {rewards.std():.3g}",
        "",
    ]
    choice = read_choice(work.get(CHOICE, b""))
    if choice is None:
        lines.append(f"Look at the figure, name an optimizer in {CHOICE}, and run this again.")
        return Output({"figure.png": own_work.draw_open_task(task, "", [])}, lines)

    runs = task.runs(student_function("train_loop"), choice)
    score = task.mean_score(runs)
    earlier = results_in(work, "open_task")
    tries = earlier.get("tries", []) if earlier.get("seed") == seed else []
    tries = [*tries, f"{score:5.1f}  {choice}"]
    lines += [f"Your tries so far, each with its mean score in {RUNS} runs:", *tries]
    lines += ["", f"The last one counts, and it needs {TARGET}.", *_doubts(handout)]
    figure = own_work.draw_open_task(task, str(choice), runs)
    results = {"seed": seed, "choice": str(choice), "score": score, "tries": tries}
    return Output({"figure.png": figure}, lines, results)
