"""The settings that `SalvoPPO` adds to MaskablePPO's. Each is also a table of a recipe."""

from typing import Annotated

from pydantic import Field

from salvo_gym.schema import Section

Weight = Annotated[float, Field(ge=0, le=10**6)]
Fraction = Annotated[float, Field(ge=0, le=1)]
ContactShare = Annotated[float, Field(ge=0.01, le=1)]


class Reward(Section):
    """One reward for the game as a whole, in place of one for each race."""

    game: Weight = 1.0
    hits: Weight = 0.0  # For each hit made, less each hit taken.


class Losses(Section):
    """The weights of the losses beside the policy's; 0 turns one off."""

    value: Weight = 0.1
    belief: Weight = 10.0
    win: Weight = 0.5
    hiding: Weight = 0.1


class Hiding(Section):
    games: int = Field(default=128, ge=8, le=2**16)  # The most searches for each rollout.
    batch_size: int = Field(default=32, ge=1, le=2**16)
    updates: int = Field(default=3, ge=1, le=1000)  # For each rollout.
    sharpness: Weight = 4.0  # Logits for each turn that a destination is expected to gain.
