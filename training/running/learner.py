"""`SalvoPPO` as a recipe sets it up, and the recipe's schedule."""

import torch
from stable_baselines3.common.logger import Logger

from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.shapes import NetworkShape, PlacementShape
from salvo_gym.agents.neural.tower_network import TowerNetwork
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.players.registry import make_agent
from salvo_gym.training.ppo import SalvoPPO
from salvo_gym.training.running.memory import check_memory
from salvo_gym.training.running.recipe import Recipe
from salvo_gym.training.sb3.policy import SalvoPolicy
from salvo_gym.training.sb3.vec_env import SalvoVecEnv
from salvo_gym.training.sparring import make_opponent, make_partner, mixed_fleets

_WARM_UP_ROLLOUTS = 4


class Learner:
    """Follows a recipe one rollout at a time, from the weights of `start` or from scratch."""

    def __init__(self, recipe: Recipe, start: Network | None, device: torch.device) -> None:
        if isinstance(start, TowerNetwork) and recipe.reward is None:
            recipe = recipe.for_towers()
        check_memory(recipe)
        rules, ppo, shape = recipe.game_rules, recipe.ppo, _shape(recipe, start)
        self.recipe = recipe
        self._mirror = PPOAgent(new_network(rules, shape), greedy=False)
        opponent = make_opponent(recipe.opponents, self._mirror)
        has_teacher = recipe.imitation.steps or recipe.imitation.pull
        self._games = SalvoVecEnv(
            "SalvoSolo-v0" if recipe.solo else "Salvo-v0",
            ppo.envs,
            rules=rules,
            enemy_fleet_style=mixed_fleets(recipe.fleet_styles),
            **({} if recipe.solo else {"opponent": opponent}),
        )
        self.model = SalvoPPO(
            SalvoPolicy,
            self._games,
            reward=recipe.reward,
            losses=recipe.losses,
            hiding=recipe.hiding,
            contact_share=ppo.contact_share,
            teacher=make_partner(recipe.imitation.teacher, rules) if has_teacher else None,
            pull=recipe.imitation.pull,
            n_steps=ppo.rollout_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            ent_coef=ppo.entropy,
            policy_kwargs={"network": shape.model_dump()},
            seed=recipe.seed,
            device=device,
        )
        self.model.set_logger(Logger(None, []))
        self.network = self.model.policy.network
        if start is not None:  # Only a cell bias can be missing, and it starts at 0.
            self.network.load_state_dict(start.state_dict(), strict=False)
        if isinstance(self.network, TowerNetwork):
            self.network.use_bfloat16(_has_fast_bfloat16(device))

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def begin(self, steps_done: int) -> None:
        """Start new games, with seeds that no earlier start of this run has used."""
        self.model.num_timesteps = steps_done
        seed = int(game_seeds(self.recipe.seed << 32 ^ steps_done, 1, among="training")[0])
        self.model.set_random_seed(seed % 2**32)
        self._games.seed(seed)

    def learn_one_rollout(self, cpu_seconds: float = 0) -> dict[str, float]:
        """Return the figures for the log. `cpu_seconds` is what the run has spent so far."""
        model, rate = self.model, self._learning_rate(cpu_seconds)
        self._mirror.network.load_state_dict(self.network.state_dict())
        model.is_imitating = self.steps < self.recipe.imitation_steps
        model.lr_schedule = lambda _progress: rate
        model.learn(self.recipe.rollout_size, reset_num_timesteps=False)
        metrics = model.metrics | {"learning_rate": rate}
        if episodes := model.ep_info_buffer:
            metrics["episode_reward"] = sum(episode["r"] for episode in episodes) / len(episodes)
        return metrics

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
        return rate * min(((self.steps - start) // recipe.rollout_size + 1) / _WARM_UP_ROLLOUTS, 1)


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


def _shape(recipe: Recipe, start: Network | None) -> NetworkShape:
    """That of the starting weights, to which the recipe can add a cell bias."""
    if start is None:
        return recipe.network
    wants_bias = isinstance(recipe.network, PlacementShape) and recipe.network.cell_bias
    if wants_bias and isinstance(start.shape, PlacementShape):
        return start.shape.model_copy(update={"cell_bias": True})
    return start.shape


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Where the hardware has it, towers train about twice as fast in it; elsewhere, far slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())  # noqa: SLF001
