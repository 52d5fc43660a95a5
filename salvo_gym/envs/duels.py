"""The games behind the single and the vector environment: an agent's seat, and the other one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.batch import Batch
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.kernels.keys import next_seed
from salvo_gym.engine.kernels.layout import new_structs
from salvo_gym.engine.kernels.state import NOBODY
from salvo_gym.engine.native.jit import bound
from salvo_gym.engine.view import Views
from salvo_gym.envs.illegal import MaskReminder, refusal
from salvo_gym.envs.settings import Opening, Settings
from salvo_gym.envs.stepping import (
    AGENT,
    CATCH_UP,
    OPPONENT,
    SKIP,
    START,
    START_NEXT,
    Outcome,
    advance,
)
from salvo_gym.envs.threads import ALONE, Team
from salvo_gym.players.agent import call_hook, choose_actions, learns, own_fleet, placing_seed
from salvo_gym.players.scripted.agent import compiled_style
from salvo_gym.players.scripted.style import ELSEWHERE, Style


class Duels:
    """A compiled opponent replies inside the kernel; any other is called between two passes."""

    def __init__(self, settings: Settings, size: int, *, threads: int = 1) -> None:
        rules, opponent = settings.rules, settings.opponent
        style = compiled_style(opponent)
        self.settings = settings
        self._style = Style(algorithm=ELSEWHERE).to_struct() if style is None else style
        self._replies_in_python = opponent is not None and style is None
        self._places_in_python = hasattr(opponent, "place_fleet") or any(settings.fleet_styles)
        self._team = Team(size, threads) if threads > 1 else None
        self._is_closed = False
        self.reminder = MaskReminder()
        self.batch = Batch(rules, size, solo=opponent is None)
        self.outcomes = new_structs(Outcome, rules, size)
        call_hook(opponent, "start_match", rules)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, outcomes=state["outcomes"].copy())  # As in `Batch`.
        self._style = self._style.copy()

    def advance(
        self,
        commands: NDArray[np.int64],
        observations: NDArray[np.uint8],
        masks: NDArray[np.int8],
        opening: Opening | None = None,
    ) -> None:
        """Carry out an action or a command in each game, up to the agent's next move."""
        if opening or self._places_in_python:
            commands = self._start_in_python(commands, opening or Opening())
        self._run_kernel(commands, observations, masks)
        if self._replies_in_python:
            replied = self._reply_in_python()
            self._run_kernel(np.where(replied, CATCH_UP, SKIP), observations, masks)
            self._show_opponent_endings(commands)

    def bind(self, *arrays: Any) -> Callable[[], None]:
        """`advance` on fixed arrays. Where Python has no part in it, that is the bare kernel."""
        if self._replies_in_python or self._places_in_python:
            return partial(self.advance, *arrays)
        return bound(advance, *self._arguments(*arrays, ALONE))

    def views(self) -> Views:
        return self.batch.views(np.arange(len(self.batch)), AGENT)

    def refuse_illegal(self, commands: NDArray[np.int64]) -> None:
        games = np.flatnonzero(commands >= 0)
        legal = self.batch.views(games, AGENT).action_masks[np.arange(len(games)), commands[games]]
        if not legal.all():
            raise refusal(self.settings.rules, commands[games[legal.argmin()]])

    def close(self) -> None:
        if self._team:
            self._team.close()
        if not self._is_closed:
            self._is_closed = True
            call_hook(self.settings.opponent, "end_match")

    def _run_kernel(self, *arrays: Any) -> None:
        if self._team:
            self._team.run(advance, *self._arguments(*arrays))
        else:
            advance(*self._arguments(*arrays, ALONE))

    def _arguments(self, commands: Any, *outputs: Any) -> tuple[Any, ...]:
        games = self.batch.layout, self._style, self.batch.states, self.batch.logs
        return *games, commands, self.outcomes, *outputs

    def _start_in_python(self, commands: NDArray[np.int64], opening: Opening) -> NDArray[np.int64]:
        starting = (commands == START) | (commands == START_NEXT)
        games = np.flatnonzero(starting)
        seeds = self.batch.states["seed"][games]
        seeds = np.where(commands[games] == START, seeds, next_seed(seeds))
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            own = opening.fleets[AGENT] or self._placed_fleet(seed, AGENT)
            enemy = opening.fleets[OPPONENT] or self._placed_fleet(seed, OPPONENT)
            self.batch.start([game], [seed])
            self.batch.arrange(game, (own, enemy), opening.first)
        self.outcomes["illegal"][games] = False
        return np.where(starting, CATCH_UP, commands)

    def _placed_fleet(self, seed: int, player: int) -> Fleet | None:
        rules, style = self.settings.rules, self.settings.fleet_styles[player]
        if style:
            return style(rules, placing_seed(seed, player))
        return (
            own_fleet(self.settings.opponent, rules, seed, player) if player == OPPONENT else None
        )

    def _reply_in_python(self) -> NDArray[np.bool_]:
        """Let the opponent move wherever it is to, and tell where that was."""
        assert self.settings.opponent is not None
        replied: NDArray[np.bool_] = self.batch.players == OPPONENT
        while len(games := np.flatnonzero(self.batch.players == OPPONENT)):
            views = self.batch.views(games, OPPONENT)
            self.batch.play(games, choose_actions(self.settings.opponent, views))
        return replied

    def _show_opponent_endings(self, commands: NDArray[np.int64]) -> None:
        if learns(self.settings.opponent):
            ended = np.flatnonzero((commands >= 0) & (self.batch.players == NOBODY))
            for view in self.batch.views(ended, OPPONENT):
                call_hook(self.settings.opponent, "end_game", view)
