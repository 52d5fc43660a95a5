"""The runner's part in a match: hooks, fleets and forfeits."""

import re
import sys

import pytest

from salvo_gym import Game, Games, Rules, make_agent
from salvo_gym.players.runner import Opening, Runner
from tests.variants import InPython

MINI = Rules.of("mini")
FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))
OTHER = ((0, 0, "V"), (0, 2, "V"), (0, 4, "V"))


class Diarist(InPython):
    """Notes each call, and fails at the one that it is told to."""

    def __init__(self, fails_at=None):
        super().__init__("easy")
        self.calls, self._fails_at = [], fails_at

    def _note(self, call):
        self.calls += [call] * (call not in self.calls[-1:])
        if call == self._fails_at:
            raise KeyError(call)

    def start_match(self, rules):
        self._note("start_match")

    def place_fleet(self, rules, seed):
        self._note("place_fleet")
        return FLEET

    def act(self, view):
        self._note("act")
        return super().act(view)

    def end_game(self, view):
        self._note("end_game")

    def end_match(self):
        self._note("end_match")


def play(agent, games, fouls=()):
    with Runner(games.rules, (make_agent("easy"), agent), fouls) as runner:
        runner.open(games), runner.play(games), runner.close(games)
    return runner


def test_the_hooks_come_in_order():
    play(agent := Diarist(), games := Games(MINI))
    assert agent.calls == ["start_match", "place_fleet", "act", "end_game", "end_match"]
    assert games.views(1)[0].opening_fleet == FLEET


@pytest.mark.parametrize("placement", [False, True])
@pytest.mark.parametrize("call", ["start_match", "place_fleet", "act", "end_game"])
def test_a_foul_anywhere_forfeits_the_game_and_leaves_whole_fleets(call, placement):
    games = Games(Rules.of(MINI, placement=placement))
    runner = play(agent := Diarist(call), games, fouls=(KeyError,))
    [forfeit] = runner.forfeits.values()
    assert forfeit.player == 1
    assert re.fullmatch(rf"KeyError: {call!r} \(.*test_runner\.py, line \d+\)", forfeit.reason)
    assert (games.winners.tolist(), agent.calls[-1]) == ([0], "end_match")
    assert list(map(len, Game.of(games, 0).opening_fleets)) == [3, 3]


def test_any_other_failure_is_raised_and_still_ends_the_match():
    with pytest.raises(KeyError):
        play(agent := Diarist("act"), Games(MINI), fouls=(ChildProcessError,))
    assert agent.calls[-1] == "end_match"


@pytest.mark.parametrize("call", ["start_match", "place_fleet", "act", "end_game", "end_match"])
def test_an_exit_is_an_error_and_not_the_end_of_the_program(call):
    setattr(agent := Diarist(), call, lambda *_: sys.exit(0))
    with pytest.raises(ValueError, match=r"sys\.exit\(0\) \(.*test_runner\.py, line"):
        play(agent, Games(MINI))


def test_a_foul_in_a_batch_costs_only_the_game_at_fault():
    games = Games(MINI, 4)
    cursed = games.views(1).streams[2]

    class Fussy(InPython):
        def act(self, view):
            assert view.stream != cursed
            return super().act(view)

    assert list(play(Fussy("easy"), games, fouls=(AssertionError,)).forfeits) == [2]
    assert (games.turns[[0, 1, 3]] >= 6).all()


def test_fleets_are_asked_for_in_one_batch_unless_a_subclass_has_its_own_way():
    class Batched(InPython):
        def place_fleet(self, rules, seed):
            raise AssertionError

        def place_fleets(self, rules, seeds):
            return [FLEET] * len(seeds)

    class Single(Batched):
        def place_fleet(self, rules, seed):
            return OTHER

    games = Games(MINI, 2)
    runner = Runner(MINI, (Batched("easy"), Single("easy")))
    runner.open(games, openings=[Opening(), Opening((OTHER, FLEET))])
    assert [Game.of(games, index).fleets for index in (0, 1)] == [(FLEET, OTHER), (OTHER, FLEET)]


def test_the_hook_sees_every_move_of_compiled_agents_before_it_is_made():
    rules, seen = Rules.of("mini"), [[], [], []]

    def note(games, indices, views, actions):
        assert (games.players[indices] == views.player).all()
        for index, action in zip(indices, actions, strict=True):
            seen[index].append((views.player, action))

    agents = make_agent("hard", rules), make_agent("easy", rules)
    Runner(rules, agents, on_moves=note).play(Games(rules, 3, seed=5))
    Runner(rules, agents).play(unwatched := Games(rules, 3, seed=5))
    for moves, players, actions in zip(seen, *unwatched.history(), strict=True):
        assert moves == [move for move in zip(players, actions, strict=True) if move[0] >= 0]
