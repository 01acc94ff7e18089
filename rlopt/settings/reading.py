"""These are the flags that the commands which read a run's policy have in common."""

from dataclasses import dataclass

from rlopt.settings.fields import Settings, setting, switch, text

AGAIN = "to say where its code is now, or to allow that code to run"


@dataclass
class Reading(Settings):
    """The policy."""

    best: bool = setting(
        False, switch, "take the run's best policy, and not its last", action="store_true"
    )
    env: str | None = setting(None, text, f"the run's environment, {AGAIN}")
    features: str | None = setting(None, text, f"the run's features, {AGAIN}")
    policy: str | None = setting(None, text, f"the run's policy, {AGAIN}")

    def parts(self) -> dict[str, str | None]:
        return {"env": self.env, "features": self.features, "policy": self.policy}
