"""`Games.play_out`: agents finish games that somebody else began."""

from collections.abc import Sequence

import numpy as np

from salvo_gym.engine.games import Games
from salvo_gym.players.registry import AgentSource, make_agent
from salvo_gym.players.runner import Runner


def play_out(games: Games, sources: Sequence[AgentSource]) -> None:
    is_alone = games.solo and not games.hide_and_seek
    if len(sources) != 2 - is_alone:
        wanted = "one agent in solo play" if is_alone else "an agent for each of the two seats"
        raise ValueError(f"play_out takes {wanted}, not {len(sources)}.")
    agents = [make_agent(source, games.rules) for source in sources]
    # Nobody else can start or end the match of an agent that was made here.
    made = [a if a is not source else None for a, source in zip(agents, sources, strict=True)]
    runner = Runner(games.rules, (agents[0], None if is_alone else agents[1]))
    with Runner(games.rules, (made[0], None if is_alone else made[1])) as match:
        if games.rules.placement:  # A player who hasn't begun to place may give a whole fleet.
            for player in range(2):
                unplaced = np.flatnonzero(games.views(player).placements[:, 0] < 0)
                runner.ask_for_fleets(games, unplaced.tolist(), player)
        live = np.flatnonzero(games.players >= 0)
        for indices in live[:, None] if runner.plays_in_turn else [live]:
            runner.play(games, indices)
            match.close(games, indices)
