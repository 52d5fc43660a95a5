"""Salvo as an OpenSpiel game, under `placement=True`. Importing this registers `python_salvo`."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

try:
    import pyspiel
except ImportError as error:
    raise ImportError('This needs the extra "openspiel": pip install ".[openspiel]"') from error

from salvo_gym.engine.actions import Reposition, decode_action, encode_action
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.fleets import random_fleet
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import HIDER, SEEKER
from salvo_gym.engine.recall import most_events, most_turns
from salvo_gym.engine.rules import OPTIONS, Rules
from salvo_gym.engine.view import View
from salvo_gym.envs.openspiel_observers import InformationState, Observation
from salvo_gym.envs.openspiel_policies import tabular_policy
from salvo_gym.envs.openspiel_positions import Position, information_state_string, start

__all__ = ["information_state_string", "load_game", "tabular_policy"]

_BY_CHANCE = -1
_CHANCE = int(pyspiel.PlayerId.CHANCE)
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)
_SAMPLE_GAMES = "salvo_gym.agents.posterior:sample_games"  # Agents are a layer above.
_Position = Position  # Its name in the states that the first release serialized.


def _parameters(rules: Rules, first: int, hide_and_seek: bool) -> dict[str, Any]:
    """A parameter has one type, and no list, so three of the options take other forms."""
    fleet = ";".join(map(str, rules.fleet))
    if len(rules.fleet) == 1:
        fleet += ";"  # A lone length would come back from the game's string as a number.
    return {
        **{name: getattr(rules, name) for name in OPTIONS if name != "placement"},
        "fleet": fleet,
        "sonar": bool(rules.sonar),
        "pings": 0 if isinstance(rules.sonar, bool) else rules.sonar,
        "volley": rules.volley is True,
        "shots": 0 if isinstance(rules.volley, bool) else rules.volley,
        "first": first,
        "hide_and_seek": hide_and_seek,
    }


def _rules(parameters: Mapping[str, Any]) -> Rules:
    options = {name: parameters[name] for name in OPTIONS if name != "placement"}
    lengths = re.split(r"[;,\s]+", options["fleet"].strip("[]() ,;"))
    options["fleet"] = [int(length) if length.isdecimal() else length for length in lengths]
    pings = parameters["pings"]
    shots = parameters["shots"]
    if pings and not options["sonar"]:
        raise ValueError(f"pings={pings} needs sonar=True.")
    options["sonar"] = pings or options["sonar"]
    options["volley"] = shots or options["volley"]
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
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_parameters(Rules(), _BY_CHANCE, hide_and_seek=False),
)


class SalvoGame(pyspiel.Game):
    """A duel, in which chance chooses who starts unless `first` does, or hide-and-seek.

    Actions are numbered as in `SalvoEnv`.
    """

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        parameters = {**_GAME_TYPE.parameter_specification, **(parameters or {})}
        rules = _rules(parameters)
        solo = bool(parameters["hide_and_seek"])
        self.rules = rules
        self.hide_and_seek = solo
        first = whole_number("first", parameters["first"], _BY_CHANCE, 1)
        if solo and first == HIDER:
            raise ValueError("Hide-and-seek has no first=1: player 0 takes every turn.")
        self.first = SEEKER if solo else first
        self.start = start(rules, max(first, 0), solo)
        turns = most_turns(rules, solo=solo)
        placing_moves = len(rules.fleet) * (1 if solo else 2)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.action_count,
            max_chance_outcomes=2,
            num_players=2,
            min_utility=-turns if solo else -1,
            max_utility=turns if solo else 1,
            utility_sum=0.0,
            max_game_length=placing_moves + most_events(rules, solo=solo),
        )
        super().__init__(_GAME_TYPE, info, _parameters(rules, first, solo))

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own way restores only the C++ half.
        return SalvoGame, (self.get_parameters(),)

    def new_initial_state(self) -> "SalvoState":
        return SalvoState(self)

    def max_chance_nodes_in_history(self) -> int:
        return int(self.first == _BY_CHANCE)

    def make_py_observer(
        self, kind: Any = None, params: Any = None
    ) -> Observation | InformationState | None:
        """A player's own observation or information state. There is none of any other kind."""
        if isinstance(kind, Mapping):  # Without a kind, C++ passes the parameters first.
            params = kind
            kind = None
        if params:
            raise ValueError(f"Salvo's observers take no parameters, but got {params}.")
        if kind is None:
            return Observation(self.rules)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        if kind.perfect_recall:
            return InformationState(self.rules)
        return Observation(self.rules)


