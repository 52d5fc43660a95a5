"""What the single and the vector environment have in common."""

import os

from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.rules import Rules
from salvo_gym.envs.display import Display, Rendered
from salvo_gym.envs.duels import Duels
from salvo_gym.envs.illegal import MaskReminder
from salvo_gym.envs.settings import Settings
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import make_agent


class DuelFace(Rendered):
    """Its settings are properties, so that an assignment takes effect or raises."""

    def _set_up(self, settings: Settings, count: int = 1, threads: int = 1) -> None:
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

    def _seat(self, opponent: str | os.PathLike[str] | Agent) -> None:
        if self._duels.games.solo:
            raise ValueError("Solo play takes no 'opponent': there is no opponent.")
        self._duels.seat(make_agent(opponent, self.rules))
