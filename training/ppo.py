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
from torch.nn.functional import binary_cross_entropy_with_logits

from salvo_gym.agents.neural.shapes import TowerShape
from salvo_gym.envs.vector import SalvoVectorEnv
from salvo_gym.players.agent import Agent, learns, prefers_batches
from salvo_gym.players.registry import make_agent
from salvo_gym.players.seat import Seat
from salvo_gym.schema import Section, validated
from salvo_gym.training.losses import (
    MAX_GRAD_NORM,
    Term,
    belief_loss,
    descend,
    hiding_loss,
    imitation_loss,
    minibatches,
    policy_loss,
    value_loss,
)
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE, WIN, RaceBuffer, Steps
from salvo_gym.training.sb3.hiding import HidingLabels, hiding_labels
from salvo_gym.training.sb3.labeller import Labeller
from salvo_gym.training.sb3.policy import RacePolicy, SalvoPolicy
from salvo_gym.training.sb3.vec_env import SalvoVecEnv
from salvo_gym.training.settings import PPO, ContactShare, Hiding, Losses, Reward, Weight

_HIDING_ROLLOUTS_KEPT = 16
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
    if unused := keywords.keys() & _UNUSED_KEYWORDS:
        raise ValueError(f"SalvoPPO has no use for {min(unused)!r}.")


class _Numbers(Section):
    contact_share: ContactShare
    pull: Weight


