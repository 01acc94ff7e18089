"""Mistakes are planted by editing correct answers, apart from the checker's own wrong versions."""

import itertools
import sys

import pytest

from agents import natural
from rlopt.assignment.child.probing import Outcome, agrees, attempt
from rlopt.assignment.tasks import TASKS
from rlopt.assignment.verdicts import PASSED, WRONG, judge

STEP = "running = rewards[t] + gamma * running"
GAP = "onehot - probabilities[:, n]"
WEIGHT = "alive[t, b] * (returns[t, b] - baseline[t, b])"
M_HAT, V_HAT = " / (1 - b1**self.t)", " / (1 - b2**self.t)"
RMS = "self.s = self.beta * self.s + (1 - self.beta) * grad * grad"

# The task, words of the mistake's name, and pairs of old and new text in the answer with loops.
PLANTED = [
    ("returns", "G_0", "return out", "return out[0] * np.ones_like(out)"),
    ("returns", "reversed", "out[t] =", "out[-1 - t] ="),
    ("returns", "forward", "reversed(range(len(rewards)))", "range(len(rewards))"),
    ("returns", "episode's start", STEP, "running = running + gamma**t * rewards[t]"),
    ("returns", "never summed", STEP, "running = rewards[t]"),
    ("returns", "never summed", STEP, "running = gamma**t * rewards[t]"),
    ("returns", "gamma is ignored", "gamma * ", ""),
    ("returns", "own reward", "out[t] = running", "out[t - 1] = running * (t > 0)",
     "return out", "out[-1] = 0\nreturn out"),
    ("returns", "own reward", "return out", "return out - rewards"),
    ("returns", "too many", STEP, "running = gamma * (rewards[t] + running)"),
    ("returns", "integer", "np.zeros(rewards.shape)", "np.zeros_like(rewards)"),
    ("returns", "integer", "np.zeros(rewards.shape)", "np.zeros_like(rewards)",
     "out[t] = running", "out[t] = running; running = out[t]"),
    ("returns", "too many", "np.zeros(rewards.shape)", "np.zeros_like(rewards)",
     "out[t] = running", "out[t] = gamma * running"),
    ("softmax", "overflows", "z - top", "z"),
    ("score", "sign", GAP, "probabilities[:, n] - onehot"),
    ("score", "chosen action's row", GAP, f"onehot * ({GAP})"),
    ("score", "not of log pi", "weights[n] *", "weights[n] * probabilities[actions[n], n] *"),
    ("score", "one-hot", GAP, "onehot"),
    ("score", "transposed", "return total", "return total.T"),
    ("score", "weights are ignored", "weights[n] * ", ""),
    ("score", "last step", "total +=", "total ="),
    ("baseline", "own episode", " if j != b) / (B - 1)", ") / B"),
    ("baseline", "own episode", " if j != b", ""),
    ("baseline", "divided by B", "(B - 1)", "B"),
    ("estimate", "number of steps", "/ B", "/ alive.sum()"),
    ("estimate", "number of steps", "/ B", "/ (T * B)"),
    ("estimate", "sum times a sum", WEIGHT,
     "alive[t, b] * (alive[:, b] @ (returns - baseline)[:, b])"),
    ("estimate", "last step", WEIGHT, f"{WEIGHT} * (t == alive[:, b].sum() - 1)"),
    ("estimate", "last step", "range(T)", "[T - 1]"),
    ("estimate", "own episode", "baseline[t, b]", "returns[t].mean()"),
    ("estimate", "padding", "alive[t, b] * ", ""),
    ("momentum", "descends", "theta + step", "theta - step"),
    ("momentum", "forgets", "self.delta = step", "pass"),
    ("momentum", "changes its arguments", "return theta + step", "theta += step\nreturn theta"),
    ("momentum", "is EMA", "self.lr * grad", "(1 - self.beta) * self.lr * grad"),
    ("momentum", "1 - beta are exchanged", "self.beta", "(1 - self.beta)"),
    ("momentum", "stale", "self.delta = step", "self.delta, step = step, self.delta"),
    ("momentum", "lr is missing", "self.lr * ", ""),
    ("momentum", "fixed numbers", "self.beta", "0.9"),
    ("ema", "descends", "theta +", "theta -"),
    ("ema", "forgets", "self.v =", "v =", "self.v * self.lr", "v * self.lr"),
    ("ema", "changes its arguments", "(1 - self.beta) * grad", "grad.__imul__(1 - self.beta)"),
    ("ema", "is heavy ball", "(1 - self.beta) * ", ""),
    ("ema", "1 - beta are exchanged", "grad + self.beta * self.v", "self.v + self.beta * grad"),
    ("ema", "stale", "self.v =", "old, self.v = self.v,", "self.v * self.lr", "old * self.lr"),
    ("nesterov", "no look-ahead", " + self.delta * self.beta", ""),
    ("nesterov", "behind", "+", "-"),
    ("nesterov", "changes its arguments", "return theta +", "theta +=",
     "self.beta", "self.beta\nreturn theta"),
    ("adagrad", "descends", "new[i] +=", "new[i] -="),
    ("adagrad", "forgets", "self.s +=", "self.s ="),
    ("adagrad", "changes its arguments", "theta.copy()", "theta"),
    ("adagrad", "root is missing", "np.sqrt", ""),
    ("adagrad", "not squared", "grad * grad", "grad"),
    ("adagrad", "after it is used", "self.s += grad * grad", "self.s += 0 * grad",
     "return new", "self.s += grad**2\nreturn new"),
    ("adagrad", "eps is missing", " + self.eps", ""),
    ("adagrad", "summed over the parameters", "grad * grad", "grad @ grad", "s[i]", "s"),
    ("rmsprop", "descends", "theta +", "theta -"),
    ("rmsprop", "forgets", "self.s =", "s =", "sqrt(self.s", "sqrt(s"),
    ("rmsprop", "changes its arguments", "return theta +", "theta +=",
     "eps)", "eps)\nreturn theta"),
    ("rmsprop", "root is missing", "np.sqrt", ""),
    ("rmsprop", "not squared", "grad * grad", "grad"),
    ("rmsprop", "after it is used", RMS, f"old = self.s\n{RMS}", "sqrt(self.s", "sqrt(old"),
    ("rmsprop", "after it is used", RMS, f"old = self.s\n{RMS}",
     "np.sqrt(self.s + self.eps)", "(np.sqrt(old) + self.eps)"),
    ("rmsprop", "eps is missing", " + self.eps", ""),
    ("rmsprop", "fixed tiny number", "self.eps", "1e-8"),
    ("adam", "descends", "theta +", "theta -"),
    ("adam", "forgets", "b1, b2 =", "self.m, self.v, self.t = 0, 0, 1\nb1, b2 ="),
    ("adam", "forgets", "b1, b2 =", "self.m = self.v = 0\nb1, b2 ="),
    ("adam", "changes its arguments", "return theta +", "theta +=", "eps)", "eps)\nreturn theta"),
    ("adam", "correction is missing", M_HAT, "", V_HAT, ""),
    ("adam", "m only", V_HAT, ""),
    ("adam", "v only", M_HAT, ""),
    ("adam", "written back", "\nm =", "\nm = self.m =", "\nv =", "\nv = self.v ="),
    ("adam", "stuck at 1", "self.t + 1", "1"),
    ("adam", "starts at 0", "**self.t", "**(self.t - 1)"),
    ("adam", "starts at 2", "**self.t", "**(self.t + 1)"),
    ("adam", "beta2 are exchanged", "b1, b2 =", "b2, b1 ="),
    ("adam", "eps is missing", " + self.eps", ""),
    ("adam", "weighted by beta1", "(1 - b1) * grad", "b1 * grad"),
    ("finite_diff", "one side", "f(down)) / (2 * h)", "f(theta)) / h"),
    ("finite_diff", "2 h apart", "(2 * h)", "h"),
    ("finite_diff", "brackets", "(2 * h)", "2 * h"),
    ("finite_diff", "all the parameters", ".flat[i]", ""),
    ("two_step", "mean of g squared", " - mean**2", ""),
    ("two_step", "weighted alike", "chance * ", "0.25 * "),
    ("two_step", "baseline is ignored", " - baseline", ""),
    ("train_loop", "played at theta", "play(ahead)", "play(theta)"),
    ("train_loop", "starts from the look-ahead", "step(theta", "step(ahead"),
    ("train_loop", "gets the logits", "softmax(z)", "z"),
    ("train_loop", "gets the rewards", "returns_to_go(r, gamma)", "r"),
    ("train_loop", "made from the rewards", "leave_one_out(G)", "leave_one_out(r)"),
    ("train_loop", "after the first update", "\nreturn", "\n    return"),
    ("gaussian", "wrong power", "u / std", "u"),
    ("gaussian", "normalizer", "u**2 - 1", "u**2"),
    ("gaussian", "not by its log", "u**2 - 1", "(u**2 - 1) / std"),
    ("gaussian", "as if it were the std", "np.exp(log_stds[k, n])", "log_stds[k, n]"),
    ("gaussian", "alternate", "out[k, n]", "out[2 * k, n]", "A + k", "2 * k + 1"),
    ("gae", "final_values is ignored", "final_values[b]", "0"),
    ("gae", "follows every step", "following = values[t, b]", "pass"),
    ("gae", "by lam alone", "gamma * lam", "lam"),
    ("gae", "not discounted", "gamma * following", "following"),
    ("gae", "padding counts", "following, running = final_values[b], 0.0", "running = 0.0",
     "int(alive[:, b].sum())", "T", "following = values[t, b]", "pass", "gamma * following",
     "gamma * (values[t + 1, b] if t + 1 < T and alive[t + 1, b] else final_values[b])"),
    ("natural", "0 / 0", "np.all(gradient == 0)", "False"),
    ("natural", "never solved", "conjugate_gradients(fisher_product, gradient)", "gradient"),
    ("natural", "kl / 2", "2 * kl", "kl"),
    ("natural", "not with F", "fisher_product(y)", "y"),
    ("ppo", "outside the range", "a > 0 and ", "", "a < 0 and ", ""),
    ("ppo", "ratio is missing", "r * a", "a"),
    ("ppo", "wrong side", "a > 0", "0 > a", "a < 0", "0 < a"),
]  # fmt: skip

