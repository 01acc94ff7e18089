"""Each phase of a comparison has seeds of its own, so that no run both chooses and scores."""

from rlopt.comparison.config import MAX_SEEDS

# Reported seeds take the first million, and each tuning one more. A tuning uses the start of its
# million, so the phases that follow can use the end of the first tuning's.
LATER_PHASES = {"playoff": 1_700_000, "fresh": 1_800_000, "sweep": 1_900_000}


def first_of_tuning(first_seed: int, number: int) -> int:
    return first_seed + MAX_SEEDS * (1 + number)


def of_phase(first_seed: int, phase: str, count: int) -> range:
    first = first_seed + LATER_PHASES[phase]
    return range(first, first + count)
