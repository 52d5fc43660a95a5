"""What the window and the terminal share: refusals, hints and the agents' hooks."""

import re

import numpy as np
import pytest

from salvo_gym import Fire, Ping, Reposition, Rules, SalvoAI, decode_action
from salvo_gym.engine.game import Game
from salvo_gym.play.refusals import RefusedError, is_legal, why_illegal
from salvo_gym.play.scenes import session_scene
from salvo_gym.play.session import Phase, Session

FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "H"))
MINI = Rules.of("mini")


class Diarist(SalvoAI):
    def __init__(self):
        super().__init__()
        self.calls = []

    def start_match(self, rules):
        self.calls.append("start_match")

    def place_fleet(self, rules, seed):
        self.calls.append("place_fleet")
        return FLEET

    def end_game(self, view):
        self.calls.append(f"end_game as {view.player}")

    def end_match(self):
        self.calls.append("end_match")

    def win_chance(self, view):
        return 0.62


@pytest.fixture
def diarist(monkeypatch):
    """An agent that goes by the name `salvo_gym:diarist`."""
    agent = Diarist()
    monkeypatch.setattr("salvo_gym.diarist", agent, raising=False)
    return agent


def start(session):
    session.start()
    while session.phase is Phase.THEIR_TURN:
        session.let_opponent_move()


def test_an_opponent_places_its_fleet_and_follows_the_match(diarist):
    with Session("salvo_gym:diarist", MINI, 0) as session:
        assert session.game.fleets[1] == FLEET
        session.start()
        while session.phase is not Phase.OVER:
            if session.phase is Phase.THEIR_TURN:
                session.let_opponent_move()
            else:
                session.play(decode_action(MINI, SalvoAI().act(session.view)))
        session.rematch()
    assert diarist.calls == [
        *("start_match", "place_fleet", "end_game as 1", "place_fleet", "end_match")
    ]


def test_a_hint_gives_the_agents_chance_of_winning(diarist):
    with Session("easy", MINI, 0, hint="salvo_gym:diarist") as session:
        start(session)
        assert "chance of winning at 62%" in session_scene(session, shows_hint=True).notice
        assert session.hint().move == decode_action(MINI, diarist.act(session.view))
    assert diarist.calls == ["start_match", "end_match"]


@pytest.mark.parametrize(
    ("hint", "words"), [(None, r"ppo suggests .* chance"), ("hard", r"hard suggests .* doesn't")]
)
def test_hints_come_under_any_rules(hint, words):
    with Session("easy", Rules.of("mini", volley=True), 0, hint=hint) as session:
        start(session)
        assert re.match(words, session.hint().words)


def test_a_heat_map_of_the_wrong_shape_is_refused(diarist):
    diarist.heat_map = lambda view: np.zeros(36)
    with Session("easy", MINI, 0, hint="salvo_gym:diarist") as session:
        start(session)
        with pytest.raises(ValueError, match=r"heat_map must return the shape \(6, 6\)"):
            session.hint()


def test_nobody_fires_before_the_start():
    with Session("easy", MINI, 0) as session, pytest.raises(RefusedError, match="hasn't started"):
        session.play(Fire((0, 0)))


@pytest.mark.parametrize(
    ("options", "earlier", "move", "reason"),
    [
        ({"sonar": False}, [], Ping((0, 0)), "no sonar"),
        ({"sonar": 1}, [Ping((0, 0)), 0], Ping((4, 4)), "no pings left"),
        ({"reposition": False}, [], Reposition(0, (1, 0, "H")), "no reposition"),
        ({}, [Reposition(0, (1, 0, "H"))], Reposition(0, (0, 0, "H")), "used your one"),
        ({"volley": True}, [0], Reposition(0, (1, 0, "H")), "first shot of a turn"),
        ({"extra_shot": True}, [0], Reposition(0, (1, 0, "H")), "first shot of a turn"),
        ({"reposition": False, "placement": True}, [], Reposition(0, (1, 0, "H")), "no reposition"),
        ({"touching": False}, [], Reposition(0, (1, 2, "H")), "it would touch Ship 2"),
        ({}, [0, Fire((2, 0)), 1, Fire((2, 1))], Reposition(1, (1, 0, "H")), "it is sunk"),
        ({}, [], Reposition(0, (0, 4, "H")), "leave the board"),
        ({}, [], Reposition(0, (0, 1, "V")), "Ship 2 is in the way"),
        ({}, [], Reposition(0, (0, 0, "H")), "there already"),
        ({}, [0, Fire((1, 1))], Reposition(0, (1, 0, "H")), "fired at B2"),
    ],
)
def test_each_illegal_move_has_its_reason(options, earlier, move, reason):
    game = Game(Rules.of("mini", **options), fleets=(FLEET, FLEET), first=0)
    for action in earlier:
        game.play(action)
    assert not is_legal(game.view(0), move)
    assert reason in why_illegal(game.view(0), move)
