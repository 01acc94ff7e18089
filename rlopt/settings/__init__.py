"""Turn flags, TOML files and keywords into a checked config, and find the parts that it names."""

from rlopt.settings.arguments import pairs
from rlopt.settings.fields import (
    Settings,
    choice,
    flag,
    location,
    non_negative,
    positive,
    read_toml,
    real,
    setting,
    suggestion,
    switch,
    text,
    whole,
)

__all__ = [
    "Settings", "choice", "flag", "location", "non_negative", "pairs", "positive", "read_toml",
    "real", "setting", "suggestion", "switch", "text", "whole",
]  # fmt: skip
