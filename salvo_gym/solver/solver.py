"""`Solver`: exact figures, best responses and an equilibrium for one set of small rules."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.errors import real_number, whole_number
from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.games import HIDER, MAX_GAMES, Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent, checked_probabilities, is_plain, learns
from salvo_gym.players.mix import OpponentMix
from salvo_gym.players.policy import (
    OBSERVATIONS,
    Policy,
    PolicyAgent,
    SamplingAgent,
    declared_inputs,
)
from salvo_gym.players.registry import AgentSource, make_agent
from salvo_gym.players.runner import Runner
from salvo_gym.players.seat import Seat
from salvo_gym.solver import confirmation
from salvo_gym.solver.agents import BestSeeker, PlannedPlayer, essential_rules
from salvo_gym.solver.equilibrium import solve
from salvo_gym.solver.expected_turns import HasMemoryError, expected_turns
from salvo_gym.solver.fleets import (
    MOST_LISTED,
    FleetList,
    dealt_fleets,
    games_against,
    hidden_fleets,
    list_fleets,
    placed_games,
    placing_chances,
)
from salvo_gym.solver.graph import SeekerGraph, TooManyEdgesError
from salvo_gym.solver.limits import DEFAULT_STEPS, MOST_CELLS, Limits, NotExactError

_FEWEST_GAMES = 256
_PLACINGS_PER_GAME = 4  # Placing a fleet takes far fewer moves than seeking one.
_OTHER_SEEDS = (1, 2, 3)
_ROUNDING = 1e-9  # A linear programme's weights can be negative by this share of their sum.


class Equilibrium(NamedTuple):
    """A Nash equilibrium of hide-and-seek.

    Attributes:
        value: The turns that a game takes on average.
        mix: The hider's chance of each of the solver's fleets.
        agent: It hides by that mix, and no fleet costs its search more than `value`.
    """

    value: float
    mix: NDArray[np.float64]
    agent: PlannedPlayer


@dataclass
class _Solved:
    """What this process has worked out about some rules."""

    graph: SeekerGraph | None = None
    fewest_edges: int = 0  # The graph is known to have at least this many.
    equilibrium: Equilibrium | None = None


@lru_cache(maxsize=4)
def _solved(_rules: Rules) -> _Solved:
    return _Solved()


class Solver:
    """Hide-and-seek under small rules. Every figure is exact, or else raises `NotExactError`.

    A method that takes an agent takes whatever `make_agent` does, or a plain policy. A mix is a
    weight for each of `fleets`.

    Args:
        rules: A preset's name, or `Rules`.
        placement: Whether agents see the game with `placement=True`, as `Games` has it for
            hide-and-seek. Without it, they can't place by moves.
        games: How many real games confirm an agent that isn't exact by construction.
        steps: A budget, which sets how large a board and how many histories it takes on.
        seconds: The CPU time from now after which it gives up.

    Attributes:
        rules: Those that agents see.
        fleets: Every legal fleet.
    """

    def __init__(
        self,
        rules: str | Rules,
        *,
        placement: bool = True,
        games: int = 4000,
        steps: int = DEFAULT_STEPS,
        seconds: float = math.inf,
    ) -> None:
        self.rules = Rules.of(rules, placement=placement)
        self._games = whole_number("games", games, 1, MAX_GAMES)
        steps = whole_number("steps", steps, 1, 2**63)
        seconds = real_number("seconds", seconds, 0, math.inf)
        self._limits = Limits(steps, seconds)
        listed = list_fleets(essential_rules(self.rules))
        if listed is None or self.rules.cells > MOST_CELLS:
            raise NotExactError(
                f"The solver takes boards of up to {MOST_CELLS} cells and {MOST_LISTED:,} fleets."
            )
        self._listed: FleetList = listed
        self.fleets: tuple[Fleet, ...] = listed.fleets

    def turns(self, agent: AgentSource | Policy) -> NDArray[np.float64]:
        """The turns that the agent takes on average to sink each fleet."""
        return self._over_members(self._agent(agent), self._turns)

    def mix(self, agent: AgentSource | Policy) -> NDArray[np.float64]:
        """The chance that the agent hides each fleet. One that doesn't place has uniform fleets."""
        return self._over_members(self._agent(agent), self._mix)

    def counts(self, fleets: Sequence[Fleet]) -> NDArray[np.int64]:
        """A sample of fleets as a mix: how often each of the solver's comes up in it."""
        return self._listed.counts([check_fleet(self.rules, fleet) for fleet in fleets])

    def best_seeker(self, mix: ArrayLike) -> BestSeeker:
        """The agent that sinks that mix in the fewest turns on average."""
        chances = self._checked_mix(mix)
        return BestSeeker(self.rules, self._listed, self._graph().best_response(chances))

    def floor(self, mix: ArrayLike) -> float:
        """The turns that the mix costs the best seeker."""
        return float(self.best_seeker(mix).turns @ self._checked_mix(mix))

    def gap(self, agent: AgentSource | Policy) -> float:
        """The agent's turns against its hardest fleet, less the floor of its own mix."""
        agent = self._agent(agent)
        worst = float(self.turns(agent).max())
        floor = self.floor(self.mix(agent))
        return max(worst - floor, 0.0)

    def equilibrium(self) -> Equilibrium:
        """A Nash equilibrium, which is worked out once in a process."""
        graph = self._graph()
        solved = _solved(essential_rules(self.rules))
        if solved.equilibrium is None:
            value, mix, plans, weights = solve(self.rules, self._listed, graph, self._limits)
            mix.flags.writeable = False  # Every caller in this process gets the same array.
            agent = PlannedPlayer(self.rules, self._listed, plans, weights, mix)
            solved.equilibrium = Equilibrium(value, mix, agent)
        return solved.equilibrium

    def _agent(self, source: AgentSource | Policy) -> Agent:
        if callable(source) and not hasattr(source, "act"):
            return PolicyAgent(source)
        agent = make_agent(source, self.rules)
        if learns(agent):
            raise NotExactError("The agent learns over a match, so it has no one strategy.")
        return agent

    def _over_members(
        self, agent: Agent, figures_of: Callable[[Agent], NDArray[np.float64]]
    ) -> NDArray[np.float64]:
        """A mixture draws one member for a whole game, so its figures are their weighted mean."""
        if type(agent) is not OpponentMix:
            return figures_of(agent)
        total = np.zeros(len(self.fleets))
        for member, share in zip(agent.members_under(self.rules), agent.shares, strict=True):
            if share > 0:
                total += share * self._over_members(member, figures_of)
        return total

    def _turns(self, agent: Agent) -> NDArray[np.float64]:
        if not hasattr(agent, "action_probabilities"):
            raise NotExactError("The agent has no action_probabilities.")
        inputs = declared_inputs(agent)
        if inputs is None:
            return self._confirmed_turns(agent)
        has_memory = any(name != OBSERVATIONS for name in inputs)
        if not has_memory:
            self._limits.check_charts(self.rules, len(self.fleets))
        return self._expected_turns(agent, has_memory=has_memory)

    def _expected_turns(
        self, agent: Agent, *, has_memory: bool, checks_memory: bool = False
    ) -> NDArray[np.float64]:
        with _match(agent, self.rules):
            return expected_turns(
                agent,
                self.rules,
                self._listed,
                self._limits,
                has_memory=has_memory,
                checks_memory=checks_memory,
            )

    def _confirmed_turns(self, agent: Agent) -> NDArray[np.float64]:
        """Real games meet every fleet first, and the hardest fleet once that is known."""
        self._limits.check_charts(self.rules, len(self.fleets))
        each_fleet = games_against(self.rules, self.fleets, np.zeros(len(self.fleets), np.uint64))

        count = self._confirming_games(agent)
        fleets = np.linspace(0, len(self.fleets), count, endpoint=False).astype(np.int64)
        starts = each_fleet.copy(fleets, seed=2)
        search = confirmation.confirm_search(agent, starts, self._limits)
        has_memory = search.has_memory
        try:
            turns = self._expected_turns(agent, has_memory=has_memory, checks_memory=not has_memory)
        except HasMemoryError:
            has_memory = True
            turns = self._expected_turns(agent, has_memory=True)
        confirmation.confirm_turns(search, starts, turns[fleets])

        starts = each_fleet.copy(np.full(count, turns.argmax()), seed=3)
        hardest_search = confirmation.confirm_search(agent, starts, self._limits)
        if hardest_search.has_memory and not has_memory:
            raise HasMemoryError
        confirmation.confirm_turns(hardest_search, starts, turns.max())
        return turns

    def _mix(self, agent: Agent) -> NDArray[np.float64]:
        """Real games come first, to show whether it places at all, and then confirm its chances."""
        count = self._confirming_games(agent)
        seeds = game_seeds(0, count * _PLACINGS_PER_GAME, among="training")
        placed: list[Fleet] = []
        illegal_moves = 0
        for games in placed_games(agent, self.rules, seeds):
            self._limits.check_time()
            placed += hidden_fleets(games)
            illegal_moves += games.illegal_actions.sum()
        # A policy gets the dealt fleet only by a dead end, and the chance of that is known.
        is_policy = self.rules.placement and type(agent) is PolicyAgent
        if not is_policy and placed == dealt_fleets(self.rules, seeds):
            return np.full(len(self.fleets), 1 / len(self.fleets))

        openings = Games(self.rules, count, seeds[:count], hide_and_seek=True)
        with _match(agent, openings.rules):
            if _gives_whole_fleets(agent, openings):
                raise NotExactError(
                    "The agent chooses its fleets by place_fleet, which has no chances."
                )
            if not hasattr(agent, "action_probabilities"):
                raise NotExactError("The agent has no action_probabilities.")
            if illegal_moves:
                raise NotExactError("The agent makes illegal placing moves.")
            mix = _placing_chances_in_any_game(agent, openings)
        confirmation.confirm_fleets(self._listed.counts(placed), mix)
        return mix

    def _confirming_games(self, agent: Agent) -> int:
        if declared_inputs(agent) is not None:
            return _FEWEST_GAMES
        # An agent without act_batch takes many times as long for a game.
        games = self._games // 4 if is_plain(agent) else self._games
        return max(games, _FEWEST_GAMES)

    def _graph(self) -> SeekerGraph:
        rules = essential_rules(self.rules)
        self._limits.check_graph(rules, len(self.fleets))
        solved = _solved(rules)
        # What an earlier call found must not change what this budget allows.
        if solved.fewest_edges > self._limits.most_edges:
            raise TooManyEdgesError(self._limits.most_edges)
        if solved.graph is None:
            try:
                solved.graph = SeekerGraph(rules, self._listed, self._limits)
            except TooManyEdgesError:
                solved.fewest_edges = self._limits.most_edges + 1
                raise
            solved.fewest_edges = solved.graph.edge_count
        return solved.graph

    def _checked_mix(self, mix: ArrayLike) -> NDArray[np.float64]:
        weights = np.asarray(mix, np.float64)
        is_shaped = weights.shape == (len(self.fleets),)
        total = weights.sum()
        if not is_shaped or not 0 < total < np.inf or weights.min() < -_ROUNDING * total:
            raise ValueError(
                f"A mix must be {len(self.fleets)} weights, one for each fleet, none negative and "
                f"not all 0, not {mix!r:.80}."
            )
        weights = weights.clip(min=0)
        return np.asarray(weights / weights.sum())


