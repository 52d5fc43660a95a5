"""One game, for search agents and user interfaces. It needs no Gymnasium."""

from collections.abc import Sequence
from typing import Any

from salvo_gym.engine.actions import Move, encode_action
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import View


class Game:
    """A game between players 0 and 1. It knows both fleets: give an agent only a `view`.

    Args:
        rules: A preset's name, or `Rules`.
        seed: Fixes both fleets, who starts, and each player's stream.
        fleets: A fleet for each player. With `None` it has the seeded one, or under
            `placement=True` places its own.
        first: The player who starts; `None` draws it from the seed.
        solo: Whether player 0 takes every turn, and nobody places or repositions.
        hide_and_seek: As `solo`, but first player 1 places its fleet.
    """

    def __init__(
        self,
        rules: str | Rules = "salvo",
        seed: int = 0,
        *,
        fleets: Sequence[Any] = (None, None),
        first: int | None = None,
        solo: bool = False,
        hide_and_seek: bool = False,
    ) -> None:
        self._games = Games(rules, 1, check_seed(seed), solo=solo, hide_and_seek=hide_and_seek)
        self._games.arrange(0, fleets, first)

    @classmethod
    def of(cls, games: Games, index: int, seed: int | None = None) -> "Game":
        """A copy of one game of a batch, with new streams if there is a `seed`."""
        game = object.__new__(cls)
        game._games = games.copy([index], seed)
        return game

    def as_batch(self) -> Games:
        """This very game, not a copy, as a batch of one."""
        return self._games

    @property
    def rules(self) -> Rules:
        return self._games.rules

    @property
    def solo(self) -> bool:
        return self._games.solo

    @property
    def hide_and_seek(self) -> bool:
        return self._games.hide_and_seek

    @property
    def seed(self) -> int:
        return int(self._games.seeds[0])

    @property
    def first(self) -> int:
        return int(self._games.starters[0])

    @property
    def player(self) -> int | None:
        """Whose move it is, or `None` once the game is over."""
        return _player_or_none(self._games.players[0])

    @property
    def winner(self) -> int | None:
        return _player_or_none(self._games.winners[0])

    @property
    def fleets(self) -> tuple[Fleet, Fleet]:
        """Where both players' ships lie now."""
        return self.view(0).fleet, self.view(1).fleet

    @property
    def opening_fleets(self) -> tuple[Fleet, Fleet]:
        return self.view(0).opening_fleet, self.view(1).opening_fleet

    @property
    def events(self) -> list[Event]:
        """Everything that has happened since the fleets were placed, secrets included."""
        return self._games.events(0)

    def view(self, player: int) -> View:
        """A snapshot of what `player` knows."""
        if player is None:
            raise ValueError("player must be 0 or 1, not None: the game may be over.")
        return View(self._games.views(player))

    def play(self, move: Move | int) -> Event:
        """Make the current player's move and return its event, secrets included.

        An illegal move is a pass. A move outside the action space raises `ValueError`, and a
        move after the end raises `RuntimeError`. A placing move's event isn't kept in `events`.
        """
        action = encode_action(self.rules, move)
        player = self.player
        if player is None:
            raise RuntimeError("The game is over.")
        if self.rules.placement and self.view(player).placing:
            return self._place(player, action)
        self._games.step([action])
        return self._games.events(0, since=-1)[0]

    def copy(self, seed: int | None = None) -> "Game":
        """An independent game. A `seed` gives both players new streams."""
        return Game.of(self._games, 0, seed)

    __copy__ = copy

    def _place(self, player: int, action: int) -> Event:
        self._games.step([action])
        if self._games.illegal_actions[0, player]:
            return {"player": player, "move": "pass"}
        ship, _ = self.rules.actions.placement_of(action)
        to = list(self.view(player).fleet[ship])  # After a dead end, the seeded fleet's.
        return {"player": player, "move": "place", "ship": ship, "to": to}


def _player_or_none(player: int) -> int | None:
    return None if player < 0 else int(player)
