"""Generate small simulators at random, and compare each one's compiled copy with plain Python.

    python -m experiments.fuzz_simulators --programs 2000

A compiled step must give Python's number, of Python's type, or give up. Where Python raises an
error, it must give up. The command prints each program that breaks this rule.
"""

import argparse
import math
import random
import re
import textwrap
import warnings
from collections import Counter
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt
from rlopt.simulators.own.check import trials
from rlopt.simulators.own.copies import Copies
from rlopt.simulators.own.translation import translated
from rlopt.simulators.physics import NotCompiled

# These are a grammar's rules. Each capital letter in braces is replaced by one of its own forms:
# {N} a number, {I} a small whole number, {L} a list or a tuple, {A} an array, {S} a statement.
LEAVES = {
    "N": """i ; j ; x ; y ; m ; v ; w ; action ; edge ; big ; 0 ; 1 ; -1 ; 2 ; 3 ; 0.5 ; -2.5 ; 0.0
        True ; (x > 0) ; BYTES[k] ; SHORTS[k] ; SINGLES[k] ; FLAGS[k] ; INTS[k] ; REALS[k]
        MIXED[k] ; state[0] ; state[1]""",
    "I": "i ; j ; k ; k ; action ; 0 ; 1 ; 2 ; -1 ; INTS[k]",
    "L": "q ; q ; MIXED ; PRICES[:j] ; [i, x, m] ; (j, k) ; [y] ; list(state[:2]) ; [i, j, k]",
    "A": """a ; a ; REALS ; INTS ; BYTES ; SINGLES ; FLAGS ; np.array([i,j,k]) ; GRID[k]
        np.array([x,m,edge]) ; GRID[:,k] ; np.array([m,i,j])""",
    "S": "v = {N} ; w = {N} ; v += {N} ; q = list({L}) ; a = np.array({A})",
}
FORMS = {
    "N": """({N} + {N}) ; ({N} - {N}) ; ({N} * {N}) ; ({N} / {N}) ; ({N} // {N}) ; ({N} % {N})
        ({N} ** {I}) ; (x ** {N}) ; ({N} << {I}) ; ({N} >> {I}) ; ({I} & {N}) ; ({I} | {I})
        ({I} ^ {I}) ; (-{N}) ; (~{I}) ; (not {N}) ; abs({N}) ; ({N} < {N}) ; ({N} == {N})
        ({N} <= {N} != {N}) ; ({N} and {N}) ; ({N} or {N}) ; ({N} if {N} else {N}) ; int({N})
        float({N}) ; bool({N}) ; round({N}) ; round({N}, {I}) ; min({N}, {N}) ; max({N}, {N}, {N})
        divmod({N}, {N})[{I}] ; math.sqrt({N}) ; math.log({N}) ; math.exp({N}) ; math.floor({N})
        math.ceil({N}) ; math.acos({N}) ; math.copysign({N}, {N}) ; math.fmod({N}, {N})
        math.isnan({N}) ; math.isclose({N}, {N}) ; math.gcd({I}, {N}) ; math.comb({I}, {I})
        np.sqrt({N}) ; np.floor({N}) ; np.sign({N}) ; np.maximum({N}, {N}) ; np.round({N}, {I})
        np.clip({N}, {N}, {N}) ; np.float32({N}) ; np.int64({N}) ; np.uint8({N}) ; np.square({N})
        np.where({N}, {N}, {N})[()] ; np.interp({N}, [0, 1, 4], REALS) ; np.digitize({N}, [0, 2])
        {L}[{I}] ; {L}[{N}] ; len({L}) ; sum({L}) ; max({L}) ; min({L}, key=abs, default={N})
        any({L}) ; all(z < {N} for z in {L}) ; ({N} in {L}) ; ({L} == {L}) ; ({L} < {L})
        {L}.count({N}) ; {L}.index({N}) ; math.prod({L}) ; next((z for z in {L} if z), {N})
        TABLE[{N}] ; TABLE.get({N}, {N}) ; helper({N}, by={N}) ; (lambda z: z * {N})({N})
        {A}[{I}] ; {A}.sum() ; {A}.max() ; {A}.argmin() ; np.mean({A}) ; np.std({A}) ; {A}.prod()
        {A}.any() ; len({A}) ; np.median({A}) ; np.count_nonzero({A}) ; (INTS @ np.sign({A}))
        np.fmax({N}, {N}) ; np.quantile({A}, y) ; np.logaddexp({N}, x) ; math.gamma({N})
        np.trace(GRID * {N}) ; np.percentile({A}, {N}) ; np.logical_xor({N}, {N}) ; np.ptp({A})
        np.average({A}, weights={A}) ; np.polyval({A}, {N}) ; np.linalg.norm({A}, 1) ; np.var({A})
        math.hypot({N}, {N}) ; np.isclose({N}, {N}) ; np.nan_to_num({N}) ; ({N} in {0, 2.5})
        np.nansum({A}) ; np.nanmean({A}) ; (rng.choice(["a", "b"]) == "a") ; dict(z={N})["z"]
        GRID[{I}, {I}] ; rng.normal({N}, {N}) ; rng.uniform({N}, {N}) ; rng.poisson({N})
        rng.binomial({N}, {N}) ; rng.integers({N}) ; rng.integers({I}, {N}, dtype=int)
        rng.exponential({N}) ; rng.choice({L}) ; rng.choice({I}) ; rng.choice(3, p={A})
        rng.choice(MIXED, p=(0.2, 0.5, 0.3)) ; rng.gamma({N}, {N}) ; rng.beta({N}, {N})
        rng.geometric({N}) ; rng.triangular({N}, {N}, {N}) ; rng.lognormal({N}, {N})
        rng.negative_binomial({N}, {N}) ; rng.hypergeometric({I}, {I}, {I}) ; rng.weibull({N})""",
    "I": "({I} + {I}) ; ({I} - {I}) ; ({I} % 3) ; (-{I}) ; len({L}) ; ({N} > {N}) ; min({I}, 2)",
    "L": """{L}[{I}:] ; {L}[:{I}] ; {L}[{I}:{I}] ; {L}[::-1] ; {L}[{I}::-2] ; (list({L}) + [{N}])
        ({L} + {L}) ; ({L} * {I}) ; [{N}, {N}] ; (*{L}, {N}) ; [z * {N} for z in {L}] ; sorted({L})
        [z for z in {L} if z > {N}] ; tuple(z - u for z, u in zip({L}, {L})) ; list(reversed({L}))
        [n * z for n, z in enumerate({L})] ; list(range({I}, {I})) ; list(range({I}, {I}, {I}))
        {A}.tolist() ; tuple({A}) ; list(map(abs, {L})) ; sorted({L}, key=abs, reverse=True)""",
    "A": """({A} + {A}) ; ({A} - {N}) ; ({N} * {A}) ; ({A} / {A}) ; ({A} // {N}) ; ({A} % {A})
        ({A} ** 2) ; (-{A}) ; ({A} > {N}) ; (~({A} == {A})) ; np.abs({A}) ; np.minimum({A}, {N})
        np.clip({A}, {N}, {A}) ; np.where({A} > 0, {A}, {N}) ; np.array({L}) ; np.array({L}, float)
        {A}.astype(int) ; {A}.astype(np.float32) ; {A}[{I}:] ; {A}[:{I}] ; {A}[::-1] ; a[a > {N}]
        {A}[[{I}, {I}]] ; np.roll({A}, {I}) ; np.append({A}, {N}) ; np.hstack([{A}, {N}, {L}])
        np.concatenate([{A}, {L}]) ; np.cumsum({A}) ; np.sort({A}) ; np.argsort({A}) ; np.diff({A})
        np.full({I}, {N}) ; np.zeros_like({A}) ; np.arange({I}) ; np.arange({I}, x, 0.75)
        np.linspace({N}, {N}, 3) ; np.delete({A}, {I}) ; np.insert({A}, {I}, {N}) ; {A}.round({I})
        np.tile({A}, {I}) ; np.repeat({A}, {I}) ; (GRID * {A}).sum(axis={I}) ; np.flatnonzero({A})
        np.vstack([{A}, {A}]).max(axis=0) ; np.outer({A}, {A}).T.ravel() ; np.pad({A}, ({I}, 1))
        np.take({A}, [{I}], mode="wrap") ; rng.normal({A}, {N}) ; rng.poisson({A}) ; rng.random({I})
        rng.exponential({N}, {I}) ; rng.integers({I}, size={I}) ; rng.binomial({A}, 0.5)
        rng.permutation({A}) ; rng.choice({A}, {I}, replace=False) ; rng.choice({A}, size={I})
        np.unique({A}) ; np.isin({A}, {L}) ; np.cross({A}, {A}) ; np.bincount({A}) ; np.flip({A})
        np.linalg.solve(GRID + np.eye(3), {A}) ; np.searchsorted({A}, {A}) ; np.where({A})[0]
        np.maximum.accumulate({A}) ; np.cumprod({A}) ; np.expand_dims({A}, 0)[0] ; np.diag(GRID)
        np.stack([{A}, {A}], axis=1)[{I}] ; np.column_stack([{A}, {A}])[{I}]
        np.convolve({A}, {A}) ; np.convolve({A}, {L}, "same") ; np.convolve({A}, {A}, "valid")
        np.select([{A} > 0, {A} < 0], [{N}, {A}], {N}) ; np.heaviside({A}, {N})
        np.split({A}, 3)[{I}] ; np.clip({A}, 0, {N}, out=a) ; GRID.max(axis=1, keepdims=True)[{I}]
        rng.choice(3, {I}, False, (0.1, 0.7, 0.2)) ; rng.multivariate_normal({L}, [[2, 1], [1, 3]])
        rng.multinomial({I}, [0.2, 0.5, 0.3]) ; rng.dirichlet({A})""",
    "S": """v = {N} ; w *= {N} ; v, w = w, {N} ; v, *q = {L} ; v, w = {L} ; late = {N} ; v = late
        q.append({N}) ; q.extend({L}) ; v = q.pop({I}) ; q.insert({I}, {N}) ; q[{I}] = {N}
        q[{I}:{I}] = {L} ; del q[{I}] ; q += {L} ; q.sort() ; alias = q ; alias.append({N})
        q = alias ; q.remove({N}) ; rng.shuffle(q) ; a[{I}] = {N} ; a[{I}:] = {N} ; a += {N}
        a[1:] = a[:-1] ; a *= {A} ; a[a < {N}] = {N} ; a[{I}] -= {N} ; a = a[{I}:] ; change(q, a)
        assert {N}, "no" ; v = (w := {N}) + w ; maybe = {N} if {N} else None
        v = {N} if maybe is None else maybe ; v = maybe + 1 ; if {N}:{B} ; if {N}:{B}{E}
        if {N}:{B}{E} ; for w in range({I}):{B} ; for w in tuple({L}):{B} ; for w in {A}:{B}{E}
        for n in range(3):{B}{X}{B}{E} ; for n in range({I}):{X}{B}
        while (fuel := fuel - 1) > {I}:{B}{X} ; if {N} > 2:{R}""",
}
ENDINGS = "break", "continue", "return (i, x, w, 0), 1.0, True"

