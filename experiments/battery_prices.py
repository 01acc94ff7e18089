"""Write the synthetic prices that examples/battery.py reads.

python -m experiments.battery_prices
"""

import datetime
from pathlib import Path

import numpy as np

from agents.episodes import Array

EXAMPLES = Path(__file__).parents[1] / "examples"
HOURS = np.arange(24)


def bump(peak: float, width: float) -> Array:
    return np.exp(-(((HOURS - peak) / width) ** 2))


def write(season: str, first_day: datetime.date, days: int, sunshine: float, seed: int) -> None:
    """Prices are low at night, and peak twice a day. Sunshine lowers them around noon."""
    rng = np.random.default_rng(seed)
    lines = ["date,hour,price"]
    for day in range(days):
        prices = 70 - 25 * bump(3.5, 3) + rng.normal(0, 4, 24)
        prices += rng.uniform(15, 55) * bump(8, 1.7)
        prices -= rng.uniform(0, sunshine) * bump(13, 2.5)
        prices += rng.uniform(30, 80) * bump(rng.normal(19, 0.7), 2.2)
        date = first_day + datetime.timedelta(day)
        lines += [f"{date},{hour},{price:.1f}" for hour, price in zip(HOURS, prices)]
    (EXAMPLES / f"prices_{season}.csv").write_bytes("\n".join([*lines, ""]).encode())


def main() -> None:
    write("spring", datetime.date(2025, 3, 1), days=60, sunshine=50, seed=0)
    write("summer", datetime.date(2025, 6, 1), days=30, sunshine=65, seed=1)


if __name__ == "__main__":
    main()
