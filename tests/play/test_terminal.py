"""`salvo play` in the terminal."""

from itertools import chain

import pytest

from salvo_gym import Fire, Game, Ping, Reposition, Rules, random_fleet
from salvo_gym.arena.records import read_record
from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.fleets import ship_cells
from salvo_gym.play.commands import read_command
from salvo_gym.play.refusals import RefusedError

MINI = ("play", "--rules", "mini", "--opponent", "random", "--seed", 3)


@pytest.mark.parametrize(
    ("line", "command"),
    [
        *[(line, Fire((1, 6))) for line in ("B7", " b 7 ", "7b", "7 B", "fire b7", "b,7")],
        *[(line, Fire((1, 6))) for line in ("B-7", "(b, 7)", "Shoot at B7!", "\uff22\uff17")],
        *[(line, Fire((1, 6))) for line in ("row B, column 7", "Fire at row b and col 7.")],
        ("carrier a1 v", Reposition(0, (0, 0, "V"))),
        ("s5", Fire((18, 4))),
        *[(line, Ping((4, 4))) for line in ("sonar e5", "SONAR5E", "ping  e 5", "scan: E-5")],
        *[
            (line, Reposition(0, (0, 0, "V")))
            for line in ("move carrier A1 v", "MOVECARRIERA1V", "move 1 1a v", "move c to a1 down")
        ],
        ("move patrol boat 7h h", Reposition(4, (7, 6, "H"))),
        ("move patrol v22 v", Reposition(4, (21, 21, "V"))),
        *[
            (f"{words} J1 h", Reposition(ship, (9, 0, "H")))
            for ship, words in [
                (3, "move sub"),
                (1, "put the battle at"),
                (4, "move patrol-boat"),
                (4, "move Patrol_Boat"),
                (4, "place boat"),
            ]
        ],
        *[
            (f"move carrier {where}", Reposition(0, (7, 2, "H")))
            for where in ("H3 H7", "h3-h7", "from H7 to H3", "3h 7h", "H3, horizontally")
        ],
        ("move destroyer V2 X2", Reposition(2, (21, 1, "V"))),
        (" Hint ", "hint"),
    ],
)
def test_spellings(line, command):
    assert read_command(Rules(26, 26), line) == command


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("k1", "K1 is off the board, which runs from A1 to J10"),
        ("a0", "off the board"),
        ("a" + "9" * 5000, "not a command"),
        ("b1.5", "not a command"),
        ("...", "not a command"),
        ("move carrier f3 f6", "the Carrier is 5, but that of F3 to F6 is 4"),
        ("move carrier a1 e5", "not along a row or a column"),
        ("snoar e5", "Did you mean 'sonar'"),
        ("sonar", "Say where"),
        ("move carrier 7h", "Name a ship"),
        ("move canoe a1 v", "Name a ship"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_explained(line, reason):
    with pytest.raises(RefusedError, match=reason):
        read_command(Rules(), line)


@pytest.mark.parametrize("line", ["move 10 c3", "move ship 10 C3 v", "move a c3 c3"])
def test_a_ship_of_one_cell_needs_no_direction(line):
    assert read_command(Rules.of("sea-battle"), line) == Reposition(9, (2, 2, "H"))


def test_a_whole_game_with_mistakes_that_cost_nothing(salvo, tmp_path):
    targets = chain(*map(ship_cells, Game("mini", 3).fleets[1], (3, 2, 2)))
    anywhere = [f"move 3 {letter}1 h" for letter in "abcdef"]
    typed = ["start", "sonar c3", "sonar c3", "[/bold]", "help", *anywhere]
    typed += [*map(cell_name, targets), "a1", "quit"]
    status, output = salvo(*MINI, "--record", tmp_path / "game", typed=typed)

    record = read_record(tmp_path / "game")
    moves = [event["move"] for event in record.events if event["player"] == 0]
    assert (status, record.winner, record.players) == (0, 0, ("human", "random"))
    assert moves == ["sonar", "reposition", *["fire"] * 7]
    for words in ("tell you nothing", "not a command", "3x3 window", "You win", "game is over"):
        assert words in output


def test_sea_battle_against_an_agent_that_places_by_moves(salvo, tmp_path, monkeypatch):
    class FirstLegal:
        def act(self, view):
            return int(view.action_mask.argmax())

    monkeypatch.setattr("salvo_gym.first_legal", FirstLegal(), raising=False)
    rules = Rules.of("sea-battle", placement=True)
    game = Game(rules, 3, fleets=(random_fleet(rules, 3), None))
    while game.view(1).placing:
        game.play(FirstLegal().act(game.view(1)))
    own, enemy = game.fleets
    row, col = ship_cells(own[0], 4)[0]
    beside = cell_name((row + (1 if row < 9 else -1), col + (1 if col < 9 else -1)))
    typed = [f"move 10 {beside}", *map(cell_name, chain(*map(ship_cells, enemy, rules.fleet)))]
    words = "--rules sea-battle --option placement=true --opponent salvo_gym:first_legal --seed 3"
    _, output = salvo("play", *words.split(), "--record", tmp_path / "game", typed=typed)

    record = read_record(tmp_path / "game")
    assert (record.fleets, record.winner) == ((own, enemy), 0)
    for words in ("it would touch Ship 1", "A hit: go again", ": no room", "You win"):
        assert words in output
    assert "human wins in 20 turns" in salvo("replay", tmp_path / "game", typed=["last"])[1]


def test_ships_move_freely_before_the_start(salvo, tmp_path):
    typed = [f"move 1 {letter}1 h" for letter in "abcdef"]
    salvo(*MINI, "--record", tmp_path / "game", typed=[*typed, "b2"])
    record = read_record(tmp_path / "game")
    assert record.fleets[0][0][1:] == (0, "H")
    assert record.fleets[0] != Game("mini", 3).fleets[0]
    assert [event["move"] for event in record.events if event["player"] == 0] == ["fire"]


def test_ctrl_c_leaves_cleanly_and_keeps_the_game(salvo, monkeypatch, tmp_path):
    lines = ["b2"]

    def type_then_interrupt(_prompt):
        if not lines:
            raise KeyboardInterrupt
        return lines.pop()

    monkeypatch.setattr("builtins.input", type_then_interrupt)
    status, _ = salvo(*MINI, "--record", tmp_path / "game")
    record = read_record(tmp_path / "game")
    assert (status, record.winner) == (0, None)
    assert [1, 1] in [event["cell"] for event in record.events if event["player"] == 0]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("--opponent", "hrad"), "Did you mean 'hard'"),
        (("--hint", "nobody"), "Unknown agent"),
        (("--size", "big"), "A size is a number"),
        (("--size", "8x27"), "cols must be"),
        (("--seed", "-1"), "A seed must be"),
    ],
)
def test_bad_options_are_refused_in_one_line(salvo, arguments, reason):
    status, output = salvo("play", *arguments)
    assert (status, output.count("\n")) == (2, 1)
    assert reason in output


def test_a_record_replaces_a_file_only_if_asked(salvo, tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert (salvo(*MINI, "--record", notes)[0], notes.read_text()) == (2, "mine")
    assert salvo(*MINI, "--record", notes, "--overwrite")[0] == 0
    assert read_record(notes).seed == 3
