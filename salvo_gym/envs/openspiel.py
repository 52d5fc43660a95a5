"""Salvo as an OpenSpiel game, under `placement=True`. Importing this registers `python_salvo`."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.actions import decode_action
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import OPTIONS, Rules
from salvo_gym.engine.view import View, Views
from salvo_gym.players.agent import call_hook

try:
    import pyspiel
except ImportError as error:
    raise ImportError('This needs the extra "openspiel": pip install ".[openspiel]"') from error

__all__ = ["information_state_string", "load_game", "tabular_policy"]

_BY_CHANCE = -1
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_TINY = 4  # In cells.
_MOST_HISTORIES = 2_000_000


def _parameters(rules: Rules, first: int = _BY_CHANCE) -> dict[str, Any]:
    """A parameter has one type, and no list, so three of the options take other forms."""
    return {
        **{name: getattr(rules, name) for name in OPTIONS if name != "placement"},
        "fleet": ";".join(map(str, rules.fleet)),
        "sonar": bool(rules.sonar),
        "pings": 0 if isinstance(rules.sonar, bool) else rules.sonar,
        "volley": rules.volley is True,
        "shots": 0 if isinstance(rules.volley, bool) else rules.volley,
        "first": first,
    }


def _rules(parameters: Mapping[str, Any]) -> Rules:
    options = {name: value for name, value in parameters.items() if name != "first"}
    lengths = re.split(r"[;,\s]+", options["fleet"].strip("[]() ,"))
    options["fleet"] = [int(length) if length.isdecimal() else length for length in lengths]
    pings, shots = options.pop("pings"), options.pop("shots")
    if pings and not options["sonar"]:
        raise ValueError(f"pings={pings} needs sonar=True.")
    options["sonar"], options["volley"] = pings or options["sonar"], shots or options["volley"]
    return Rules(placement=True, **options)


_GAME_TYPE = pyspiel.GameType(
    short_name="python_salvo",
    long_name="Salvo",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_parameters(Rules()),
)


class SalvoGame(pyspiel.Game):
    """Chance chooses who starts, unless `first` does. Actions are numbered as in `SalvoEnv`."""

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        parameters = {**_GAME_TYPE.parameter_specification, **(parameters or {})}
        self.rules = _rules(parameters)
        self.first = whole_number("first", parameters["first"], _BY_CHANCE, 1)
        # A player places its ships, moves one, fires at each cell, and may scan each twice.
        most_moves = len(self.rules.fleet) + 1 + 3 * self.rules.cells
        info = pyspiel.GameInfo(
            num_distinct_actions=self.rules.action_count,
            max_chance_outcomes=2,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=2 * most_moves,
        )
        super().__init__(_GAME_TYPE, info, parameters)

    def new_initial_state(self) -> "SalvoState":
        return SalvoState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 1

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "_Observer":
        is_own = kind is None or (
            kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        )
        if params or not is_own:
            raise ValueError("Salvo offers a player's own observation and information state only.")
        return _Observer(self.rules, has_recall=kind is not None and kind.perfect_recall)


class _Position:
    """A game that never changes, so that states can share it and what was worked out about it."""

    def __init__(self, game: Game) -> None:
        self.game, self.player, self.winner = game, game.player, game.winner

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @cached_property
    def legal_actions(self) -> list[int]:
        return list(np.flatnonzero(self.game.as_batch().action_masks[0]).tolist())

    @cached_property
    def information_state(self) -> str:
        """That of the player to move."""
        assert self.player is not None
        return information_state_string(self.game.view(self.player))

    def after(self, action: int) -> "_Position":
        game = self.game.copy()
        game.as_batch().step([action])
        return _Position(game)


# Solvers walk the whole tree of a tiny game again and again.
_remembered_after = lru_cache(maxsize=2**16)(_Position.after)


@lru_cache(maxsize=8)
def _start(rules: Rules, first: int) -> _Position:
    return _Position(Game(rules, first=first))


class SalvoState(pyspiel.State):
    """A `Game`, after a chance node for who starts."""

    def __init__(self, game: SalvoGame) -> None:
        super().__init__(game)
        self._is_drawn = game.first != _BY_CHANCE
        self._position = _start(game.rules, max(game.first, 0))

    def view(self, player: int) -> View:
        return self._position.game.view(player)

    def recall(self, player: int) -> str:
        if player == self._position.player:
            return self._position.information_state
        return information_state_string(self.view(player))

    def current_player(self) -> int:
        if not self._is_drawn:
            return _CHANCE
        return _TERMINAL if self._position.player is None else self._position.player

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(0, 0.5), (1, 0.5)]

    def is_terminal(self) -> bool:
        return self._position.winner is not None

    def returns(self) -> list[float]:
        winner = self._position.winner
        return [0.0 if winner is None else 1.0 if winner == seat else -1.0 for seat in (0, 1)]

    def _legal_actions(self, player: int) -> list[int]:
        return self._position.legal_actions

    def _apply_action(self, action: int) -> None:
        rules = self._position.game.rules
        if not self._is_drawn:
            self._position, self._is_drawn = _start(rules, action), True
        elif rules.cells <= _TINY:
            self._position = _remembered_after(self._position, action)
        else:
            self._position = self._position.after(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"Player {action} starts"
        return repr(decode_action(self._position.game.rules, action))

    def __str__(self) -> str:
        # OpenSpiel's best response tells histories apart by this.
        return " ".join(map(str, self.history()))


class _Observer:
    def __init__(self, rules: Rules, *, has_recall: bool) -> None:
        self._has_recall = has_recall
        planes = np.zeros(observation_shape(rules), np.float32)
        self.tensor = None if has_recall else planes.reshape(-1)
        self.dict = {} if has_recall else {"observation": planes}

    def set_from(self, state: SalvoState, player: int) -> None:
        for planes in self.dict.values():
            planes[...] = state.view(player).observation

    def string_from(self, state: SalvoState, player: int) -> str:
        if self._has_recall:
            return state.recall(player)
        return np.packbits(state.view(player).observation).tobytes().hex()


class _StochasticAgent(Protocol):
    def action_probabilities(self, views: Views) -> NDArray[np.floating[Any]]: ...


def tabular_policy(game: SalvoGame, agent: _StochasticAgent) -> Any:
    """What an agent with `action_probabilities` does everywhere, as a `pyspiel.TabularPolicy`."""
    if not hasattr(agent, "action_probabilities"):
        raise ValueError(f"{agent!r:.80} is not an agent with action_probabilities(views).")
    call_hook(agent, "check_rules", game.rules)
    if _seems_too_large(game):
        raise ValueError(
            f"This game has over {_MOST_HISTORIES:,} histories, which is too many for a table. "
            "Try a 2x2 board without sonar or a reposition."
        )
    table, states = {}, [game.new_initial_state()]
    while states:
        state = states.pop()
        states += map(state.child, state.legal_actions())
        if state.is_player_node() and (key := state.information_state_string()) not in table:
            table[key] = _chances(agent, state.view(state.current_player()))
    return pyspiel.TabularPolicy(table)


def _seems_too_large(game: SalvoGame) -> bool:
    """By Knuth's estimate: the product of the numbers of choices along a random path."""
    rng, estimates = np.random.default_rng(0), []
    for _ in range(20):
        state, histories = game.new_initial_state(), 1
        while actions := state.legal_actions():
            histories *= len(actions)
            state.apply_action(rng.choice(actions))
        estimates.append(histories)
    return sum(estimates) > _MOST_HISTORIES * len(estimates)


