"""What self-play adds under rules with a reposition: when to dodge, where to, and the hunt after.

The fleet and the search before a dodge are learned as hide-and-seek, in `learner.py`.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from salvo_gym.agents.neural.distribution import entropy, timing_log_probs
from salvo_gym.training.losses import History, Term
from salvo_gym.training.self_play.dodge_loss import dodge_loss
from salvo_gym.training.self_play.hunt_loss import HuntMoves, hunt_loss, simulate_hunts
from salvo_gym.training.self_play.learner import (
    Batch,
    Coefficients,
    SelfPlayLearner,
    lambda_returns,
)
from salvo_gym.training.self_play.rollouts import (
    Decisions,
    Rollout,
    is_after_dodge,
    joined,
    selected,
)

_HUNT_WEIGHT = 2


class DodgingLearner(SelfPlayLearner):
    # The network learns to keep its dodge for its last ship. Other players don't, so it must meet
    # some that dodge early. With this chance for each ship, about a third of them do.
    early_dodges = 0.1

    def is_duel_due(self) -> bool:
        return super().is_duel_due() or self.rollouts % self.settings.duel_every == 0

    def improve(self, rollout: Rollout, coefficients: Coefficients, history: History) -> None:
        super().improve(rollout, coefficients, history)
        if rollout.wins is not None:  # Nobody dodges in hide-and-seek.
            self._improve_hunter(rollout, coefficients, history)
            self._improve_timing(rollout, coefficients, history)
            self._improve_dodges(rollout, coefficients, history)

    def further_attack_terms(self, shot_log_probs: Tensor, attacks: Decisions) -> dict[str, Term]:
        """A dodge makes earlier pings stale, so until then a ship is best finished at once."""
        hit_chances = (shot_log_probs.exp() * attacks.labels).sum(1)
        before_dodge = (hit_chances * ~is_after_dodge(attacks.episodes)).mean()
        return {"hit_chance": Term(-self.settings.haste, before_dodge)}

    def _improve_hunter(
        self, rollout: Rollout, coefficients: Coefficients, history: History
    ) -> None:
        positions = self.team.share_of(self.settings.hunts)
        moves = simulate_hunts(self.player, rollout.dodgers, positions, coefficients.hider_bonus)
        terms = partial(self._hunter_terms, rollout.wins, moves, coefficients)
        attacks = self.attack_batch(rollout, by_hunter=True)
        self.update("hunts", terms, attacks, coefficients.learning_rate, history)

    def _hunter_terms(
        self, wins: Tensor | None, moves: HuntMoves | None, coefficients: Coefficients, batch: Batch
    ) -> dict[str, Term]:
        """The seeker's losses on the real hunts, and the hunt loss on as many simulated moves."""
        terms = self.attack_terms(wins, coefficients, batch)
        if moves is not None:
            drawn = moves.sample(len(batch.returns), self.player.device)
            loss = hunt_loss(self.player, drawn, coefficients.seeker_bonus, self.settings.pull)
            terms["hunt_loss"] = Term(_HUNT_WEIGHT, loss)
        return terms

    def _improve_timing(
        self, rollout: Rollout, coefficients: Coefficients, history: History
    ) -> None:
        batch = None
        if rollout.timings:
            timings = joined(rollout.timings)
            returns = lambda_returns(rollout.timings, rollout.costs, self.recipe.ppo.gae_lambda)
            # The hider gains by a cost above the forecast.
            batch = Batch(timings, returns, advantages=returns - timings.forecasts)
        # Every worker takes part in a mean, even one whose ships never had room to move.
        mean_advantage = self.team.mean(batch.advantages if batch else torch.zeros(0))
        if batch:
            batch.advantages.sub_(mean_advantage)
        terms = partial(self._timing_terms, coefficients)
        self.update("timings", terms, batch, coefficients.learning_rate, history)

    def _timing_terms(self, coefficients: Coefficients, batch: Batch) -> dict[str, Term]:
        timings = batch.decisions
        move_logits, wasted_turns = self.player.defend(timings.observations)
        log_probs = timing_log_probs(move_logits, timings.allowed)
        value_loss = mse_loss(timings.least_costs + wasted_turns, batch.returns)
        return {
            "timing_loss": Term(1, self.policy_loss(log_probs, batch)),
            "timing_entropy": Term(-coefficients.seeker_bonus, entropy(log_probs).mean()),
            "timing_value_loss": Term(self.recipe.losses.value, value_loss),
        }

    def _improve_dodges(
        self, rollout: Rollout, coefficients: Coefficients, history: History
    ) -> None:
        if self.team.total(len(rollout.dodges)) == 0:
            return
        hiding = self.recipe.hiding
        size = self.team.share_of(hiding.batch_size) if rollout.dodges else 0
        for _ in range(hiding.updates):
            terms = {}
            if size:
                dodges = joined(rollout.dodges)
                rows = torch.randint(len(dodges.episodes), (size,))
                drawn = selected(dodges, rows, self.player.device)
                terms["dodge_loss"] = Term(1, dodge_loss(self.player, drawn))
            self.step_optimizer("dodges", terms, size, coefficients.learning_rate, history)
