"""Salvo: Battleship with sonar and a reposition. Importing it registers the environments."""

from salvo_gym import startup  # noqa: F401  # It must come before the slow imports.
from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, decode_action, encode_action
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.charts import Chart
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Cell, Fleet, Placement, random_fleet
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import Games
from salvo_gym.engine.recall import ViewHistory
from salvo_gym.engine.reports import view_from_events
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views
from salvo_gym.envs import register_environments
from salvo_gym.players.agent import Agent, BatchAgent
from salvo_gym.players.policy import PolicyAgent
from salvo_gym.players.registry import make_agent
from salvo_gym.players.scripted.agent import SalvoAI

__version__ = "0.3.0"

__all__ = [
    "Agent",
    "BatchAgent",
    "Cell",
    "Chart",
    "Event",
    "Fire",
    "Fleet",
    "Game",
    "Games",
    "Move",
    "Ping",
    "Placement",
    "PolicyAgent",
    "Reposition",
    "Rules",
    "SalvoAI",
    "View",
    "ViewHistory",
    "Views",
    "channel_names",
    "decode_action",
    "encode_action",
    "make_agent",
    "random_fleet",
    "view_from_events",
]

register_environments()
