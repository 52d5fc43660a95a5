"""The PettingZoo environment, in which the caller plays both seats."""

import secrets
from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from salvo_gym.engine.actions import Move, encode_action, is_allowed
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.errors import unknown
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import HIDER
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import following_seeds
from salvo_gym.engine.view import View
from salvo_gym.envs.display import RENDER_FPS, Display, Rendered
from salvo_gym.envs.illegal import MaskReminder, refusal, should_raise
from salvo_gym.envs.settings import RENDER_MODES, check_render_mode, observation_space, with_mask

_SEATS = ("player_0", "player_1")
_RESET_OPTIONS = ("fleets", "first")
_API_TEST_OPTION = "options"  # PettingZoo's api_test passes this, and forbids raising.


class SalvoAECEnv(Rendered, pettingzoo.AECEnv):  # type: ignore[misc]  # PettingZoo ships no types.
    """`SalvoEnv`'s game, planes and actions, between `"player_0"` and `"player_1"`.

    An observation is `{"observation": planes, "action_mask": int8}`. After a reposition, or within
    a volley, the same agent is selected again. The winner gets +1 and the loser -1.

    In hide-and-seek `"player_1"` places a fleet, and `"player_0"` then takes every turn. Each turn
    gives the seeker -1 and the hider +1.

    An agent's info has `illegal_action`, about its last move, and `events`: what it has seen from
    that move on.

    Reset options are `fleets`, one for each seat (`None` keeps the seeded one), and `first`, an
    agent's name.

    Args:
        rules: A preset's name or `Rules`.
        hide_and_seek: Whether to play that, and not a duel. The rules get `placement=True`.
        on_illegal: `"pass"` wastes the shot; `"raise"` raises and leaves the game as it was.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`. It shows what `"player_0"` knows.
        reveal: Whether rendering shows the ships of `"player_1"` too.
        events: Whether an agent's info has `events`.
        options: Fields of `Rules`, on top of `rules`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": "salvo_v0",
        "is_parallelizable": False,
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
    }
    agents: list[str]
    agent_selection: str

    def __init__(
        self,
        rules: str | Rules = "salvo",
        *,
        hide_and_seek: bool = False,
        on_illegal: str = "pass",
        render_mode: str | None = None,
        reveal: bool = False,
        events: bool = True,
        **options: Any,
    ) -> None:
        if hide_and_seek and not options.get("placement", True):
            raise ValueError("Hide-and-seek has no placement=False: the hider places its fleet.")
        # A game refuses the rules that hide-and-seek can't have, and sets `placement` for it.
        trial = Game(Rules.of(rules, **options), hide_and_seek=hide_and_seek)
        self._rules = trial.rules
        self._hide_and_seek = hide_and_seek
        self._tells_events = events
        self.channel_names = channel_names(self.rules)
        self.possible_agents = list(_SEATS)
        self.agents = []
        actions = self.rules.action_count
        self.action_spaces = {agent: spaces.Discrete(actions) for agent in _SEATS}
        self.observation_spaces = {
            agent: with_mask(observation_space(self.rules), actions) for agent in _SEATS
        }
        state_channels = len(_SEATS) * (len(self.channel_names) + 1)  # See `state`.
        state_shape = (state_channels, self.rules.rows, self.rules.cols)
        self.state_space = spaces.Box(0, 1, state_shape, np.uint8)
        self._raises_on_illegal = should_raise(on_illegal)
        self._reminder = MaskReminder()
        self._display = Display(check_render_mode(render_mode), reveal)
        self._game: Game | None = None

    @property
    def rules(self) -> Rules:
        return self._rules

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        options = options or {}
        for name in options:
            if name not in (*_RESET_OPTIONS, _API_TEST_OPTION):
                raise unknown("reset option", name, _RESET_OPTIONS)
        fleets = options.get("fleets")
        first = options.get("first")
        if self._hide_and_seek and first == _SEATS[HIDER]:
            raise ValueError(f"In hide-and-seek {first!r} can't be first: it takes no turns.")
        self._game = Game(
            self.rules,
            self._next_seed() if seed is None else seed,
            fleets=(None, None) if fleets is None else fleets,
            first=None if first is None else _seat_of(first),
            hide_and_seek=self._hide_and_seek,
        )
        self.agents = list(_SEATS)
        self.rewards = dict.fromkeys(_SEATS, 0.0)
        self._cumulative_rewards = dict.fromkeys(_SEATS, 0.0)
        self.terminations = dict.fromkeys(_SEATS, False)
        self.truncations = dict.fromkeys(_SEATS, False)
        self.infos: dict[str, Any] = {agent: self._new_info(False) for agent in _SEATS}
        self._events_told = 0
        self._hand_over(self._game)

    def step(self, action: Move | int | None) -> None:
        game = self._live_game()
        if not self.agents:
            raise ResetNeeded("The game is over: call reset() before step().")
        actor = self.agent_selection
        if self.terminations[actor]:
            self._was_dead_step(action)
            return
        number = encode_action(self.rules, action)  # type: ignore[arg-type]  # It refuses None.
        is_illegal = not is_allowed(game.as_batch().action_masks[0], number)
        if is_illegal and self._raises_on_illegal:
            raise refusal(self.rules, number)

        (rewards,) = game.as_batch().step([number]).tolist()
        self.rewards = dict(zip(_SEATS, rewards, strict=True))
        self._cumulative_rewards[actor] = 0.0
        self._accumulate_rewards()
        self.infos[actor] = self._new_info(is_illegal)
        if self._tells_events:
            self._tell_events(game)
        self._hand_over(game)
        if is_illegal:
            self._reminder.warn()

    def observe(self, agent: str) -> dict[str, Any]:
        view = self.view(agent)
        return {"observation": view.observation, "action_mask": view.action_mask.view(np.int8)}

    def state(self) -> NDArray[np.uint8]:
        """For a centralised critic: both observations, then two planes that show who is to move."""
        game = self._live_game()
        due = np.zeros((2, self.rules.rows, self.rules.cols), np.uint8)
        if game.player is not None:
            due[game.player] = 1
        return np.concatenate([game.view(0).observation, game.view(1).observation, due])

    def view(self, agent: str) -> View:
        """What an agent knows, so that any `Agent` can take a seat: `step(ai.act(view(agent)))`."""
        return self._live_game().view(_seat_of(agent))

    def game(self) -> Game:
        """A copy of the whole game, hidden ships included: for labels, never for a policy."""
        return self._live_game().copy()

    def render(self) -> Any:
        return self._display.render(self._live_game())

    def close(self) -> None:
        self._display.close()

    def _new_info(self, is_illegal: bool) -> dict[str, Any]:
        info: dict[str, Any] = {"illegal_action": is_illegal}
        if self._tells_events:
            info["events"] = []
        return info

    def _tell_events(self, game: Game) -> None:
        for seat, agent in enumerate(_SEATS):
            news = game.as_batch().events(0, seat, self._events_told)
            info = self.infos[agent]
            # A new dict, since the caller may have kept the old one.
            self.infos[agent] = info | {"events": info["events"] + news}
        self._events_told += len(news)

    def _hand_over(self, game: Game) -> None:
        if game.player is None:
            self.terminations = dict.fromkeys(_SEATS, True)
        else:
            self.agent_selection = _SEATS[game.player]
        if self.render_mode == "human":
            self.render()

    def _next_seed(self) -> int:
        if self._game is None:
            return secrets.randbits(62)
        return int(following_seeds(self._game.seed)[0])

    def _live_game(self) -> Game:
        if self._game is None:
            raise ResetNeeded("There is no game yet: call reset() first.")
        return self._game


def _seat_of(agent: str) -> int:
    if agent not in _SEATS:
        raise unknown("agent", agent, _SEATS)
    return _SEATS.index(agent)


if hasattr(pettingzoo, "register"):  # Older releases have no registry.
    pettingzoo.register("aec", "salvo_gym/salvo-v0", entry_point=SalvoAECEnv)
