"""One game, for search agents and user interfaces. It needs no Gymnasium."""

from collections.abc import Sequence
from typing import Any

from salvo_gym.engine.actions import Move, encode_action
from salvo_gym.engine.batch import Batch
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.kernels.state import NOBODY
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import View


class Game:
    """A game between players 0 and 1. It knows both fleets: give an agent only a `view`.

    Args:
        rules: A preset's name, or `Rules`.
        seed: Fixes both fleets, who starts, and each player's stream.
        fleets: A fleet for each player; `None` keeps the seeded one.
        first: The player who starts; `None` draws it from the seed.
        solo: Whether player 0 takes every turn, and nobody repositions.
    """

    def __init__(
        self,
        rules: str | Rules = "salvo",
        seed: int = 0,
        *,
        fleets: Sequence[Any] = (None, None),
        first: int | None = None,
        solo: bool = False,
    ) -> None:
        if not isinstance(fleets, Sequence) or len(fleets) != 2:
            raise ValueError("fleets must hold two fleets, one for each player; None draws one.")
        if first is not None:
            first = whole_number("first", first, 0, 0 if solo else 1)
        self._batch = Batch(Rules.of(rules), 1, solo=solo)
        self._batch.start([0], [check_seed(seed)])
        self._batch.arrange(0, (fleets[0], fleets[1]), first)

    @property
    def rules(self) -> Rules:
        return self._batch.rules

    @property
    def solo(self) -> bool:
        return self._batch.solo

    @property
    def seed(self) -> int:
        return int(self._batch.states["seed"][0])

    @property
    def player(self) -> int | None:
        """Whose move it is, or `None` once the game is over."""
        return _player_or_none(self._batch.players[0])

    @property
    def winner(self) -> int | None:
        return _player_or_none(self._batch.winners[0])

    @property
    def fleets(self) -> tuple[Fleet, Fleet]:
        """Where both players' ships lie now."""
        return self._batch.fleet(0, 0), self._batch.fleet(0, 1)

    @property
    def events(self) -> list[Event]:
        """Everything that has happened, secrets included."""
        return self._batch.events(0)

    def view(self, player: int) -> View:
        """A snapshot of what `player` knows."""
        return View(self._batch.views([0], whole_number("player", player, 0, 1)))

    def play(self, move: Move | int) -> Event:
        """Make the current player's move and return its event, secrets included.

        An illegal move is a pass. A move outside the action space raises `ValueError`, and a
        move after the end raises `RuntimeError`.
        """
        self._batch.play([0], [encode_action(self.rules, move)])
        return last_event(self)

    def copy(self) -> "Game":
        return game_in(self._batch, 0)

    __copy__ = copy


def game_in(batch: Batch, index: int) -> Game:
    """A copy of one game of a batch."""
    game = object.__new__(Game)
    game._batch = batch.copy([index])
    return game


def last_event(game: Game, viewer: int | None = None) -> Event:
    """The latest move's event, whole or as `viewer` saw it."""
    return game._batch.events(0, viewer, since=game._batch.states["event_count"][0] - 1)[0]


def _player_or_none(player: int) -> int | None:
    return None if player == NOBODY else int(player)