class SalvoState(pyspiel.State):
    """A `Game`, after a chance node for who starts."""

    def __init__(self, game: SalvoGame) -> None:
        super().__init__(game)
        self._is_drawn = game.first != _BY_CHANCE
        self._position = game.start

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.get_game(), self.history())

    def __deepcopy__(self, _memo: object) -> Any:
        return self.clone()

    @property
    def position(self) -> Position:
        return self._position

    def view(self, player: int) -> View:
        return self._position.game.view(player)

    def current_player(self) -> int:
        if not self._is_drawn:
            return _CHANCE
        return _TERMINAL if self._position.player is None else self._position.player

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [] if self._is_drawn else [(0, 0.5), (1, 0.5)]

    def is_terminal(self) -> bool:
        return self._position.player is None

    def returns(self) -> list[float]:
        return self._position.returns.copy()

    def observation_tensor(self, player: int | None = None) -> list[float]:
        # Learners call this at every step, and OpenSpiel's own first observes a new game.
        view = self.view(self.current_player() if player is None else player)
        return list(view.observation.ravel().astype(float).tolist())

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SalvoState":
        """A state that looks the same to `player`, with the enemy's secrets drawn anew."""
        view = self.view(player)
        enemy = 1 - player
        game = self.get_game()
        seed = int(sampler() * 2**53)
        if not self._is_drawn or (game.hide_and_seek and enemy == SEEKER):
            return _replay(game, self.history())
        if view.events:
            guess = Game.of(pkgutil.resolve_name(_SAMPLE_GAMES)(view, 1, seed), 0)
            fleet = guess.opening_fleets[enemy]
            turns = guess.as_batch().history().actions[0]
        else:
            placed = len(self.view(enemy).fleet)
            fleet = random_fleet(view.rules, seed)[:placed]
            turns = []
        fleets = {player: self._position.placed[player], enemy: fleet}
        placers = [HIDER] if game.hide_and_seek else [view.first, 1 - view.first]
        placings = [
            encode_action(view.rules, Reposition(ship, to))
            for seat in placers
            for ship, to in enumerate(fleets[seat])
        ]
        draws = self.history()[: game.max_chance_nodes_in_history()]
        return _replay(game, [*draws, *placings, *turns])

    def _legal_actions(self, player: int) -> list[int]:
        return self._position.legal_actions

    def _apply_action(self, action: int) -> None:
        if self._is_drawn:
            self._position = self._position.after(action)
        else:
            self._position = start(self._position.game.rules, action)
            self._is_drawn = True

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"Player {action} starts"
        return repr(decode_action(self._position.game.rules, action))

    def __str__(self) -> str:
        return self._position.description if self._is_drawn else "Chance draws who starts"


def _replay(game: SalvoGame, history: Iterable[int]) -> SalvoState:
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


def load_game(
    rules: str | Rules = "salvo", first: int | None = None, *, hide_and_seek: bool = False
) -> SalvoGame:
    """`pyspiel.load_game("python_salvo", ...)` with the parameters that stand for these."""
    first = _BY_CHANCE if first is None else first
    return SalvoGame(_parameters(Rules.of(rules), first, hide_and_seek))


pyspiel.register_game(_GAME_TYPE, SalvoGame)
