"""Rules that end a run before its budget does."""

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
        self.small_for = self.flat_for = 0
        self.best, self.worst = -math.inf, math.inf

    def reason(self, config: Config, history: History, gradient_norms: list[float]) -> str:
        """The rule that fires now, if any."""
        if config.stop_return is config.stop_gradient is config.stop_plateau is None:
            return ""
        returns = history.returns
        batch, recent = returns[-config.batch :], float(returns[-WINDOW:].mean())
        full = len(returns) >= WINDOW
        if config.stop_return is not None and full and recent >= config.stop_return:
            return "return"

        # Episodes that all tie at the worst return yet, as on Acrobot before the first success,
        # give a zero gradient and a flat curve. That is a lack of signal, not convergence.
        self.worst = min(self.worst, float(batch.min()))
        signal = batch.max() > self.worst
        gradient_norm = max(gradient_norms, default=0.0)
        small = config.stop_gradient is not None and gradient_norm < config.stop_gradient
        self.small_for = self.small_for + 1 if small and signal else 0
        if config.stop_plateau is not None and full:
            improved = recent > self.best + config.stop_plateau
            self.best = recent if improved else self.best
            self.flat_for = self.flat_for + 1 if signal and not improved else 0
        if self.small_for == config.patience:
            return "gradient"
        return "plateau" if self.flat_for == config.patience else ""
