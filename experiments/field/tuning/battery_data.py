"""Write battery.csv, which is synthetic: sixty days of a site's hourly prices and loads.

python -m experiments.field.tuning.battery_data
"""

from pathlib import Path

import numpy as np

DAYS = 60


def bump(hour: int, peak: float, width: float) -> float:
    """Return a bell curve that is 1 at the peak hour."""
    return float(np.exp(-(((hour - peak) / width) ** 2)))


def main() -> None:
    rng = np.random.default_rng(0)
    lines = ["day,hour,price_per_kwh,load_kw"]
    for day in range(DAYS):
        level = rng.uniform(0.98, 1.02)
        for hour in range(24):
            usual = 0.12 - 0.05 * bump(hour, 3, 3) + 0.22 * bump(hour, 18.5, 2.5)
            price = level * usual + rng.normal(0, 0.005)
            load = 300 + 250 * bump(hour, 13, 5) + rng.normal(0, 15)
            lines.append(f"{day},{hour},{price:.3f},{load:.0f}")
    Path(__file__).with_name("battery.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
