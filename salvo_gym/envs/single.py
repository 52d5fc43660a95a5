"""The Gymnasium environments."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from salvo_gym.engine.actions import check_action
from salvo_gym.engine.channels import channel_names, observation_shape
from salvo_gym.engine.events import decode_events
from salvo_gym.engine.game import Game, game_in
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import View
from salvo_gym.envs.display import RENDER_FPS, Display
from salvo_gym.envs.duels import Duels
from salvo_gym.envs.settings import (
    RENDER_MODES,
    Opening,
    observation_space,
    read_opening,
    read_settings,
)
from salvo_gym.envs.stepping import AGENT, START, START_NEXT

Step = tuple[NDArray[np.uint8], float, bool, bool, dict[str, Any]]


class _Port:
    """The arrays through which a game is stepped, bound to the kernel once, to save time."""

    def __init__(self, duels: Duels) -> None:
        rules = duels.settings.rules
        self._duels = duels
        self.command = np.zeros(1, np.int64)
        self.observation = np.empty(observation_shape(rules), np.uint8)
        self.mask = np.empty(rules.action_count, np.int8)
        self.arrays = self.command, self.observation.reshape(1, -1), self.mask[None]
        self.advance = duels.bind(*self.arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Port, (self._duels,)  # A copy's arrays wouldn't share memory as these do.


class SalvoEnv(gym.Env[NDArray[np.uint8], Any]):
    """Battleship with sonar and a reposition, against an opponent that moves inside `step`.

    **Actions** are `Discrete(planes * rows * cols)`: `(plane * rows + row) * cols + col`. The
    planes are fire, sonar, then for each ship a reposition "H" and a reposition "V" to that
    top-left cell. An ability that is off has no planes. After a reposition, or within a volley,
    the agent acts again.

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
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    _solo: ClassVar[bool] = False

    def __init__(self, **keywords: Any) -> None:
        settings = read_settings(keywords, solo=self._solo)
        self.rules = settings.rules
        self.channel_names = channel_names(self.rules)
        self.observation_space = observation_space(self.rules)
        self.action_space = gym.spaces.Discrete(self.rules.action_count)
        self.render_mode = settings.render_mode
        self._duels = Duels(settings, 1)
        self._display = Display(settings.render_mode, settings.reveal)
        self._action_count = self.rules.action_count
        self._port = _Port(self._duels)
        self._events_told = 0
        self._has_started = self._is_live = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        opening = read_opening(options, self._duels.settings)
        if seed is not None:
            seed = check_seed(seed)
            super().reset(seed=seed)
        elif not self._has_started:
            seed = int(self.np_random.integers(2**62))
        if seed is not None:
            self._duels.batch.states["seed"] = seed
        self._port.command[0] = START_NEXT if seed is None else START
        self._events_told = 0
        observation, _, _, _, info = self._advance(opening)
        self._has_started = True
        return observation, info

    def step(self, action: Any) -> Step:
        if not self._is_live:
            raise ResetNeeded("No game is in progress: call reset() before step().")
        if type(action) is not int or not 0 <= action < self._action_count:
            action = check_action(action, self._action_count)
        self._port.command[0] = action
        if self._duels.settings.raises_on_illegal:
            self._duels.refuse_illegal(self._port.command)
        return self._advance(None)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions as bool, as MaskablePPO wants them."""
        return self.view().action_mask

    def view(self) -> View:
        """What the agent knows now, in the form that an `Agent` takes."""
        self._require_game()
        return View(self._duels.views())

    def game(self) -> Game:
        """A copy of the whole game, hidden ships included: for labels, never for a policy."""
        self._require_game()
        return game_in(self._duels.batch, 0)

    def render(self) -> Any:
        return self._display.render(self.game())

    def close(self) -> None:
        self._display.close()
        self._duels.close()

    def _advance(self, opening: Opening | None) -> Step:
        duels, port = self._duels, self._port
        self._is_live = False  # If the opponent raises, the game can't go on.
        if opening:
            duels.advance(*port.arrays, opening)
        else:
            port.advance()
        reward, terminated, truncated, illegal, event_count = duels.outcomes.item()
        self._is_live = not (terminated or truncated)
        events = decode_events(
            self.rules, map(duels.batch.logs.item, range(self._events_told, event_count)), AGENT
        )
        self._events_told = event_count
        if illegal:
            duels.reminder.warn()
        if self.render_mode == "human":
            self._display.render(game_in(duels.batch, 0))
        info = {"action_mask": port.mask.copy(), "illegal_action": illegal, "events": events}
        return port.observation.copy(), reward, terminated, truncated, info

    def _require_game(self) -> None:
        if not self._has_started:
            raise ResetNeeded("There is no game yet: call reset() first.")


class SalvoSoloEnv(SalvoEnv):
    """Sink a fleet in the fewest turns, with no enemy fire. The default rules are `classic`.

    It is `SalvoEnv` with a reward of -1 for every turn, the last too. Nobody repositions: where
    the rules have those planes, they stay masked. The `rows * cols`-th illegal action truncates
    the episode. It refuses `volley`, `opponent` and `first`.
    """

    _solo = True
