"""The settings of PPO, with their one set of defaults. Each class is a table of a recipe.

Saved `SalvoPPO` models name these classes, so they keep their names and this module.
"""

from typing import Annotated

from pydantic import Field

from salvo_gym.schema import Section

MAX_STEPS = 10**12

Weight = Annotated[float, Field(ge=0, le=10**6)]
Fraction = Annotated[float, Field(ge=0, le=1)]
ContactShare = Annotated[float, Field(ge=0.01, le=1)]


class PPO(Section):
    """The learning rate falls linearly to zero over `steps` or `minutes`, whichever end first."""

    steps: int = Field(default=1_000_000, ge=1, le=MAX_STEPS)
    minutes: float | None = Field(default=None, gt=0, le=10**9)  # Of CPU time, for the whole run.
    learning_rate: float = Field(default=2e-2, gt=0, le=1)
    envs: int = Field(default=512, ge=1, le=2**16)
    rollout_steps: int = Field(default=8, ge=2, le=2**12)
    batch_size: int = Field(default=256, ge=2, le=10**12)
    epochs: int = Field(default=1, ge=1, le=100)
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.8
    clip_range: float = Field(default=0.2, gt=0, le=10**6)
    entropy: Weight = 0.01
    contact_share: ContactShare = 0.25


class Reward(Section):
    """One reward for the game as a whole, in place of one for each race."""

    game: Weight = 1.0  # Times the environment's own reward.
    hits: Weight = 0.0  # For each hit made, less each hit taken.


class Losses(Section):
    """The weights of the losses beside the policy's; 0 turns one off."""

    value: Weight = 0.1
    belief: Weight = 10.0
    win: Weight = 0.5
    hiding: Weight = 0.1


class Hiding(Section):
    """The hiding loss, which teaches the hider where to put a ship."""

    games: int = Field(default=128, ge=8, le=2**16)  # The most simulated in a rollout.
    batch_size: int = Field(default=32, ge=1, le=2**16)  # Labelled positions in an update.
    updates: int = Field(default=3, ge=1, le=1000)  # For each rollout.
    sharpness: Weight = 4.0  # Logits for each turn that a destination is expected to gain.
