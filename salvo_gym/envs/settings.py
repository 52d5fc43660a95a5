"""The keyword arguments and reset options that all environments share, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.errors import KeywordError, unknown, unknown_keyword
from salvo_gym.engine.fleet_styles import FleetStyle, fleet_style
from salvo_gym.engine.fleets import Fleet, check_fleet, is_sequence
from salvo_gym.engine.rules import OPTIONS, Rules
from salvo_gym.envs.illegal import should_raise
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import make_agent
from salvo_gym.players.runner import Opening
from salvo_gym.players.scripted.stepping import AGENT, OPPONENT

RENDER_MODES = ["ansi", "rgb_array", "human"]

_STARTERS = {"agent": AGENT, "opponent": OPPONENT}
_VECTOR_KEYWORDS = ("autoreset_mode", "num_threads")
_KEYWORDS = (
    *OPTIONS,
    "rules",
    "opponent",
    "on_illegal",
    "fleet_style",
    "enemy_fleet_style",
    "render_mode",
    "reveal",
    "events",
)
_RESET_OPTIONS = ("fleet", "enemy_fleet", "first")


@dataclass(frozen=True)
class EnvSettings:
    rules: Rules
    opponent: Agent | None  # None in solo play.
    raises_on_illegal: bool
    fleet_styles: tuple[FleetStyle | None, FleetStyle | None]
    render_mode: str | None
    reveal: bool
    tells_events: bool


def read_settings(keywords: dict[str, Any], *, solo: bool) -> EnvSettings:
    rest = dict(keywords)
    for name in rest:
        if solo and name in ("opponent", "first"):
            raise ValueError(f"Solo play takes no {name!r}: there is no opponent.")
        if name in _VECTOR_KEYWORDS:
            raise KeywordError(
                f"Got an unexpected keyword argument {name!r}: a single environment has none. "
                "With vectorization_mode='sync' or 'async', give autoreset_mode in vector_kwargs."
            )
        if name not in _KEYWORDS:
            raise unknown_keyword(name, _KEYWORDS)
    opponent = rest.pop("opponent", "medium")
    raises_on_illegal = should_raise(rest.pop("on_illegal", "pass"))
    own_style = _style(rest.pop("fleet_style", None))
    enemy_style = _style(rest.pop("enemy_fleet_style", None))
    render_mode = check_render_mode(rest.pop("render_mode", None))
    reveal = bool(rest.pop("reveal", False))
    tells_events = bool(rest.pop("events", True))
    preset = rest.pop("rules", "classic" if solo else "salvo")
    rules = Rules.of(preset, **rest)
    return EnvSettings(
        rules=rules,
        opponent=None if solo else make_agent(opponent, rules),
        raises_on_illegal=raises_on_illegal,
        fleet_styles=(own_style, enemy_style),
        render_mode=render_mode,
        reveal=reveal,
        tells_events=tells_events,
    )


def read_openings(options: Any, settings: EnvSettings, count: int) -> list[Opening]:
    """One for each game, or none if nothing is fixed. An option is for all games, or a list."""
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"The reset options must be a dict, not {options!r:.80}.")
    if not options:
        return []
    for name in options:
        if name not in _RESET_OPTIONS:
            raise unknown("reset option", name, _RESET_OPTIONS)
    listed = {name: value for name, value in options.items() if _is_for_each_game(name, value)}
    for name, values in listed.items():
        if len(values) != count:
            raise ValueError(f"Expected one {name!r} for all games, or {count}, not {len(values)}.")
    if not listed:
        return [_read_opening(options, settings)] * count
    openings = []
    for game in range(count):
        own = {name: values[game] for name, values in listed.items()}
        openings.append(_read_opening({**options, **own}, settings))
    return openings


def _is_for_each_game(name: str, value: Any) -> bool:
    """Whether a reset option is a list with a value for each game."""
    if not is_sequence(value):
        return False
    if name == "first":
        return True
    return any(item is None or _is_fleet(item) for item in value)


def _is_fleet(value: Any) -> bool:
    """A fleet begins with a placement, and a placement with a number."""
    return is_sequence(value) and len(value) > 0 and is_sequence(value[0])


def _read_opening(options: Mapping[str, Any], settings: EnvSettings) -> Opening:
    own = _fleet(settings.rules, options.get("fleet"))
    enemy = _fleet(settings.rules, options.get("enemy_fleet"))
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
    space = spaces.Box(0, 1, observation_shape(rules), np.uint8)
    vars(space)["rules"] = rules  # A policy is given only the spaces, and shapes don't tell these.
    return space


def with_mask(observations: spaces.Space[Any], action_count: int) -> spaces.Dict:
    mask = spaces.Box(0, 1, (action_count,), np.int8)
    return spaces.Dict({"observation": observations, "action_mask": mask})


def _fleet(rules: Rules, fleet: Any) -> Fleet | None:
    return None if fleet is None else check_fleet(rules, fleet)


def _style(style: str | FleetStyle | None) -> FleetStyle | None:
    return None if style is None else fleet_style(style)
