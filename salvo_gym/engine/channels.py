"""The names of an observation's planes, in the order in which `write_observation` writes them."""

from functools import lru_cache

from salvo_gym.engine.rules import Rules


def channel_names(rules: str | Rules) -> tuple[str, ...]:
    """The observation's channels. An ability that is switched off has none."""
    rules = Rules.of(rules)
    ships = range(len(rules.fleet))
    pings = range(rules.ping_channels)
    stale_sonar = rules.sonar and rules.reposition
    # For each group of channels: whether these rules have it, and its names.
    groups: list[tuple[object, list[str]]] = [
        (True, ["enemy_miss", "enemy_hit", "enemy_sunk"]),
        (rules.sonar, ["enemy_clear", "enemy_contact"]),
        (rules.reposition, ["enemy_stale_hit", "enemy_has_moved"]),
        (stale_sonar, ["enemy_stale_clear", "enemy_stale_contact"]),
        (rules.sunk_report == "cells", [f"enemy_afloat_{ship}" for ship in ships]),
        (rules.sunk_report == "flag", [f"enemy_ships_over_{n}" for n in ships]),
        (True, [f"own_ship_{ship}" for ship in ships]),
        (True, ["own_miss", "own_hit", "own_sunk"]),
        (rules.sonar, ["own_scanned"]),
        (stale_sonar, ["own_stale_scanned"]),
        (rules.reposition, ["reposition_left"]),
        (True, [f"shots_over_{n}" for n in range(rules.shot_channels)]),
        (True, [f"pings_over_{n}" for n in pings]),
        (True, [f"enemy_pings_over_{n}" for n in pings]),
        (not rules.touching, ["enemy_ruled_out"]),
        (rules.shows_has_shot, ["has_shot"]),
        (rules.placement, ["placing"]),
    ]
    return tuple(name for present, names in groups if present for name in names)


@lru_cache(maxsize=256)
def observation_shape(rules: Rules) -> tuple[int, int, int]:
    return len(channel_names(rules)), rules.rows, rules.cols
