"""What a run asks of a learner, and the schedule and the starting weights that learners share."""

from abc import ABC, abstractmethod

import torch

from salvo_gym.agents.neural.agent import DuelPPOAgent, PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.shapes import NetworkShape, PlacementShape
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.players.registry import make_agent
from salvo_gym.training.recipe import Recipe

Row = dict[str, float]  # Figures by name, as in a row of a run's log.

_WARM_UP_ROLLOUTS = 4


class Learner(ABC):
    """Follows a recipe one rollout at a time, from starting weights or from scratch.

    A run constructs it, loads any saved tensors into `state`, and calls `begin`. It then calls
    `learn_one_rollout` until `share_done` is 1, `validate` now and then, and last of all `close`.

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
    steps = 0
    games = 0

    def begin(self, steps_done: int = 0, games_done: int = 0) -> None:
        """Start new games, with seeds that no earlier start of this run has used."""
        self.steps = steps_done
        self.games = games_done
        series = (self.recipe.seed << 32) ^ steps_done
        (first_seed,) = game_seeds(series, 1, among="training")
        self._seed(int(first_seed))

    def learn_one_rollout(self, cpu_seconds: float = 0) -> Row:
        """Return the figures for the log. `cpu_seconds` is what the run has spent so far."""
        rate = self._learning_rate(cpu_seconds)
        figures = self._learn(rate, self.share_done(cpu_seconds))
        return figures | {"learning_rate": rate}

    @abstractmethod
    def validate(self) -> Row:
        """Measure the agent on validation seeds.

        The row has a score as `validation`, where higher is better, and its standard error as
        `validation_se`.
        """

    def close(self) -> None:  # noqa: B027 - only some learners hold threads or processes
        """Stop the threads and the processes that this learner started."""

    def agent(self) -> PPOAgent:
        """A copy of the weights as users will run them, on the processor."""
        # A run saves by the clock, so a copy must not draw from the generator that training uses.
        with torch.random.fork_rng(devices=[]):
            network = new_network(self.network.rules, self.network.shape)
        network.load_state_dict(self.network.state_dict())
        kind = DuelPPOAgent if self.plays_duels else PPOAgent
        return kind(network, greedy=self.recipe.plays == "greedily")

    @property
    def worker_cpu_seconds(self) -> float:
        """The CPU time that this learner's own processes have used since it was constructed."""
        return 0.0

    @property
    def rollouts(self) -> int:
        return self.steps // self.recipe.rollout_size

    def share_done(self, cpu_seconds: float) -> float:
        """Of the PPO phase: by steps or by the budget of time, whichever is further on."""
        recipe = self.recipe
        ppo_steps = self.steps - recipe.imitation_steps
        by_steps = ppo_steps / (recipe.total_steps - recipe.imitation_steps)
        if recipe.ppo.minutes is None or ppo_steps <= 0:
            return by_steps
        by_time = min(cpu_seconds / (60 * recipe.ppo.minutes), 1)
        return max(by_steps, by_time)

    def _learning_rate(self, cpu_seconds: float) -> float:
        """In each phase it warms up briefly, and falls linearly to zero."""
        recipe = self.recipe
        if self.steps < recipe.imitation_steps:
            rate = recipe.imitation.learning_rate * (1 - self.steps / recipe.imitation_steps)
            rollouts_in_phase = self.rollouts
        else:
            rate = recipe.ppo.learning_rate * (1 - self.share_done(cpu_seconds))
            rollouts_in_phase = self.rollouts - recipe.imitation_steps // recipe.rollout_size
        warm_up = min((rollouts_in_phase + 1) / _WARM_UP_ROLLOUTS, 1)
        return rate * warm_up

    @abstractmethod
    def _seed(self, seed: int) -> None:
        """Seed the games, and the global generators from which the learner draws."""

    @abstractmethod
    def _learn(self, rate: float, share_done: float) -> Row:
        """Play one rollout, count its steps and games, and learn from it."""


def starting_network(recipe: Recipe) -> Network | None:
    """The network of the recipe's `start`, under the recipe's rules."""
    if recipe.start is None:
        return None
    agent = make_agent(recipe.start, recipe.game_rules)
    if not isinstance(agent, PPOAgent):
        raise ValueError(f"{recipe.start!r} has no weights to start from. It could be the teacher.")
    try:
        return agent.network.for_rules(recipe.game_rules)
    except ValueError as error:
        # Towers can play under placement, but have nothing to learn it with.
        raise ValueError(f"{agent.name} {error}.") from None


def shape_of(recipe: Recipe, start: Network | None) -> NetworkShape:
    """The shape of the network that is trained.

    From scratch, that is the recipe's. Otherwise it is that of `start`, to which the recipe can
    add the parts whose weights begin at 0. Self-play adds a hunter where it has hunts to train it.
    """
    shape = recipe.network if start is None else start.shape
    if not isinstance(shape, PlacementShape) or not isinstance(recipe.network, PlacementShape):
        return shape
    added: dict[str, object] = {"cell_bias": shape.cell_bias or recipe.network.cell_bias}
    if recipe.self_play:
        has_hunts = recipe.game_rules.reposition and recipe.self_play.hunts > 0
        added["hunter"] = shape.hunter or has_hunts
        # With placement units the hider's layers no longer place, so only self-play adds them.
        if not shape.placement_units:
            added["placement_units"] = recipe.network.placement_units
            added["cover_rounds"] = recipe.network.cover_rounds
    return shape.model_copy(update=added)
