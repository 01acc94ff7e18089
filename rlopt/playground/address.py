"""Read a scene from the words in the page's address, which anyone may have written."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from rlopt.errors import UserError
from rlopt.playground.offer import LESSONS_OPTIMIZERS, RACE_BATCHES, RACE_DEFAULTS, Offer
from rlopt.playground.scenes import FIGURES, STEPS, Race, Racer, Train, Trainee

Settings = Mapping[str, Any]

RACE_PANELS = (
    "map", "side", "height", "length", "speed", "stride", "turn", "across", "rate", "rate-of-x",
    "estimates",
)  # fmt: skip
MOST_SEEDS_IN_A_RACE = 12
FARTHEST_START = 1000


class Words:
    """Each method returns one setting, or refuses a value that the page could not have set."""

    def __init__(self, settings: Settings) -> None:
        self.words = {key: str(value) for key, value in settings.items()}

    def choice(self, key: str, options: Collection[str], default: str) -> str:
        return _offered(key, self.words.get(key, default), options)

    def choices(self, key: str, options: Collection[str]) -> tuple[str, ...]:
        words = dict.fromkeys(self.words.get(key, "").split())
        return tuple(_offered(key, word, options) for word in words)

    def number(self, key: str, low: float, high: float) -> float | None:
        return _number(key, self.words[key], low, high) if key in self.words else None

    def of_a_rule(self, key: str, label: str, low: float, high: float) -> float | None:
        """Return a setting such as `lr.adam`, or else `lr`, which holds for every rule."""
        own_key = f"{key}.{label}"
        return self.number(own_key if own_key in self.words else key, low, high)

    def point(self, key: str, default: list[float]) -> tuple[float, float]:
        words = self.words[key].split() if key in self.words else list(map(str, default))
        if len(words) != 2:
            raise UserError(f"In the address, {key} must be two numbers.")
        x, y = (_number(key, word, -FARTHEST_START, FARTHEST_START) for word in words)
        return x, y


def scene_of(settings: Settings, earlier: Settings | None, offer: Offer) -> Race | Train:
    """`earlier` has the settings from before the last change, if there was one."""
    now = Words(settings)
    before = Words(earlier) if earlier else None
    if now.choice("view", ("race", "train"), "race") == "race":
        return _race(now, before, offer)
    return _train(now, before, offer)


def _race(now: Words, before: Words | None, offer: Offer) -> Race:
    landscape = now.choice("landscape", RACE_DEFAULTS, "ravine")
    return Race(
        landscape,
        _racers(now, landscape, offer),
        earlier=_racers(before, landscape, offer) if before else (),
        steps=int(now.number("steps", 1, STEPS) or STEPS),
        seeds=int(now.number("seeds", 1, MOST_SEEDS_IN_A_RACE) or 1),
        panels=now.choices("panels", RACE_PANELS) or Race.panels,
    )


def _racers(words: Words, landscape: str, offer: Offer) -> tuple[Racer, ...]:
    usual = RACE_DEFAULTS[landscape]
    names = LESSONS_OPTIMIZERS | offer.optimizers
    batch = words.choice("batch", RACE_BATCHES, usual["batch"])
    baseline = words.choice("baseline", ("leave-one-out", "none"), "leave-one-out")
    return tuple(
        Racer(
            label,
            names[label],
            start=words.point("start", usual["start"]),
            lr=words.of_a_rule("lr", label, 1e-9, 1e4),
            beta=words.of_a_rule("beta", label, 0, 0.9999),
            batch=None if batch == "exact" else int(batch),
            baseline="none" if baseline == "none" else None,
        )
        for label in words.choices("opts", names)
    )


def _train(now: Words, before: Words | None, offer: Offer) -> Train:
    trainees = _trainees(now, offer)
    if not trainees:
        raise UserError("Tick an optimizer.")
    labels = [trainee.label for trainee in trainees]
    filmed = now.choice("film", ["off", *offer.optimizers], labels[-1])
    if filmed not in ("off", *labels):  # That optimizer has been unticked since.
        filmed = labels[-1]
    percent = now.number("percent", 0, 100)
    return Train(
        trainees,
        seeds=_from_the_menu(now, "seeds", offer),
        panels=now.choices("panels", ("endings", *FIGURES)) or FIGURES,
        earlier=_trainees(before, offer) if before else (),
        filmed=None if filmed == "off" else filmed,
        filmed_after=100 if percent is None else percent,
    )


def _trainees(words: Words, offer: Offer) -> tuple[Trainee, ...]:
    shared = {key: _from_the_menu(words, key, offer) for key in offer.menus if key != "seeds"}
    return tuple(
        Trainee(
            label,
            offer.optimizers[label],
            factor=words.of_a_rule("factor", label, 1e-6, 1e6) or 1.0,
            **shared,
        )
        for label in words.choices("opts", offer.optimizers)
    )


def _from_the_menu(words: Words, key: str, offer: Offer) -> Any:
    menu = offer.menus[key]
    return menu.options[words.choice(key, menu.options, menu.default)]


def _offered(key: str, word: str, options: Collection[str]) -> str:
    if word not in options:
        raise UserError(
            f"The address asks for {key}={word}, which this playground does not offer. "
            f"It has {', '.join(options)}."
        )
    return word


def _number(key: str, word: str, low: float, high: float) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise UserError(f"In the address, {key} must be from {low:g} to {high:g}, not {word}.")
    return number
