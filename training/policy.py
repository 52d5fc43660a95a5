"""Salvo's network, and a plain convolutional extractor, for Stable-Baselines3."""

import os
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.checkpoint import WEIGHTS, save_agent
from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import NetworkShape, SalvoNetwork
from salvo_gym.agents.neural.towers import SUMMARY_SIZE, ConvTower
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.schema import validated


class SalvoPolicy(MaskableActorCriticPolicy):
    """The shipped agents' network as a policy for `MaskablePPO`.

    These go in `policy_kwargs`:
        rules: The environment's rules. A preset is recognised without them.
        network: Keys of a recipe's `[network]` table, such as `{"width": 48}`.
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
        self._rules = _fitting_rules(observation_space, action_space, rules)
        self._shape = validated(NetworkShape, network or {}, "The network")
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = SalvoNetwork(self._rules, self._shape)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"rules": self._rules, "network": self._shape.model_dump()}
        return {**super()._get_constructor_parameters(), **own}

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write a checkpoint that plays greedily, and loads by its path without pickle."""
        if Path(folder, WEIGHTS).exists():
            raise ValueError(f"{folder} already holds a checkpoint. Choose another folder.")
        save_agent(PPOAgent(self.network, greedy=True), folder)

    def moves(self, observations: PyTorchObs, masks: Any) -> MoveDistribution:
        assert isinstance(observations, Tensor)
        shape = (len(observations), self._rules.action_count)
        allowed = torch.ones(shape) if masks is None else torch.as_tensor(masks).reshape(shape)
        return MoveDistribution(self.network, observations, allowed.to(self.device, torch.bool))

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        moves = self.moves(obs, action_masks)
        draws = None if deterministic else torch.rand(len(obs), 2, device=self.device)
        actions, log_probs = moves.choose(draws)
        return actions, moves.verdict().value[:, None], log_probs

    def _predict(  # type: ignore[override]
        self, observation: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        moves = self.moves(obs, action_masks)
        return moves.verdict().value[:, None], *moves.evaluate(actions)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self.moves(obs, None).verdict().value[:, None]

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.moves(obs, action_masks).flat_log_probs())


class BoardExtractor(BaseFeaturesExtractor):
    """Convolutions that keep the grid, for any algorithm: the stock `CnnPolicy` needs 36x36.

    The features are `maps` numbers for each cell, and a summary of the board.
    """

    def __init__(
        self, observation_space: spaces.Box, width: int = 32, depth: int = 4, maps: int = 4
    ) -> None:
        channels, rows, cols = observation_space.shape
        super().__init__(observation_space, maps * rows * cols + SUMMARY_SIZE)
        self.tower = ConvTower(channels, maps, width, depth)
        self.tower.head.reset_parameters()

    def forward(self, observations: Tensor) -> Tensor:
        maps, summary = self.tower(observations)
        return torch.cat([maps.flatten(1), summary], 1)


def _fitting_rules(observations: spaces.Box, actions: spaces.Discrete, rules: Any) -> Rules:
    sizes = observations.shape, int(actions.n)
    for candidate in map(Rules.of, PRESETS if rules is None else [rules]):
        if sizes == (observation_shape(candidate), candidate.action_count):
            return candidate
    raise ValueError(
        "SalvoPolicy needs Salvo's own observation, and the environment's rules: "
        "pass policy_kwargs={'rules': env.unwrapped.rules}."
    )
