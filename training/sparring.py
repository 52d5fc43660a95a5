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
from salvo_gym.training.old_formats import VARIANTS_OF_HARD

SELF = "self"  # Among a recipe's opponents: the network in training.

# No recipe trains against these two: they test agents on players that those have never met.
coast_guard = ScriptedAgent(Style(rim_bonus=50, slack=10, hideout=ALONG_RIM, flagship_dodges=100))
drifter = ScriptedAgent(Style(slack=30, ping_below=80, hideout=INTO_SCANNED, flagship_dodges=0))


def make_partner(name: str, rules: Rules) -> Agent:
    style = VARIANTS_OF_HARD.get(name)
    return ScriptedAgent(style) if style else make_agent(name, rules)


def make_opponent(shares: dict[str, float], mirror: PPOAgent) -> Agent | None:
    """One opponent, a mix that draws one for each game, or `None` for solo play.

    `mirror` plays for the name `"self"`.
    """
    rules = mirror.network.rules
    agents = [mirror if name == SELF else make_partner(name, rules) for name in shares]
    for name, agent in zip(shares, agents, strict=True):
        if learns(agent):
            raise ValueError(f"{name!r} follows one game at a time, but training plays many.")
    if len(agents) > 1:
        return OpponentMix(agents, list(shares.values()))
    return agents[0] if agents else None


def mixed_fleets(styles: Sequence[str]) -> FleetStyle | None:
    return partial(_fleet_in_some_style, tuple(styles)) if styles else None


def _fleet_in_some_style(styles: tuple[str, ...], rules: Rules, seed: int) -> Fleet:
    return fleet_style(styles[seed % len(styles)])(rules, seed)
