"""MaskablePPO with a reward for each of the game's two races, dense losses, and a teacher.

A rollout is MaskablePPO's own, with `Labeller` as its callback. `train` chooses the steps and the
terms; `losses.py` has each term, `sb3/labeller.py` the rewards, and `sb3/buffer.py` the advantages.
"""

from collections import defaultdict, deque
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from salvo_gym.agents.neural.distribution import Factors, MoveDistribution
from salvo_gym.agents.neural.shapes import TowerShape
from salvo_gym.envs.vector import SalvoVectorEnv
from salvo_gym.players.agent import Agent, learns, prefers_batches
from salvo_gym.players.registry import make_agent
from salvo_gym.players.seat import Seat
from salvo_gym.schema import Section, validated
from salvo_gym.training.losses import (
    MAX_GRAD_NORM,
    History,
    Term,
    belief_loss,
    descend,
    hiding_loss,
    imitation_loss,
    minibatches,
    policy_loss,
    value_loss,
)
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE, RACES, WIN, RaceBuffer, Steps
from salvo_gym.training.sb3.hiding import HidingLabels, hiding_labels
from salvo_gym.training.sb3.labeller import Labeller
from salvo_gym.training.sb3.policy import RacePolicy, SalvoPolicy
from salvo_gym.training.sb3.vec_env import SalvoVecEnv
from salvo_gym.training.settings import PPO, ContactShare, Hiding, Losses, Reward, Weight

_HIDING_ROLLOUTS_KEPT = 16  # The hiding loss draws its labels from this many of the latest.
_SURE_LOG_PROB = -0.1  # A chance of 90%.
_UNUSED_KEYWORDS = {"vf_coef", "clip_range_vf", "target_kl", "normalize_advantage"}


def sb3_keywords(ppo: PPO) -> dict[str, Any]:
    """A recipe's table in MaskablePPO's words. The rate is the mean of the recipe's falling one."""
    return {
        "learning_rate": ppo.learning_rate / 2,
        "n_steps": ppo.rollout_steps,
        "batch_size": ppo.batch_size,
        "n_epochs": ppo.epochs,
        "gamma": ppo.gamma,
        "gae_lambda": ppo.gae_lambda,
        "clip_range": ppo.clip_range,
        "ent_coef": ppo.entropy,
        "max_grad_norm": MAX_GRAD_NORM,
    }


def _refuse_unused(keywords: dict[str, Any]) -> None:
    unused = keywords.keys() & _UNUSED_KEYWORDS
    if unused:
        raise ValueError(f"SalvoPPO has no use for {min(unused)!r}.")


class _PlainKeywords(Section):
    """The limits of the keywords that aren't tables."""

    contact_share: ContactShare
    pull: Weight


