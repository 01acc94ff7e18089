"""These are the flags that the commands which read a run's policy have in common."""

from dataclasses import dataclass

from rlopt.settings.fields import Settings, setting, switch, text

AGAIN = "again, if the code has moved, or to let it run for a folder that was sent or copied"


@dataclass
class Reading(Settings):
    """The policy."""

    best: bool = setting(
        False, switch, "take the run's best policy, and not its last", action="store_true"
    )
    env: str | None = setting(None, text, f"name the run's environment {AGAIN}", metavar="NAME")
    features: str | None = setting(None, text, f"name the run's features {AGAIN}", metavar="NAME")
    policy: str | None = setting(None, text, f"name the run's policy {AGAIN}", metavar="NAME")

    def parts(self) -> dict[str, str | None]:
        return {"env": self.env, "features": self.features, "policy": self.policy}
