"""What the single and the vector environment share: their games, and the opponent in them."""

import os
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.action_planes import FORCED_PASS
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.native.threads import BatchThreads
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import placing_seed
from salvo_gym.envs.display import Display, Rendered
from salvo_gym.envs.illegal import MaskReminder, refusal
from salvo_gym.envs.settings import EnvSettings
from salvo_gym.players.agent import Agent, learns
from salvo_gym.players.registry import make_agent
from salvo_gym.players.runner import Opening, Runner
from salvo_gym.players.scripted.seats import Ending, StepArrays
from salvo_gym.players.scripted.stepping import NEXT_GAME, SKIP, WAIT


class Duels:
    """Games in which the caller is player 0.

    Against a compiled opponent a step is one native call. Otherwise the runner makes the moves, and
    the native call only writes the results.
    """

    def __init__(self, settings: EnvSettings, count: int, *, threads: int = 1) -> None:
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
        self.opponent = opponent
        self._runner = Runner(self.games.rules, (None, opponent))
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
        game_seeds = self.games.seeds[indices].tolist()
        styled = [self._styled(*game) for game in zip(given, game_seeds, strict=True)]
        self._runner.open(self.games, indices, styled)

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
        actions = commands[moving]
        if FORCED_PASS in actions:
            raise refusal(self.games.rules, FORCED_PASS)
        is_legal = self.games.action_masks[moving, actions]
        if not is_legal.all():
            raise refusal(self.games.rules, actions[is_legal.argmin()])

    def close(self) -> None:
        if self._threads:
            self._threads.close()
        self._end_match()

    def _run(self, commands: NDArray[np.int64]) -> None:
        moving = np.flatnonzero(commands >= 0)
        self.games.step(commands[moving], moving)
        restarting = np.flatnonzero(commands == NEXT_GAME)
        if len(restarting):
            self.deal(restarting)
        self._runner.play(self.games)
        is_over = self.games.players[moving] < 0
        self._runner.close(self.games, moving[is_over])

    def _styled(self, opening: Opening, seed: int) -> Opening:
        """The opening, with a fleet in its style for each player who has a style and no fleet."""
        fleets: list[Fleet | None] = list(opening.fleets)
        for player, style in enumerate(self._styles):
            if style and not fleets[player]:
                fleets[player] = style(self.games.rules, placing_seed(seed, player))
        own, enemy = fleets
        return Opening((own, enemy), opening.first)

    def _end_match(self) -> None:
        if self._is_open:
            self._is_open = False
            self._runner.end_match()


class DuelEnv(Rendered):
    """The base of both environments. EnvSettings are properties, so none is assigned in vain."""

    # `np_random` as it was at the last reset.
    _generator: np.random.Generator | None = None

    def _set_up(self, settings: EnvSettings, count: int = 1, threads: int = 1) -> None:
        self._settings = settings
        self.channel_names = channel_names(settings.rules)
        self._display = Display(settings.render_mode, settings.reveal)
        self._reminder = MaskReminder()
        self._duels = Duels(settings, count, threads=threads)

    @property
    def rules(self) -> Rules:
        return self._settings.rules

    @property
    def opponent(self) -> Agent | None:
        """Set it to an agent or a name, and that plays from the next move on."""
        return self._duels.opponent

    @opponent.setter
    def opponent(self, opponent: str | os.PathLike[str] | Agent) -> None:
        self._seat(opponent)

    def _has_new_generator(self, current: np.random.Generator | None) -> bool:
        """Whether `np_random` was assigned since the last reset. It then seeds the next."""
        return self._generator is not None and self._generator is not current

    def _seat(self, opponent: str | os.PathLike[str] | Agent) -> None:
        if self._duels.games.solo:
            raise ValueError("Solo play takes no 'opponent': there is no opponent.")
        self._duels.seat(make_agent(opponent, self.rules))
