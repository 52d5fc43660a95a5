"""The games behind the single and the vector environment: the agent's seat, and the other one."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.games import Games
from salvo_gym.engine.native.threads import BatchThreads
from salvo_gym.engine.seeds import placing_seed
from salvo_gym.envs.illegal import refusal
from salvo_gym.envs.settings import Settings
from salvo_gym.players.agent import Agent, learns
from salvo_gym.players.runner import Opening, Runner
from salvo_gym.players.scripted.seats import Ending, StepArrays
from salvo_gym.players.scripted.stepping import NEXT_GAME, SKIP, WAIT


class Duels:
    """Against a compiled opponent a step is one native call. Otherwise the runner goes first."""

    def __init__(self, settings: Settings, count: int, *, threads: int = 1) -> None:
        self.games = Games(settings.rules, count, solo=settings.opponent is None)
        self._styles = settings.fleet_styles
        self._threads = BatchThreads(count, threads) if threads > 1 else None
        self._is_open = False
        self.seat(settings.opponent)

    def seat(self, opponent: Agent | None) -> None:
        """Start a match with an opponent, who takes over any games in progress."""
        if learns(opponent) and len(self.games) > 1:
            raise ValueError(
                "This opponent follows one game at a time, so each environment needs its own: "
                "give it by name to gym.make_vec with vectorization_mode='sync', or to gym.make."
            )
        self._end_match()
        self.opponent, self._runner = opponent, Runner(self.games.rules, (None, opponent))
        self._is_native = self._runner.is_compiled and not any(self._styles)
        self._runner.start_match()
        self._is_open = True

    def deal(
        self,
        indices: NDArray[np.int64],
        seeds: ArrayLike | None = None,
        openings: Sequence[Opening] = (),
    ) -> None:
        """Start those games. If there are openings, there is one for every game of the batch."""
        self.games.reset(indices, seed=seeds)
        if self._is_native and not openings:
            return
        given = [openings[index] if openings else Opening() for index in indices]
        styled = map(self._styled, given, self.games.seeds[indices].tolist())
        self._runner.open(self.games, indices, list(styled))

    def advance(self, arrays: StepArrays) -> None:
        """Carry out each game's command, up to the agent's next move, and fill the arrays."""
        if not self._is_native:
            self._run(arrays.commands)
            arrays = arrays._replace(commands=np.where(arrays.commands == SKIP, SKIP, WAIT))
        self._runner.compiled.advance(self.games, arrays, self._threads)

    def bind(self, arrays: StepArrays) -> Callable[[int], Ending]:
        """`advance` for one game's command on fixed arrays, until the next `seat`."""
        if self._is_native:
            return self._runner.compiled.bind(self.games, arrays)

        def advance(command: int) -> Ending:
            self.advance(arrays._replace(commands=np.array([command])))
            return cast(Ending, arrays.outcomes.item())

        return advance

    def refuse_illegal(self, commands: NDArray[np.int64]) -> None:
        moving = np.flatnonzero(commands >= 0)
        legal = self.games.action_masks[moving, commands[moving]]
        if not legal.all():
            raise refusal(self.games.rules, commands[moving[legal.argmin()]])

    def close(self) -> None:
        if self._threads:
            self._threads.close()
        self._end_match()

    def _run(self, commands: NDArray[np.int64]) -> None:
        moving = np.flatnonzero(commands >= 0)
        self.games.step(commands[moving], moving)
        if len(ended := np.flatnonzero(commands == NEXT_GAME)):
            self.deal(ended)
        self._runner.play(self.games)
        self._runner.close(self.games, moving[self.games.players[moving] < 0])

    def _styled(self, opening: Opening, seed: int) -> Opening:
        own, enemy = (
            fleet or (style(self.games.rules, placing_seed(seed, player)) if style else None)
            for player, (fleet, style) in enumerate(zip(opening.fleets, self._styles, strict=True))
        )
        return Opening((own, enemy), opening.first)

    def _end_match(self) -> None:
        if self._is_open:
            self._is_open = False
            self._runner.end_match()
