"""How fast the `ppo-hard` recipe trains, and a move is made, beside the `-v0` agent's.

python -m benchmarks.training_speed
"""

import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch

from salvo_gym import Game, make_agent
from salvo_gym.agents.neural.checkpoint import read_description
from salvo_gym.training.running.learner import Learner, starting_network
from salvo_gym.training.running.recipe import recipe_from

AGENTS = ("ppo-hard", "ppo-hard-v0")
_ROLLOUTS, _GAMES = 3, 6


def training_speed(name: str = "ppo-hard") -> tuple[float, float]:
    """Steps a second under an agent's recipe, and the environment's share of the time."""
    torch.set_num_threads(1)
    story = read_description(Path(str(files("salvo_gym.checkpoints") / name))).training
    recipe = recipe_from(story["recipe"], name).changed(start=name, imitation={"steps": 0})
    learner = Learner(recipe, starting_network(recipe), torch.device("cpu"))
    learner.begin(0)
    for _ in range(_ROLLOUTS):  # The games begin together, and the first dodges come late.
        learner.learn_one_rollout()

    spent: list[float] = []
    env = learner.model.env
    for method in ("step", "env_method"):
        setattr(env, method, _timed(getattr(env, method), spent))
    start, steps = time.process_time(), learner.steps
    for _ in range(_ROLLOUTS + 1):
        learner.learn_one_rollout()
    seconds = time.process_time() - start
    return (learner.steps - steps) / seconds, sum(spent) / seconds


def move_times() -> dict[str, float]:
    """Each agent's mean seconds for one move, on the same positions from whole games."""
    agents, opponent = {name: make_agent(name) for name in AGENTS}, make_agent("hard")
    seconds: dict[str, list[float]] = {name: [] for name in AGENTS}
    for seed in range(_GAMES + 1):
        game = Game(seed=seed)
        while game.player is not None:
            if game.player == 1:
                game.play(opponent.act(game.view(1)))
                continue
            # The first game only warms up.
            acts = [_timed(agents[name].act, seconds[name] if seed else []) for name in AGENTS]
            game.play([act(game.view(0)) for act in acts][seed % len(acts)])
    return {name: sum(times) / len(times) for name, times in seconds.items()}


def _timed(function: Callable[..., Any], spent: list[float]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        start = time.process_time()
        result = function(*arguments, **keywords)
        spent.append(time.process_time() - start)
        return result

    return call


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| Agent | Training steps a second | The environment's share | One move |")
    print("|---|--:|--:|--:|")
    for agent, move in move_times().items():
        speed, share = training_speed(agent)
        print(f"| `{agent}` | {speed:,.0f} | {share:.1%} | {move * 1000:.2f} ms |")
