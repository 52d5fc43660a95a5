"""How fast the `ppo-hard` recipe trains, and how much of that time goes to the environment."""

import time
from collections.abc import Callable
from typing import Any

import torch

from salvo_gym.training.learner import Learner
from salvo_gym.training.recipe import load_recipe

_ROLLOUTS = 6


def training_speed() -> tuple[float, float]:
    """Steps a second, and the share of the environment with its adapters."""
    torch.set_num_threads(1)
    recipe = load_recipe("ppo-hard").changed(imitation={"steps": 0})
    learner = Learner(recipe, recipe.network, torch.device("cpu"))
    learner.begin(0)
    learner.learn_one_rollout()

    spent: list[float] = []
    for method in ("step", "env_method"):
        setattr(learner.env, method, _timed(getattr(learner.env, method), spent))
    start, steps = time.process_time(), learner.num_timesteps
    for _ in range(_ROLLOUTS):
        learner.learn_one_rollout()
    seconds = time.process_time() - start
    return (learner.num_timesteps - steps) / seconds, sum(spent) / seconds


def _timed(function: Callable[..., Any], spent: list[float]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        start = time.process_time()
        result = function(*arguments, **keywords)
        spent.append(time.process_time() - start)
        return result

    return call