PROGRAM = """
def transition(self, state, action, rng):
    i, j, k = int(rng.integers(-3, 5)), int(rng.integers(6)), int(rng.integers(3))
    x, y, m = rng.normal(0, 3), round(rng.uniform(0, 1), 2), MIXED[rng.integers(3)]
    edge, big = EDGES[rng.integers(len(EDGES))], BIG[rng.integers(len(BIG))]
    v, w, q, a, alias, maybe, fuel = i, x, [j, x, k], REALS * k, [1], None, 5
    if k:
        late = j
{body}
    held = sum([float(z) * n for n, z in enumerate([*q, *alias, *a], 1) if abs(float(z)) < 1e6])
    types = type_code(v) + 20 * type_code(w) + 400 * type_code(a[0] if len(a) else 0)
    return (w % 7 if abs(float(w)) < 1e6 else 0, v if k else 1, v, types), held + len(q), False
"""


def type_code(number: Any) -> int:
    """Return a number that tells the type of another, since a state keeps only three types."""
    kinds = bool, int, np.bool_, np.uint8, np.int8, np.int16, np.int64, np.float32, np.float64
    return sum([n * isinstance(number, kind) for n, kind in enumerate(kinds, 1)])


def helper(number: Any, *, by: Any = 2) -> Any:
    if number < by:
        return by
    return number - by


