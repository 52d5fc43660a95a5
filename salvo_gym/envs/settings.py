"""The keyword arguments and reset options that all environments share, checked."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from gymnasium import spaces

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.errors import unknown
from salvo_gym.engine.fleet_styles import FleetStyle, fleet_style
from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.envs.illegal import should_raise
from salvo_gym.envs.stepping import AGENT, OPPONENT
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import make_agent

RENDER_MODES = ["ansi", "rgb_array", "human"]

_STARTERS = {"agent": AGENT, "opponent": OPPONENT}
_KEYWORDS = (
    *(field.name for field in fields(Rules)),
    *("rules", "opponent", "on_illegal", "fleet_style", "enemy_fleet_style"),
    *("render_mode", "reveal"),
)


@dataclass(frozen=True)
class Settings:
    rules: Rules
    opponent: Agent | None  # None in solo play.
    raises_on_illegal: bool
    fleet_styles: tuple[FleetStyle | None, FleetStyle | None]
    render_mode: str | None
    reveal: bool


@dataclass(frozen=True)
class Opening:
    """What a `reset` was asked to fix. `None` leaves it to the seed."""

    fleets: tuple[Fleet | None, Fleet | None] = (None, None)
    first: int | None = None


def read_settings(keywords: dict[str, Any], *, solo: bool) -> Settings:
    rest = dict(keywords)
    for name in rest:
        if solo and name in ("opponent", "first"):
            raise ValueError(f"Solo play takes no {name!r}: there is no opponent.")
        if name not in _KEYWORDS:
            raise unknown("option", name, _KEYWORDS)
    opponent = rest.pop("opponent", "medium")
    raises_on_illegal = should_raise(rest.pop("on_illegal", "pass"))
    own, enemy = (_style(rest.pop(name, None)) for name in ("fleet_style", "enemy_fleet_style"))
    render_mode = check_render_mode(rest.pop("render_mode", None))
    reveal = bool(rest.pop("reveal", False))
    rules = Rules.of(rest.pop("rules", "classic" if solo else "salvo"), **rest)
    return Settings(
        rules=rules,
        opponent=None if solo else make_agent(opponent, rules),
        raises_on_illegal=raises_on_illegal,
        fleet_styles=(own, enemy),
        render_mode=render_mode,
        reveal=reveal,
    )


def read_opening(options: dict[str, Any] | None, settings: Settings) -> Opening | None:
    if not options:
        return None
    if not isinstance(options, Mapping):
        raise ValueError(f"The reset options must be a dict, not {options!r:.80}.")
    for name in options:
        if name not in ("fleet", "enemy_fleet", "first"):
            raise unknown("reset option", name, ("fleet", "enemy_fleet", "first"))
    own, enemy = (
        None if options.get(name) is None else check_fleet(settings.rules, options[name])
        for name in ("fleet", "enemy_fleet")
    )
    first = options.get("first")
    if first is None:
        return Opening((own, enemy))
    if settings.opponent is None:
        raise ValueError("Solo play takes no 'first': there is no opponent.")
    if not isinstance(first, str) or first not in _STARTERS:
        raise unknown("first player", first, _STARTERS)
    return Opening((own, enemy), _STARTERS[first])


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def observation_space(rules: Rules) -> spaces.Space[Any]:
    # Stable-Baselines3 takes uint8 up to 255 for an image, and leaves uint8 up to 1 alone.
    return spaces.Box(0, 1, observation_shape(rules), np.uint8)


def with_mask(observations: spaces.Space[Any], action_count: int) -> spaces.Dict:
    mask = spaces.Box(0, 1, (action_count,), np.int8)
    return spaces.Dict({"observation": observations, "action_mask": mask})


def _style(style: str | FleetStyle | None) -> FleetStyle | None:
    return None if style is None else fleet_style(style)
