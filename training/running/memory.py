"""A recipe that is too big for the machine is refused, before the system kills it."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from salvo_gym.agents.neural.shapes import NetworkShape
from salvo_gym.engine.channels import observation_shape
from salvo_gym.training.recipe import Recipe

_ADVICE = "Lower 'ppo.envs' or 'ppo.batch_size'."
# The features of one cell in one position that are alive at once, in bytes for each channel.
_ACTING, _LEARNING = 32, 128
# Those of one placement while learning, in bytes: its description, and each hidden unit.
_DESCRIBING, _SCORING = 250, 12


def check_memory(recipe: Recipe, shape: NetworkShape) -> None:
    rules = recipe.game_rules
    ppo = recipe.ppo
    step = rules.cells * (observation_shape(rules)[0] + 1) + rules.action_count
    rows = max(_ACTING * ppo.envs, _LEARNING * min(ppo.batch_size, recipe.rollout_size))
    # Self-play keeps whole games, which take about as many steps as the board has cells.
    steps = ppo.envs * rules.cells if recipe.self_play else recipe.rollout_size
    needed = 2 * step * steps + rows * rules.cells * shape.width
    if units := getattr(shape, "placement_units", 0):
        placements = len(set(rules.fleet)) * 2 * max(rules.rows, rules.cols) ** 2
        needed += min(ppo.batch_size, steps) * placements * (_DESCRIBING + _SCORING * units)
    if needed > (total := psutil.virtual_memory().total):
        raise ValueError(
            f"The recipe needs about {needed / 2**30:.0f} GB of memory, and this machine has "
            f"{total / 2**30:.0f}. {_ADVICE}"
        )


@contextmanager
def refusing_when_out_of_memory() -> Iterator[None]:
    """For what the estimate can't know, such as a limit on the process."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On the processor, torch has no class for this error.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate" in str(error):
            raise ValueError(f"Training ran out of memory. {_ADVICE}") from None
        raise
