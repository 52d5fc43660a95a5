"""A recipe's schedule, and `SalvoPPO` as a recipe sets it up."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from stable_baselines3.common.logger import Logger

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.shapes import NetworkShape, PlacementShape
from salvo_gym.agents.neural.tower_network import TowerNetwork
from salvo_gym.engine.fleet_styles import FleetStyle
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import make_agent
from salvo_gym.training.old_formats import for_towers
from salvo_gym.training.ppo import SalvoPPO, sb3_keywords
from salvo_gym.training.running.recipe import Recipe
from salvo_gym.training.sb3.policy import SalvoPolicy
from salvo_gym.training.sb3.vec_env import SalvoVecEnv
from salvo_gym.training.sparring import make_opponent, make_partner, mixed_fleets

_WARM_UP_ROLLOUTS = 4


class Learner(ABC):
    """Follows a recipe one rollout at a time, from the weights of `start` or from scratch.

    Attributes:
        network: The agent's weights.
        state: The tensors that a run saves.
        optimizer: That of `state`, if a run is to save its moments too.
        plays_duels: Whether the network learns to forecast who wins.
    """

    recipe: Recipe
    network: Network
    state: torch.nn.Module
    optimizer: torch.optim.Optimizer | None = None
    plays_duels: bool
    steps = games = 0

    def begin(self, steps_done: int = 0, games_done: int = 0) -> None:
        """Start new games, with seeds that no earlier start of this run has used."""
        self.steps, self.games = steps_done, games_done
        self._seed(int(game_seeds(self.recipe.seed << 32 ^ steps_done, 1, among="training")[0]))

    def learn_one_rollout(self, cpu_seconds: float = 0) -> dict[str, float]:
        """Return the figures for the log. `cpu_seconds` is what the run has spent so far."""
        rate = self._learning_rate(cpu_seconds)
        return self._learn(rate, self.share_done(cpu_seconds)) | {"learning_rate": rate}

    @property
    def rollouts(self) -> int:
        return self.steps // self.recipe.rollout_size

    def share_done(self, cpu_seconds: float) -> float:
        """Of the PPO phase: by steps or by the budget of time, whichever is further on."""
        recipe, switch = self.recipe, self.recipe.imitation_steps
        by_steps = (self.steps - switch) / (recipe.total_steps - switch)
        if recipe.ppo.minutes is None or self.steps <= switch:
            return by_steps
        return max(by_steps, min(cpu_seconds / (60 * recipe.ppo.minutes), 1))

    def _learning_rate(self, cpu_seconds: float) -> float:
        """In each phase it warms up briefly, and falls linearly to zero."""
        recipe, switch = self.recipe, self.recipe.imitation_steps
        if self.steps < switch:
            start, rate = 0, recipe.imitation.learning_rate * (1 - self.steps / switch)
        else:
            start, rate = switch, recipe.ppo.learning_rate * (1 - self.share_done(cpu_seconds))
        return rate * min((self.rollouts - start // recipe.rollout_size + 1) / _WARM_UP_ROLLOUTS, 1)

    @abstractmethod
    def _seed(self, seed: int) -> None: ...

    @abstractmethod
    def _learn(self, rate: float, share_done: float) -> dict[str, float]:
        """Play one rollout, count its steps and games, and learn from it."""


class Opposition(NamedTuple):
    """Whom a learner plays, or `None` in solo play; and how the two fleets are chosen."""

    opponent: Agent | None
    fleet_style: FleetStyle | None = None
    enemy_fleet_style: FleetStyle | None = None


class OpponentLearner(Learner):
    """`SalvoPPO` against the recipe's opponents, or against `opposition` instead."""

    def __init__(
        self,
        recipe: Recipe,
        start: Network | None,
        device: torch.device,
        opposition: Opposition | None = None,
    ) -> None:
        if isinstance(start, TowerNetwork) and recipe.reward is None:
            recipe = for_towers(recipe)
        self.recipe, rules, shape = recipe, recipe.game_rules, shape_of(recipe, start)
        self._mirror = PPOAgent(new_network(rules, shape), greedy=False)
        opponent, own_style, enemy_style = opposition or Opposition(
            make_opponent(recipe.opponents, self._mirror), None, mixed_fleets(recipe.fleet_styles)
        )
        self.plays_duels = opponent is not None
        has_teacher = recipe.imitation.steps or recipe.imitation.pull
        self._envs = SalvoVecEnv(
            "Salvo-v0" if self.plays_duels else "SalvoSolo-v0",
            recipe.ppo.envs,
            rules=rules,
            fleet_style=own_style,
            enemy_fleet_style=enemy_style,
            **({"opponent": opponent} if self.plays_duels else {}),
        )
        self.model = SalvoPPO(
            SalvoPolicy,
            self._envs,
            reward=recipe.reward,
            losses=recipe.losses,
            hiding=recipe.hiding,
            contact_share=recipe.ppo.contact_share,
            teacher=make_partner(recipe.imitation.teacher, rules) if has_teacher else None,
            pull=recipe.imitation.pull,
            policy_kwargs={"network": shape.model_dump()},
            seed=recipe.seed,
            device=device,
            **sb3_keywords(recipe.ppo),
        )
        self.model.set_logger(Logger(None, []))
        self.state = self.network = self.model.policy.network
        self.optimizer = self.model.policy.optimizer
        if start is not None:  # It may lack the parts that the recipe adds.
            self.network.load_state_dict(start.state_dict(), strict=False)
        if isinstance(self.network, TowerNetwork):
            self.network.use_bfloat16(_has_fast_bfloat16(device))

    def close(self) -> None:
        self._envs.close()

    def _seed(self, seed: int) -> None:
        self.model.set_random_seed(seed % 2**32)
        self._envs.seed(seed)

    def _learn(self, rate: float, share_done: float) -> dict[str, float]:
        model = self.model
        self._mirror.network.load_state_dict(self.network.state_dict())
        model.is_imitating = self.steps < self.recipe.imitation_steps
        model.lr_schedule = lambda _progress: rate
        model.learn(self.recipe.rollout_size, reset_num_timesteps=False)
        self.steps += self.recipe.rollout_size
        self.games += int(model.rollout_buffer.episode_starts.sum())
        rewards = [episode["r"] for episode in model.ep_info_buffer or ()]
        return model.metrics | ({"episode_reward": sum(rewards) / len(rewards)} if rewards else {})


def starting_network(recipe: Recipe) -> Network | None:
    if recipe.start is None:
        return None
    agent = make_agent(recipe.start, recipe.game_rules)
    if not isinstance(agent, PPOAgent):
        raise ValueError(f"{recipe.start!r} has no weights to start from. It could be the teacher.")
    try:
        return agent.network.for_rules(recipe.game_rules)
    except (
        ValueError
    ) as error:  # Towers can play under placement, but have nothing to learn it with.
        raise ValueError(f"{agent.name} {error}.") from None


def shape_of(recipe: Recipe, start: Network | None) -> NetworkShape:
    """That of the starting weights, to which the recipe can add the parts that start at 0."""
    if start is None:
        return recipe.network
    if isinstance(recipe.network, PlacementShape) and isinstance(start.shape, PlacementShape):
        # With placement units the hider's layers no longer place, so only self-play adds them.
        parts = ["cell_bias"]
        if recipe.self_play and not start.shape.placement_units:
            parts += ["placement_units", "cover_rounds"]
        added = {key: getattr(start.shape, key) or getattr(recipe.network, key) for key in parts}
        return start.shape.model_copy(update=added)
    return start.shape


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Where the hardware has it, towers train about twice as fast in it; elsewhere, far slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())  # noqa: SLF001