def change(values: list[Any], array: Any) -> None:
    values.append(array[0])
    array[0] = len(values)


OUTSIDE = {
    "np": np,
    "math": math,
    "BYTES": np.array([3, 5, 250], np.uint8),
    "SHORTS": np.array([-32768, 7, 200], np.int16),
    "SINGLES": np.array([0.1, -2.5, 16777216], np.float32),
    "FLAGS": np.array([True, False, True]),
    "INTS": np.array([2, 0, -1]),
    "REALS": np.array([0.25, 0.0, 0.75]),
    "GRID": np.arange(9).reshape(3, 3) - 2,
    "MIXED": [1, 2.5, 0],
    "PRICES": list(range(70)),
    "TABLE": {0: 1.5, 1: 7, 2: -1, 2.5: True},
    "EDGES": (0.0, -0.0, math.nan, math.inf, -math.inf, 1e308, 2.675, 0.5, 1.5, 1e-320, 1e17),
    "BIG": (2**53 - 1, -(2**40), 2**31, 10**9 + 7, 255, 25),
    "type_code": type_code,
    "helper": helper,
    "change": change,
}


class Generated(rlopt.Simulator):
    observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
    action_space = spaces.Discrete(3)

    def initial(self, rng: np.random.Generator) -> Any:
        return 1, 0, 0, 0


