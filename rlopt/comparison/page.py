"""report.html: one file that needs no network."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from rlopt.comparison import method, tables, verdict
from rlopt.comparison.contenders import Contender, words
from rlopt.comparison.outcomes import PHASES
from rlopt.comparison.plan import flags_of
from rlopt.comparison.plots.figures import svg_panels
from rlopt.comparison.plots.styles import line_styles
from rlopt.comparison.result import Comparison
from rlopt.comparison.sweeps import sweep_seeds

MOST_RUNS = 100_000  # that the page can find; runs.csv has them all
MOST_PAIRS = 66  # in a table; past that, the grid alone shows them


def page_of(result: Comparison) -> str:
    folder, plan = Path(__file__).with_name("templates"), result.plan
    html, css, script = ((folder / f"report.{k}").read_text("utf-8") for k in ("html", "css", "js"))
    looks = line_styles(plan.contenders)
    return jinja2.Template(html, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        result=result,
        plan=plan,
        protocol=plan.protocol,
        tables=tables,
        verdict=verdict,
        words=words,
        method=method.paragraph(plan, result.overall, result.tasks.values()),
        looks=looks,
        numbers={label: number for number, label in enumerate(looks)},
        panels=svg_panels(result),
        about={contender.label: _about(result, contender) for contender in plan.contenders},
        is_tuned=any(entry.is_tuned for entry in plan.entries),
        sweep_seeds=sweep_seeds(plan),
        most_pairs=MOST_PAIRS,
        runs=_runs(result),
        phases=[phase for phase in PHASES if any(key.phase == phase for key in result.outcomes)],
        css=css,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _about(result: Comparison, contender: Contender) -> dict[str, str]:
    entry = next(entry for entry in result.plan.entries if entry.label == contender.label)
    ranges = [f"{k} from {low:g} to {high:g}" for k, (low, high, _) in entry.space.items()]
    fixed = entry.config.opt_args | ({} if entry.tunes_rate else {"lr": entry.config.lr})
    fixed = {k: v for k, v in (fixed | contender.named).items() if k not in entry.space}
    finds_rate = entry.tunes_rate and "lr" not in entry.space
    return {
        "rule": entry.config.opt,
        "what it is": entry.about,
        "fixed": words(fixed),
        "tuned": ", ".join(["lr"] * finds_rate + ranges),
    }


def _runs(result: Comparison) -> dict[str, Any]:
    """Return the runs, each with the number that its command prints. The reported ones come first.

    Each command is in three parts, of which two are shared.
    """
    entries = {
        (entry.label, entry.task): number for number, entry in enumerate(result.plan.entries)
    }
    tasks = {task.name: task for task in result.plan.tasks}
    flags: dict[str, int] = {}
    rows = []
    for key in sorted(result.outcomes, key=lambda key: key.phase != "report")[:MOST_RUNS]:
        run = result.outcomes[key]
        owners = result.plan.entries[entries[key[:2]]].owners
        flag = flags.setdefault(flags_of(key.values, owners), len(flags))
        seed = str(key.seed)
        score = f"{run.as_printed(tasks[key.task], result.protocol.metric):.6g}"
        rows.append([entries[key[:2]], key.phase, seed, score, flag, int(run.status == "diverged")])
    return {
        "entries": [[entry.label, entry.task, entry.command()] for entry in result.plan.entries],
        "names": {name: tables.score_name(ranking) for name, ranking in result.tasks.items()},
        "flags": list(flags),
        "rows": rows,
    }
