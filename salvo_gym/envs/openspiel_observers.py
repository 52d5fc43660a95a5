"""What OpenSpiel is told of a player's knowledge, as strings and as tensors."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.channels import channel_names, observation_shape
from salvo_gym.engine.fleets import Cell, ship_cells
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
        return "\n".join(
            name if count == len(plane) else f"{name}: {' '.join(self._cells[plane])}"
            for name, plane, count in zip(self._channels, planes, planes.sum(axis=1), strict=True)
            if count
        )


class InformationState:
    """All that a player has done and seen. The string and the tensor hold the same.

    The tensor has the board's shape, and keeps the order of the moves by writing each one's number
    at its cell. A row for each move would take 700,000 numbers in the standard game.
    """

    def __init__(self, rules: Rules, most_events: int) -> None:
        self._rules, self._most_events = rules, most_events
        self._channels = {name: index for index, name in enumerate(_recall_channels(rules))}
        self._planes = np.zeros((len(self._channels), rules.rows, rules.cols), np.float32)
        self.dict = {"info_state": self._planes}
        self.tensor = self._planes.reshape(-1)

    def set_from(self, state: Observed, player: int) -> None:
        self._planes[...] = 0
        self._fill("player_1", player)
        if state.is_chance_node():
            return
        view = state.view(player)
        self._fill("own_start" if view.first == player else "enemy_start", 1)
        for name, fleet in (("placed", state.position.placed[player]), ("ship", view.fleet)):
            for ship, placement in enumerate(fleet):
                self._mark(f"{name}_{ship}", ship_cells(placement, self._rules.fleet[ship]))
        self._write_events(view)

    def string_from(self, state: Observed, player: int) -> str:
        if state.is_chance_node():
            return f"player={player}"
        return state.position.information_state(player)

    def _write_events(self, view: View) -> None:
        viewer, repositions = view.player, [0, 0]
        for number, event in enumerate(view.events, 1):
            mover, order = event["player"], number / self._most_events
            side = "own" if mover == viewer else "enemy"
            if event["move"] == "fire":
                self._mark(f"{side}_shot_order", [event["cell"]], order)
                self._mark(f"{side}_shot_{event['result']}", [event["cell"]])
                if "ship" in event:
                    self._mark(f"{side}_sank_{event['ship']}", event["cells"])
            elif event["move"] == "sonar":
                # Until a ship moves no centre is pinged twice, and all readings of a cell agree.
                period = repositions[1 - mover]
                self._mark(f"{side}_ping_order_{period}", [event["cell"]], order)
                self._mark(f"{side}_found_{period}", event["found"])
            else:
                self._fill(f"{side}_reposition_order", order)
                repositions[mover] = 1

    def _fill(self, channel: str, value: float) -> None:
        self._planes[self._channels[channel]] = value

    def _mark(self, channel: str, cells: list[Cell], value: float = 1) -> None:
        plane = self._channels[channel]
        for row, col in cells:
            self._planes[plane, row, col] = value


def _recall_channels(rules: Rules) -> Iterator[str]:
    ships = range(len(rules.fleet))
    yield "player_1"
    yield from (f"{name}_{ship}" for name in ("placed", "ship") for ship in ships)
    for side in ("own", "enemy"):
        yield f"{side}_start"
        yield from (f"{side}_shot_{name}" for name in ("order", "miss", "hit", "sunk"))
        yield from (f"{side}_sank_{ship}" for ship in ships)
        for period in range(1 + rules.reposition if rules.sonar else 0):
            yield from (f"{side}_ping_order_{period}", f"{side}_found_{period}")
        if rules.reposition:
            yield f"{side}_reposition_order"
