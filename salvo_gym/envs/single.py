"""The Gymnasium environments."""

import os
from functools import cached_property
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from salvo_gym.engine.actions import check_action
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import event_feed
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import View
from salvo_gym.envs.display import RENDER_FPS
from salvo_gym.envs.duels import DuelEnv, Duels
from salvo_gym.envs.settings import RENDER_MODES, observation_space, read_openings, read_settings
from salvo_gym.players.agent import Agent
from salvo_gym.players.scripted.seats import StepArrays
from salvo_gym.players.scripted.stepping import AGENT, NEXT_GAME, WAIT

Step = tuple[NDArray[np.uint8], float, bool, bool, dict[str, Any]]


class _BoundStep:
    """The arrays through which a game is stepped, bound to the kernel once, to save time."""

    def __init__(self, duels: Duels) -> None:
        arrays = StepArrays.new(duels.games, np.zeros(1, np.int64))
        self.observation = arrays.observations[0]
        self.mask = arrays.masks[0]
        self.advance = duels.bind(arrays)
        self.events = event_feed(duels.games, 0, AGENT)


class SalvoEnv(DuelEnv, gym.Env[NDArray[np.uint8], Any]):
    """Battleship with sonar and a reposition, against an opponent that moves inside `step`.

    **Actions** are `Discrete(planes * rows * cols)`: `(plane * rows + row) * cols + col`. The
    planes are fire, sonar, then for each ship a reposition "H" and a reposition "V" to that
    top-left cell. An ability that is off has no planes. After a reposition, or within a volley,
    the agent acts again. Under `placement=True` its first actions place its ships, in order, by
    the reposition planes.

    **Observations** are `Box(0, 1, (channels, rows, cols), uint8)`; see `channel_names`.

    **Reward** is +1 for a win, -1 for a loss, and otherwise 0. A duel is never truncated.

    **Info** has `action_mask` (int8), `illegal_action`, and `events`: what happened during the
    call, as the agent (player 0) saw it.

    **Reset options** are `fleet`, `enemy_fleet`, and `first` (`"agent"` or `"opponent"`).

    Keyword Args:
        rules: A preset's name or `Rules`. Any field of `Rules` may be given on top.
        opponent: An agent, or its name. The default is `"medium"`.
        on_illegal: `"pass"` wastes the shot; `"raise"` raises and leaves the game as it was.
        fleet_style: `"uniform"`, `"spaced"`, `"edges"`, `"clustered"`, or a function from
            `(rules, seed)` to a fleet.
        enemy_fleet_style: The same, for the enemy.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
        reveal: Whether rendering shows the enemy's ships.
        events: Whether the info has `events`. Without them its values are numbers of fixed shapes.
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    _solo: ClassVar[bool] = False

    def __init__(self, **keywords: Any) -> None:
        self._set_up(read_settings(keywords, solo=self._solo))
        self.observation_space = observation_space(self.rules)
        self.action_space = gym.spaces.Discrete(self.rules.action_count)
        self._action_count = self.rules.action_count
        self._events_told = 0
        self._has_started = False
        self._is_live = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        openings = read_openings(options, self._settings, 1)
        if seed is not None:
            seed = check_seed(seed)
            super().reset(seed=seed)
        elif not self._has_started or self._has_new_generator(self._np_random):
            seed = int(self.np_random.integers(2**62))
        self._is_live = False
        self._events_told = 0
        self._generator = self._np_random
        if seed is not None or openings:
            self._duels.deal(np.zeros(1, np.int64), seed, openings)
            command = WAIT
        else:
            command = NEXT_GAME
        observation, *_, info = self._advance(command)
        # With many shots to a turn, the opponent may have won already. The first step then says so.
        self._has_started = True
        self._is_live = True
        return observation, info

    def step(self, action: Any) -> Step:
        if not self._is_live:
            raise ResetNeeded("No game is in progress: call reset() before step().")
        if type(action) is not int or not 0 <= action < self._action_count:
            action = check_action(action, self._action_count)
        if self._settings.raises_on_illegal:
            self._duels.refuse_illegal(np.array([action]))
        return self._advance(action)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions as bool, as MaskablePPO wants them."""
        return self.view().action_mask

    def view(self) -> View:
        """What the agent knows now, in the form that an `Agent` takes."""
        self._require_game()
        return View(self._duels.games.views(AGENT))

    def game(self) -> Game:
        """A copy of the whole game, hidden ships included: for labels, never for a policy."""
        self._require_game()
        return Game.of(self._duels.games, 0)

    def render(self) -> Any:
        return self._display.render(self.game())

    def close(self) -> None:
        self._display.close()
        self._duels.close()

    @cached_property
    def _step(self) -> _BoundStep:
        return _BoundStep(self._duels)

    def _seat(self, opponent: str | os.PathLike[str] | Agent) -> None:
        super()._seat(opponent)
        vars(self).pop("_step", None)  # It was bound to the old opponent.

    def _advance(self, command: int) -> Step:
        step = self._step
        self._is_live = False  # If the opponent raises, the game can't go on.
        reward, terminated, truncated, illegal, event_count = step.advance(command)
        self._is_live = not (terminated or truncated)
        info = {"action_mask": step.mask.copy(), "illegal_action": illegal}
        if self._settings.tells_events:
            info["events"] = step.events(self._events_told, event_count)
            self._events_told = event_count
        if illegal:
            self._reminder.warn()
        if self._display.mode == "human":
            self._display.render(Game.of(self._duels.games, 0))
        return step.observation.copy(), reward, terminated, truncated, info

    def _require_game(self) -> None:
        if not self._has_started:
            raise ResetNeeded("There is no game yet: call reset() first.")


class SalvoSoloEnv(SalvoEnv):
    """Sink a fleet in the fewest turns, with no enemy fire. The default rules are `classic`.

    It is `SalvoEnv` with a reward of -1 for every turn, the last too. Nobody places or
    repositions: where the rules have those planes, they stay masked. The `rows * cols`-th illegal
    action truncates the episode. It refuses `volley`, `opponent` and `first`.
    """

    _solo = True
