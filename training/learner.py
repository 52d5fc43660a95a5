"""MaskablePPO, with imitation and auxiliary losses in its update."""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.network import NetworkShape, SalvoNetwork, centred
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.training.hiding import HidingLabels, hiding_labels
from salvo_gym.training.labelled_env import LabelledEnv, Labels
from salvo_gym.training.policy import SalvoPolicy
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.sparring import make_opponent, make_partner, mixed_fleets
from salvo_gym.training.vec_env import SalvoVecEnv

_MAX_GRAD_NORM = 1.0
_WARM_UP_ROLLOUTS = 4
_HIDING_ROLLOUTS_KEPT = 16


class Rollout(NamedTuple):
    """A row for each step of each game."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    ships: Tensor
    advice: Tensor
    wins: Tensor


class Learner(MaskablePPO):
    """Follows a recipe one rollout at a time. `num_timesteps` is its place in the schedule."""

    policy: SalvoPolicy

    def __init__(self, recipe: Recipe, shape: NetworkShape, device: torch.device) -> None:
        rules, bfloat16 = recipe.game_rules, has_fast_bfloat16(device)
        self.recipe = recipe
        self._mirror = PPOAgent(SalvoNetwork(rules, shape), greedy=False)
        self._opponent = make_opponent(recipe.opponents, self._mirror, bfloat16=bfloat16)
        self._teacher = (
            make_partner(recipe.imitation.teacher, rules) if recipe.imitation.steps else None
        )
        self._learns_hiding = bool(recipe.losses.hiding and rules.reposition and not recipe.solo)
        self._hiding: deque[HidingLabels] = deque(maxlen=_HIDING_ROLLOUTS_KEPT)
        self.metrics: dict[str, float] = {}
        games = SalvoVecEnv(
            "SalvoSolo-v0" if recipe.solo else "Salvo-v0",
            recipe.ppo.envs,
            rules=rules,
            enemy_fleet_style=mixed_fleets(recipe.fleet_styles),
            **({} if recipe.solo else {"opponent": self._opponent}),
        )
        self._labelled = LabelledEnv(games, recipe.reward)
        super().__init__(
            SalvoPolicy,
            self._labelled,
            n_steps=recipe.ppo.rollout_steps,
            gamma=recipe.ppo.gamma,
            gae_lambda=recipe.ppo.gae_lambda,
            policy_kwargs={
                "rules": rules,
                "network": shape.model_dump(),
                "optimizer_kwargs": {"betas": (0.9, 0.99), "eps": 1e-8, "fused": True},
            },
            seed=recipe.seed,
            device=device,
        )
        self.policy.network.use_bfloat16(bfloat16)
        self.set_logger(Logger(None, []))

    @property
    def is_imitating(self) -> bool:
        return self.num_timesteps < self.recipe.imitation_steps

    def begin(self, steps_done: int) -> None:
        """Start new games, with seeds that no earlier start of this run has used."""
        self.num_timesteps = steps_done
        seed = int(self._seeds(1, start=0)[0])
        self.set_random_seed(seed % 2**32)
        self._labelled.seed(seed)
        if self.policy.network.movable_ships:
            self.policy.network.hiding_sharpness.fill_(self.recipe.hiding.sharpness)

    def learn_one_rollout(self) -> None:
        self._mirror.network.load_state_dict(self.policy.network.state_dict())
        self._labelled.teacher = self._teacher if self.is_imitating else None
        for group in self.policy.optimizer.param_groups:
            group["lr"] = self._scheduled_learning_rate()
        self.learn(self.n_envs * self.n_steps, reset_num_timesteps=False)

    def train(self) -> None:
        labels = self._labelled.take_labels()
        rollout = self._rollout(labels)
        hiding = self._fresh_hiding_labels() if self._learns_hiding else None
        history = defaultdict(list)
        batches = max(len(rollout.actions) // self.recipe.ppo.batch_size, 1)
        for _ in range(self.recipe.ppo.epochs):
            for rows in torch.randperm(len(rollout.actions)).tensor_split(batches):
                terms = self._losses(Rollout(*(column[rows] for column in rollout)))
                if hiding:
                    terms["hiding_loss"] = self.recipe.losses.hiding, self._hiding_loss(hiding)
                self.policy.optimizer.zero_grad()
                torch.stack(
                    [weight * term for weight, term in terms.values() if weight]
                ).sum().backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(
                    self.policy.parameters(), _MAX_GRAD_NORM, foreach=True
                )
                self.policy.optimizer.step()
                for name, (_, term) in terms.items():
                    history[name].append(term.item())
        self.metrics = {name: float(np.mean(values)) for name, values in history.items()}
        self.metrics["learning_rate"] = self.policy.optimizer.param_groups[0]["lr"]
        if self.ep_info_buffer:
            self.metrics["episode_reward"] = float(np.mean([e["r"] for e in self.ep_info_buffer]))

    def _losses(self, batch: Rollout) -> dict[str, tuple[float, Tensor]]:
        """Each term with its weight."""
        weights = self.recipe.losses
        moves = self.policy.moves(batch.observations, batch.masks)
        if self._labelled.teacher is not None:
            # The hiding loss teaches destinations better than a teacher's example does.
            log_probs, entropy = moves.evaluate(
                batch.advice, with_destinations=not self._learns_hiding
            )
            is_legal = batch.masks.gather(1, batch.advice[:, None])[:, 0]
            terms = {
                "imitation_loss": (1.0, -(log_probs * is_legal).mean()),
                "entropy": (0.0, entropy.mean()),
            }
        else:
            log_probs, entropy = moves.evaluate(batch.actions)
            terms = self._ppo_losses(batch, log_probs - batch.log_probs)
            terms["entropy"] = -self.recipe.ppo.entropy, entropy.mean()

        belief, judged = moves.assessment.belief, moves.verdict()
        unfired = batch.masks[:, : batch.ships.shape[1]]
        surprise = binary_cross_entropy_with_logits(belief, batch.ships, reduction="none")
        terms["belief_loss"] = weights.belief, (surprise * unfired).sum() / unfired.sum()
        terms["value_loss"] = weights.value, mse_loss(judged.value, batch.returns)
        if not self.recipe.solo:
            terms["win_loss"] = (
                weights.win,
                binary_cross_entropy_with_logits(judged.win_logit, batch.wins),
            )
        return terms

    def _ppo_losses(self, batch: Rollout, log_ratios: Tensor) -> dict[str, tuple[float, Tensor]]:
        clip, ratios = self.recipe.ppo.clip_range, log_ratios.exp()
        gains = torch.min(
            ratios * batch.advantages, ratios.clamp(1 - clip, 1 + clip) * batch.advantages
        )
        return {
            "policy_loss": (1.0, -gains.mean()),
            "approx_kl": (0.0, (ratios - 1 - log_ratios).mean()),
        }

    def _hiding_loss(self, labels: HidingLabels) -> Tensor:
        rows = np.random.randint(len(labels.ships), size=self.recipe.hiding.batch_size)
        observations, ships, allowed, turns = (self._tensor(column[rows]) for column in labels)
        expected = self.policy.network.hideouts(observations, ships, allowed).turns
        return ((expected - centred(turns, allowed)).square() * allowed).sum() / allowed.sum()

    def _fresh_hiding_labels(self) -> HidingLabels | None:
        assert self._opponent is not None
        seeds = self._seeds(self.recipe.hiding.games, start=1)
        self._hiding.append(hiding_labels(self.recipe.game_rules, self._opponent, seeds))
        labels = HidingLabels(
            *(np.concatenate(column) for column in zip(*self._hiding, strict=True))
        )
        return labels if len(labels.ships) else None

    def _rollout(self, labels: Labels) -> Rollout:
        buffer = self.rollout_buffer
        advantages = (buffer.advantages - buffer.advantages.mean()) / (
            buffer.advantages.std() + 1e-8
        )
        columns = (
            buffer.observations,
            buffer.action_masks.astype(np.bool_),
            buffer.actions[..., 0].astype(np.int64),
            buffer.log_probs,
            advantages,
            buffer.returns,
            labels.ships.astype(np.float32),
            labels.advice,
            self._win_targets(labels.results),
        )
        return Rollout(*(self._tensor(column).flatten(0, 1) for column in columns))

    @torch.no_grad()
    def _win_targets(self, results: np.ndarray) -> np.ndarray:
        """Each game's result; where the rollout ends first, the network's estimate there."""
        ending = self.policy.moves(self._tensor(np.asarray(self._last_obs)), None).verdict()
        chances = ending.win_logit.sigmoid().cpu().numpy()
        targets = np.empty_like(results)
        for step in reversed(range(len(results))):
            targets[step] = chances = np.where(results[step] == 0, chances, results[step] > 0)
        return targets

    def _scheduled_learning_rate(self) -> float:
        """In each phase it warms up briefly, and falls linearly to zero."""
        recipe, switch = self.recipe, self.recipe.imitation_steps
        start, end = (0, switch) if self.is_imitating else (switch, recipe.total_steps)
        peak = recipe.imitation.learning_rate if self.is_imitating else recipe.ppo.learning_rate
        rollouts_done = (self.num_timesteps - start) // (self.n_envs * self.n_steps)
        warmth = min((rollouts_done + 1) / _WARM_UP_ROLLOUTS, 1)
        return peak * warmth * (end - self.num_timesteps) / (end - start)

    def _seeds(self, count: int, start: int) -> np.ndarray:
        series = self.recipe.seed << 32 ^ self.num_timesteps
        return game_seeds(series, count, start=start, among="training")

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where the hardware has it, bfloat16 trains about twice as fast; elsewhere, far slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
