"""Checks stored documents against pydantic models, and says in one line what is wrong."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from salvo_gym.text import did_you_mean


class Section(BaseModel):
    """A table of settings that refuses unknown keys, and values of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _take_whole_floats(cls, value: object) -> object:
        if type(value) is list:
            return [as_whole(item) for item in value]
        return as_whole(value)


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
        problems = error.errors()
        unknown_keys = [found for found in problems if found["type"] == "extra_forbidden"]
        problem = (unknown_keys or problems)[0]
    key = ".".join(str(part) for part in problem["loc"])
    if unknown_keys:
        hint = did_you_mean(problem["loc"][-1], _keys(model))
        raise ValueError(f"{source} has an unknown key {key!r:.80}.{hint}")
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    fault = f" has a bad {key!r:.80}" if key else ""
    raise ValueError(f"{source}{fault}: {reason}.")


def _keys(model: type[BaseModel]) -> list[str]:
    schema = model.model_json_schema()
    tables = [schema, *schema.get("$defs", {}).values()]
    return [key for table in tables for key in table.get("properties", {})]
