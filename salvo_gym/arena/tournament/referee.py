"""Playing submissions in another process, which they may hang or kill without ending the rest.

Both players of a match share that process, so a move costs no more than it does here.
"""

import faulthandler
import operator
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import cache, partial
from pathlib import Path
from traceback import format_list

from salvo_gym.arena.tournament.match import Fixture, Report, abandon, play_fixture
from salvo_gym.arena.workers.packing import pack
from salvo_gym.arena.workers.process import ProcessDiedError, RemoteFunction
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.players.scripted.agent import SalvoAI
from salvo_gym.tracebacks import is_users, place_among, tidy

_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4}))")


class Referee:
    """Plays a fixture. A submission that takes over `timeout` seconds on a call loses it whole."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._remote: RemoteFunction[Callable[[], Report], Report] | None = None

    def __call__(self, fixture: Fixture) -> Report:
        entrants = fixture.pairing.entrants
        if not any(entrant.is_submission for entrant in entrants):
            return play_fixture(fixture)
        self._remote = self._remote or RemoteFunction(pack(operator.call))
        with tempfile.TemporaryDirectory() as folder:
            (trace := Path(folder, "trace")).touch()
            try:
                return self._remote(partial(_play_watched, fixture, trace, self._timeout))
            except ProcessDiedError:
                self._remote.process.kill()
                self._remote = None
                dump = trace.read_text("ascii", "replace")
                if not dump or not entrants[player := int(dump[0])].is_submission:
                    raise ChildProcessError("The process that plays submissions died.") from None
        return abandon(fixture, player, *self._explain(dump[1:]))

    def close(self) -> None:
        if self._remote:
            self._remote.process.kill()

    def _explain(self, dump: str) -> tuple[str, str]:
        """A reason and a traceback, from what `faulthandler` wrote. The main thread comes last."""
        dump = _ESCAPE.sub(lambda code: chr(int(code[1] or code[2], 16)), dump)
        found = _FRAME.findall(dump.rpartition("(most recent call first)")[2])
        frames = [(file, int(line), name, None) for file, line, name in found if is_users(file)]
        reason = "It crashed or ended its process"
        if dump.startswith("Timeout"):
            reason = f"It was still running after {self._timeout:g} seconds"
        place = place_among(frame[:2] for frame in frames)
        return f"{reason}{place}.", tidy("".join(format_list(frames[::-1])))


@cache
def _warm_up(rules: Rules) -> object:
    """Compile what agents commonly use, so that the first to use it isn't timed for that."""
    view = Game(rules, first=0).view(0)
    return view.observation, view.action_mask, view.seed, view.enemy_waters, SalvoAI().act(view)


def _play_watched(fixture: Fixture, trace: Path, timeout: float) -> Report:
    """`trace` gets the number of the player being called, and its stack if this process ends."""
    _warm_up(fixture.pairing.rules)
    loaded = set[int]()

    @contextmanager
    def watch(player: int) -> Iterator[None]:
        file.seek(0)
        file.write(b"%d" % player)
        entrant = fixture.pairing.entrants[player]
        # A CPU limit has its own clocks, for all but the first call, which loads the agent.
        if entrant.is_submission and not (entrant.cpu_limit and player in loaded):
            faulthandler.dump_traceback_later(timeout, file=file, exit=True)
        loaded.add(player)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    with trace.open("wb", buffering=0) as file, chdir(Path.cwd()):
        faulthandler.enable(file)
        try:
            return play_fixture(fixture, watch)
        finally:
            faulthandler.disable()
