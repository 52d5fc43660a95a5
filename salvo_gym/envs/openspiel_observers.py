"""What OpenSpiel is told of a player's knowledge, as strings and as tensors."""

from typing import Protocol

import numpy as np

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.channels import channel_names, observation_shape
from salvo_gym.engine.fleets import Fleet, ship_cells
from salvo_gym.engine.recall import information_state_channels
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.envs.openspiel_positions import Position


class Observed(Protocol):
    @property
    def position(self) -> Position: ...

    def view(self, player: int) -> View: ...

    def is_chance_node(self) -> bool: ...


class Observation:
    """The environments' planes. The string names the cells that are set in each."""

    def __init__(self, rules: Rules) -> None:
        self._channels = channel_names(rules)
        self._cells = np.array([cell_name(divmod(i, rules.cols)) for i in range(rules.cells)])
        self.dict = {"observation": np.zeros(observation_shape(rules), np.float32)}
        self.tensor = self.dict["observation"].reshape(-1)

    def set_from(self, state: Observed, player: int) -> None:
        self.dict["observation"][...] = state.view(player).observation

    def string_from(self, state: Observed, player: int) -> str:
        planes = state.view(player).observation.reshape(len(self._channels), -1).view(np.bool_)
        lines = []
        for name, plane, count in zip(self._channels, planes, planes.sum(axis=1), strict=True):
            if count == len(plane):
                lines.append(name)
            elif count:
                lines.append(f"{name}: {' '.join(self._cells[plane])}")
        return "\n".join(lines)


class InformationState:
    """All that a player has done and seen. The string and the tensor hold the same."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._channels = information_state_channels(rules)
        self._planes = np.zeros((len(self._channels), rules.rows, rules.cols), np.float32)
        self.dict = {"info_state": self._planes}
        self.tensor = self._planes.reshape(-1)

    def set_from(self, state: Observed, player: int) -> None:
        if state.is_chance_node():
            self._planes[...] = 0
            self._planes[self._channels["player_1"]] = player
            return
        view = state.view(player)
        self._planes[...] = view.as_batch().information_state_tensors[0]
        if state.position.placed[player] != view.opening_fleet:
            self._recall_dead_end(state.position.placed[player])

    def string_from(self, state: Observed, player: int) -> str:
        if state.is_chance_node():
            return f"player={player}"
        return state.position.information_state(player)

    def _recall_dead_end(self, placed: Fleet) -> None:
        """A view forgets the placing moves that the seeded fleet has replaced."""
        planes = self._planes[self._channels["placed_0"] : self._channels["ship_0"]]
        planes[...] = 0
        for ship, placement in enumerate(placed):
            for row, col in ship_cells(placement, self._rules.fleet[ship]):
                planes[ship, row, col] = 1
