"""The game's window, played through SDL's event queue."""

import pygame
import pytest

from salvo_gym import Fire, Ping, Reposition, Rules, SalvoAI, decode_action
from salvo_gym.arena.records import read_records
from salvo_gym.play.game_window import GameWindow
from salvo_gym.play.session import Phase, Session
from salvo_gym.render.scene import Accent

OWN, ENEMY = 0, 1


class Player:
    """A person at a window, whose fleet lies along rows A, C and E from column 1."""

    def __init__(self, session):
        self.session = session
        while session.view.fleet != (wanted := ((0, 0, "H"), (2, 0, "H"), (4, 0, "H"))):
            session.shuffle()
            for ship, placement in enumerate(wanted):
                if placement[:2] in session.allowed_cells(ship, "H"):
                    session.move_ship(ship, placement)
        self.window = GameWindow(session, pause=0)

    def send(self, kind, **details):
        pygame.event.post(pygame.Event(kind, **details))
        self.window.update(pygame.event.get())

    def press(self, key):
        self.send(pygame.KEYDOWN, key=pygame.key.key_code(key))

    def mouse(self, kind, board, cell, button=pygame.BUTTON_LEFT):
        self.send(kind, pos=self.window.layout.grids[board].box(cell).center, button=button)

    def click(self, board, cell, button=pygame.BUTTON_LEFT):
        self.mouse(pygame.MOUSEBUTTONDOWN, board, cell, button)
        self.mouse(pygame.MOUSEBUTTONUP, board, cell, button)

    def click_button(self, label):
        labels = [button.label for button in self.window.shown.buttons]
        box = self.window.layout.buttons[labels.index(label)]
        self.send(pygame.MOUSEBUTTONDOWN, pos=box.center, button=pygame.BUTTON_LEFT)

    def outlines(self, board, accent):
        outlines = self.window.shown.boards[board].outlines
        return [(outline.first, outline.last) for outline in outlines if outline.accent is accent]


@pytest.fixture
def player(tmp_path):
    with Session("easy", Rules.of("mini"), 2, hint="hard", record=tmp_path / "games") as session:
        player = Player(session)
        yield player
        player.window.close()


def test_a_ship_of_one_cell_is_dropped_only_clear_of_the_others():
    rules = Rules.of("sea-battle", rows=6, cols=6, fleet=(3, 2, 1), placement=True, volley=2)
    with Session("easy", rules, 2) as session:
        player = Player(session)
        player.click(OWN, (4, 0))
        player.press("r")
        player.click(OWN, (3, 2))
        assert "it would touch Ship 2" in player.window.shown.notice
        player.click(OWN, (2, 3))
        assert session.view.fleet[2] == (2, 3, "H")
        player.click_button("Start")
        while session.phase is Phase.THEIR_TURN:
            player.window.update([])
        assert player.window.shown.headline == "Your turn: 2 shots"
        player.window.close()


def test_a_whole_game_and_a_rematch(player, tmp_path):
    session = player.session
    player.click_button("Start")
    player.click(OWN, (0, 0))
    player.press("r")
    drop_cell = max(player.window.shown.boards[OWN].drop_cells)
    player.click(OWN, drop_cell)
    player.click_button("Sonar")
    player.click(ENEMY, (1, 1))
    while session.phase is not Phase.OVER:
        assert not player.window.shown.is_warning
        assert all(ship.is_sunk for ship in player.window.shown.boards[ENEMY].ships)
        if session.phase is Phase.THEIR_TURN:
            player.window.update([])
            continue
        move = decode_action(session.rules, SalvoAI().act(session.view))
        if isinstance(move, Ping):
            player.press("s")
        player.click(ENEMY, move.cell)

    (record,) = read_records(tmp_path / "games")
    moved, pinged, *_ = (event for event in record.events if event["player"] == 0)
    assert (moved["ship"], moved["to"], pinged["move"]) == (0, [*drop_cell, "V"], "sonar")
    assert record.winner == session.game.winner is not None
    assert [len(board.ships) for board in player.window.shown.boards] == [3, 3]

    player.click_button("Rematch")
    player.press("return")
    player.click(ENEMY, (0, 0))
    first, second = read_records(tmp_path / "games")
    assert (first, second.winner) == (record, None)
    assert second.fleets != first.fleets


def test_ships_are_placed_by_dragging_turning_and_shuffling(player):
    player.mouse(pygame.MOUSEBUTTONDOWN, OWN, (0, 1))
    player.click(OWN, (3, 4), pygame.BUTTON_RIGHT)
    player.mouse(pygame.MOUSEBUTTONUP, OWN, (3, 4))
    placed = player.session.view.fleet
    assert placed[0] == (2, 4, "V")
    player.press("space")
    assert player.session.view.fleet != placed
    assert player.session.view.reposition_left


def test_the_places_shown_are_the_legal_ones(player):
    player.press("return")
    player.click(ENEMY, (0, 0))
    player.click(OWN, (4, 0))
    view = player.session.view
    moves = (decode_action(view.rules, action) for action in view.action_mask.nonzero()[0])
    legal = [move.to for move in moves if isinstance(move, Reposition) and move.ship == 2]
    assert player.window.shown.boards[OWN].drop_cells == {to[:2] for to in legal if to[2] == "H"}


def test_a_ping_is_previewed_and_clipped_at_the_edge(player):
    player.press("return")
    player.press("s")
    player.mouse(pygame.MOUSEMOTION, ENEMY, (0, 3))
    assert player.outlines(ENEMY, Accent.ALLOWED) == [((0, 2), (1, 4))]


@pytest.mark.parametrize(
    ("clicks", "reason"),
    [
        ([(ENEMY, (5, 5))], "already fired at F6"),
        ([(OWN, (5, 5))], "your own waters"),
        ([(OWN, (0, 0)), (OWN, (2, 1))], "Ship 2 is in the way"),
        ([(OWN, (0, 0)), (ENEMY, (2, 1))], "Drop the ship"),
    ],
)
def test_an_illegal_click_explains_itself_and_costs_nothing(player, clicks, reason):
    player.press("return")
    player.click(ENEMY, (5, 5))
    events = player.session.game.events
    for board, cell in clicks:
        player.click(board, cell)
    assert reason in player.window.shown.notice
    assert player.session.game.events == events


def test_a_hint_shows_heat_and_the_move(player):
    player.press("return")
    player.press("h")
    move = player.session.hint().move
    assert isinstance(move, Fire | Ping)
    assert len(player.outlines(ENEMY, Accent.HINT)) == 1
    assert player.window.shown.boards[ENEMY].heat.max() == 9
    player.press("h")
    assert player.window.shown.boards[ENEMY].heat is None


def test_closing_the_window_ends_its_loop(player):
    pygame.event.post(pygame.Event(pygame.QUIT))
    player.window.run()
    assert not player.window.is_open
