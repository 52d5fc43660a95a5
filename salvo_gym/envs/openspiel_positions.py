"""The nodes of OpenSpiel's game tree, which its states share."""

from functools import cached_property, lru_cache
from typing import Any, Self

from salvo_gym.engine.actions import decode_action
from salvo_gym.engine.fleets import Fleet, decode_placement
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View

_TINY = 6  # In cells.


def information_state_string(view: View) -> str:
    """The key under which OpenSpiel's tabular policies keep what to do in this view."""
    return (
        f"player={view.player} first={view.first} fleet={view.opening_fleet} events={view.events}"
    )


class Position:
    """A game that never changes, so that states can share it and what was worked out about it.

    Attributes:
        placed: Where each player put its ships. That is its opening fleet, unless it placed itself
            into a dead end: the game then replaces the fleet, and forgets those moves.
    """

    def __init__(self, game: Game, placed: tuple[Fleet, ...]) -> None:
        self.game = game
        self.player = game.player
        self.placed = placed
        self._information_states: dict[int, str] = {}

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"game": self.game, "placed": self.placed}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        game = stored["game"]  # The first release stored no placing moves.
        Position.__init__(self, game, stored.get("placed", game.opening_fleets))

    @cached_property
    def legal_actions(self) -> list[int]:
        return list(self.game.as_batch().action_masks[0].nonzero()[0].tolist())

    @cached_property
    def returns(self) -> list[float]:
        """Hide-and-seek too pays only at the end, as OpenSpiel's learners and searches expect."""
        if self.player is not None:
            return [0.0, 0.0]
        if self.game.hide_and_seek:
            gain = -float(self.game.as_batch().turns.sum())
        else:
            gain = 1.0 if self.game.winner == 0 else -1.0
        return [gain, -gain]

    @cached_property
    def description(self) -> str:
        """It has every move, since OpenSpiel's best response tells histories apart by it."""
        fleets = (f"Player {seat} has placed {fleet}" for seat, fleet in enumerate(self.placed))
        return "\n".join([f"Player {self.game.first} starts", *fleets, *map(str, self.game.events)])

    def information_state(self, player: int) -> str:
        if player not in self._information_states:
            view = self.game.view(player)
            placed = self.placed[player]
            dead_end = "" if placed == view.opening_fleet else f" dead_end={placed}"
            self._information_states[player] = information_state_string(view) + dead_end
        return self._information_states[player]

    def after(self, action: int) -> "Position":
        if self.game.rules.cells <= _TINY:
            return _remembered_after(self, action)
        return _after(self, action)


@lru_cache(maxsize=8)
def start(rules: Rules, first: int, hide_and_seek: bool = False) -> Position:
    game = Game(rules, first=first, hide_and_seek=hide_and_seek)
    return Position(game, game.fleets)


def _after(position: Position, action: int) -> Position:
    rules = position.game.rules
    player = position.player
    placed = list(position.placed)
    if player is None:
        raise RuntimeError("The game is over.")
    if action not in position.legal_actions:
        move = decode_action(rules, action)
        raise ValueError(f"Action {action}, {move}, is illegal now. See legal_actions().")
    if action >= rules.actions.attacks and position.game.view(player).placing:
        _, code = rules.actions.placement_of(action)
        placed[player] += (decode_placement(rules, code),)
    game = position.game.copy()
    game.as_batch().step([action])
    return Position(game, tuple(placed))


# Solvers walk the whole tree of a tiny game again and again.
_remembered_after = lru_cache(maxsize=2**16)(_after)
