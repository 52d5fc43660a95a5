"""Checks stored documents against pydantic models, and says in one line what is wrong."""

import difflib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator


class Section(BaseModel):
    """A table of settings that refuses unknown keys, and values of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _take_whole_floats(cls, value: object) -> object:
        return [as_whole(item) for item in value] if type(value) is list else as_whole(value)


def as_whole(value: object) -> object:
    """`1e6` and `3.0` as ints. Beyond 2**53 a float may not be the number that was written."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return value


Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], document: Any, source: str) -> Model:
    """`document` as a `model`, or a `ValueError` that names `source` and the key at fault."""
    try:
        return model.model_validate(document, strict=True)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the spelling is the better clue.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(str(problem["loc"][-1]).lower(), _keys(model), n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"{source} has an unknown key {key!r:.80}.{hint}")
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    fault = f" has a bad {key!r:.80}" if key else ""
    raise ValueError(f"{source}{fault}: {reason}.")


def _keys(model: type[BaseModel]) -> list[str]:
    schema = model.model_json_schema()
    tables = [schema, *schema.get("$defs", {}).values()]
    return [key for table in tables for key in table.get("properties", {})]
