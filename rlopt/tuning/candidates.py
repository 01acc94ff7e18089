"""A candidate is one answer to every question that a search may ask."""

from dataclasses import dataclass, replace
from typing import Any

# Each setting has a few values. Numbers stand in order, so that neighbours are alike.
VALUES: dict[str, tuple[Any, ...]] = {
    "agent": ("ppo", "natural", "reinforce"),
    "opt": ("adam", "rmsprop", "muon"),
    "lr": (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16),
    "schedule": ("linear", "cosine", "constant"),
    "hidden": ((), (16,), (32,), (32, 32), (64, 64), (128, 128)),
    "activation": ("tanh", "relu"),
    "features": ("tracking", "scaled", "tiles"),
    "batch": (512, 1024, 2048, 4096, 8192, 16_384),
    "gamma": (0.8, 0.9, 0.97, 0.99, 0.997, 0.999),
    "gae_lambda": (0.3, 0.5, 0.8, 0.9, 0.95, 0.98),
    "entropy": (0, 0.003, 0.01, 0.03, 0.1),
    "log_std": (-1.5, -1, -0.5, 0, 0.5),
    "endless": (None, "always", "optimistic"),
    "epochs": (2, 4, 8),
    "minibatch": (1 / 16, 1 / 8, 1 / 4, 1 / 2),
    "cosines": (0.5, 1, 2),
}
UNORDERED = {"agent", "opt", "schedule", "activation", "features", "endless"}


@dataclass(frozen=True)
class Candidate:
    """Most of these are relative to a default, so that one candidate makes sense on any task."""

    agent: str = "ppo"
    opt: str = "adam"
    lr: float = 1  # times the default rate
    schedule: str = "linear"
    hidden: tuple[int, ...] = (32, 32)  # A linear policy has no hidden layers.
    activation: str = "tanh"
    features: str = "tracking"
    batch: int = 2048  # steps, in the shortest trials
    gamma: float | None = None  # None is the default.
    gae_lambda: float = 0.95
    entropy: float = 0
    log_std: float = 0  # added to the default
    endless: str | None = None  # whether the limit only cuts the task off, and how values start
    epochs: int = 4
    minibatch: float = 1 / 8  # of the batch
    cosines: float = 1  # times the critic's default size

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Candidate":
        return replace(cls(**stored), hidden=tuple(stored["hidden"]))


# A search begins with these. Each suits another kind of task, and small changes would take long to
# lead from one to the next.
OPENINGS = (
    Candidate(),
    Candidate(hidden=(64, 64), schedule="constant"),  # the untuned PPO
    Candidate(lr=2, gae_lambda=0.8, batch=4096),  # Noisy rewards call for more trust in the critic.
    Candidate(hidden=(), lr=2),
    Candidate(lr=2, gamma=0.97, gae_lambda=0.9, endless="always"),  # holding a system steady
    Candidate(
        features="tiles", lr=8, endless="optimistic", epochs=2, minibatch=1 / 2
    ),  # a far goal
    Candidate(hidden=(), lr=8, gae_lambda=0.5, entropy=0.03, endless="always"),  # many states
    Candidate(agent="natural", hidden=(16,), batch=4096),
    Candidate(activation="relu", lr=2, entropy=0.01, gae_lambda=0.9),
    Candidate(gamma=0.9, gae_lambda=0.8, lr=2),  # Actions may have only short effects.
)