class SalvoPPO(MaskablePPO):
    """What `salvo train` runs. It takes `SalvoPolicy` and a `SalvoVecEnv`.

    Args:
        reward, losses, hiding: Keys of a recipe's tables of those names.
        contact_share: The share of the steps with a sonar contact that it learns from.
        teacher: An agent to imitate, or its name. It isn't saved with the model.
        pull: The weight of the imitation loss during PPO.
        keywords: Those of MaskablePPO, with other defaults.

    Attributes:
        is_imitating: While this is set, the policy learns from the teacher instead of by PPO.
        metrics: The mean of each loss in the last update.
    """

    batch_size: int
    policy: RacePolicy
    rollout_buffer: RaceBuffer

    def __init__(
        self,
        policy: type[SalvoPolicy],
        env: VecEnv | None,
        *,
        reward: Reward | dict[str, float] | None = None,
        losses: Losses | dict[str, float] | None = None,
        hiding: Hiding | dict[str, float] | None = None,
        contact_share: float = PPO().contact_share,
        teacher: Agent | str | None = None,
        pull: float = 0.0,
        **keywords: Any,
    ) -> None:
        if policy not in (SalvoPolicy, RacePolicy):
            raise ValueError(f"SalvoPPO trains SalvoPolicy, not {policy!r}.")
        _refuse_unused(keywords)
        self._set_tables(reward, losses, hiding)
        self.contact_share = contact_share
        self.teacher = teacher
        self.pull = pull
        self._teachers_seat: Seat | None = None
        self.is_imitating = False
        self.metrics: dict[str, float] = {}
        self._hiding_labels: deque[HidingLabels] = deque(maxlen=_HIDING_ROLLOUTS_KEPT)
        keywords = sb3_keywords(PPO()) | keywords
        super().__init__(RacePolicy, env, rollout_buffer_class=RaceBuffer, **keywords)  # type: ignore[arg-type]

    @classmethod
    def load(cls, *arguments: Any, **keywords: Any) -> Self:
        """As in Stable-Baselines3, a keyword of the constructor replaces the saved setting."""
        _refuse_unused(keywords)
        return super().load(*arguments, **keywords)

    def _set_tables(self, reward: object, losses: object, hiding: object) -> None:
        self.reward = None if reward is None else validated(Reward, reward, "reward")
        self.losses = validated(Losses, losses or {}, "losses")
        self.hiding = validated(Hiding, hiding or {}, "hiding")

    def _setup_model(self) -> None:
        # `load` stores its keywords as attributes, unchecked, and then calls this.
        self._set_tables(self.reward, self.losses, self.hiding)
        keywords = {"contact_share": self.contact_share, "pull": self.pull}
        validated(_PlainKeywords, keywords, "SalvoPPO")
        super()._setup_model()
        self.policy.separates_races = self.reward is None
        if self.reward is None and isinstance(self.policy.network.shape, TowerShape):
            raise ValueError(
                "Towers estimate one return, so they need a 'reward' table. A recipe that was "
                "written for the first release needs the line 'format = 1'."
            )

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        if self.policy.network.movable_ships:
            self.policy.network.hiding_sharpness.fill_(self.hiding.sharpness)
        self._labeller = Labeller(
            self._envs, self.rollout_buffer, self.reward, self._seated_teacher()
        )
        self._labeller.init_callback(self)
        callbacks = CallbackList([self._labeller, callback])
        callbacks.model = self  # `init_callback` would initialise the user's callback again.
        return super().collect_rollouts(
            env, callbacks, rollout_buffer, n_rollout_steps, use_masking
        )

    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        history: History = defaultdict(list)

        steps = self._without_routine_steps(self.rollout_buffer.steps())
        steps = steps._replace(advantages=_normalised(steps.advantages))
        for rows in minibatches(len(steps.actions), self.batch_size, self.n_epochs):
            self._descend(self._terms(steps.select(rows)), history)
        if self._learns_hiding:
            self._train_hider(history)

        self.metrics = {name: float(np.mean(values)) for name, values in history.items()}
        for name, value in self.metrics.items():
            self.logger.record(f"train/{name}", value)

    def _without_routine_steps(self, steps: Steps) -> Steps:
        """Keep only `contact_share` of the attacks at a sonar contact, which teach little."""
        channel_names = self._envs.channel_names
        if "enemy_contact" not in channel_names or self.contact_share == 1:
            return steps
        contacts = steps.observations[:, channel_names.index("enemy_contact")]
        has_contact = contacts.flatten(1).any(1).bool()
        is_attack = steps.actions < self._envs.rules.actions.attacks
        # A step in which it might have dodged instead is needed for the timing.
        was_sure_to_attack = Factors(*steps.log_probs.T).timing > _SURE_LOG_PROB
        is_routine = has_contact & is_attack & was_sure_to_attack

        keeping_chances = torch.where(is_routine, self.contact_share, 1)
        is_kept = torch.rand_like(keeping_chances) < keeping_chances
        is_kept[0] = True  # So that even the shortest rollout leaves a step.
        return steps._replace(weights=1 / keeping_chances).select(is_kept)

    def _terms(self, batch: Steps) -> dict[str, Term]:
        """Each loss of a minibatch, with its weight."""
        moves = self.policy.moves(batch.observations, batch.masks)
        log_probs, entropies = moves.evaluate(
            batch.actions, with_destinations=not self._learns_hiding
        )
        entropy_weight = 0 if self.is_imitating else -self.ent_coef
        terms = {"entropy": Term(entropy_weight, entropies.total().mean())}
        if not self.is_imitating:
            terms |= self._policy_terms(log_probs, batch)
        if self._active_teacher() is not None:
            terms["imitation_loss"] = self._imitation_term(moves, batch)
        return terms | self._prediction_terms(moves, batch)

    def _policy_terms(self, log_probs: Factors, batch: Steps) -> dict[str, Term]:
        """PPO's clipped objective, with a ratio and an advantage for each decision of a move."""
        defence_advantages = batch.advantages[:, DEFENCE]
        by_decision = Factors(
            attack=batch.advantages[:, ATTACK],
            # A routine step that was kept also stands for the choices not to dodge in the others.
            timing=defence_advantages * batch.weights,
            destination=defence_advantages,
        )
        advantages = torch.stack(by_decision, 1)  # (batch, 3)
        log_ratios = torch.stack(log_probs, 1) - batch.log_probs  # (batch, 3)
        if self._learns_hiding:
            # The hiding loss trains the last decision, on every destination instead of on one.
            advantages = advantages[:, :-1]
            log_ratios = log_ratios[:, :-1]

        clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        return {
            "policy_loss": Term(1, policy_loss(log_ratios, advantages, clip)),
            "approx_kl": Term(0, (log_ratios.exp() - 1 - log_ratios).sum(1).mean()),
        }

    def _imitation_term(self, moves: MoveDistribution, batch: Steps) -> Term:
        # A teacher without chances shows one destination, which teaches less than the hiding loss.
        has_chances = hasattr(self.teacher, "action_probabilities")
        with_destinations = has_chances or not self._learns_hiding
        loss = imitation_loss(moves, batch.teacher, with_destinations=with_destinations)
        return Term(1 if self.is_imitating else self.pull, loss)

    def _prediction_terms(self, moves: MoveDistribution, batch: Steps) -> dict[str, Term]:
        """The belief's loss, and the critics'."""
        is_unfired = self._envs.rules.actions.shots(batch.masks)
        values = self.policy.values(moves)  # (batch, 3), as are the returns.
        win_chances = batch.returns[:, WIN].clamp(0, 1)
        win_error = binary_cross_entropy_with_logits(values[:, WIN], win_chances)
        belief_error = belief_loss(moves.outputs.belief, batch.ships, is_unfired)
        value_error = value_loss(values[:, RACES], batch.returns[:, RACES], batch.weights)
        is_solo = self._envs.opponent is None
        return {
            "belief_loss": Term(self.losses.belief, belief_error),
            "value_loss": Term(self.losses.value, value_error),
            "win_loss": Term(0 if is_solo else self.losses.win, win_error),
        }

    def _train_hider(self, history: History) -> None:
        """Label this rollout's dodges and placings by the opponent's search, and learn them."""
        seeker = self._envs.opponent
        assert seeker is not None
        ship_moves = self._labeller.ship_moves
        if ship_moves:
            self._hiding_labels.append(hiding_labels(ship_moves, seeker, self.hiding.games))
        if not self._hiding_labels:
            return

        recent_labels = HidingLabels.joined(self._hiding_labels)
        network = self.policy.network
        for _ in range(self.hiding.updates):
            batch = recent_labels.sample(self.hiding.batch_size, self.device)
            destinations = network.destinations(batch.observations, batch.ships, batch.allowed)
            loss = hiding_loss(destinations, batch.turns, batch.allowed)
            self._descend({"hiding_loss": Term(self.losses.hiding, loss)}, history)

    def _descend(self, terms: dict[str, Term], history: History) -> None:
        descend(self.policy.optimizer, terms, history, self.max_grad_norm)

    @property
    def _envs(self) -> SalvoVectorEnv:
        env = None if self.env is None else self.env.unwrapped
        if not isinstance(env, SalvoVecEnv):
            raise ValueError("SalvoPPO takes its labels from a SalvoVecEnv, and needs one.")
        if env.has_step_limit:
            raise ValueError("SalvoPPO learns from whole games, so it takes no max_episode_steps.")
        return env.envs

    def _active_teacher(self) -> Agent | None:
        """The teacher, if a loss needs one now."""
        if isinstance(self.teacher, str):
            self.teacher = make_agent(self.teacher, self._envs.rules)
        if not (self.is_imitating or self.pull):
            return None
        if self.teacher is None:
            raise ValueError("'pull' and imitation need a 'teacher'. A saved model keeps none.")
        return self.teacher

    def _seated_teacher(self) -> Seat | None:
        """The seat lasts from one rollout to the next, as games do."""
        teacher = self._active_teacher()
        if teacher is None:
            return None
        if learns(teacher) and not prefers_batches(teacher, "act", "act_batch"):
            raise ValueError("The teacher follows one game at a time, but training plays many.")
        if self._teachers_seat is None or self._teachers_seat.agent is not teacher:
            self._teachers_seat = Seat(teacher, self._envs.rules)
        assert self._last_episode_starts is not None
        # `learn` may have reset the games since the last rollout.
        self._teachers_seat.leave(np.flatnonzero(self._last_episode_starts))
        return self._teachers_seat

    @property
    def _learns_hiding(self) -> bool:
        return bool(self.losses.hiding) and self._envs.opponent is not None

    def _excluded_save_params(self) -> list[str]:
        own = ["teacher", "_teachers_seat", "_labeller", "_hiding_labels"]
        return [*super()._excluded_save_params(), *own]


def _normalised(advantages: Tensor) -> Tensor:
    """With mean 0 and variance 1 in each column."""
    centred = advantages - advantages.mean(0)
    deviations = centred.square().mean(0).sqrt()
    return centred / (deviations + 1e-8)
