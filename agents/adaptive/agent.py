"""The posterior agent, learning its opponent's habits over a match."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.adaptive.habits import PlacementHabit, SpacingHabit
from salvo_gym.agents.adaptive.search_times import SearchTimes
from salvo_gym.agents.posterior.agent import PLAIN_PRIOR, PosteriorAgent
from salvo_gym.agents.posterior.belief import Belief
from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Fleet, decode_fleet
from salvo_gym.engine.kernels.sampling import sample_placements
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import View

# It takes the best hidden of this many uniform fleets. More would make it easier to predict.
FLEETS_CONSIDERED = 32


class AdaptiveAgent(PosteriorAgent):
    """`PosteriorAgent`, which also learns from each game's last view.

    It learns where the opponent puts its ships, whether they touch and where they dodge to, and
    attacks accordingly. It learns where the opponent looks, and places and moves its own ships
    accordingly. `start_match`, or a change of rules, makes it forget.
    """

    _model: "_OpponentModel | None" = None

    def start_match(self, rules: Rules) -> None:
        self._model = _OpponentModel(rules)

    def place_fleet(self, rules: Rules, seed: int) -> Fleet:
        fleets = sample_placements(rules, check_seed(seed), FLEETS_CONSIDERED)
        turns = self._model_for(rules).opening_search.estimate(range(len(rules.fleet)), fleets)
        return decode_fleet(rules, fleets[turns.sum(axis=1).argmax()].tolist())

    def end_game(self, view: View) -> None:
        model = self._model_for(view.rules)
        model.note_searches(view)
        # Under the plain prior, so that a habit can't serve as its own evidence.
        if belief := self._infer(view, PLAIN_PRIOR):
            model.note_fleet(view, belief)

    def _believe(self, view: View) -> Belief | None:
        # A learnt spacing can be refuted in the middle of a game.
        return self._infer(view, self._model_for(view.rules).prior) or super()._believe(view)

    def _turns_gained(
        self, view: View, repositions: NDArray[np.intp], rng: np.random.Generator
    ) -> Reals:
        simulated = super()._turns_gained(view, repositions, rng)
        search = self._model_for(view.rules).search_after_dodge
        ships, placements = view.rules.actions.placement_of(repositions)
        return search.estimate(ships, placements, simulated - simulated.mean())

    def _model_for(self, rules: Rules) -> "_OpponentModel":
        if self._model is None or self._model.rules != rules:
            self._model = _OpponentModel(rules)
        return self._model


class _OpponentModel:
    """All that has been learnt of one opponent."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.prior = PLAIN_PRIOR
        self.opening_search, self.search_after_dodge = SearchTimes(rules), SearchTimes(rules)
        self._spacing = SpacingHabit(rules)
        self._openings, self._hideouts = PlacementHabit(rules), PlacementHabit(rules)

    def note_fleet(self, view: View, belief: Belief) -> None:
        openings, hideouts = belief.history()
        self._spacing.observe(view)
        self._openings.observe(openings, self._spacing.opening_chances)
        if view.enemy_waters.has_moved:
            before, _ = _probes_around_move(view, view.player)
            self._hideouts.observe(hideouts, self._clear_of(before).astype(np.float64))
        self.prior = replace(
            PLAIN_PRIOR,
            spacings=self._spacing.spacings,
            openings=self._openings.odds,
            hideouts=self._hideouts.odds,
        )

    def note_searches(self, view: View) -> None:
        before, after = _probes_around_move(view, 1 - view.player)
        if before:
            self.opening_search.observe(before, self._clear_of([]))
        if after:
            self.search_after_dodge.observe(after, self._clear_of(before))

    def _clear_of(self, probes: list[Event]) -> NDArray[np.bool_]:
        """The placements that none of the shots among `probes` has struck."""
        fired = np.zeros((self.rules.rows, self.rules.cols), np.bool_)
        for probe in probes:
            fired[tuple(probe["cell"])] |= probe["move"] == "fire"
        footprints = footprints_of(self.rules)
        return np.asarray(footprints.on_board & (footprints.sum_under(fired) == 0))


def _probes_around_move(view: View, attacker: int) -> tuple[list[Event], list[Event]]:
    """A player's shots and pings before the other one's reposition, and those after it."""
    before: list[Event] = []
    after: list[Event] = []
    probes = before
    for event in view.events:
        if event["player"] != attacker and event["move"] == "reposition":
            probes = after
        elif event["player"] == attacker and event["move"] in ("fire", "sonar"):
            probes.append(event)
    return before, after
