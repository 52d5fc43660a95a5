"""Recipes: everything that decides a training run, as a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from salvo_gym.agents.neural.network import NetworkShape
from salvo_gym.engine.errors import unknown
from salvo_gym.engine.fleet_styles import fleet_style
from salvo_gym.engine.rules import Rules
from salvo_gym.files import MEGABYTE, check_format, read_text
from salvo_gym.schema import Section, validated

FORMAT = 1
RECIPES = Path(__file__).parent / "recipes"
MAX_ROLLOUT = 2**20

Steps = Annotated[int, Field(ge=0, le=10**12)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Imitation(Section):
    """Supervised pre-training: the network plays, and learns what `teacher` would have done."""

    teacher: str = "hard"
    steps: Steps = 0
    learning_rate: float = Field(default=3e-3, gt=0, le=1)


class PPO(Section):
    """The learning rate falls linearly to zero over `steps`."""

    steps: int = Field(default=1_000_000, ge=1, le=10**12)
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    envs: int = Field(default=256, ge=1, le=2**16)
    rollout_steps: int = Field(default=16, ge=2, le=2**12)
    batch_size: int = Field(default=256, ge=2)
    epochs: int = Field(default=1, ge=1, le=100)
    gamma: Fraction = 0.98
    gae_lambda: Fraction = 0.7
    clip_range: float = Field(default=0.2, gt=0)
    entropy: Weight = 0.01


class Reward(Section):
    """What PPO maximises: `game` times the game's reward, plus the opt-in `hits` shaping."""

    game: Weight = 1.0
    hits: Weight = 0.0  # For each hit made, less each hit taken.


class Losses(Section):
    """The weights of the losses beside the policy's; 0 turns one off."""

    value: Weight = 0.5
    belief: Weight = 5.0
    win: Weight = 0.5
    hiding: Weight = 0.1


class Hiding(Section):
    games: int = Field(default=1024, ge=8, le=2**16)  # Simulated for each rollout.
    batch_size: int = Field(default=64, ge=1, le=2**16)  # Labels in each minibatch.
    sharpness: Weight = 2.0  # Logits for each turn that a destination is expected to gain.


class Validation(Section):
    every: int = Field(default=250_000, ge=1)  # Steps.
    games: int = Field(default=1000, ge=2, le=10**6)
    gate: Fraction = 0.0  # The win rate that promotes it in a curriculum.


class League(Section):
    """After each round but the last, the agent and a best response to it join the pool."""

    rounds: int = Field(default=3, ge=2, le=100)
    response_steps: int = Field(default=300_000, ge=1, le=10**12)
    share: float = Field(default=0.3, gt=0, lt=1)  # Of the games, for the copies and the responses.


class Recipe(Section):
    format: int = FORMAT
    seed: int = Field(default=0, ge=0, lt=2**32)
    rules: str = "salvo"
    options: dict[str, Any] = Field(default_factory=dict)  # On top of the preset.
    opponents: dict[str, Annotated[float, Field(gt=0)]]  # Each with its share; none is solo play.
    fleet_styles: list[str] = Field(default_factory=list)  # The enemy's, drawn for each game.
    start: str | None = None  # The agent whose weights it starts from.
    plays: Literal["greedily", "by sampling"] = "greedily"
    network: NetworkShape = NetworkShape()  # Ignored with `start`.
    imitation: Imitation = Imitation()
    ppo: PPO = PPO()
    reward: Reward = Reward()
    losses: Losses = Losses()
    hiding: Hiding = Hiding()
    validation: Validation = Validation()
    league: League | None = None

    @property
    def game_rules(self) -> Rules:
        return Rules.of(self.rules, **self.options)

    @property
    def solo(self) -> bool:
        return not self.opponents

    @property
    def total_steps(self) -> int:
        return self.imitation_steps + self._whole_rollouts(self.ppo.steps)

    @property
    def imitation_steps(self) -> int:
        return self._whole_rollouts(self.imitation.steps)

    def changed(self, **changes: Any) -> "Recipe":
        """A checked copy. A dict updates the table of that name, except for `opponents`."""
        document = self.model_dump()
        for key, value in changes.items():
            is_table = isinstance(getattr(self, key, None), Section) and isinstance(value, dict)
            document[key] = {**document[key], **value} if is_table else value
        return validated(Recipe, document, "The recipe")

    def _whole_rollouts(self, steps: int) -> int:
        rollout = self.ppo.envs * self.ppo.rollout_steps
        return -(-steps // rollout) * rollout

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.solo and (self.game_rules.volley or self.league):
            raise ValueError("'opponents' is empty, but solo play has no volley and no league")
        if self.ppo.envs * self.ppo.rollout_steps > MAX_ROLLOUT:
            raise ValueError(f"'ppo.envs' times 'ppo.rollout_steps' is limited to {MAX_ROLLOUT}")
        for style in self.fleet_styles:
            fleet_style(style)
        self.game_rules  # noqa: B018 - raises for bad rules
        return self


def load_recipe(name_or_path: str | Path) -> Recipe:
    """A shipped recipe by name, such as `"ppo-hard"`, or a TOML file."""
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = shipped.get(str(name_or_path).lower(), Path(name_or_path))
    if not path.suffix and not path.is_file():
        raise unknown("recipe", str(name_or_path), shipped)
    text = read_text(path, "the recipe", MEGABYTE)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"Can't read the recipe {path}: it is not valid TOML ({error})."
        ) from error
    return recipe_from(document, f"The recipe {path}")


def recipe_from(document: Any, source: str) -> Recipe:
    # A recipe is typed by hand, so one without a version is read as the first format.
    check_format({"format": 1, **document} if isinstance(document, dict) else None, FORMAT, source)
    return validated(Recipe, document, source)