def _match(agent: Agent, rules: Rules) -> Runner:
    """The context in which an agent is asked anything, since its `start_match` may set it up."""
    return Runner(rules, (agent, None))


def _gives_whole_fleets(agent: Agent, openings: Games) -> bool:
    """Whether its `place_fleet` gives a fleet in any of those games."""
    seat = Seat(agent, openings.rules)
    indices = np.arange(len(openings))
    return any(seat.fleets(openings.views(HIDER), indices, openings.seeds, overlaps=True))


def _placing_chances_in_any_game(agent: Agent, openings: Games) -> NDArray[np.float64]:
    """The chance of each fleet, which must not depend on the game's seed."""
    mix = placing_chances(agent, openings.rules)
    first_moves = checked_probabilities(agent, openings.views())
    other_mixes = np.array([placing_chances(agent, openings.rules, seed) for seed in _OTHER_SEEDS])
    if confirmation.differ(first_moves, first_moves[0]) or confirmation.differ(other_mixes, mix):
        raise NotExactError("The agent's chances of placing differ from game to game.")
    return mix


class NashAgent(SamplingAgent):
    """`nash`: plays the equilibrium of hide-and-seek under any rules that can be solved."""

    policy_inputs = PlannedPlayer.policy_inputs

    def __init__(self) -> None:
        self._players: dict[Rules, PlannedPlayer] = {}

    def check_rules(self, rules: Rules) -> None:
        self._player(rules)

    def action_probabilities(self, views: Views) -> NDArray[np.float64]:
        return self._player(views.rules).action_probabilities(views)

    def place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        return self._player(rules).place_fleet(rules, seed)

    def _player(self, rules: Rules) -> PlannedPlayer:
        if rules not in self._players:
            try:
                self._players[rules] = Solver(rules).equilibrium().agent
            except ValueError as error:
                raise ValueError(f"nash can't play {rules}. {error} Try the rules 3x4.") from None
        return self._players[rules]
