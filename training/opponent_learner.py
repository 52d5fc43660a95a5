"""`SalvoPPO` as a recipe sets it up: against the recipe's opponents, or in solo play."""

import math
from typing import NamedTuple

import torch
from stable_baselines3.common.logger import Logger

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.network import Network
from salvo_gym.arena.evaluation import evaluate
from salvo_gym.engine.fleet_styles import FleetStyle
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import make_agent
from salvo_gym.training.learner import Learner, Row, shape_of
from salvo_gym.training.ppo import SalvoPPO, sb3_keywords
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.sb3.policy import SalvoPolicy
from salvo_gym.training.sb3.vec_env import SalvoVecEnv
from salvo_gym.training.sparring import make_opponent, mixed_fleets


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
        self.recipe = recipe
        rules = recipe.game_rules
        shape = shape_of(recipe, start)
        # The opponent "self": a copy of the network, which is refreshed before each rollout.
        self._mirror = PPOAgent(new_network(rules, shape), greedy=False)
        if opposition is None:
            opposition = Opposition(
                opponent=make_opponent(recipe.opponents, self._mirror),
                enemy_fleet_style=mixed_fleets(recipe.fleet_styles),
            )
        self.plays_duels = opposition.opponent is not None
        self._envs = _environments(recipe, opposition)
        teacher = None
        if recipe.imitation.steps or recipe.imitation.pull:
            teacher = make_agent(recipe.imitation.teacher, rules)
        self.model = SalvoPPO(
            SalvoPolicy,
            self._envs,
            reward=recipe.reward,
            losses=recipe.losses,
            hiding=recipe.hiding,
            contact_share=recipe.ppo.contact_share,
            teacher=teacher,
            pull=recipe.imitation.pull,
            policy_kwargs={"network": shape.model_dump()},
            seed=recipe.seed,
            device=device,
            **sb3_keywords(recipe.ppo),
        )
        self.model.set_logger(Logger(folder=None, output_formats=[]))  # The run keeps its own log.
        self.network = self.model.policy.network
        self.state = self.network
        self.optimizer = self.model.policy.optimizer
        if start is not None:  # It may lack the parts that the recipe adds.
            self.network.load_state_dict(start.state_dict(), strict=False)

    def validate(self) -> Row:
        recipe = self.recipe
        agent = self.agent()
        result = evaluate(
            agent,
            make_opponent(recipe.opponents, agent),
            solo=recipe.solo,
            rules=recipe.game_rules,
            games=recipe.validation.games,
            among="validation",
        )
        if recipe.solo:
            return {"validation": -result.mean_turns, "validation_se": result.mean_turns_se}
        standard_error = math.sqrt(result.win_rate * (1 - result.win_rate) / result.games)
        return {"validation": result.win_rate, "validation_se": standard_error}

    def close(self) -> None:
        self._envs.close()

    def _seed(self, seed: int) -> None:
        self.model.set_random_seed(seed % 2**32)
        self._envs.seed(seed)

    def _learn(self, rate: float, share_done: float) -> Row:
        model = self.model
        self._mirror.network.load_state_dict(self.network.state_dict())
        model.is_imitating = self.steps < self.recipe.imitation_steps
        model.lr_schedule = lambda _progress: rate
        model.learn(self.recipe.rollout_size, reset_num_timesteps=False)
        self.steps += self.recipe.rollout_size
        self.games += int(model.rollout_buffer.episode_starts.sum())

        figures = dict(model.metrics)
        if model.ep_info_buffer:  # The last 100 games.
            rewards = [episode["r"] for episode in model.ep_info_buffer]
            figures["episode_reward"] = sum(rewards) / len(rewards)
        return figures


def _environments(recipe: Recipe, opposition: Opposition) -> SalvoVecEnv:
    keywords = {
        "rules": recipe.game_rules,
        "fleet_style": opposition.fleet_style,
        "enemy_fleet_style": opposition.enemy_fleet_style,
    }
    if opposition.opponent is None:
        return SalvoVecEnv("SalvoSolo-v0", recipe.ppo.envs, **keywords)
    return SalvoVecEnv("Salvo-v0", recipe.ppo.envs, opponent=opposition.opponent, **keywords)
