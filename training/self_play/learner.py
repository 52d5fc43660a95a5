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
from salvo_gym.agents.neural.distribution import entropy, timing_log_probs
from salvo_gym.agents.neural.network import IMPOSSIBLE, Network
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.agents.neural.shapes import PlacementShape
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.games import HIDER, Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.training.exploitation.fleets import list_fleets
from salvo_gym.training.exploitation.solo import exploit_solo
from salvo_gym.training.learner import Learner, shape_of
from salvo_gym.training.losses import (
    Term,
    belief_loss,
    descend,
    minibatches,
    policy_loss,
    uniform_losses,
)
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.sb3.buffer import ATTACK
from salvo_gym.training.self_play.dodges import dodge_loss
from salvo_gym.training.self_play.hard_fleets import HardFleets
from salvo_gym.training.self_play.hunts import hunt_lessons, hunt_loss
from salvo_gym.training.self_play.rollouts import Decisions, Rollout

_AVERAGED_SHARE = 0.1  # The average leans on about this share of the rollouts, the latest ones.
# The network learns to keep its dodge for its last ship. Other players don't, so it must meet some
# that dodge early: with this chance for each ship, about a third do.
_EARLY_DODGES = 0.1
_STEPS_PER_VALIDATION_GAME = 100  # The budget for finding the gap.
_HUNT_WEIGHT = 2  # Weights from 1 to 5 did about equally well on 10x10.


class _Batch(NamedTuple):
    made: Decisions
    targets: Tensor  # What each decision's race came to cost, in hindsight.
    advantages: Tensor

    def select(self, rows: Tensor, device: torch.device | None = None) -> "_Batch":
        *made, targets, advantages = (x[rows].to(device) for x in (*self.made, *self[1:]))
        return _Batch(Decisions(*made), targets, advantages)


