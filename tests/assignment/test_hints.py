"""What is worked out about mistakes that the checker has no name for."""

import pytest

from rlopt.assignment.feedback import report
from rlopt.assignment.marking import mark
from rlopt.assignment.verdicts import WRONG

STANDARDIZED = "return (out - out.mean()) / (out.std() + 1e-8)"

# The task, words of the hint, and pairs of old and new text in the answer with loops.
CASES = [
    (
        "softmax",
        "for `logits` with its sign flipped",
        "max(logits)",
        "min(logits)",
        "z - top",
        "top - z",
    ),
    (
        "momentum",
        "first step, the moves are the expected ones times 1 + `beta`",
        "theta + step",
        "theta + self.beta * step + self.lr * grad",
    ),
    (
        "returns",
        "one row too many at the end",
        "return out",
        "return np.concatenate([out, out[:1]])",
    ),
    ("ppo", "halving `advantages` does not", "r * a", "r * np.tanh(a)**3"),
    (
        "rmsprop",
        "`grad * 2` has the wrong operator",
        "(1 - self.beta) * grad * grad",
        "(1 - self.beta) * (grad * 2)",
    ),
    ("rmsprop", "`grad * 2` multiplies", "grad * grad", "grad * 2"),
    (
        "rmsprop",
        "** 1 / 2` otherwise",
        "np.sqrt(self.s + self.eps)",
        "((self.s + self.eps) ** 1 / 2)",
    ),
    (
        "adagrad",
        "** 1 / 2` otherwise",
        "np.sqrt(self.s[i] + self.eps)",
        "(self.s[i] + self.eps) ** 1 / 2",
    ),
    ("adam", "`(1 - b1) ** self.t` otherwise", "(1 - b1**self.t)", "(1 - b1) ** self.t"),
    ("adam", "`b2 * self.t` has the wrong operator", "b2**self.t", "b2 * self.t"),
    ("adam", "the same change at", "b1**self.t", "b1 * self.t", "b2**self.t", "b2 * self.t"),
    ("adam", "`b1` is not the variable", "b2**self.t", "b1**self.t"),
    ("rmsprop", "builds on the old value", "self.s =", "self.s +="),
    (
        "returns",
        "only the first row is wrong",
        "reversed(range(len(rewards)))",
        "range(len(rewards) - 1, 0, -1)",
    ),
    ("returns", "standardized", "return out", STANDARDIZED),
    ("baseline", "/ B - 1` otherwise", "(B - 1)", "B - 1"),
    ("returns", "times 2", "return out", "return out + out"),
    ("returns", "shifted by one", "return out", "return np.roll(out, 1, axis=0)"),
    ("score", "changing `actions` had no effect", "actions[n]", "0"),
    (
        "softmax",
        "under a logarithm",
        "p / total",
        "z - top - math.log(total)",
        "p in powers",
        "z in logits",
    ),
    ("momentum", "a term is missing at `step`", "theta + step", "step"),
    ("ema", "in Python a power is", "self.v * self.lr", "self.v ^ 2"),
    (
        "adagrad",
        "right until step 2",
        "self.s += grad * grad",
        "self.s = self.s * np.sqrt(self.s) + grad**2",
    ),
    ("ppo", "`r > 1 - epsilon` compares wrongly", "r < 1 - epsilon", "r > 1 - epsilon"),
    ("gaussian", "upper half of the rows is right", "u**2 - 1", "np.tanh(u) * np.cos(std)"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case[:2]))
def test_the_hint_points_at_the_cause(case, key, answers, key2, answers2):
    name, words, *swaps = case
    key, answers = (key, answers) if name in key.sheets else (key2, answers2)
    files = answers.files(answers.loops, **{name: answers.edited(name, *swaps)})
    verdict = mark(key, files, only=[name])[name]
    assert (verdict.status, verdict.named) == (WRONG, False)
    assert words in " ".join(verdict.hints)


def test_a_hint_quotes_the_students_code_and_never_the_mended_one(key, answers):
    files = answers.files(answers.loops, nesterov="return theta + self.delta * self.beta * 2 / 3")
    (hint, *_) = mark(key, files, only=["nesterov"])["nesterov"].hints
    line = files["rlopt/optimizers.py"].split(b"self.beta * 2 / 3")[0].count(b"\n") + 1
    assert hint.endswith(
        f"line {line}: the number 2 in `self.delta * self.beta * 2` is not the right one"
    )


def test_changes_that_make_a_loop_endless_do_not_stop_the_search(key, answers):
    body = (
        "out, t, total = np.zeros(rewards.shape), len(rewards), 0\n"
        "while t != 0:\n    t -= 1\n    total = rewards[t] + total * gamma * gamma\n"
        "    out[t] = total\nreturn out"
    )
    verdict = mark(key, answers.files({}, returns=body), only=["returns"])["returns"]
    assert "`gamma` does not belong" in verdict.hints[0]


@pytest.mark.parametrize(
    "result", ["np.zeros(0)", "1.5", "np.full((2, 2, 2), np.nan)", "x * np.inf", "x > 0", "x[:0]"]
)
def test_any_result_gets_a_report(key2, answers2, result):
    first = {"gaussian": "means", "gae": "rewards", "natural": "gradient", "ppo": "ratios"}
    bodies = {name: f"return {result.replace('x', argument)}" for name, argument in first.items()}
    verdicts = mark(key2, answers2.files(bodies))
    assert report(key2, verdicts).count("    yours") == len(first)