def _chances(agent: _StochasticAgent, view: View) -> list[tuple[int, float]]:
    rows = np.asarray(agent.action_probabilities(view.as_batch()), np.float64)
    if rows.shape != (shape := (1, view.rules.action_count)):
        raise ValueError(f"action_probabilities must give the shape {shape}, not {rows.shape}.")
    legal = np.flatnonzero(view.action_mask)
    chances = rows[0, legal]
    if chances.min() < 0 or not np.isclose(chances.sum(), 1, atol=1e-4):
        raise ValueError(
            f"The agent's probabilities of the legal actions are {chances}, "
            "but they must be at least 0 and add up to 1."
        )
    return list(zip(legal.tolist(), (chances / chances.sum()).tolist(), strict=True))


def load_game(rules: str | Rules = "salvo", first: int | None = None) -> SalvoGame:
    """`pyspiel.load_game("python_salvo", ...)` with the parameters that stand for `rules`."""
    parameters = _parameters(Rules.of(rules), _BY_CHANCE if first is None else first)
    game: SalvoGame = pyspiel.load_game(_GAME_TYPE.short_name, parameters)
    return game


def information_state_string(view: View) -> str:
    """The key under which OpenSpiel's tabular policies keep what to do in this view."""
    return (
        f"player={view.player} first={view.first} fleet={view.opening_fleet} events={view.events}"
    )


pyspiel.register_game(_GAME_TYPE, SalvoGame)