class SelfPlayLearner(Learner):
    def __init__(
        self, recipe: Recipe, start: Network | None, device: torch.device, workers: int = 1
    ) -> None:
        assert recipe.self_play is not None
        if workers > 1:
            raise ValueError("Self-play runs on one process, so it takes no --workers.")
        self.recipe, self._settings, rules = recipe, recipe.self_play, recipe.game_rules
        torch.manual_seed(recipe.seed)
        shape = shape_of(recipe, start)
        if not isinstance(shape, PlacementShape):
            raise ValueError("Self-play needs a placement network, not towers.")
        player = PlacementNetwork(rules, shape)
        if start is not None:
            player.load_state_dict(start.state_dict(), strict=False)
            if player.hunter is not None and getattr(start, "hunter", None) is None:
                player.hunter.load_state_dict(player.seeker.state_dict())
        player.drop_hiding_forecast()  # It dodges by its preference alone.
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

    def validate(self) -> dict[str, float]:
        games = self.recipe.validation.games
        found = exploit_solo(
            PPOAgent(deepcopy(self.network).cpu(), greedy=self.recipe.plays == "greedily"),
            rules=Rules.of(self.recipe.game_rules, volley=False),
            steps=_STEPS_PER_VALIDATION_GAME * games,
            games=games,
            among="validation",
        )
        bounds = {"gap": found.gap, "worst": found.worst, "floor": found.floor}
        return bounds | {"validation": -found.gap, "validation_se": found.gap_se}

    def _seed(self, seed: int) -> None:
        set_random_seed(seed % 2**32)

    def _learn(self, rate: float, share_done: float) -> dict[str, float]:
        self._entropy_scale: float = self._settings.cooling**share_done
        rollout = self._play()

        history: dict[str, list[float]] = defaultdict(list)
        self._lessons = hunt_lessons(
            self._player, rollout.dodgers, self._settings.hunts, self._temperature
        )
        # A dodge starts a new search. The one before it is scored as hide-and-seek, which spares it
        # the luck of the hunt.
        costs = torch.stack([rollout.undodged_costs, rollout.costs])
        attacks = _merged(self._gae(rollout.attacks, costs, -1), *_unscored(rollout.contacts))
        flags = attacks.made.observations[:, :, 0, 0].T.float().to(self._player.device)
        is_hunt = self._player.board.is_hunt(flags).cpu()
        self._update(self._attack_terms, attacks.select(~is_hunt), rate, history)
        if is_hunt.any():
            self._update(self._hunt_terms, attacks.select(is_hunt), rate, history)
        if rollout.timings:
            timings = self._gae(rollout.timings, rollout.costs[None], 1)
            self._update(self._timing_terms, timings, rate, history)
        placings = self._monte_carlo(rollout.placings, rollout.undodged_costs)
        self._update(self._placing_terms, placings, rate * self._settings.hider_rate, history)
        if rollout.dodges:
            self._improve_dodges(_joined(rollout.dodges), rate, history)

        self._average(1 / (1 + _AVERAGED_SHARE * (self.rollouts - 1)))
        history["turns"] = rollout.undodged_costs[_joined(rollout.placings).races].tolist()
        return {name: float(np.mean(values)) for name, values in history.items()}

    @property
    def rollouts(self) -> int:
        return (self.games - self._archive.games_played) // self.recipe.ppo.envs

    def _play(self) -> Rollout:
        settings, archive, count = self._settings, self._archive, self.recipe.ppo.envs
        if self._searches and self.rollouts * count // settings.search_every > archive.searches:
            assert isinstance(self.network, PlacementNetwork)
            self.games += archive.search(self.network)
        seeds = game_seeds(np.random.randint(2**31), count, start=self.games, among="training")
        rules, is_due = self._player.rules, self.rollouts % settings.duel_every == 0
        is_duel = rules.volley or (rules.reposition and is_due)
        games = Games(rules, count, seeds, hide_and_seek=not is_duel)
        hard_races, families = self._place_hard_fleets(games)
        rollout = Rollout(self._player, games, self.recipe.ppo.contact_share, _EARLY_DODGES)
        has_won = torch.as_tensor(games.winners[:, None] == np.arange(2)).flatten().float()
        self._has_won = has_won if is_duel else None
        self.steps, self.games = self.steps + int(games.turns.sum()), self.games + count

        if len(families):
            usual = rollout.undodged_costs[_joined(rollout.placings).races].mean()
            archive.record(families, rollout.undodged_costs[hard_races] - usual)
        return rollout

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
        """Generalised advantage estimation, on forecasts of the whole race's cost.

        If `costs` has two rows, the second is for the decisions after the enemy's dodge.
        """
        following, targets = costs.clone(), []
        for made in reversed(rounds):
            parts = self._has_moved(made) % len(costs), made.races
            targets.append(following[parts])
            following[parts] = made.estimates.lerp(targets[-1], self.recipe.ppo.gae_lambda)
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
        batch: _Batch,
        rate: float,
        history: dict[str, list[float]],
    ) -> None:
        optimizer, ppo = self._optimizers[terms_of], self.recipe.ppo
        optimizer.param_groups[0]["lr"] = rate
        for rows in minibatches(len(batch.targets), ppo.batch_size, ppo.epochs):
            descend(optimizer, terms_of(batch.select(rows, self._player.device)), history)

    def _improve_dodges(
        self, dodges: Decisions, rate: float, history: dict[str, list[float]]
    ) -> None:
        optimizer = self._optimizers[dodge_loss]
        optimizer.param_groups[0]["lr"] = rate
        for _ in range(self.recipe.hiding.updates):
            rows = torch.randint(len(dodges.races), (self.recipe.hiding.batch_size,))
            batch = Decisions(*(column[rows].to(self._player.device) for column in dodges))
            descend(optimizer, {"dodge_loss": Term(1, dodge_loss(self._player, batch))}, history)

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
        if self._has_won is not None:
            has_won = self._has_won.to(self._player.device)[made.races]
            terms["win_loss"] = Term(
                weights.win, binary_cross_entropy_with_logits(values.win_logit, has_won)
            )
        if rules.reposition:
            # A dodge makes earlier pings stale, so a ship that was found is best finished at once.
            hits = (rules.actions.shots(log_probs).exp() * made.labels).sum(1)
            terms["hit_chance"] = Term(
                -self._settings.haste, (hits * (1 - self._has_moved(made))).mean()
            )
        return terms

    def _hunt_terms(self, batch: _Batch) -> dict[str, Term]:
        terms = self._attack_terms(batch)
        if self._lessons is not None:
            lessons = self._lessons.sample(len(batch.targets), self._player.device)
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

    def _placing_terms(self, batch: _Batch) -> dict[str, Term]:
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

    def _has_moved(self, made: Decisions) -> Tensor:
        """1 where the enemy has dodged, and 0 elsewhere."""
        flags = made.observations[:, :, 0, 0].float()
        return (flags @ self._player.board.flags[0].to(flags.device)).long()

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


def _unscored(contacts: list[Decisions]) -> list[_Batch]:
    """Shots that the network didn't choose have no target and no advantage."""
    return [
        _Batch(made, torch.full_like(made.estimates, torch.nan), torch.zeros_like(made.estimates))
        for made in contacts
    ]


def _merged(*parts: _Batch) -> _Batch:
    made, targets, advantages = zip(*parts, strict=True)
    return _Batch(_joined(made), torch.cat(targets), torch.cat(advantages))


def _joined(parts: Sequence[Decisions]) -> Decisions:
    return Decisions(*map(torch.cat, zip(*parts, strict=True)))
