"""A stopping rule ends a run before its budget does."""

import math

from rlopt.settings.config import Config
from rlopt.training.history import History

WINDOW = 100  # episodes in the mean return that "solved", the final return and these rules use

REASONS = {
    "budget": "the budget was used up",
    "return": "the target return was reached (--stop-return)",
    "gradient": "the gradient stayed small (--stop-gradient)",
    "plateau": "the return stopped improving (--stop-plateau)",
    "callback": "the callback asked for that",
}


class Stopping:
    """Gradients and returns are noisy, so a rule has to hold for `patience` updates in a row."""

    def __init__(self) -> None:
        self.small_for = 0  # updates in a row with a small gradient
        self.flat_for = 0  # updates in a row without a better mean return
        self.best = -math.inf  # the best mean return so far
        self.worst = math.inf  # the worst episode so far

    def reason(self, config: Config, history: History, gradient_norms: list[float]) -> str:
        """Count the latest update, and return the name of the rule that fires now, if any."""
        rules = config.stop_return, config.stop_gradient, config.stop_plateau
        if rules == (None, None, None):
            return ""
        recent_mean = float(history.returns[-WINDOW:].mean())
        window_is_full = len(history.returns) >= WINDOW
        if config.stop_return is not None and window_is_full and recent_mean >= config.stop_return:
            return "return"

        # Episodes that all tie at the worst return yet, as on Acrobot before the first success,
        # give a zero gradient and a flat curve. That is a lack of signal, and not convergence.
        latest = history.returns[-config.batch :]
        self.worst = min(self.worst, float(latest.min()))
        has_signal = latest.max() > self.worst

        if config.stop_gradient is not None:
            is_small = max(gradient_norms, default=0.0) < config.stop_gradient
            self.small_for = self.small_for + 1 if is_small and has_signal else 0
        if config.stop_plateau is not None and window_is_full:
            has_improved = recent_mean > self.best + config.stop_plateau
            if has_improved:
                self.best = recent_mean
            self.flat_for = self.flat_for + 1 if has_signal and not has_improved else 0

        if self.small_for == config.patience:
            return "gradient"
        if self.flat_for == config.patience:
            return "plateau"
        return ""
