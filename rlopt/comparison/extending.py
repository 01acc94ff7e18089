"""Add what the user now asks for to a saved plan, and refuse whatever may not change."""

from dataclasses import replace

from rlopt.comparison.config import Protocol
from rlopt.comparison.contenders import shown
from rlopt.comparison.plan import SIZES, TERMS, Plan
from rlopt.records.resuming import changed
from rlopt.settings.config import NAMES


def repeats_looks(protocol: Protocol, given: set[str], saved: Plan | None) -> bool:
    """Say whether runs may be added after the first round. Naming a new size fixes it."""
    if "minutes" in given:
        return True
    named = given & {"seeds", "tunings"}
    if not saved:
        return not named
    are_as_saved = all(getattr(protocol, name) == getattr(saved.protocol, name) for name in named)
    return saved.repeats_looks and are_as_saved


def extended(saved: Plan, new: Plan, given: set[str]) -> Plan:
    """Return both plans as one. `given` are the settings that the user named for the new one."""
    protocol, old = new.protocol, saved.protocol
    for name in SIZES:
        before, now = getattr(old, name), getattr(protocol, name)
        if name not in given:
            setattr(protocol, name, before)
        elif now < before if name == "seeds" else now != before:
            raise changed(name, before, now)
    for name in set(TERMS) - given:
        setattr(protocol, name, getattr(old, name))
    if protocol.vary and protocol.vary.keys() != old.vary.keys():
        raise changed("vary", list(old.vary), list(protocol.vary))
    protocol.vary = {
        key: list({shown(v): v for v in values + protocol.vary.get(key, [])}.values())
        for key, values in old.vary.items()
    }
    families = {contender.label: contender for contender in saved.families}
    for contender in new.families:
        before = families.get(contender.label, contender).named
        for key in (before.keys() | contender.named.keys()) - NAMES.keys():
            if before.get(key) != contender.named.get(key):
                raise changed(
                    key, f"{before.get(key)} for {contender.label}", contender.named.get(key)
                )
        families[contender.label] = contender
    keeps_its_looks = new.repeats_looks and protocol.seeds == old.seeds
    return replace(
        new,
        shared=saved.shared | new.shared,
        families=list(families.values()),
        history=list(saved.history),
        files=saved.files,
        playoff_lead=saved.playoff_lead,
        reached=dict(saved.reached) if keeps_its_looks else {},
        seconds=dict(saved.seconds),
    )
