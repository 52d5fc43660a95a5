"""Recipes: everything that decides a training run, as a TOML file or a dict."""

import json
import math
import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from salvo_gym.agents.neural.shapes import NetworkShape, PlacementShape, shape_class
from salvo_gym.engine.errors import unknown
from salvo_gym.engine.fleet_styles import fleet_style
from salvo_gym.engine.rules import Rules
from salvo_gym.files import MEGABYTE, check_format, read_text
from salvo_gym.schema import Section, validated
from salvo_gym.training.migrations import migrated_recipe, with_default_tables
from salvo_gym.training.settings import MAX_STEPS, PPO, Fraction, Hiding, Losses, Reward, Weight

FORMAT = 4
RECIPES = files("salvo_gym.training") / "recipes"
MAX_ROLLOUT = 2**20
MAX_SEED = 2**32 - 1

Share = Annotated[float, Field(gt=0, le=10**12)]  # Of the games, relative to the other shares.

_NOT_IN_SELF_PLAY = (
    "opponents",
    "fleet_styles",
    "imitation",
    "reward",
    "ppo.gamma",
    "ppo.rollout_steps",
    "validation.gate",
    "losses.hiding",
    "hiding.games",
    "hiding.sharpness",
)


class Imitation(Section):
    """Supervised pre-training: the network plays, and learns what `teacher` would have done."""

    teacher: str = "hard"
    steps: int = Field(default=0, ge=0, le=MAX_STEPS)
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    pull: Weight = 0.0  # The weight of the imitation loss during PPO.


class Validation(Section):
    every: int = Field(default=250_000, ge=1)  # Steps between validations.
    games: int = Field(default=1000, ge=2, le=10**6)
    gate: Fraction = 0.0  # The win rate that promotes it in a curriculum.


class SelfPlay(Section):
    """Bonuses are in turns for each nat of entropy. The seeker's is `ppo.entropy`."""

    temperature: Weight = 0.3  # The hider's bonus.
    cooling: float = Field(default=0.4, gt=0, le=1)  # The share of both that is left at the end.
    hider_rate: float = Field(default=1.0, gt=0, le=100)  # As a share of the learning rate.
    pull: Weight = 0.001  # The weight of the seeker's cross-entropy from uniform play.
    hard_share: float = Field(default=0.3, ge=0, lt=1)  # The most fleets from the archive.
    search_every: int = Field(default=4000, ge=1, le=MAX_STEPS)  # Games between searches.
    hunts: int = Field(default=48, ge=0, le=4096)  # Dodges in a rollout whose hunts are studied.
    duel_every: int = Field(default=1, ge=1, le=1000)  # Rollouts. The rest are hide-and-seek.
    haste: float = Field(default=0.15, ge=0, le=10)  # Bonus turns for a hit before the dodge.