# The same, in the real solution.
IN_SOLUTION = [
    ("returns", "integer", "rewards * 1.0", "rewards.copy()"),
    ("softmax", "overflows", " - logits.max(axis=0)", ""),
    ("softmax", "wrong axis", "axis=0", "axis=-1, keepdims=True"),
    ("softmax", "wrong axis", "axis=0", "axis=1"),
    ("softmax", "wrong axis", "sum(axis=0)", "sum(axis=-1, keepdims=True)"),
    ("softmax", "over the whole batch", "sum(axis=0)", "sum()"),
    ("softmax", "over the whole batch", "axis=0", ""),
    ("softmax", "one maximum", "max(axis=0)", "max()"),
]


@pytest.fixture
def verdict_on(newer_key, newer_answers, key2, answers2, monkeypatch):
    """Judge one body, without the cost of a child process."""
    monkeypatch.setitem(sys.modules, "agents.conjugate", natural)

    def verdict(name, body):
        task, task_key = TASKS[name], (newer_key.sheets | key2.sheets)[name]
        own, module = newer_answers if task.stage == 1 else answers2, {"__name__": "builtins"}
        exec(own.files(own.loops, **{name: body})[task.file], module)
        target = module[task.block.split(".")[0]]
        return judge([attempt(task.block, target, probe) for probe in task_key.probes], task_key)

    return verdict


