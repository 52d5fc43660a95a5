"""The environments' render modes."""

import re
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import gymnasium as gym
import numpy as np
import pygame
import pytest
from moviepy import VideoFileClip
from rich.console import Console
from rich.text import Text

from salvo_gym import Fire, Game, Ping, Reposition, Rules
from salvo_gym.render.boards import player_scene
from salvo_gym.render.layout import lay_out, natural_size
from salvo_gym.render.picture import to_array
from salvo_gym.render.renderer import Renderer
from salvo_gym.render.scene import Mark
from salvo_gym.render.text import fitted, to_ansi

IDS = ["Salvo-v0", "SalvoClassic-v0", "SalvoMini-v0", "SalvoSolo-v0"]
FLEET = [(0, 0, "H"), (2, 0, "V"), (5, 4, "H")]
SHAPES = [
    Rules(2, 2, (2,)),
    Rules(26, 2, (2, 9)),
    Rules(2, 26, (26, 2)),
    Rules(8, 16, sonar=3, volley=True, sunk_report="flag"),
    Rules(26, 26),
    Rules(26, 26, (26, 9, *[2] * 18)),
]


def lines_of(ansi):
    return [line.rstrip() for line in Text.from_ansi(ansi).plain.splitlines()]


def after(moves, rules="mini", enemy_fleet=FLEET):
    game = Game(rules, fleets=(FLEET, enemy_fleet), first=0)
    for move in moves:
        game.play(move)
    return game


def midgame(rules):
    game, random = Game(rules, seed=1), np.random.default_rng(0)
    while game.player is not None and len(game.events) < 30:
        game.play(random.choice(game.view(game.player).action_mask.nonzero()[0]))
    return game


def test_text_shows_every_kind_of_mark():
    game = after(
        [
            *(Ping((0, 1)), Fire((5, 4))),
            *(Fire((0, 0)), Fire((5, 5))),
            *(Fire((4, 0)), Reposition(1, (2, 5, "V")), Fire((2, 0))),
            Ping((4, 5)),
        ]
    )
    assert lines_of(Renderer("ansi", 4).render(game.view(0)))[2:15] == [
        "Your fleet                          Enemy waters",
        "   1  2  3  4  5  6                    1  2  3  4  5  6",
        "A  1  1  1  .  .  .                 A  x  ?  ?  .  .  .",
        "B  .  .  .  .  .  .                 B  ~  ~  ~  .  .  .",
        "C [X] .  .  .  .  .                 C  .  .  .  .  .  .",
        "D  2  .  .  .  .  .                 D  .  .  .  .  -  !",
        "E  .  .  .  .  .  .                 E  o  .  .  .  - [-]",
        "F  .  .  .  .  #  #                 F  .  .  .  .  !  !",
        "111 22 ##                           111 22 33",
        "2 ships afloat, reposition ready    3 ships afloat, reposition used",
        "",
        "o miss  X hit  # sunk  ! contact  - clear  x ? ~ stale",
        "",
    ]


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_hidden_ships_show_only_when_revealed(mode):
    other_fleet = [(0, 0, "H"), (3, 1, "V"), (4, 3, "V")]
    games = [after([Fire((0, 0))], enemy_fleet=fleet) for fleet in (FLEET, other_fleet)]
    render = Renderer(mode, 4).render
    assert np.array_equal(*(render(game.view(0)) for game in games))
    assert not np.array_equal(*(render(game.view(0), game.fleets[1]) for game in games))


def test_a_flagged_sinking_names_no_ship():
    moves = [Fire((5, 4)), Fire((4, 4)), Fire((5, 5))]
    enemy = player_scene(after(moves, Rules.of("mini", sunk_report="flag")).view(0)).boards[1]
    assert enemy.marks == {(5, 4): Mark.HIT, (5, 5): Mark.SUNK}
    assert (enemy.ships, any(enemy.known_sunk)) == ((), False)
    assert enemy.news == "You sank a ship at F6."


def test_marks_differ_without_colour():
    scene = player_scene(Game("salvo").view(0))
    cell = lay_out(scene, natural_size(scene)).grids[1].box((0, 0))
    greys = {}
    for mark in (None, *Mark):
        board = replace(scene.boards[1], marks={(0, 0): mark} if mark else {})
        pixels = to_array(replace(scene, boards=(scene.boards[0], board)))
        greys[mark] = pixels[cell.top : cell.bottom, cell.left : cell.right] @ [0.3, 0.59, 0.11]
    for one, other in combinations(greys, 2):
        assert (abs(greys[one] - greys[other]) > 25).mean() > 0.03, (one, other)