class SalvoPPO(MaskablePPO):
    """What `salvo train` runs. It takes `SalvoPolicy` and a `SalvoVecEnv`.

    Args:
        reward, losses, hiding: Keys of a recipe's tables of those names.
        contact_share: How many of the steps that begin with a sonar contact it learns from.
        teacher: An agent to be pulled towards, or its name. It isn't saved with the model.
        pull: The weight of that pull.
        keywords: Those of MaskablePPO, with other defaults.

    Attributes:
        is_imitating: While this is set, the policy learns from the teacher instead of by PPO.
        metrics: The means of the last update.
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
        validated(_Numbers, {"contact_share": self.contact_share, "pull": self.pull}, "SalvoPPO")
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
        both = CallbackList([self._labeller, callback])
        both.model = self  # `init_callback` would initialise the user's callback again.
        return super().collect_rollouts(env, both, rollout_buffer, n_rollout_steps, use_masking)

    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        history: dict[str, list[float]] = defaultdict(list)

        steps = self._steps_to_learn_from()
        for rows in minibatches(len(steps.actions), self.batch_size, self.n_epochs):
            self._descend(self._terms(steps.select(rows)), history)
        if self._learns_hiding and (labels := self._recent_hiding_labels()):
            for _ in range(self.hiding.updates):
                batch = labels.sample(self.hiding.batch_size, self.device)
                found = self.policy.network.destinations(*batch[:3])
                loss = hiding_loss(found, batch.turns, batch.allowed)
                self._descend({"hiding_loss": Term(self.losses.hiding, loss)}, history)

        self.metrics = {name: float(np.mean(values)) for name, values in history.items()}
        for name, value in self.metrics.items():
            self.logger.record(f"train/{name}", value)

    def _steps_to_learn_from(self) -> Steps:
        """Firing at a contact is most of an attack, and teaches little. Most of that is dropped."""
        steps, names = self.rollout_buffer.steps(), self._envs.channel_names
        if "enemy_contact" in names and self.contact_share < 1:
            has_contact = steps.observations[:, names.index("enemy_contact")].flatten(1).any(1)
            was_sure_to_attack = steps.log_probs[:, 1] > -0.1
            is_attack = steps.actions < self._envs.rules.actions.attacks
            is_routine = has_contact.bool() & was_sure_to_attack & is_attack
            shares = torch.where(is_routine, self.contact_share, 1)
            is_kept = torch.rand_like(shares) < shares
            is_kept[0] = True  # However short the rollout is.
            steps = steps._replace(weights=1 / shares).select(is_kept)
        advantages = steps.advantages - steps.advantages.mean(0)
        return steps._replace(advantages=advantages / (advantages.square().mean(0).sqrt() + 1e-8))

    def _terms(self, batch: Steps) -> dict[str, Term]:
        moves, weights = self.policy.moves(batch.observations, batch.masks), self.losses
        # The hiding loss scores every destination at once, where PPO would learn of only one.
        log_probs, entropy = moves.evaluate(
            batch.actions, with_destinations=not self._learns_hiding
        )
        terms = {
            "entropy": Term(0 if self.is_imitating else -self.ent_coef, entropy.total().mean())
        }

        if not self.is_imitating:
            attack, defence = batch.advantages[:, ATTACK], batch.advantages[:, DEFENCE]
            advantages = torch.stack([attack, defence * batch.weights, defence], 1)
            decisions = 2 if self._learns_hiding else 3
            log_ratios = (torch.stack(log_probs, 1) - batch.log_probs)[:, :decisions]
            clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
            terms["policy_loss"] = Term(1, policy_loss(log_ratios, advantages[:, :decisions], clip))
            terms["approx_kl"] = Term(0, (log_ratios.exp() - 1 - log_ratios).sum(1).mean())

        if self._teaching() is not None:
            # One example of a destination teaches less than the hiding loss does.
            is_whole = hasattr(self.teacher, "action_probabilities") or not self._learns_hiding
            loss = imitation_loss(moves, batch.teacher, with_destinations=is_whole)
            terms["imitation_loss"] = Term(1 if self.is_imitating else self.pull, loss)

        unfired = self._envs.rules.actions.shots(batch.masks)
        values, returns = self.policy.values(moves), batch.returns
        win_loss = binary_cross_entropy_with_logits(values[:, WIN], returns[:, WIN].clamp(0, 1))
        return terms | {
            "belief_loss": Term(
                weights.belief, belief_loss(moves.outputs.belief, batch.ships, unfired)
            ),
            "value_loss": Term(
                weights.value, value_loss(values[:, :WIN], returns[:, :WIN], batch.weights)
            ),
            "win_loss": Term(0 if self._envs.opponent is None else weights.win, win_loss),
        }

    def _descend(self, terms: dict[str, Term], history: dict[str, list[float]]) -> None:
        descend(self.policy.optimizer, terms, history, self.max_grad_norm)

    def _recent_hiding_labels(self) -> HidingLabels | None:
        """Let the opponent search for the ships that this rollout moved."""
        seeker = self._envs.opponent
        assert seeker is not None
        if self._labeller.movers:
            found = hiding_labels(self._labeller.movers, seeker, self.hiding.games)
            self._hiding_labels.append(found)
        return HidingLabels.joined(self._hiding_labels) if self._hiding_labels else None

    @property
    def _envs(self) -> SalvoVectorEnv:
        env = self.env and self.env.unwrapped
        if not isinstance(env, SalvoVecEnv):
            raise ValueError("SalvoPPO takes its labels from a SalvoVecEnv, and needs one.")
        if env.has_step_limit:
            raise ValueError("SalvoPPO learns from whole games, so it takes no max_episode_steps.")
        return env.envs

    def _teaching(self) -> Agent | None:
        if isinstance(self.teacher, str):
            self.teacher = make_agent(self.teacher, self._envs.rules)
        if not (self.is_imitating or self.pull):
            return None
        if self.teacher is None:
            raise ValueError("'pull' and imitation need a 'teacher'. A saved model keeps none.")
        return self.teacher

    def _seated_teacher(self) -> Seat | None:
        """The seat lasts from one rollout to the next, as games do."""
        teacher = self._teaching()
        if teacher is None:
            return None
        if learns(teacher) and not prefers_batches(teacher, "act", "act_batch"):
            raise ValueError("The teacher follows one game at a time, but training plays many.")
        if self._teachers_seat is None or self._teachers_seat.agent is not teacher:
            self._teachers_seat = Seat(teacher, self._envs.rules)
        assert self._last_episode_starts is not None
        self._teachers_seat.leave(np.flatnonzero(self._last_episode_starts))  # After any reset.
        return self._teachers_seat

    @property
    def _learns_hiding(self) -> bool:
        return bool(self.losses.hiding) and self._envs.opponent is not None

    def _excluded_save_params(self) -> list[str]:
        own = ["teacher", "_teachers_seat", "_labeller", "_hiding_labels"]
        return [*super()._excluded_save_params(), *own]
