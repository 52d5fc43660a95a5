"""What a run takes from its caller's process: memory, a device and threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from salvo_gym.agents.neural.shapes import NetworkShape, PlacementShape
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.native.threads import MAX_THREADS
from salvo_gym.training.recipe import Recipe

_MEMORY_ADVICE = "Lower 'ppo.envs' or 'ppo.batch_size'."
# The network's features that are alive at once, for one channel of one cell of one position.
_BYTES_WHILE_ACTING = 32
_BYTES_WHILE_LEARNING = 128
# For one placement of one position, while learning.
_BYTES_PER_DESCRIPTION = 250
_BYTES_PER_HIDDEN_UNIT = 12


def check_memory(recipe: Recipe, shape: NetworkShape) -> None:
    """Refuse a recipe that is too big for the machine, before the system kills the process."""
    needed = _bytes_needed(recipe, shape)
    total = psutil.virtual_memory().total
    if needed > total:
        raise ValueError(
            f"The recipe needs about {needed / 2**30:.0f} GB of memory, and this machine has "
            f"{total / 2**30:.0f}. {_MEMORY_ADVICE}"
        )


def _bytes_needed(recipe: Recipe, shape: NetworkShape) -> int:
    rules = recipe.game_rules
    ppo = recipe.ppo
    channels, _, _ = observation_shape(rules)
    # A step has an observation, a plane of the enemy's ships and a mask.
    step_bytes = (channels + 1) * rules.cells + rules.action_count
    # Self-play keeps whole games, which take about as many steps as the board has cells.
    steps = ppo.envs * rules.cells if recipe.self_play else recipe.rollout_size
    rollout_bytes = 2 * steps * step_bytes  # The update makes a copy.

    acting = _BYTES_WHILE_ACTING * ppo.envs
    learning = _BYTES_WHILE_LEARNING * min(ppo.batch_size, recipe.rollout_size)
    network_bytes = max(acting, learning) * rules.cells * shape.width
    if isinstance(shape, PlacementShape) and shape.placement_units:
        lengths = len(set(rules.fleet))
        placements = lengths * 2 * max(rules.rows, rules.cols) ** 2
        placement_bytes = _BYTES_PER_DESCRIPTION + _BYTES_PER_HIDDEN_UNIT * shape.placement_units
        network_bytes += min(ppo.batch_size, steps) * placements * placement_bytes
    return rollout_bytes + network_bytes


@contextmanager
def refusing_when_out_of_memory() -> Iterator[None]:
    """For what `check_memory` can't know, such as a limit on the process."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On the processor, torch has no class for this error.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate" in str(error):
            raise ValueError(f"Training ran out of memory. {_MEMORY_ADVICE}") from None
        raise


def checked_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.cpu()  # A device such as "meta" holds no data.
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f"Can't use the device {name!r}: {reason}. Try --device cpu.") from error
    return probe.device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    callers_count = torch.get_num_threads()
    torch.set_num_threads(whole_number("threads", count, 1, MAX_THREADS))
    try:
        yield
    finally:
        torch.set_num_threads(callers_count)
