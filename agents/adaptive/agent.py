"""The posterior agent, learning its opponent's habits over a match."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.adaptive.habits import PlacementHabit, SearchTimes, SpacingHabit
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
    attacks accordingly. It learns where the opponent searches, and places and moves its own ships
    accordingly. `start_match`, or a change of rules, makes it forget.
    """

    _model: "_OpponentModel | None" = None

    def start_match(self, rules: Rules) -> None:
        self._model = _OpponentModel(rules)

    def place_fleet(self, rules: Rules, seed: int) -> Fleet:
        fleets = sample_placements(rules, check_seed(seed), FLEETS_CONSIDERED)
        search = self._model_for(rules).opening_search
        turns = search.estimate(range(len(rules.fleet)), fleets)  # (fleets, ships)
        best_hidden = fleets[turns.sum(axis=1).argmax()]
        return decode_fleet(rules, best_hidden.tolist())

    def end_game(self, view: View) -> None:
        model = self._model_for(view.rules)
        model.note_searches(view)
        # Under the plain prior, so that a habit can't serve as its own evidence.
        belief = self._infer(view, PLAIN_PRIOR)
        if belief is not None:
            model.note_fleet(view, belief)

    def _believe(self, view: View) -> Belief | None:
        belief = self._infer(view, self._model_for(view.rules).prior)
        if belief is None:  # A learnt spacing can be refuted in the middle of a game.
            return super()._believe(view)
        return belief

    def _turns_gained(
        self, view: View, repositions: NDArray[np.intp], rng: np.random.Generator
    ) -> Reals:
        simulated = super()._turns_gained(view, repositions, rng)
        hunt = self._model_for(view.rules).hunt
        ships, placements = view.rules.actions.placement_of(repositions)
        return hunt.estimate(ships, placements, guess=simulated - simulated.mean())

    def _model_for(self, rules: Rules) -> "_OpponentModel":
        if self._model is None or self._model.rules != rules:
            self._model = _OpponentModel(rules)
        return self._model


class _OpponentModel:
    """All that has been learnt of one opponent."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.prior = PLAIN_PRIOR
        self.opening_search = SearchTimes(rules)
        self.hunt = SearchTimes(rules)  # Its search after this player's dodge.
        self._spacing = SpacingHabit(rules)
        self._openings = PlacementHabit(rules)
        self._hideouts = PlacementHabit(rules)

    def note_fleet(self, view: View, belief: Belief) -> None:
        openings, hideouts = belief.history()
        self._spacing.observe(view)
        self._openings.observe(openings, self._spacing.opening_chances)
        if view.enemy_waters.has_moved:
            before, _ = _attacks_around_dodge(view, view.player)
            self._hideouts.observe(hideouts, self._clear_of(before).astype(np.float64))
        self.prior = replace(
            PLAIN_PRIOR,
            spacings=self._spacing.spacings,
            openings=self._openings.odds,
            hideouts=self._hideouts.odds,
        )

    def note_searches(self, view: View) -> None:
        before, after = _attacks_around_dodge(view, 1 - view.player)
        if before:
            self.opening_search.observe(before, self._clear_of([]))
        if after:
            self.hunt.observe(after, self._clear_of(before))

    def _clear_of(self, attacks: list[Event]) -> NDArray[np.bool_]:
        """The placements that none of the shots among `attacks` has struck."""
        fired = np.zeros((self.rules.rows, self.rules.cols), np.bool_)
        for attack in attacks:
            if attack["move"] == "fire":
                fired[tuple(attack["cell"])] = True
        footprints = footprints_of(self.rules)
        return np.asarray(footprints.on_board & (footprints.sum_under(fired) == 0))


def _attacks_around_dodge(view: View, attacker: int) -> tuple[list[Event], list[Event]]:
    """A player's shots and pings before the other one's reposition, and those after it."""
    before: list[Event] = []
    after: list[Event] = []
    attacks = before
    for event in view.events:
        if event["player"] != attacker and event["move"] == "reposition":
            attacks = after
        elif event["player"] == attacker and event["move"] in ("fire", "sonar"):
            attacks.append(event)
    return before, after
