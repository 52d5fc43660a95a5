"""The solver's strategies as agents."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.fleets import Fleet, encode_fleet
from salvo_gym.engine.games import SEEKER
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.players.policy import OBSERVATIONS, SamplingAgent
from salvo_gym.solver.fleets import FleetList, games_against
from salvo_gym.solver.graph import NO_ACTION, Plan, turns_of
from salvo_gym.solver.keys import history_keys, whole_history_keys


def essential_rules(rules: Rules) -> Rules:
    """Without the options that change neither the fleets nor what a seeker can learn."""
    return Rules.of(rules, placement=False, reposition=False, extra_shot=False)


class PlannedSeeker(SamplingAgent):
    """Seeks as if it had drawn one of several plans, and takes the seeded fleet.

    A move's chance is its share of the weight of the plans that lead to this history. That plays
    exactly as one plan drawn at the start does (Kuhn's theorem). In a duel, a dodge leads to a
    history that no plan has, and it then fires at random.
    """

    policy_inputs = (OBSERVATIONS, "history")

    def __init__(
        self, rules: Rules, listed: FleetList, plans: Sequence[Plan], weights: Sequence[float]
    ) -> None:
        self._rules = essential_rules(rules)
        self._listed = listed
        self._plans = plans
        self._weights = weights

    def check_rules(self, rules: Rules) -> None:
        if essential_rules(rules) != self._rules:
            raise ValueError(f"This agent was solved for {self._rules}, and can't play {rules}.")

    def action_probabilities(self, views: Views) -> NDArray[np.float64]:
        known_keys, attack_weights = self._table
        keys = whole_history_keys(views.history)
        rows = np.searchsorted(known_keys, keys).clip(max=len(known_keys) - 1)
        is_known = known_keys[rows] == keys

        weights = np.zeros(views.action_masks.shape)
        weights[is_known, : self._rules.actions.attacks] = attack_weights[rows[is_known]]
        placing = np.flatnonzero(views.placing)
        if len(placing):
            weights[placing] = self._placing_weights(views.select(placing))
        weights *= views.action_masks
        is_unplanned = ~weights.any(axis=1)
        weights[is_unplanned] = _random_moves(views)[is_unplanned]
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _placing_weights(self, views: Views) -> NDArray[np.float64]:
        return np.eye(views.rules.action_count)[views.seeded_placings]

    @cached_property
    def _table(self) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
        """The sorted keys of the plans' histories, and for each the weight of each attack.

        A history counts once for each fleet that fits it. Those are the same for every plan.
        """
        seeds = np.zeros(len(self._listed), np.uint64)
        starts = games_against(self._rules, self._listed.fleets, seeds)
        keys = []
        actions = []
        weights = []
        for plan, weight in zip(self._plans, self._weights, strict=True):
            games = starts.copy()
            for action_by_fleet in plan.T:
                games.step(action_by_fleet)
            history = games.views(SEEKER).history
            is_move = history.actions != NO_ACTION
            keys_before_moves = history_keys(history)[:, :-1]
            keys.append(keys_before_moves[is_move])
            actions.append(history.actions[is_move])
            weights.append(np.full(is_move.sum(), weight))
        known_keys, rows = np.unique(np.concatenate(keys), return_inverse=True)
        attack_weights = np.zeros((len(known_keys), self._rules.actions.attacks))
        np.add.at(attack_weights, (rows, np.concatenate(actions)), np.concatenate(weights))
        return known_keys, attack_weights


class BestSeeker(PlannedSeeker):
    """The deterministic agent that sinks a mix of fleets in the fewest turns on average.

    Attributes:
        turns: What each of the solver's fleets costs it.
    """

    def __init__(self, rules: Rules, listed: FleetList, plan: Plan) -> None:
        super().__init__(rules, listed, [plan], [1.0])
        self.turns = turns_of(plan)


class PlannedPlayer(PlannedSeeker):
    """A planned seeker that also draws its own fleet from a mix."""

    def __init__(
        self,
        rules: Rules,
        listed: FleetList,
        plans: Sequence[Plan],
        weights: Sequence[float],
        mix: NDArray[np.float64],
    ) -> None:
        super().__init__(rules, listed, plans, weights)
        self._mix = mix
        # Shape (fleets, ships).
        self._placements = np.array([encode_fleet(rules, fleet) for fleet in listed.fleets])

    def place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        """Under `placement=True` it places by moves instead."""
        if rules.placement:
            return None
        number = np.random.default_rng(seed).choice(len(self._mix), p=self._mix)
        return self._listed.fleets[number]

    def _placing_weights(self, views: Views) -> NDArray[np.float64]:
        """Each action gets the chance of the fleets that begin with the ships so far and it."""
        placed = views.placements[:, None]  # Shape (views, 1, ships), with -1 for those to come.
        ship_fits = (placed == self._placements) | (placed < 0)  # Shape (views, fleets, ships).
        rows, fleets = np.nonzero(ship_fits.all(axis=2))
        next_ships = (views.placements >= 0).sum(axis=1)[rows]
        actions = views.rules.actions.place(next_ships, self._placements[fleets, next_ships])
        weights = np.zeros(views.action_masks.shape)
        np.add.at(weights, (rows, actions), self._mix[fleets])
        return weights


def _random_moves(views: Views) -> NDArray[np.bool_]:
    """The legal shots, or every legal move where there is no shot."""
    masks = views.action_masks
    is_shot = np.arange(masks.shape[1]) < views.rules.cells
    may_shoot = views.rules.actions.shots(masks).any(axis=1, keepdims=True)
    return np.asarray(masks & (is_shot | ~may_shoot))
