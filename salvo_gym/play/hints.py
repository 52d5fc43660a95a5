"""What an agent makes of a position: for hints, and for the commentary on a replay."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.players.agent import Agent, call_hook, suggested_move
from salvo_gym.players.registry import make_agent
from salvo_gym.render.words import display_name, ship_name


@dataclass(frozen=True, eq=False)
class Estimates:
    """An agent's opinion of a position. Each part is `None` if the agent has no method for it.

    Attributes:
        heat: Where it expects the enemy's ships, as (rows, cols).
        win_chance: From 0 to 1.
    """

    heat: NDArray[np.float64] | None = None
    win_chance: float | None = None

    @classmethod
    def of(cls, agent: Agent, view: View) -> "Estimates":
        heat = call_hook(agent, "heat_map", view)
        chance = call_hook(agent, "win_chance", view)
        if heat is not None:
            heat = np.asarray(heat, np.float64)
            shape = (view.rules.rows, view.rules.cols)
            if heat.shape != shape:
                raise ValueError(f"heat_map must return the shape {shape}, not {heat.shape}.")
        return cls(heat, None if chance is None else float(chance))

    @property
    def remark(self) -> str:
        return "" if self.win_chance is None else f"{self.win_chance:.0%} to win"


@dataclass(frozen=True)
class Hint:
    move: Move
    estimates: Estimates
    words: str


class HintGiver:
    """Gives hints from the player's view alone.

    The default is the PPO agent that suits the opponent and the rules. It loads at the first hint,
    since importing torch takes seconds.
    """

    def __init__(self, name: str | None, rules: Rules, opponent: str, allow_pickle: bool) -> None:
        self._rules = rules
        self._opponent = opponent
        self._name = name or "ppo"
        self._agent: Agent | None = None
        if name is not None:
            self._load(allow_pickle)

    def hint(self, view: View) -> Hint:
        agent = self._agent or self._load()
        move = suggested_move(agent, view)
        estimates = Estimates.of(agent, view)
        name = display_name(self._name, self._opponent)
        words = f"{name} suggests {_describe(view.rules, move)}"
        if estimates.win_chance is None:
            return Hint(move, estimates, f"{words}. It doesn't estimate who will win.")
        chance = f"{estimates.win_chance:.0%}"
        return Hint(move, estimates, f"{words}, and puts the chance of winning at {chance}.")

    def end_game(self, view: View) -> None:
        call_hook(self._agent, "end_game", view)

    def end_match(self) -> None:
        call_hook(self._agent, "end_match")

    def _load(self, allow_pickle: bool = False) -> Agent:
        self._agent = make_agent(
            self._name, self._rules, opponent=self._opponent, allow_pickle=allow_pickle
        )
        call_hook(self._agent, "start_match", self._rules)
        return self._agent


def _describe(rules: Rules, move: Move) -> str:
    match move:
        case Fire(cell):
            return f"firing at {cell_name(cell)}"
        case Ping(cell):
            return f"a ping at {cell_name(cell)}"
        case Reposition(ship, (row, col, orientation)):
            way = "down" if orientation == "V" else "across"
            return f"moving {ship_name(rules, ship)} to {cell_name((row, col))} {way}"