class Recipe(Section):
    """Every key is explained in docs/recipes.md."""

    format: int = FORMAT
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    rules: str = "salvo"
    options: dict[str, Any] = Field(default_factory=dict)  # On top of the preset.
    opponents: dict[str, Share]  # Empty for solo play and for self-play.
    fleet_styles: list[str] = Field(default_factory=list)  # The enemy's, drawn for each game.
    start: str | None = None  # The agent whose weights it starts from.
    plays: Literal["greedily", "by sampling"] = "greedily"  # Self-play samples by default.
    network: NetworkShape = PlacementShape()  # With `start`, it can only add to that shape.
    imitation: Imitation = Imitation()
    ppo: PPO = PPO()
    reward: Reward | None = None  # Without it, each race has its own.
    losses: Losses = Losses()
    hiding: Hiding = Hiding()
    validation: Validation = Validation()
    self_play: SelfPlay | None = None

    @property
    def game_rules(self) -> Rules:
        rules = Rules.of(self.rules, **self.options)
        return Rules.of(rules, placement=True) if self.self_play else rules

    @property
    def solo(self) -> bool:
        return not self.opponents and not self.self_play

    @property
    def rollout_size(self) -> int:
        return self.ppo.envs * self.ppo.rollout_steps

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
            if is_table:
                document[key] |= value
            else:
                document[key] = value
        return validated(Recipe, document, "The recipe")

    def _whole_rollouts(self, steps: int) -> int:
        """The steps, rounded up to a multiple of the rollout's."""
        return math.ceil(steps / self.rollout_size) * self.rollout_size

    @model_validator(mode="before")
    @classmethod
    def _take_defaults_of_self_play(cls, document: Any) -> Any:
        """Self-play learns a mix of moves, and its likeliest moves alone are easy to exploit."""
        if isinstance(document, dict) and document.get("self_play") is not None:
            return {"opponents": {}, "plays": "by sampling", **document}
        return document

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.self_play:
            defaults = Recipe(opponents={})
            for key in _NOT_IN_SELF_PLAY:
                if attrgetter(key)(self) != attrgetter(key)(defaults):
                    raise ValueError(f"self-play has no use for {key!r}")
        if self.solo and self.game_rules.volley:
            raise ValueError("'opponents' is empty, but solo play has no volley")
        if self.rollout_size > MAX_ROLLOUT:
            raise ValueError(f"'ppo.envs' times 'ppo.rollout_steps' is limited to {MAX_ROLLOUT}")
        if self.ppo.minutes and self.imitation.steps:
            raise ValueError(
                "a budget of minutes can't bound 'imitation.steps': give steps instead"
            )
        for style in self.fleet_styles:
            fleet_style(style)
        self.game_rules  # noqa: B018 - raises for bad rules
        return self


RecipeSource = str | os.PathLike[str] | Mapping[str, Any]


def load_recipe(source: RecipeSource) -> Recipe:
    """A shipped recipe by name, such as `"ppo-hard"`; a TOML file; or a dict of the same keys."""
    name = "The recipe" if isinstance(source, Mapping) else f"The recipe {Path(source)}"
    return recipe_from(read_recipe(source), name)


def read_recipe(source: RecipeSource) -> dict[str, Any]:
    """A recipe's keys as they are written, unchecked."""
    if isinstance(source, Mapping):
        return dict(json.loads(json.dumps(source, default=_plain_value)))
    path = Path(source)
    if is_shipped(source):
        text = (RECIPES / f"{path.name.lower()}.toml").read_text("utf-8")
    elif path.suffix or path.is_file():
        text = read_text(path, "the recipe", MEGABYTE)
    else:
        raise unknown("recipe", os.fspath(source), _shipped_names())
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"Can't read the recipe {path}: it is not valid TOML ({error})."
        ) from error


def recipe_from(document: dict[str, Any], source: str) -> Recipe:
    """Migrate and check a recipe's keys. `source` names the recipe in an error."""
    # A recipe is typed by hand, so it may leave out its format. It then has today's.
    document = {"format": FORMAT, **document}
    check_format(document, FORMAT, source)
    document = migrated_recipe(document, source)
    # Until format 4, self-play had the defaults of training against an opponent.
    if document.get("self_play") is not None and document["format"] >= 4:
        document = _with_defaults_of_self_play(document)
    return validated(Recipe, document, source)


def is_shipped(source: RecipeSource) -> bool:
    return not isinstance(source, Mapping) and os.fspath(source).lower() in _shipped_names()


def _with_defaults_of_self_play(document: dict[str, Any]) -> dict[str, Any]:
    defaults = read_recipe("self-play")
    # Towers would refuse a placement network's keys, which the user never wrote.
    if shape_class(document.get("network")) is not PlacementShape:
        del defaults["network"]
    return with_default_tables(document, defaults)


def _shipped_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in RECIPES.iterdir())


def _plain_value(value: object) -> object:
    """A sweep draws NumPy numbers, and a script has paths. A run stores its recipe as JSON."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise ValueError(f"A recipe holds numbers, strings, lists and dicts, not {value!r:.80}.")
