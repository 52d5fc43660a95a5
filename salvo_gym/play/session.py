"""A person's games against one agent. The window and the terminal both drive a `Session`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from enum import Enum, auto
from itertools import product
from pathlib import Path
from typing import Literal, Self

from salvo_gym.arena.records import Record
from salvo_gym.engine.actions import Move, Reposition
from salvo_gym.engine.fleets import Cell, Fleet, Placement, check_fleet, random_fleet
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, following_seeds, placing_seed
from salvo_gym.engine.view import View
from salvo_gym.play.hints import Hint, HintGiver
from salvo_gym.play.match_file import HUMAN, HUMAN_NAME, OPPONENT, MatchFile
from salvo_gym.play.refusals import RefusedError, is_legal, why_illegal, why_misplaced
from salvo_gym.players.agent import is_plain
from salvo_gym.players.registry import make_agent
from salvo_gym.players.runner import Runner


class Phase(Enum):
    PLACING = auto()
    YOUR_TURN = auto()
    THEIR_TURN = auto()
    OVER = auto()


_NOT_NOW = {
    Phase.PLACING: "The game hasn't started yet.",
    Phase.YOUR_TURN: "The game is under way.",
    Phase.THEIR_TURN: "Wait for the enemy's move.",
    Phase.OVER: "The game is over.",
}


class Session:
    """One match, as a context manager. A slip raises `RefusedError`, and changes nothing.

    The file `record` is rewritten after every move, so it survives any way of leaving. It is left
    alone once another program has changed it. If there are `earlier` games, the match goes on
    from the last of them.
    """

    game: Game
    view: View  # The person's.
    _hint: Hint | None
    _shuffle_seed: int

    def __init__(
        self,
        opponent: str,
        rules: Rules,
        seed: int,
        *,
        hint: str | None = None,
        record: Path | None = None,
        overwrite: bool = False,
        allow_pickle: bool = False,
        earlier: Sequence[Record] = (),
    ) -> None:
        self._first_seed = check_seed(seed)
        self._file = None if record is None else MatchFile(record, earlier, overwrite=overwrite)
        self.rules = rules
        self.opponent_name = opponent
        self.finished = list(earlier)
        self._opponent = make_agent(opponent, rules, allow_pickle=allow_pickle)
        self._runner = Runner(rules, (None, self._opponent))
        self._hint_giver = HintGiver(hint, rules, opponent, allow_pickle)

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.callback(self._hint_giver.end_match)
            cleanup.enter_context(self._runner)
            if self.finished:
                self._go_on_from(self.finished.pop())
            else:
                self._deal(self._first_seed)
            self._save()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._save()

    @property
    def phase(self) -> Phase:
        if not self._has_started:
            return Phase.PLACING
        if self.game.player is None:
            return Phase.OVER
        return Phase.YOUR_TURN if self.game.player == HUMAN else Phase.THEIR_TURN

    def require(self, *phases: Phase) -> None:
        if self.phase not in phases:
            raise RefusedError(_NOT_NOW[self.phase])

    def shuffle(self) -> None:
        self.require(Phase.PLACING)
        self._shuffle_seed = _next_seed(self._shuffle_seed)
        self._arrange(random_fleet(self.rules, self._shuffle_seed))

    def move_ship(self, ship: int, to: Placement) -> None:
        """Before the start this is free. Afterwards it is the reposition."""
        if self.phase is not Phase.PLACING:
            self.play(Reposition(ship, to))
            return
        fleet = self._fleet_with(ship, to)
        if fleet is None:
            raise RefusedError(why_misplaced(self.view, ship, to))
        self._arrange(fleet)

    def allowed_cells(self, ship: int, orientation: Literal["H", "V"]) -> set[Cell]:
        """The top-left cells that `move_ship` would accept."""

        def accepts(to: Placement) -> bool:
            if self.phase is Phase.PLACING:
                return self._fleet_with(ship, to) is not None
            return is_legal(self.view, Reposition(ship, to))

        cells = product(range(self.rules.rows), range(self.rules.cols))
        return {(row, col) for row, col in cells if accepts((row, col, orientation))}

    def start(self) -> None:
        self.require(Phase.PLACING)
        self._has_started = True

    def play(self, move: Move) -> None:
        self.require(Phase.YOUR_TURN)
        if not is_legal(self.view, move):
            raise RefusedError(why_illegal(self.view, move))
        self.game.play(move)
        self._after_move()

    def let_opponent_move(self) -> None:
        self.require(Phase.THEIR_TURN)
        self._runner.move(self.game.as_batch())
        self._after_move()

    def hint(self) -> Hint:
        self.require(Phase.YOUR_TURN)
        self._hint = self._hint or self._hint_giver.hint(self.view)
        return self._hint

    def undo(self) -> None:
        """Take back the person's latest turn, and whatever the opponent has done since."""
        record = self._record()
        movers = [event["player"] for event in record.events]
        if HUMAN not in movers:
            raise RefusedError("There is no turn to take back.")
        for player in (OPPONENT, HUMAN):
            while movers and movers[-1] == player:
                movers.pop()
        if self.phase is Phase.OVER:
            self.finished.pop()
        kept_events = record.events[: len(movers)]
        self._go_on_from(replace(record, events=kept_events, winner=None))
        self._has_started = True
        self._save()

    def rematch(self) -> None:
        self.require(Phase.OVER)
        self._deal(_next_seed(self.game.seed))

    def _deal(self, seed: int) -> None:
        self._has_started = False
        self._shuffle_seed = placing_seed(seed, HUMAN)
        # The person's placing is a free rearrangement of the seeded fleet, under any rules.
        self.game = Game(self.rules, seed, fleets=(random_fleet(self.rules, seed), None))
        self._runner.open(self.game.as_batch(), 0)
        while self.game.view(OPPONENT).placing:
            self._runner.move(self.game.as_batch())
        self._refresh_view()

    def _go_on_from(self, record: Record) -> None:
        *earlier, self.game = record.replay()
        if is_plain(self._opponent):  # It may keep notes, so it is shown the game from the start.
            for position in earlier:
                if position.player == OPPONENT:
                    self._opponent.act(position.view(OPPONENT))
        self._has_started = bool(record.events)
        self._shuffle_seed = placing_seed(record.seed, HUMAN)
        self._refresh_view()
        if self.phase is Phase.OVER:
            self.finished.append(record)

    def _arrange(self, fleet: Fleet) -> None:
        self.game.as_batch().arrange(0, (fleet, None))
        self._refresh_view()

    def _fleet_with(self, ship: int, to: Placement) -> Fleet | None:
        """The person's fleet with one ship moved, or `None` if that is no legal fleet."""
        fleet = list(self.view.fleet)
        fleet[ship] = to
        try:
            return check_fleet(self.rules, fleet)
        except ValueError:
            return None

    def _after_move(self) -> None:
        self._refresh_view()
        if self.phase is Phase.OVER:
            self.finished.append(self._record())
            self._runner.close(self.game.as_batch())
            self._hint_giver.end_game(self.view)
        self._save()

    def _refresh_view(self) -> None:
        self.view = self.game.view(HUMAN)
        self._hint = None

    def _record(self) -> Record:
        return Record.of(self.game, self.game.opening_fleets, (HUMAN_NAME, self.opponent_name))

    def _save(self) -> None:
        if self._file is None:
            return
        is_under_way = self.phase in (Phase.YOUR_TURN, Phase.THEIR_TURN)
        records = list(self.finished)
        if is_under_way or not records:  # A rematch is recorded only once it has started.
            records.append(self._record())
        self._file.save(records)


def _next_seed(seed: int) -> int:
    return int(following_seeds(seed)[0])
