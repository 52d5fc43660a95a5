"""The sizes of a network, as a recipe's `[network]` table and a checkpoint give them."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from salvo_gym.schema import Section


class PlacementShape(Section):
    """The sizes of a `PlacementNetwork`. docs/recipes.md explains each."""

    body: Literal["placement"] = "placement"
    width: int = Field(default=16, ge=1, le=256)
    depth: int = Field(default=2, ge=1, le=24)
    heads: int = Field(default=2, ge=1, le=16)
    neighbours: int = Field(default=0, ge=0, le=256)
    surveys: int = Field(default=0, ge=0, le=23)
    searchers: int = Field(default=8, ge=0, le=64)
    placement_units: int = Field(default=0, ge=0, le=256)
    cover_rounds: int = Field(default=0, ge=0, le=256)
    hunter: bool = False
    cell_bias: bool = False

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.surveys >= self.depth:
            raise ValueError("'network.surveys' must be less than 'network.depth'")
        if self.cover_rounds and not self.placement_units:
            raise ValueError("'network.cover_rounds' needs 'network.placement_units'")
        return self


class TowerShape(Section):
    """The sizes of a `TowerNetwork`."""

    body: Literal["convolutional", "mlp"] = "convolutional"
    width: int = Field(default=24, ge=1, le=256)
    depth: int = Field(default=4, ge=1, le=24)
    hideout_depth: int = Field(default=6, ge=1, le=24)
    encoding: Literal["planes", "compact"] = "planes"


def shape_class(table: object) -> type[PlacementShape] | type[TowerShape]:
    """A table asks for towers by its body, or by a key that only they have."""
    if not isinstance(table, dict):
        return TowerShape if isinstance(table, TowerShape) else PlacementShape
    if "body" in table:
        return TowerShape if table["body"] in ("convolutional", "mlp") else PlacementShape
    return TowerShape if table.keys() & {"hideout_depth", "encoding"} else PlacementShape


NetworkShape = Annotated[
    PlacementShape | TowerShape,
    BeforeValidator(lambda table: shape_class(table).model_validate(table)),
]
