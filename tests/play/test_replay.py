"""`salvo watch` and `salvo replay`."""

import json
import re
from dataclasses import replace

import numpy as np
import pygame
import pytest
from PIL import Image

from salvo_gym import Game, Rules, SalvoAI
from salvo_gym.arena.records import Forfeit, Record, read_record, write_records
from salvo_gym.play.launch import stage_duel
from salvo_gym.play.replay import Replay, built_in_agents
from salvo_gym.play.replay_window import ReplayWindow
from salvo_gym.render.picture import to_array
from salvo_gym.render.words import display_name

WATCH = ("watch", "hard", "easy", "--rules", "mini")


@pytest.fixture
def duel():
    return stage_duel(("hard", "easy"), Rules.of("mini"), 0, allow_pickle=False)


def test_the_terminal_steps_both_ways(salvo, tmp_path):
    salvo(*WATCH, "--record", tmp_path / "game")
    last = len(read_record(tmp_path / "game").events)
    typed = ["", "next", "back", "7", "nonsense", "last", "", "first", "b"]
    status, output = salvo("replay", tmp_path / "game", typed=typed)
    steps = [int(step) for step in re.findall(r"Move (\d+) of", output)]
    assert (status, steps) == (0, [0, 1, 2, 1, 7, 7, last, last, 0, 0])
    assert " wins in " in output
    assert "Rules: mini." in output


@pytest.mark.parametrize(
    "pattern",
    ["runs/{}/curriculum/ppo-hard/best", "/home/someone/experiments/{}/curriculum/ppo-hard/best"],
)
@pytest.mark.parametrize("words", [("lr-low", "lr-high"), ("seed1", "seed2"), ("a", "ab")])
def test_long_names_are_cut_where_they_agree(duel, pattern, words):
    record = replace(duel.record, players=tuple(map(pattern.format, words)))
    titles = [board.title for board in Replay(record, [None, None]).scene().boards]
    assert all(f"{word}/" in title for word, title in zip(words, titles, strict=True))


def test_text_is_not_ignored_beside_a_gif(salvo, tmp_path):
    _, output = salvo(*WATCH, "--size", 3, "--text", "--gif", tmp_path / "duel.gif")
    assert (tmp_path / "duel.gif").exists()
    assert "Move 0 of" in output


def test_the_window_plays_pauses_and_steps_both_ways(duel):
    window = ReplayWindow(duel, pause=0)
    steps = []
    for key in ("h", "h", "left", "h", "right", "end", "right", "home", "space"):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))
        window.update(pygame.event.get())
        steps.append(duel.step)
    window.close()
    assert steps == [1, 2, 1, 1, 2, duel.last_step, duel.last_step, 0, 1]


def test_each_board_carries_its_attackers_heat_map(duel):
    games = list(duel.record.replay())
    for step in (4, 5):
        duel.go_to(step)
        attacker = games[step].player
        expected = (9 * SalvoAI().heat_map(games[step].view(attacker)).astype(float)).round()
        assert np.array_equal(duel.scene().boards[1 - attacker].heat, expected)


def test_a_gif_has_a_faithful_frame_for_each_event(salvo, duel, tmp_path):
    path = tmp_path / "duel.gif"
    assert salvo(*WATCH, "--gif", path)[0] == 0
    with Image.open(path) as gif:
        assert gif.n_frames == duel.last_step + 1
        gif.seek(7)
        duel.go_to(7)
        assert abs(np.asarray(gif.convert("RGB"), int) - to_array(duel.scene())).mean() < 2
    status, output = salvo(*WATCH, "--gif", path)
    assert (status, "--overwrite" in output) == (2, True)


def test_a_damaged_record_is_refused_with_its_line_and_event(salvo, duel, tmp_path):
    damaged = duel.record.to_json()
    damaged["events"] = [damaged["events"][0], *damaged["events"]]
    path = tmp_path / "games"
    path.write_text(f"{json.dumps(duel.record.to_json())}\n{json.dumps(damaged)}\n")
    status, output = salvo("replay", path, "--game", 2)
    assert status == 2
    assert "line 2: Event 2" in output


def test_a_records_names_are_shown_as_text_and_never_loaded(salvo, duel, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "bait.py").write_text("raise AssertionError('A record ran code.')")
    record = replace(duel.record, players=("bait:Agent", "[/b]\x1b[2J\0"))
    write_records(tmp_path / "game", [record])
    status, output = salvo("replay", tmp_path / "game")
    assert status == 0
    assert "bait:Agent against [/b]?[2J?" in output
    assert "\x1b" not in output
    assert to_array(Replay(record, built_in_agents(record)).scene()).any()


@pytest.mark.parametrize(
    ("solo", "forfeit", "headline"),
    [
        (True, None, "The game was left unfinished"),
        (False, Forfeit(1, "It crashed."), "hard 2 forfeits"),
    ],
)
def test_games_that_end_early(solo, forfeit, headline):
    game = Game("mini", solo=solo)
    fleets = game.fleets
    game.play(0)
    record = Record.of(game, fleets, ("hard", "hard"), forfeit)
    replay = Replay(record, built_in_agents(record))
    assert replay.scene().has_heat
    replay.go_to(1)
    assert (replay.scene().headline, len(replay.scene().boards)) == (headline, 1 if solo else 2)


def test_a_name_keeps_its_joiners_and_loses_its_control_codes():
    persian = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"
    assert display_name(persian) == persian
    assert display_name("a\x1b[2J\u202eb") == "a?[2J?b"
