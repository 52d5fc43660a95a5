"""PPO on the games of a network against itself. Every advantage and bonus is counted in turns.

The seeker wants each race short, and the hider wants it long. Left alone, they would chase each
other for ever. So both are paid for entropy, and the agent is an average of the weights. The
optimiser is SOAP, since Adam is slow to learn the rare features that make a fleet hard.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from pytorch_optimizer import SOAP
from stable_baselines3.common.utils import set_random_seed
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.distribution import entropy, timing_log_probs
from salvo_gym.agents.neural.network import IMPOSSIBLE, Network
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.games import HIDER, Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.training.exploitation.fleets import list_fleets
from salvo_gym.training.losses import (
    Term,
    belief_loss,
    descend,
    hiding_loss,
    minibatches,
    policy_loss,
    uniform_losses,
)
from salvo_gym.training.running.learner import Learner, shape_of
from salvo_gym.training.running.recipe import Recipe
from salvo_gym.training.sb3.buffer import ATTACK
from salvo_gym.training.sb3.hiding import hiding_labels
from salvo_gym.training.self_play.hard_fleets import HardFleets
from salvo_gym.training.self_play.hunts import hunt_lessons, hunt_loss
from salvo_gym.training.self_play.rollouts import Decisions, Rollout

_AVERAGED_SHARE = 0.1  # The average leans on about this share of the rollouts, the latest ones.
# The network learns to keep its dodge for its last ship. Other players don't, so it must meet some
# that dodge early: with this chance in each turn, about a sixth do.
_EARLY_DODGES = 0.01
_HUNT_WEIGHT = 2  # Weights from 1 to 5 did about equally well on 10x10.


class _Batch(NamedTuple):
    made: Decisions
    targets: Tensor  # What each decision's race came to cost, in hindsight.
    advantages: Tensor


class SelfPlayLearner(Learner):
    def __init__(self, recipe: Recipe, start: Network | None, device: torch.device) -> None:
        assert recipe.self_play is not None
        self.recipe, self._settings, rules = recipe, recipe.self_play, recipe.game_rules
        torch.manual_seed(recipe.seed)
        player = new_network(rules, shape_of(recipe, start))
        if not isinstance(player, PlacementNetwork):
            raise ValueError("Self-play needs a placement network, not towers.")
        if start is not None:
            player.load_state_dict(start.state_dict(), strict=False)
        player.hiding_sharpness.fill_(recipe.hiding.sharpness if recipe.losses.hiding else 0)
        self._player, self.network = player.to(device), deepcopy(player).to(device)
        self._archive = HardFleets(rules)
        # Where the fleets are few, the hider tries them all, and an archive only disturbs it.
        is_large = list_fleets(Rules.of(rules, volley=False)) is None
        self._searches = is_large and self._settings.hard_share > 0
        self.state = nn.ModuleDict(
            {"player": self._player, "average": self.network, "archive": self._archive}
        )
        # One for each kind of decision. Their statistics rebuild quickly, so no run saves them.
        self._optimizers: dict[object, SOAP] = defaultdict(
            lambda: SOAP(self._player.parameters(), betas=(0.9, 0.99), weight_decay=0, eps=1e-7)
        )
        # A dodge or a volley ties the two races together. Otherwise one is enough.
        self.plays_duels = bool(rules.reposition or rules.volley)

    def _seed(self, seed: int) -> None:
        set_random_seed(seed % 2**32)

    def _learn(self, rate: float, share_done: float) -> dict[str, float]:
        self._entropy_scale: float = self._settings.cooling**share_done
        rollout, fleet_costs = self._play()

        history: dict[str, list[float]] = defaultdict(list)
        self._lessons = hunt_lessons(
            self._player, rollout.dodgers, self._settings.hunts, self._temperature
        )
        attacks = self._gae(rollout.attacks, rollout.costs, -1)
        self._update(self._attack_terms, [attacks, *_unscored(rollout.contacts)], rate, history)
        if rollout.timings:
            timings = self._gae(rollout.timings, rollout.costs, 1)
            self._update(self._timing_terms, [timings], rate, history)
        hider_rate = rate * self._settings.hider_rate
        placings = self._monte_carlo(rollout.placings, fleet_costs)
        self._update(self._hiding_terms, [placings], hider_rate, history)
        if rollout.dodges:
            dodges = self._monte_carlo(rollout.dodges, rollout.costs - fleet_costs)
            self._update(self._hiding_terms, [dodges], hider_rate, history)
        if rollout.dodgers and self.recipe.losses.hiding:
            self._forecast_dodges(rollout, rate, history)

        self._average(1 / (1 + _AVERAGED_SHARE * (self.rollouts - 1)))
        history["turns"] = fleet_costs[_joined(rollout.placings).races].tolist()
        return {name: float(np.mean(values)) for name, values in history.items()}

    @property
    def rollouts(self) -> int:
        return (self.games - self._archive.games_played) // self.recipe.ppo.envs

    def _play(self) -> tuple[Rollout, Tensor]:
        """A rollout, and what each race's fleet cost its seeker."""
        settings, archive, count = self._settings, self._archive, self.recipe.ppo.envs
        if self._searches and self.rollouts * count // settings.search_every > archive.searches:
            assert isinstance(self.network, PlacementNetwork)
            self.games += archive.search(self.network)
        seeds = game_seeds(np.random.randint(2**31), count, start=self.games, among="training")
        games = Games(self._player.rules, count, seeds, hide_and_seek=not self.plays_duels)
        hard_races, families = self._place_hard_fleets(games)
        rollout = Rollout(self._player, games, self.recipe.ppo.contact_share, _EARLY_DODGES)
        self._has_won = torch.as_tensor(games.winners[:, None] == np.arange(2)).flatten().float()
        self.steps, self.games = self.steps + int(games.turns.sum()), self.games + count

        if len(families):
            usual = rollout.costs[_joined(rollout.placings).races].mean()
            archive.record(families, rollout.costs[hard_races] - usual)
        # What follows a dodge is mostly luck, so a placing is judged by the forecast at that point.
        forecasts = _forecasts_after_dodges(rollout)
        return rollout, torch.where(forecasts.isnan(), rollout.costs, forecasts)

    def _place_hard_fleets(self, games: Games) -> tuple[Tensor, Tensor]:
        """Give some hiders a fleet from the archive. Return their races, and the families."""
        hiders = [(game, HIDER) for game in range(len(games))]
        hiders += [] if games.solo else [(game, 1 - HIDER) for game in range(len(games))]
        families, fleets = self._archive.draw(len(hiders), self._settings.hard_share)
        for (game, hider), fleet in zip(hiders, fleets, strict=False):
            games.arrange(game, (None, fleet) if hider else (fleet, None))
        races = [2 * game + 1 - hider for game, hider in hiders[: len(fleets)]]
        return torch.tensor(races), families

    def _gae(self, rounds: list[Decisions], costs: Tensor, sign: int) -> _Batch:
        """Generalised advantage estimation, on forecasts of the whole race's cost."""
        following, targets = costs.clone(), []
        for made in reversed(rounds):
            targets.append(following[made.races])
            following[made.races] = made.estimates.lerp(targets[-1], self.recipe.ppo.gae_lambda)
        made, hindsight = _joined(rounds), torch.cat(targets[::-1])
        advantages = sign * (hindsight - made.estimates)
        return _Batch(made, hindsight, advantages - advantages.mean())

    def _monte_carlo(self, rounds: list[Decisions], costs: Tensor) -> _Batch:
        """A placing also earns the entropy bonus of the later ones, so the whole fleet's counts."""
        following, returns = costs.clone(), []
        for made in reversed(rounds):
            returns.append(following[made.races])
            following[made.races] -= self._temperature * made.log_probs
        made, hindsight = _joined(rounds), torch.cat(returns[::-1])
        ships = made.labels
        means = ships.bincount(hindsight) / ships.bincount()
        return _Batch(made, hindsight, hindsight - means[ships])

    def _update(
        self,
        terms_of: Callable[[_Batch], dict[str, Term]],
        parts: Sequence[_Batch],
        rate: float,
        history: dict[str, list[float]],
    ) -> None:
        made = _joined([part.made for part in parts])
        _, targets, advantages = zip(*parts, strict=True)
        columns = [
            x.to(self._player.device) for x in (*made, *map(torch.cat, (targets, advantages)))
        ]
        optimizer = self._optimizers[terms_of]
        optimizer.param_groups[0]["lr"] = rate
        for rows in minibatches(
            len(made.races), self.recipe.ppo.batch_size, self.recipe.ppo.epochs
        ):
            *chosen, target, advantage = (column[rows] for column in columns)
            descend(optimizer, terms_of(_Batch(Decisions(*chosen), target, advantage)), history)

    def _forecast_dodges(
        self, rollout: Rollout, rate: float, history: dict[str, list[float]]
    ) -> None:
        """The hiding loss shows the dodge a good destination that it would seldom have tried."""
        hiding, optimizer = self.recipe.hiding, self._optimizers[hiding_loss]
        labels = hiding_labels(rollout.dodgers, PPOAgent(self._player, greedy=False), hiding.games)
        optimizer.param_groups[0]["lr"] = rate
        for _ in range(hiding.updates):
            batch = labels.sample(hiding.batch_size, self._player.device)
            loss = hiding_loss(self._player.destinations(*batch[:3]), batch.turns, batch.allowed)
            descend(optimizer, {"hiding_loss": Term(self.recipe.losses.hiding, loss)}, history)

    def _attack_terms(self, batch: _Batch) -> dict[str, Term]:
        made, weights, rules = batch.made, self.recipe.losses, self._player.rules
        outputs = self._player(made.observations)
        log_probs = outputs.attacks.masked_fill(~made.allowed, IMPOSSIBLE).log_softmax(1)
        values, is_chosen = self._player.values(outputs), ~batch.targets.isnan()
        assert values.races is not None
        forecasts = made.least_costs - values.races[:, ATTACK]
        from_uniform = uniform_losses(log_probs, made.allowed)
        unfired = rules.actions.shots(made.allowed)
        terms = {
            "policy_loss": Term(1, self._policy_loss(log_probs, batch)),
            "entropy": Term(-self._entropy_bonus, (entropy(log_probs) * is_chosen).mean()),
            "uniform_loss": Term(self._settings.pull, (from_uniform * is_chosen).mean()),
            "belief_loss": Term(weights.belief, belief_loss(outputs.belief, made.labels, unfired)),
            "value_loss": Term(
                weights.value,
                mse_loss(forecasts, batch.targets.where(is_chosen, forecasts.detach())),
            ),
        }
        if rules.sonar:
            contacts = made.observations[:, channel_names(rules).index("enemy_contact")].flatten(1)
            at_contacts = rules.actions.shots(log_probs).masked_fill(contacts == 0, IMPOSSIBLE)
            terms["contact_loss"] = Term(1, -(at_contacts.logsumexp(1) * ~is_chosen).mean())
        if self.plays_duels:
            has_won = self._has_won.to(self._player.device)[made.races]
            terms["win_loss"] = Term(
                weights.win, binary_cross_entropy_with_logits(values.win_logit, has_won)
            )
        if self._lessons is not None:
            # In updates of their own, the hunts would make it forget the rest of the game.
            lessons = self._lessons.sample(len(made.races) // 3 + 1, self._player.device)
            loss = hunt_loss(self._player, lessons, self._entropy_bonus, self._settings.pull)
            terms["hunt_loss"] = Term(_HUNT_WEIGHT, loss)
        return terms

    def _timing_terms(self, batch: _Batch) -> dict[str, Term]:
        move_logits, waste = self._player.defend(batch.made.observations)
        log_probs = timing_log_probs(move_logits, batch.made.allowed)
        error = mse_loss(batch.made.least_costs + waste, batch.targets)
        return {
            "timing_loss": Term(1, self._policy_loss(log_probs, batch)),
            "timing_entropy": Term(-self._entropy_bonus, entropy(log_probs).mean()),
            "value_loss": Term(self.recipe.losses.value, error),
        }

    def _hiding_terms(self, batch: _Batch) -> dict[str, Term]:
        made = batch.made
        log_probs = self._player.destinations(
            made.observations, made.labels, made.allowed
        ).log_probs
        return {
            "hider_loss": Term(1, self._policy_loss(log_probs, batch)),
            "hider_entropy": Term(-self._temperature, entropy(log_probs).mean()),
        }

    def _policy_loss(self, log_probs: Tensor, batch: _Batch) -> Tensor:
        log_ratios = (
            log_probs.gather(1, batch.made.choices[:, None]) - batch.made.log_probs[:, None]
        )
        return policy_loss(log_ratios, batch.advantages[:, None], self.recipe.ppo.clip_range)

    @property
    def _temperature(self) -> float:
        return self._settings.temperature * self._entropy_scale

    @property
    def _entropy_bonus(self) -> float:
        return self.recipe.ppo.entropy * self._entropy_scale

    @torch.no_grad()
    def _average(self, weight: float) -> None:
        for mean, latest in zip(self.network.parameters(), self._player.parameters(), strict=True):
            mean.lerp_(latest, weight)


def _forecasts_after_dodges(rollout: Rollout) -> Tensor:
    """For each race, the seeker's first forecast once a ship has moved; NaN if there was none."""
    forecasts, names = torch.full_like(rollout.costs, torch.nan), rollout.channel_names
    for made in reversed(rollout.attacks if rollout.dodges else []):
        has_moved = made.observations[:, names.index("enemy_has_moved"), 0, 0] > 0
        forecasts[made.races[has_moved]] = made.estimates[has_moved]
    return forecasts


def _unscored(contacts: list[Decisions]) -> list[_Batch]:
    """Shots that the network didn't choose have no target and no advantage."""
    return [
        _Batch(made, torch.full_like(made.estimates, torch.nan), torch.zeros_like(made.estimates))
        for made in contacts
    ]


def _joined(parts: Sequence[Decisions]) -> Decisions:
    return Decisions(*map(torch.cat, zip(*parts, strict=True)))
