"""Self-play at hide-and-seek, by PPO: play, advantages, losses, update, average.

The seeker wants each episode short, and the hider wants it long. Left alone, they would chase each
other for ever. So both are paid for entropy, and the agent is an average of the weights. The
optimiser is SOAP, since Adam is slow to learn the rare features that make a fleet hard.

Every advantage and bonus is counted in turns. All workers of a run execute this same code, each on
its share of the games, and `Team` keeps their weights equal.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from pytorch_optimizer import SOAP
from stable_baselines3.common.utils import set_random_seed
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from salvo_gym.agents.neural.distribution import entropy
from salvo_gym.agents.neural.network import IMPOSSIBLE, Network
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.agents.neural.shapes import PlacementShape
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import derive_seed, game_seeds
from salvo_gym.training.exploitation.solo import exploit_solo
from salvo_gym.training.learner import Learner, Row, shape_of
from salvo_gym.training.losses import (
    History,
    Term,
    backpropagate,
    belief_loss,
    clip_gradients,
    policy_loss,
    uniform_losses,
)
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.self_play.hard_fleets import HardFleets
from salvo_gym.training.self_play.rollouts import (
    Decisions,
    Rollout,
    joined,
    play,
    selected,
)
from salvo_gym.training.self_play.team import Team

_AVERAGED_SHARE = 0.1  # The average leans on about this share of the rollouts, the latest ones.
_STEPS_PER_VALIDATION_GAME = 100  # The budget for finding the gap.


class Coefficients(NamedTuple):
    """The settings that fall as a run goes on. Bonuses are in turns for each nat of entropy."""

    learning_rate: float
    seeker_bonus: float
    hider_bonus: float


class Batch(NamedTuple):
    decisions: Decisions
    returns: Tensor  # The critic's target for the episode's cost; NaN for a shot at a contact.
    advantages: Tensor

    def select(self, rows: Tensor, device: torch.device | None = None) -> "Batch":
        return Batch(
            selected(self.decisions, rows, device),
            self.returns[rows].to(device),
            self.advantages[rows].to(device),
        )


class SelfPlayLearner(Learner):
    """`player` is the network that plays and learns, and `network` is its average."""

    network: PlacementNetwork
    early_dodges = 0.0  # The chance that a damaged ship is made to dodge.

    def __init__(
        self, recipe: Recipe, start: Network | None, device: torch.device, team: Team | None = None
    ) -> None:
        assert recipe.self_play is not None
        self.recipe = recipe
        self.settings = recipe.self_play
        self.team = team or Team()
        self.player = _starting_player(recipe, start).to(device)
        self.network = deepcopy(self.player)
        self.archive = HardFleets(recipe.game_rules, self.team)
        self.state = nn.ModuleDict(
            {"player": self.player, "average": self.network, "archive": self.archive}
        )
        # A dodge or a volley ties the two players' searches together. Otherwise one is enough.
        self.plays_duels = bool(recipe.game_rules.reposition or recipe.game_rules.volley)
        # One for each kind of decision. Their statistics rebuild quickly, so no run saves them.
        self._optimizers: dict[str, SOAP] = defaultdict(self._new_optimizer)

    def _learn(self, rate: float, share_done: float) -> Row:
        started = time.process_time()
        rate, share_done = self.team.from_leader(rate, share_done)
        cooling = self.settings.cooling**share_done
        coefficients = Coefficients(
            learning_rate=rate,
            seeker_bonus=self.recipe.ppo.entropy * cooling,
            hider_bonus=self.settings.temperature * cooling,
        )
        history: History = defaultdict(list)
        rollout = self._play(history)
        self.improve(rollout, coefficients, history)
        # All workers take the same steps, but unlike processors would round them differently.
        self.team.copy_from_leader(self._weights)
        self._average()
        self.team.count_cpu_seconds(time.process_time() - started)
        return {name: float(np.mean(values)) for name, values in history.items()}

    # Play.

    def _play(self, history: History) -> Rollout:
        ppo = self.recipe.ppo
        if self.settings.hard_share > 0:
            searches_due = self.rollouts * ppo.envs // self.settings.search_every
            self.games += self.archive.search_if_due(self.network, searches_due)

        seeds = game_seeds(np.random.randint(2**31), self.team.share_of(ppo.envs), among="training")
        games = Games(self.player.rules, len(seeds), seeds, hide_and_seek=not self.is_duel_due())
        hard_fleets = self.archive.deal(games, self.settings.hard_share)
        rollout = play(self.player, games, ppo.contact_share, self.early_dodges)
        self.steps += self.team.total(int(games.turns.sum()))
        self.games += ppo.envs

        usual_cost = self.team.mean(rollout.costs[joined(rollout.placings).episodes])
        self.archive.record(hard_fleets.families, rollout.costs[hard_fleets.episodes] - usual_cost)
        history["turns"].append(usual_cost)
        return rollout

    def is_duel_due(self) -> bool:
        return bool(self.player.rules.volley)

    def improve(self, rollout: Rollout, coefficients: Coefficients, history: History) -> None:
        """Update the seeker, and then the hider."""
        attacks = self.attack_batch(rollout, by_hunter=False)
        attack_terms = partial(self.attack_terms, rollout.wins, coefficients)
        self.update("attacks", attack_terms, attacks, coefficients.learning_rate, history)

        placings = self._placing_batch(rollout, coefficients.hider_bonus)
        placing_terms = partial(self._placing_terms, coefficients)
        hider_rate = coefficients.learning_rate * self.settings.hider_rate
        self.update("placings", placing_terms, placings, hider_rate, history)

    # Advantages.

    def attack_batch(self, rollout: Rollout, *, by_hunter: bool) -> Batch:
        """The attacks that the seeker's weights answer for, or those that the hunter's do."""
        chosen = joined(rollout.attacks)
        returns = lambda_returns(rollout.attacks, rollout.costs, self.recipe.ppo.gae_lambda)
        advantages = chosen.forecasts - returns  # The seeker gains by a cost below the forecast.

        # The network didn't choose the shots at contacts, so they have no return or advantage.
        decisions = joined([chosen, *rollout.contacts])
        padding = (0, len(decisions.episodes) - len(returns))
        batch = Batch(
            decisions,
            returns=nn.functional.pad(returns, padding, value=torch.nan),
            advantages=nn.functional.pad(advantages - self.team.mean(advantages), padding),
        )
        return batch.select(self.player.is_for_hunter(decisions.observations) == by_hunter)

    def _placing_batch(self, rollout: Rollout, bonus: float) -> Batch:
        """Monte Carlo returns, with the later ships' entropy bonus, so that a fleet's counts."""
        following = rollout.costs.clone()
        backwards = []
        for placings in reversed(rollout.placings):
            backwards.append(following[placings.episodes])
            following[placings.episodes] -= bonus * placings.log_probs
        returns = torch.cat(backwards[::-1])
        decisions = joined(rollout.placings)
        ships = decisions.labels
        fleet = range(len(self.player.rules.fleet))
        mean_returns = [self.team.mean(returns[ships == ship]) for ship in fleet]
        return Batch(decisions, returns, advantages=returns - torch.tensor(mean_returns)[ships])

    # Losses.

    def attack_terms(
        self, wins: Tensor | None, coefficients: Coefficients, batch: Batch
    ) -> dict[str, Term]:
        decisions = batch.decisions
        weights = self.recipe.losses
        rules = self.player.rules
        attack = self.player.attack(decisions.observations)
        log_probs = attack.logits.masked_fill(~decisions.allowed, IMPOSSIBLE).log_softmax(1)
        shot_log_probs = rules.actions.shots(log_probs)
        is_chosen = ~batch.returns.isnan()

        forecasts = decisions.least_costs - attack.value
        value_loss = mse_loss(forecasts, batch.returns.where(is_chosen, forecasts.detach()))
        uniform_loss = (uniform_losses(log_probs, decisions.allowed) * is_chosen).mean()
        is_unfired = rules.actions.shots(decisions.allowed)
        terms = {
            # PPO's clipped objective, its critic, and its bonus for entropy.
            "policy_loss": Term(1, self.policy_loss(log_probs, batch)),
            "value_loss": Term(weights.value, value_loss),
            "entropy": Term(-coefficients.seeker_bonus, (entropy(log_probs) * is_chosen).mean()),
            # Unlike entropy, this brings back an attack whose chance has fallen to 0.
            "uniform_loss": Term(self.settings.pull, uniform_loss),
            # The hidden ships are labels for the belief, which the attacks' logits follow.
            "belief_loss": Term(
                weights.belief, belief_loss(attack.belief, decisions.labels, is_unfired)
            ),
        }
        if rules.sonar:
            # Teaches the network the shots at contacts, which `play` took for it.
            contacts = decisions.observations[:, channel_names(rules).index("enemy_contact")]
            at_contact = shot_log_probs.masked_fill(contacts.flatten(1) == 0, IMPOSSIBLE)
            terms["contact_loss"] = Term(1, -(at_contact.logsumexp(1) * ~is_chosen).mean())
        if wins is not None:
            # Trains the agent's `win_chance`, which no move depends on.
            win_logit = self.player.win_logit(decisions.observations, attack)
            has_won = wins.to(win_logit.device)[decisions.episodes]
            terms["win_loss"] = Term(
                weights.win, binary_cross_entropy_with_logits(win_logit, has_won)
            )
        return terms | self.further_attack_terms(shot_log_probs, decisions)

    def further_attack_terms(self, shot_log_probs: Tensor, attacks: Decisions) -> dict[str, Term]:
        return {}

    def _placing_terms(self, coefficients: Coefficients, batch: Batch) -> dict[str, Term]:
        placings = batch.decisions
        destinations = self.player.destinations(
            placings.observations, placings.labels, placings.allowed
        )
        return {
            "hider_loss": Term(1, self.policy_loss(destinations.log_probs, batch)),
            "hider_entropy": Term(
                -coefficients.hider_bonus, entropy(destinations.log_probs).mean()
            ),
        }

    def policy_loss(self, log_probs: Tensor, batch: Batch) -> Tensor:
        chosen_log_probs = log_probs.gather(1, batch.decisions.choices[:, None])
        log_ratios = chosen_log_probs - batch.decisions.log_probs[:, None]
        return policy_loss(log_ratios, batch.advantages[:, None], self.recipe.ppo.clip_range)

    # Update.

    def update(
        self,
        kind: str,
        terms_of: Callable[[Batch], dict[str, Term]],
        batch: Batch | None,
        rate: float,
        history: History,
    ) -> None:
        """PPO's epochs. A minibatch has `ppo.batch_size` rows or more, from all the workers."""
        ppo = self.recipe.ppo
        own_rows = 0 if batch is None else len(batch.returns)
        all_rows = self.team.total(own_rows)
        if all_rows == 0:
            return
        minibatches = max(all_rows // ppo.batch_size, 1)
        for _ in range(ppo.epochs):
            for rows in torch.randperm(own_rows).tensor_split(minibatches):
                terms = {}
                if batch is not None and len(rows):
                    terms = terms_of(batch.select(rows, self.player.device))
                self.step_optimizer(kind, terms, len(rows), rate, history)

    def step_optimizer(
        self, kind: str, terms: dict[str, Term], rows: int, rate: float, history: History
    ) -> None:
        """One step of that kind's optimiser. `terms` are means over this worker's `rows`."""
        weights = self._weights
        for weight in weights:
            weight.grad = None
        backpropagate(terms, history)
        self.team.average_gradients(weights, rows)
        clip_gradients(weights)
        optimizer = self._optimizers[kind]
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()

    def _new_optimizer(self) -> SOAP:
        return SOAP(self._weights, betas=(0.9, 0.99), weight_decay=0, eps=1e-7)

    @cached_property
    def _weights(self) -> list[nn.Parameter]:
        return list(self.player.parameters())

    # Average.

    @torch.no_grad()
    def _average(self) -> None:
        step = 1 / (1 + _AVERAGED_SHARE * (self.rollouts - 1))
        for mean, latest in zip(self.network.parameters(), self._weights, strict=True):
            mean.lerp_(latest, step)

    # What a run asks for besides.

    def begin(self, steps_done: int = 0, games_done: int = 0) -> None:
        self.team.copy_from_leader(self.state.state_dict().values())
        steps, games = self.team.from_leader(steps_done, games_done)
        super().begin(int(steps), int(games))

    def _seed(self, seed: int) -> None:
        set_random_seed(derive_seed(seed, self.team.rank) % 2**32)

    def validate(self) -> Row:
        games = self.recipe.validation.games
        found = exploit_solo(
            self.agent(),
            rules=Rules.of(self.recipe.game_rules, volley=False),
            steps=_STEPS_PER_VALIDATION_GAME * games,
            games=games,
            among="validation",
        )
        bounds = {"gap": found.gap, "worst": found.worst, "floor": found.floor}
        return bounds | {"validation": -found.gap, "validation_se": found.gap_se}

    def close(self) -> None:
        self.team.close()

    @property
    def rollouts(self) -> int:
        return (self.games - self.archive.games_played) // self.recipe.ppo.envs

    @property
    def worker_cpu_seconds(self) -> float:
        return self.team.followers_cpu_seconds


def lambda_returns(rounds: list[Decisions], costs: Tensor, gae_lambda: float) -> Tensor:
    """The TD(lambda) estimate of the episode's cost after each decision, in their joined order.

    A cost counts the turns from the game's start, so there are no rewards to add along the way.
    """
    following = costs.clone()  # For each episode, the estimate from its next decision on.
    returns = []
    for decisions in reversed(rounds):
        returns.append(following[decisions.episodes])
        following[decisions.episodes] = decisions.forecasts.lerp(returns[-1], gae_lambda)
    return torch.cat(returns[::-1])


def _starting_player(recipe: Recipe, start: Network | None) -> PlacementNetwork:
    shape = shape_of(recipe, start)
    if not isinstance(shape, PlacementShape):
        raise ValueError("Self-play needs a placement network, not towers.")
    torch.manual_seed(recipe.seed)
    player = PlacementNetwork(recipe.game_rules, shape)
    if isinstance(start, PlacementNetwork):
        player.load_state_dict(start.state_dict(), strict=False)  # It may lack some parts.
        if player.hunter is not None and start.hunter is None:
            player.hunter.load_state_dict(player.seeker.state_dict())
    player.drop_hiding_forecast()  # It dodges by its preference alone.
    return player
