"""The options of a game, unchecked, and what follows from them. `Rules` adds the checks."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

from salvo_gym.engine.action_planes import ActionPlanes

STANDARD_FLEET = (5, 4, 3, 3, 2)
# An observation shows a count by channels for "over 0", "over 1" and so on: at most this many.
LONGEST_THERMOMETER = 32


@dataclass(frozen=True, eq=False)
class Options:
    rows: int = 10
    cols: int = 10
    fleet: tuple[int, ...] = STANDARD_FLEET
    sonar: bool | int = True
    reposition: bool = True
    volley: bool | int = False
    sunk_report: Literal["cells", "flag"] = "cells"
    placement: bool = False
    touching: bool = True
    extra_shot: bool = False

    @property
    def cells(self) -> int:
        return self.rows * self.cols

    @cached_property
    def actions(self) -> ActionPlanes:
        attacks = 2 * self.cells if self.sonar else self.cells
        ships = len(self.fleet) if self.reposition or self.placement else 0
        return ActionPlanes(self.cells, attacks, ships)

    @property
    def ping_channels(self) -> int:
        return 0 if self.sonar is True else min(self.sonar, LONGEST_THERMOMETER)

    @property
    def shot_channels(self) -> int:
        return len(self.fleet) if self.volley is True else min(self.volley, LONGEST_THERMOMETER)

    @property
    def shows_has_shot(self) -> bool:
        """Whether an observation has the channel `has_shot`.

        A reposition is legal only before a turn's first shot. The channel is needed where the count
        of shots left doesn't show whether that was fired.
        """
        return self.reposition and (self.extra_shot or self.volley > LONGEST_THERMOMETER)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        # Python holds 1 equal to True, but one ping is not unlimited pings.
        return (*self.__getstate__().values(), self.sonar is True, self.volley is True)
