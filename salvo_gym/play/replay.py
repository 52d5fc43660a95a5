"""A recorded game as a spectator sees it, one event at a time."""

from collections.abc import Sequence
from dataclasses import replace

from salvo_gym.arena.records import Record
from salvo_gym.play.hints import Estimates
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import AGENT_NAMES, make_agent
from salvo_gym.render.boards import spectator_board, with_heat
from salvo_gym.render.scene import Scene
from salvo_gym.render.words import count, display_name, shortened
from salvo_gym.text import printable

SECONDS_A_MOVE = 0.5
_LONGEST_REASON = 300


class Replay:
    """A place in a game: `step` events have happened. `agents` give the players' heat maps."""

    def __init__(self, record: Record, agents: Sequence[Agent | None]) -> None:
        self.record = record
        self.step = 0
        self.last_step = len(record.events)
        self.shows_heat = True
        self._agents = agents
        self._games = list(record.replay())  # The game at each step.
        self._estimates: dict[int, Estimates] = {}  # By the step of the decision.
        first, second = record.players
        self._names = [display_name(first, second), display_name(second, first)]
        if self._names[0] == self._names[1]:
            self._names = [f"{self._names[0]} {number}" for number in (1, 2)]

    @property
    def is_at_end(self) -> bool:
        return self.step == self.last_step

    def go_to(self, step: int) -> None:
        self.step = min(max(step, 0), self.last_step)

    def scene(self) -> Scene:
        attackers = (0,) if self.record.solo else (1, 0)  # Player 0's own fleet is on the left.
        estimates = {player: self._estimates_of(player) for player in (0, 1)}
        boards = []
        for attacker in attackers:
            board = spectator_board(self._games[self.step], attacker, self._names)
            board = with_heat(board, estimates[attacker].heat)
            defender = 1 - attacker
            boards.append(replace(board, remark=estimates[defender].remark))
        return Scene(
            self.record.rules,
            tuple(boards),
            self.result() if self.is_at_end else self._matchup(),
            counter=f"Move {self.step} of {self.last_step}",
            notice=self._notice(),
        )

    def result(self) -> str:
        record = self.record
        if record.winner is None:
            return "The game was left unfinished"
        winner = self._names[record.winner]
        if record.forfeit:
            return f"{self._names[record.forfeit.player]} forfeits"
        turns = self._games[-1].view(record.winner).turns
        return f"{winner} wins in {count(turns, 'turn')}"

    def _matchup(self) -> str:
        return f"{self._names[0]}, solo" if self.record.solo else " against ".join(self._names)

    def _notice(self) -> str:
        if self.is_at_end and self.record.forfeit:
            return shortened(printable(self.record.forfeit.reason), _LONGEST_REASON)
        pairs = zip(self._names, self._agents, strict=False)
        silent = [name for name, agent in pairs if not hasattr(agent, "heat_map")]
        rules = f"Rules: {self.record.rules}." if self.step in (0, self.last_step) else ""
        heat = f"There is no heat map for {' or '.join(silent)}." if silent else ""
        return f"{rules} {heat}".strip()

    def _estimates_of(self, player: int) -> Estimates:
        """The player's estimates at its latest decision: an agent can't be asked out of turn."""
        turns = [step for step in range(self.step + 1) if self._games[step].player == player]
        if not turns or self.is_at_end or not self.shows_heat:
            return Estimates()
        latest = turns[-1]
        if latest not in self._estimates:
            agent = self._agents[player]
            view = self._games[latest].view(player)
            self._estimates[latest] = Estimates.of(agent, view) if agent else Estimates()
        return self._estimates[latest]


def built_in_agents(record: Record) -> list[Agent | None]:
    """The record's players, if they come with Salvo.

    A record may be anybody's, so a path, a module or a command that it names is never loaded.
    """
    first, second = record.players
    if record.solo:
        return [_built_in(first, record, opponent=second)]
    return [_built_in(first, record, opponent=second), _built_in(second, record, opponent=first)]


def _built_in(name: str, record: Record, opponent: str) -> Agent | None:
    if name.lower() not in AGENT_NAMES:
        return None
    try:
        return make_agent(name, record.rules, opponent=opponent)
    except ValueError:  # It can't play under these rules.
        return None
