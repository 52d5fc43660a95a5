"""Whole games from one player's view and guesses at what it hides."""

import numpy as np
from numpy.typing import ArrayLike

from salvo_gym.engine.fleets import encode_fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.kernels.game_batches import arrange_games, step_games
from salvo_gym.engine.kernels.reports import give_turn
from salvo_gym.engine.kernels.state import HIDER, NOBODY, REPOSITION, SEEKER
from salvo_gym.engine.kernels.view_batches import write_actions
from salvo_gym.engine.raw import logs_of, states_of, store_of
from salvo_gym.engine.seeds import derive_seeds
from salvo_gym.engine.view import View


def games_from(
    view: View, opening_fleets: ArrayLike, repositions: ArrayLike | None, seed: int
) -> Games:
    """Games in which the view's player has seen just what it has, by replaying its moves.

    Args:
        view: The history to replay.
        opening_fleets: For each game, the codes of a legal fleet that the enemy started with.
        repositions: For each game, the action of the enemy's reposition, if it has made one.
        seed: Gives the players of each game new streams.

    Raises:
        ValueError: If a guess doesn't give the history that the view saw.
    """
    guesses = np.asarray(opening_fleets)
    seeds = derive_seeds(seed, np.arange(len(guesses)))
    # `Games` has no solo play with a volley. A view from reported events can have both, and its
    # games go on as duels.
    is_solo = view.solo and not view.rules.volley
    games = Games(view.rules, len(guesses), seeds, solo=is_solo)
    log = logs_of(view.as_batch())[0]
    log = log[log["player"] != NOBODY]
    _set_up(games, view, guesses)

    store = store_of(games)
    every_game = np.arange(len(games))
    rewards = np.empty((len(games), 2), np.float32)  # They are written, and never read.
    actions = np.empty(len(log), np.int64)
    write_actions(store.layout, log, actions)
    is_secret = (log["kind"] == REPOSITION) & (log["player"] != view.player)
    for action, is_guessed in zip(actions, is_secret, strict=True):
        if is_guessed and view.solo:
            give_turn(store.layout, store.states, HIDER)
        moves = np.full(len(games), repositions if is_guessed else action, np.int64)
        step_games(store.layout, store.states, store.logs, every_game, moves, rewards)
        if view.solo:
            give_turn(store.layout, store.states, SEEKER)

    seen = logs_of(games.views(view.player))
    if seen.tobytes() != log.tobytes() * len(games):
        raise ValueError("A guess at the enemy's fleet doesn't fit what the view has seen.")
    return games


def _set_up(games: Games, view: View, guesses: ArrayLike) -> None:
    """Bring newly dealt games to the first turn, or to where the view is in its placing."""
    rules = view.rules
    me = view.player
    store = store_of(games)
    own = encode_fleet(rules, view.opening_fleet)
    # Shape (games, players, ships). A player with NOBODY has yet to place its fleet.
    fleets = np.full((len(games), 2, len(rules.fleet)), NOBODY, np.int64)
    if not view.placing:
        fleets[:, me] = own
    # A player who waits before the first turn may be waiting for the enemy to place.
    is_enemy_placing = view.placing or (view.first == me and not view.events)
    if view.shots_left or not is_enemy_placing:
        fleets[:, 1 - me] = guesses
    arrange_games(store.layout, store.states, np.arange(len(games)), fleets, view.first)
    if view.placing:
        for ship, placement in enumerate(own):
            action = rules.actions.place(ship, placement)
            games.step(np.full(len(games), action))
    has_moved = states_of(view.as_batch())["moved_ship"][0] != NOBODY
    if not view.reposition_left and not has_moved:  # It never had a reposition.
        games.forbid_repositions()
