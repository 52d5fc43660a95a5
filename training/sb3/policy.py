"""Salvo's network as a policy for MaskablePPO."""

import os
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from numpy.typing import ArrayLike
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.checkpoint import save_agent
from salvo_gym.agents.neural.distribution import Factors, MoveDistribution
from salvo_gym.agents.neural.shapes import shape_class
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.rules import Rules
from salvo_gym.players.stored import WEIGHTS
from salvo_gym.schema import validated
from salvo_gym.training.losses import ADAM

# These describe Stable-Baselines3's own networks.
UNUSED_KEYWORDS = (
    "net_arch",
    "activation_fn",
    "ortho_init",
    "normalize_images",
    "features_extractor_class",
    "features_extractor_kwargs",
    "share_features_extractor",
)


class SalvoPolicy(MaskableActorCriticPolicy):
    """The shipped agents' network as a policy for `MaskablePPO` and `SalvoPPO`.

    These go in `policy_kwargs`:
        network: Keys of a recipe's `[network]` table, such as `{"width": 32}`.
        rules: The environment's rules, where a wrapper has replaced its observation space.
    """

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        rules: str | Rules | None = None,
        network: dict[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        unused = keywords.keys() & UNUSED_KEYWORDS
        if unused:
            raise ValueError(
                f"SalvoPolicy has a network of its own, and no use for {min(unused)!r}. "
                "Size it with policy_kwargs={'network': {'width': 32}}."
            )
        self._rules = _checked_rules(observation_space, action_space, rules)
        network = network or {}
        self._shape = validated(shape_class(network), network, "The network")
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = new_network(self._rules, self._shape)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        inherited = super()._get_constructor_parameters()
        used = {key: value for key, value in inherited.items() if key not in UNUSED_KEYWORDS}
        return {**used, "rules": self._rules, "network": self._shape.model_dump()}

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write a checkpoint that plays greedily, and loads by its path without pickle."""
        if Path(folder, WEIGHTS).exists():
            raise ValueError(f"{folder} already holds a checkpoint. Choose another folder.")
        save_agent(PPOAgent(self.network, greedy=True), folder)

    def moves(self, observations: PyTorchObs, masks: ArrayLike | Tensor | None) -> MoveDistribution:
        """The network's outputs, as chances of the legal moves. Without masks, all are legal."""
        assert isinstance(observations, Tensor)
        if observations.is_floating_point() and not _is_binary(observations):
            raise ValueError(
                "SalvoPolicy reads planes of 0 and 1. Give VecNormalize norm_obs=False."
            )
        action_count = self._rules.action_count
        if masks is None:
            masks = torch.ones(observations.shape[0], action_count)
        allowed = masks if isinstance(masks, Tensor) else torch.as_tensor(masks)
        allowed = allowed.reshape(-1, action_count).to(self.device, torch.bool)
        return MoveDistribution(self.network, observations, allowed)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: ArrayLike | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        moves = self.moves(obs, action_masks)
        actions, destination_log_probs = moves.choose(self._draws(obs, deterministic))
        # `choose` has run the hider already, so it isn't run again.
        log_probs, _ = moves.evaluate(actions, with_destinations=False)
        log_probs = log_probs._replace(destination=destination_log_probs)
        return actions, self.values(moves), self._log_probs(log_probs)

    def _predict(  # type: ignore[override]
        self, observation: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        moves = self.moves(observation, action_masks)
        actions, _ = moves.choose(self._draws(observation, deterministic))
        return actions

    def _draws(self, observations: Tensor, deterministic: bool) -> Tensor | None:
        """Shape `(batch, 2)`: a uniform number for each of a move's two steps."""
        if deterministic:
            return None
        return torch.rand(observations.shape[0], 2, device=self.device)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        moves = self.moves(obs, action_masks)
        log_probs, entropy = moves.evaluate(actions, with_destinations=True)
        return self.values(moves), self._log_probs(log_probs), entropy.total()

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self.values(self.moves(obs, None))

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> MaskableDistribution:
        log_probs = self.moves(obs, action_masks).flat_log_probs()
        return self.action_dist.proba_distribution(log_probs)

    def values(self, moves: MoveDistribution) -> Tensor:
        """Shape `(batch, 1)`: the return of the game as a whole."""
        return self.network.values(moves.outputs).game[:, None]

    def _log_probs(self, factors: Factors) -> Tensor:
        return factors.total()


class RacePolicy(SalvoPolicy):
    """`SalvoPolicy` as `SalvoPPO` runs it: values and log-probabilities have three columns."""

    separates_races = True  # Otherwise both races have the value of the game as a whole.

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        if keywords.get("optimizer_class", torch.optim.Adam) is torch.optim.Adam:
            keywords.setdefault("optimizer_kwargs", ADAM)
        super().__init__(*arguments, **keywords)

    def values(self, moves: MoveDistribution) -> Tensor:
        """Shape `(batch, 3)`: the returns of the attack and the defence, and the win's logit."""
        game, win_logit, races = self.network.values(moves.outputs)
        if not self.separates_races:
            return torch.stack([game, game, win_logit], 1)
        assert races is not None
        return torch.cat([races, win_logit[:, None]], 1)

    def _log_probs(self, factors: Factors) -> Tensor:
        return torch.stack(factors, 1)


def fits_spaces(rules: Rules, observations: spaces.Box, actions: spaces.Discrete) -> bool:
    return observation_shape(rules) == observations.shape and rules.action_count == int(actions.n)


def _checked_rules(
    observations: spaces.Box, actions: spaces.Discrete, given: str | Rules | None
) -> Rules:
    """Salvo's own observation space carries its rules. One that a wrapper made doesn't."""
    carried: Rules | None = getattr(observations, "rules", None)
    rules = carried if given is None else Rules.of(given)
    if carried is not None and rules != carried:
        raise ValueError(f"policy_kwargs gives {rules}, but the environment has {carried}.")
    if rules is None or not fits_spaces(rules, observations, actions):
        raise ValueError(
            "SalvoPolicy needs Salvo's own observation, and the environment's rules: "
            "pass policy_kwargs={'rules': env.unwrapped.rules}."
        )
    return rules


def _is_binary(values: Tensor) -> bool:
    return not (values * (1 - values)).any()  # The product is 0 only for 0 and 1.