def forms_in(rule: str) -> list[str]:
    return [form.strip() for form in re.split(r" ; |\n", rule)]


def expanded(form: str, depth: int, chance: random.Random) -> str:
    """Fill in a form's placeholders. {B} is a block, {E} an `else`, {X} an exit, {R} a `raise`."""

    def filling(match: re.Match[str]) -> str:
        letter = match[1]
        if letter == "B":
            return "\n" + textwrap.indent(expanded("{S}", depth, chance), "    ")
        if letter == "E":
            return expanded("\nelse:{B}", depth, chance)
        if letter == "X":
            return expanded(f"\n    if {{N}}:\n        {chance.choice(ENDINGS)}", depth, chance)
        if letter == "R":
            return "\n    raise ValueError(f'{v} is wrong')"
        goes_deeper = depth > 0 and (letter == "S" or chance.random() < 0.6)
        chosen = chance.choice(forms_in((FORMS if goes_deeper else LEAVES)[letter]))
        return expanded(chosen, depth - 1, chance)

    return re.sub(r"\{([A-Z])\}", filling, form)


def random_body(seed: int) -> str:
    chance = random.Random(seed)
    statements = [expanded("{S}", 3, chance) for _ in range(chance.randrange(3))]
    return "\n".join([*statements, expanded(chance.choice(forms_in(LEAVES["S"])), 2, chance)])


def compared(body: str, steps: int = 60) -> Counter[str]:
    """Count the steps of a program by how they turned out."""
    variables = dict(OUTSIDE, __name__="generated")
    with warnings.catch_warnings(action="ignore"):
        exec(PROGRAM.format(body=textwrap.indent(body, "    ")), variables)
        simulator = type("Program", (Generated,), {"transition": variables["transition"]})()
        try:
            copies = Copies(simulator, translated(simulator), batch=1)
        except NotCompiled as reason:
            is_refused = "always leave this to Python" not in str(reason)
            return Counter(["programs not compiled" if is_refused else "programs that always fail"])
        counts: Counter[str] = Counter()
        for trial in trials(copies, 2 * steps):
            if not trial.agrees(tolerance=1e-13):
                counts["WRONG"] += 1
            elif isinstance(trial.python, Exception):
                counts["errors left to Python"] += 1
            elif trial.method == "transition":
                counts["the same" if trial.compiled else "results left to Python"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    for seed in range(options.first_seed, options.first_seed + options.programs):
        counts = compared(body := random_body(seed))
        totals += counts
        if counts["WRONG"]:
            print(f"# Seed {seed} gives other results once compiled.\n{body}\n", flush=True)
    print(dict(totals))
    raise SystemExit(bool(totals["WRONG"]))


if __name__ == "__main__":
    main()