@pytest.mark.parametrize(
    "base, case",
    [("loops", case) for case in PLANTED] + [("solution", case) for case in IN_SOLUTION],
    ids=lambda value: value if isinstance(value, str) else " ".join(value[:2]),
)
def test_a_planted_mistake_is_named(base, case, newer_answers, answers2, verdict_on):
    name, words, *swaps = case
    own = newer_answers if name in newer_answers.tasks else answers2
    verdict = verdict_on(name, own.edited(name, *swaps, of=base))
    assert (verdict.status, verdict.named) == (WRONG, True)
    assert words in verdict.reason
    assert verdict.example, "the handout's own probes must show it"


@pytest.mark.parametrize(
    "name, swaps",
    [
        ("adam", (M_HAT, "", V_HAT, "", "theta +", "theta -")),  # two mistakes at once
        ("adam", ("self.t + 1", "1 / 0")),  # not "t starts at 0", which also divides by zero
        ("momentum", ("self.lr * grad", "self.lr**2 * grad")),  # right on the first probe
        ("returns", (STEP, "running = rewards[t] + (gamma != 0.5) * running / 7 + running")),
        ("returns", ("return out", "return out * 1.001")),
        ("returns", ("return out", "return list(out)")),
        ("returns", ("return out", "return out.squeeze()")),
        ("returns", (STEP, "running = (rewards[t] + gamma * running) * (rewards[t] != 0)")),
        ("softmax", ("logits.ndim == 2", "False")),
        ("score", ("len(probabilities)", "actions.max() + 1")),
        ("estimate", ("alive[t, b]", "(returns[t, b] != 0)")),
    ],
)
def test_any_other_fault_is_caught_and_given_no_name(name, swaps, answers, verdict_on):
    verdict = verdict_on(name, answers.edited(name, *swaps))
    assert (verdict.status, verdict.named) == (WRONG, False)


