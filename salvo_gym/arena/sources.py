"""An old path of names that have moved."""

from salvo_gym.players.registry import AgentSource as AgentSource
from salvo_gym.players.registry import default_rules as default_rules
from salvo_gym.players.registry import files_of as files_of
from salvo_gym.players.registry import parse_agent


def name_of(source: object) -> str:
    return parse_agent(source).name
