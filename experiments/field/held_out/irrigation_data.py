"""Write irrigation.csv, which is synthetic: the daily weather of twenty growing seasons.

python -m experiments.field.held_out.irrigation_data
"""

from pathlib import Path

import numpy as np

SEASONS = 20
DAYS = 100


def main() -> None:
    rng = np.random.default_rng(0)
    lines = ["season,day,rain_mm,evaporation_mm"]
    for season in range(SEASONS):
        for day in range(DAYS):
            rain = rng.uniform(2, 12) if rng.random() < 0.15 else 0.0
            usual = 3 + 4 * np.sin(np.pi * day / DAYS)
            evaporation = usual * rng.uniform(0.7, 1.3) * (0.6 if rain else 1.0)
            lines.append(f"{season},{day},{rain:.1f},{evaporation:.1f}")
    Path(__file__).with_name("irrigation.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