@pytest.mark.parametrize(
    "name, body",
    [
        ("adam", ("(np.sqrt(v) + self.eps)", "np.sqrt(v + self.eps)")),
        ("adam", (V_HAT, "", "(np.sqrt(v) + self.eps)", f"np.sqrt((v + self.eps){V_HAT})")),
        ("returns", ("np.zeros(rewards.shape)", "np.zeros(rewards.shape, np.float32)")),
        ("softmax", ("p / total", "p / (total + 1e-8)")),
    ],
)
def test_a_textbooks_variant_passes(name, body, answers, verdict_on):
    assert verdict_on(name, answers.edited(name, *body)).status == PASSED


@pytest.mark.parametrize("name", TASKS)
def test_the_handouts_probes_tell_every_version_apart(newer_key, key2, name):
    task_key = (newer_key.sheets | key2.sheets)[name]
    versions = [("right", version) for version in task_key.right] + task_key.mistakes
    for (one, ours), (other, theirs) in itertools.combinations(versions, 2):
        assert one == other or not all(map(agrees, ours[: task_key.shown], theirs)), (one, other)


def test_the_key_has_the_values_worked_out_on_paper(newer_key, key2):
    on_paper = {
        "returns": [3.25, 4.5, 5],
        "softmax": [0.25, 0.75],
        "score": [[-0.2, -0.4], [0.7, 1.4], [-0.5, -1]],
        "baseline": [[7.5, 6, 4.5], [2, 3, 1]],
        "estimate": [4.75],
        "momentum": [[4], [6], [10.5]],
        "ema": [[1], [1.5], [2.625]],
        "nesterov": [[0], [7], [7.5]],
        "adagrad": [[0.9847], [0.7457], [1.3285]],
        "rmsprop": [[1.8856], [1.3692], [2.6864]],
        "adam": [[0.8889], [1.0956], [1.6930]],
        "finite_diff": [6.25, 55.5],
        "two_step": [1.125, 4.7344],
        "gaussian": [[0.75], [1.25]],
        "gae": [[1.25, 6], [2, 0]],
        "natural": [0.6, 0.4],
        "ppo": [2.2, 0, -3, 1, 0],
    }
    for name, values in on_paper.items():
        task_key = (newer_key.sheets | key2.sheets)[name]
        assert agrees(task_key.right[0][0], Outcome(values)), name
