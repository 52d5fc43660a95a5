"""The opponents and the fleets that a recipe names."""

from collections.abc import Sequence
from functools import partial

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.engine.fleet_styles import FleetStyle, fleet_style
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, learns
from salvo_gym.players.mix import OpponentMix
from salvo_gym.players.registry import make_agent
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import ALONG_RIM, INTO_SCANNED, Style

SELF = "self"  # Among a recipe's opponents: the network in training.

# No recipe trains against these two: they test agents on players that those have never met.
coast_guard = ScriptedAgent(Style(rim_bonus=50, slack=10, hideout=ALONG_RIM, flagship_dodges=100))
drifter = ScriptedAgent(Style(slack=30, ping_below=80, hideout=INTO_SCANNED, flagship_dodges=0))

# Variants of `hard` that stored recipes and runs have as opponents and teachers.
patient = ScriptedAgent(Style(flagship_dodges=0))
loose = ScriptedAgent(Style(slack=20))
rim_watcher = ScriptedAgent(Style(rim_bonus=100, slack=5, flagship_dodges=0))
rim_hider = ScriptedAgent(Style(hideout=ALONG_RIM, rim_bonus=25))
backtracker = ScriptedAgent(Style(hideout=INTO_SCANNED, flagship_dodges=100, slack=10))


def make_opponent(shares: dict[str, float], mirror: PPOAgent) -> Agent | None:
    """One opponent, a mix that draws one for each game, or `None` for solo play.

    `mirror` plays for the name `"self"`.
    """
    rules = mirror.network.rules
    agents = [mirror if name == SELF else make_agent(name, rules) for name in shares]
    for name, agent in zip(shares, agents, strict=True):
        if learns(agent):
            raise ValueError(f"{name!r} follows one game at a time, but training plays many.")
    if len(agents) > 1:
        return OpponentMix(agents, list(shares.values()))
    return agents[0] if agents else None


def mixed_fleets(styles: Sequence[str]) -> FleetStyle | None:
    """A style that draws one of `styles` for each game, or `None` if there are none."""
    if not styles:
        return None
    return partial(_fleet_in_some_style, tuple(styles))


def _fleet_in_some_style(styles: tuple[str, ...], rules: Rules, seed: int) -> Fleet:
    style = fleet_style(styles[seed % len(styles)])
    return style(rules, seed)