@pytest.mark.parametrize("rules", SHAPES, ids=lambda rules: f"{rules.rows}x{rules.cols}")
def test_any_board_fits_the_picture_and_a_small_terminal(rules):
    scene = player_scene(midgame(rules).view(0))
    height, width, _ = to_array(scene).shape
    left, right = (grid.panel for grid in lay_out(scene, (width, height)).grids)
    assert pygame.Rect(0, 0, width, height).contains(left.union(right))
    assert not left.colliderect(right)

    console = Console(width=80)
    with console.capture() as capture:
        console.print(fitted(scene, console, height=23))
    assert len(lines_of(capture.get())) <= 23
    assert capture.get().isascii()  # Rich marks anything that it cuts with an ellipsis.


@pytest.mark.parametrize("env_id", IDS)
def test_every_environment_renders_fresh_frames_of_one_size(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(0)
    frame = env.render()
    assert (frame.dtype, frame.shape[2], frame.shape) == (np.uint8, 3, before.shape)
    assert frame.flags.writeable
    assert not np.array_equal(before, frame)


def test_rendering_survives_someone_else_quitting_pygame():
    view = Game("mini").view(0)
    before = Renderer("rgb_array", 4).render(view)
    pygame.quit()
    assert np.array_equal(Renderer("rgb_array", 4).render(view), before)
    assert Renderer("rgb_array", 4).render(after([Fire((3, 3))]).view(0)).shape == before.shape


def test_a_program_runs_on_after_its_window_is_closed(monkeypatch):
    windows = []
    make_window = pygame.Window

    def spy(*arguments, **keywords):
        windows.append(make_window(*arguments, **keywords))
        return windows[-1]

    monkeypatch.setattr(pygame, "Window", spy)
    view, renderer = Game("mini").view(0), Renderer("human", 1000)
    assert renderer.render(view) is None
    assert pygame.surfarray.array3d(windows[0].get_surface()).std() > 10
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=windows[0]))
    renderer.render(view)
    renderer.render(view)
    renderer.close()
    assert len(windows) == 1
    with pytest.raises(pygame.error):
        windows[0].get_surface()


def test_record_video(tmp_path):
    env = gym.make("SalvoMini-v0", render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    env.reset(seed=0)
    for action in range(3):
        env.step(action)
    height, width, _ = env.render().shape
    env.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(str(video)) as clip:
        assert (tuple(clip.size), clip.duration) == ((width, height), 1)


def test_text_loads_no_pygame_and_pictures_print_no_banner(monkeypatch):
    monkeypatch.delenv("PYGAME_HIDE_SUPPORT_PROMPT")
    program = """
import sys
import salvo_gym.play.launch
from salvo_gym import Game
from salvo_gym.render.renderer import Renderer

Renderer("ansi", 4).render(Game().view(0))
print("pygame" in sys.modules)
Renderer("rgb_array", 4).render(Game().view(0))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_fleet_is_shown_as_it_is_placed():
    game = Game(Rules.of("mini", placement=True), first=0)
    game.play(Reposition(0, (1, 1, "V")))
    scene = player_scene(game.view(0), game.fleets[1])
    assert scene.headline == "Place Ship 2"
    assert [[ship.placement for ship in board.ships] for board in scene.boards] == [
        [(1, 1, "V")],
        [],
    ]
    assert "Place Ship 2" in to_ansi(scene)
    assert to_array(scene).any()


def test_the_water_around_a_wreck_is_marked_where_ships_cant_touch():
    rules, fleet = Rules.of("sea-battle", fleet=(2, 1)), ((5, 5, "V"), (0, 0, "H"))
    game = Game(rules, fleets=(fleet, fleet), first=0)
    game.play(Fire((0, 0)))
    board = player_scene(game.view(0)).boards[1]
    around = dict.fromkeys([(0, 1), (1, 0), (1, 1)], Mark.RULED_OUT)
    assert board.marks == {(0, 0): Mark.SUNK, **around}
    assert [ship.cells for ship in board.ships] == [[(0, 0)]]


def test_no_color_takes_every_code_out_of_the_ansi_mode(monkeypatch):
    env = gym.make("SalvoMini-v0", render_mode="ansi")
    env.reset(seed=0)
    monkeypatch.setenv("NO_COLOR", "")
    coloured = env.render()
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" in coloured
    assert env.render() == re.sub(r"\x1b\[[0-9;]*m", "", coloured)
