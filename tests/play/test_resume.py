"""`salvo play --resume`, and `undo`."""

import json
import shlex
from dataclasses import replace
from itertools import chain

import pygame
import pytest

from salvo_gym import Fire, Game, Rules
from salvo_gym.arena.records import read_record, read_records, write_records
from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.fleets import ship_cells
from salvo_gym.play.game_window import GameWindow
from salvo_gym.play.session import Session

MINI = ("play", "--rules", "mini", "--opponent", "easy", "--seed", 3)
WINNING = [*map(cell_name, chain(*map(ship_cells, Game("mini", 3).fleets[1], (3, 2, 2))))]


@pytest.fixture
def recorded(salvo, tmp_path):
    def play(*typed, name="game", options=()):
        salvo(*MINI, *options, "--record", tmp_path / name, typed=typed)
        return tmp_path / name

    return play


@pytest.mark.parametrize("pause", [1, 2, 4])
def test_a_resumed_game_is_the_game_without_a_pause(salvo, recorded, pause):
    typed = ["shuffle", "a1", "sonar c3", "b2", "c3", "f6"]
    file = recorded(*typed[:pause])
    status, output = salvo("play", "--resume", file, typed=typed[pause:])
    assert (status, file.read_text()) == (0, recorded(*typed, name="whole").read_text())
    assert f"salvo play --resume {file}" in output


def test_the_command_that_is_printed_resumes_a_game_against_a_users_agent(salvo, tmp_path):
    file, mine = tmp_path / "my game", "tests.arena.players:Sweeper"
    _, output = salvo("play", "--rules", "mini", "--opponent", mine, "--record", file, typed=["a1"])
    command = shlex.split(output.rpartition("To go on with this game: salvo")[2])
    assert salvo(*command, typed=["b2"])[0] == 0
    assert sum(event["player"] == 0 for event in read_record(file).events) == 2


def test_an_opponent_that_keeps_notes_follows_a_resume_and_an_undo(salvo, tmp_path):
    file, mine = tmp_path / "game", ("--opponent", "tests.players.test_plain_agents:NoteTaker")
    salvo("play", "--rules", "mini", *mine, "--record", file, typed=["a1", "a2"])
    assert salvo("play", "--resume", file, *mine, typed=["a3", "undo", "b1", "b2"])[0] == 0
    assert sum(event["player"] == 0 for event in read_record(file).events) == 4


@pytest.mark.parametrize("moves_too", [False, True])
def test_a_second_terminals_moves_are_never_overwritten(salvo, recorded, moves_too):
    file = recorded("a1")
    earlier = list(read_records(file))
    with Session("easy", Rules.of("mini"), 0, record=file, overwrite=True, earlier=earlier) as idle:
        salvo("play", "--resume", file, typed=["b2", "c3"])
        newer = file.read_text()
        if moves_too:
            with pytest.raises(ValueError, match="was changed elsewhere"):
                idle.play(Fire((5, 5)))
    assert file.read_text() == newer


def test_a_users_own_keys_stay_with_the_game_and_the_moves_that_remain(salvo, recorded):
    file = recorded("a1", "b2")
    game = json.loads(file.read_text())
    game["venue"] = "the kitchen"
    for event in game["events"]:
        event["note"] = "bold"
    file.write_text(json.dumps(game))

    salvo("play", "--resume", file, typed=["undo", "c3"])
    game = json.loads(file.read_text())
    assert game["venue"] == "the kitchen"
    assert [event.get("note") for event in game["events"] if event["player"] == 0] == ["bold", None]


def test_the_opponent_makes_the_move_that_it_was_left_with(salvo, recorded):
    whole = read_record(file := recorded("a1"))
    write_records(file, [replace(whole, events=whole.events[:-1])], overwrite=True)
    salvo("play", "--resume", file)
    assert read_record(file) == whole


def test_a_match_keeps_its_finished_games_and_its_score(salvo, recorded, tmp_path):
    file = recorded(*WINNING, options=("--option", "reposition=false"))
    before, copy = file.read_text(), tmp_path / "copy"
    _, output = salvo("play", "--resume", file, "--record", copy, typed=["rematch", "a1"])
    assert "Won 1, lost 0" in output
    assert [game.winner for game in read_records(copy)] == [0, None]
    assert copy.read_text().startswith(before)
    assert file.read_text() == before


@pytest.mark.parametrize(
    ("players", "options", "reason"),
    [
        (("hard", "easy"), (), "wasn't recorded by salvo play"),
        (("human", "mine:Agent"), (), "name it with --opponent"),
        (("human", "easy"), ("--opponent", "hard"), "a game against 'easy', not 'hard'"),
        (("human", "mine:Agent"), ("--opponent", "easy"), "a game against 'mine:Agent'"),
        (("human", "easy"), ("--seed", 1), "its own rules and seed"),
    ],
)
def test_what_cannot_be_resumed_is_left_alone(salvo, recorded, players, options, reason):
    file = recorded("a1")
    write_records(file, [replace(read_record(file), players=players)], overwrite=True)
    before = file.read_text()
    status, output = salvo("play", "--resume", file, *options)
    assert (status, file.read_text()) == (2, before)
    assert reason in output


@pytest.mark.parametrize(
    ("kept", "undone", "options"),
    [
        (["start"], ["a1", "undo", "undo"], ()),
        (["a1"], ["b2", "sonar c3", "undo", "undo"], ()),
        (["a1"], [*(f"move 3 {row}1 h" for row in "abcdef"), "b2", "undo"], ()),
        (["a1", "a2"], ["b1", "b2", "undo"], ("--option", "volley=2")),
        (WINNING[:-1], [WINNING[-1], "undo"], ("--option", "reposition=false")),
    ],
    ids=["first", "two", "reposition", "volley", "last"],
)
def test_undo_takes_back_a_whole_turn_and_its_reply(recorded, kept, undone, options):
    plain = recorded(*kept, name="plain", options=options)
    assert recorded(*kept, *undone, options=options).read_text() == plain.read_text()


def test_the_window_undoes_too():
    with Session("easy", Rules.of("mini"), 3) as session:
        session.start()
        window = GameWindow(session, pause=0)
        window.update([])
        before = session.game.events
        session.play(Fire((0, 0)))
        window.update([pygame.Event(pygame.KEYDOWN, key=pygame.K_u)])
        window.close()
        assert session.game.events == before
