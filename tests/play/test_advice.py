"""`salvo advise`."""

import json
from pathlib import Path

import numpy as np
import pytest

from salvo_gym import Game, Rules, encode_action, make_agent
from salvo_gym.engine.actions import cell_name
from salvo_gym.play.advice import Adviser, UnclearSinkingError
from salvo_gym.play.advice_files import AdviceFile
from salvo_gym.play.refusals import RefusedError
from salvo_gym.play.reports import MoveReport, read_report

SAMPLE = Path(__file__).parents[1] / "samples" / "advice-1.txt"
B5, B7, E5 = (1, 4), (1, 6), (4, 4)


def adviser_after(*lines, rules="classic"):
    adviser = Adviser(Rules.of(rules), make_agent("hard"))
    for line in lines:
        adviser.take(line)
    return adviser


@pytest.mark.parametrize(
    ("lines", "report"),
    [
        (["miss", " Missed!", "m", "M.", "it's a miss"], MoveReport("miss")),
        (
            ["h", "a hit", "hit, not sunk", "Hit but not sunk yet", "hit, still afloat"],
            MoveReport("hit"),
        ),
        (["b7 h", "b7h", "h b7", "B7 hit (not sunk)", "B7 hit a 3"], MoveReport("hit", B7)),
        (["h8 m", "m h8", "miss h 8"], MoveReport("miss", (7, 7))),
        (["b7 s", "B7 hit & sank", "I sank B7"], MoveReport("sunk", B7)),
        (["sunk a 3", "sank a three", "you sunk my 3-cell ship"], MoveReport("sunk", lengths=(3,))),
        (["B7 sunk a 3", "sunk a 3 at B7", "B7 sunk size 3"], MoveReport("sunk", B7, lengths=(3,))),
        (["sunk a3", "sunk A-3", "a 3 sunk", "sunk at a 3"], MoveReport("sunk", (0, 2))),
        (["sunk a 3 to a 5"], MoveReport("sunk", cells=((0, 2), (0, 4)))),
        (
            ["B7 hit", "b-7: HIT", "7b\thit", "b7hit", "hit at B7", "3. B7 hit"],
            MoveReport("hit", B7),
        ),
        (["fire B7, hit", "B7 was a hit", "B7 hit carrier"], MoveReport("hit", B7)),
        (["hit, didn't sink", "hit but not sunk yet"], MoveReport("hit")),
        (["B7 sunk", "b7 hit and sunk", "sank B7"], MoveReport("sunk", B7)),
        (["B7 sunk sub", "B7 sunk the Submarine"], MoveReport("sunk", B7, ship=3, lengths=(3,))),
        (["B7 sunk cruiser"], MoveReport("sunk", B7, ship=2, lengths=(3,))),
        (["sunk 4", "sunk length 4"], MoveReport("sunk", lengths=(4,))),
        (["B7 sunk B5-B7", "B7 sunk (b5 to b7)"], MoveReport("sunk", B7, (B5, B7))),
        (["sonar E5: D4 D5", "ping e5 found d4,d5"], MoveReport("found", E5, ((3, 3), (3, 4)))),
        (["sonar E5: none", "sonar E5:", "scan e5 clear"], MoveReport("found", E5)),
        (["found B7"], MoveReport("found", cells=(B7,))),
        (["none", "found nothing"], MoveReport("found")),
        (["moved", "The enemy moved a ship."], MoveReport("moved")),
    ],
)
def test_spellings(lines, report):
    assert {read_report(Rules(), line) for line in lines} == {report}


@pytest.mark.parametrize("rules", ["classic", "competition", "salvo", "sea-battle"])
def test_following_the_advice_is_the_agents_own_solo_game(rules):
    game, adviser, agent = Game(rules, 0, solo=True), adviser_after(rules=rules), make_agent("hard")
    while move := adviser.advice():
        assert encode_action(rules, move) == agent.act(game.view(0))
        game.play(move)
        event = game.view(0).events[-1]
        cells = " ".join(map(cell_name, event.get("found", event.get("cells", ()))))
        ship = game.rules.ship_names[event["ship"]] if "ship" in event else ""
        adviser.take(f"{event.get('result', 'found')} {ship} {cells}:")
    assert adviser.view.events == game.view(0).events
    assert game.winner == 0


@pytest.mark.parametrize(
    ("lines", "noted"),
    [
        (["B6 hit", "B7 sunk"], "B7 sunk B6-B7"),
        (["B5 hit", "B7 hit", "B6 sunk cruiser"], "B6 sunk Destroyer B5-B7"),
        (["B5 hit", "B6 hit", "B7 sunk destroyer"], "B7 sunk Destroyer B5-B7"),
        (["B6 hit", "B7 sunk destroyer"], "B7 sunk B6-B7"),
        # No other ship has room to cover A1.
        (["A1 hit", "B1 miss", "A2 hit", "A3 sunk"], "A3 sunk A1-A3"),
        # The first was taken for the Destroyer, so its twin stands in.
        (["A1 hit", "A2 hit", "A3 sunk 3", "J1 hit", "J2 hit", "J3 sunk cruiser"], "J3 sunk J1-J3"),
    ],
)
def test_a_sinkings_cells_are_worked_out(lines, noted):
    assert adviser_after(*lines).positions[-1].line == noted


def test_a_sinking_that_two_ships_fit_is_not_guessed():
    with pytest.raises(UnclearSinkingError) as question:
        adviser_after("B5 hit", "B6 hit", "B7 sunk")
    assert question.value.lines == ["B7 sunk B5-B7", "B7 sunk B6-B7"]


@pytest.mark.parametrize("answer", ["2", "patrol boat", "sunk patrol", "b6 b7", "B7 sunk 2"])
def test_the_question_stands_until_it_is_answered(salvo, tmp_path, answer):
    typed = ["B5 hit", "B6 hit", "B7 sunk", "9", "canoe", "", answer]
    _, output = salvo("advise", tmp_path / "game", typed=typed)
    assert output.count("2: B7 sunk B6-B7") == 4
    assert (tmp_path / "game").read_text().endswith(" B6-B7\n")


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["A2 miss", "B1 miss", "A1 hit"], 'No fleet fits "A1 hit"'),
        (["A1 hit", "A2 miss", "B1 miss"], 'No fleet fits "B1 miss"'),
        (["A1 hit", "A2 sunk carrier"], 'No fleet fits "A2 sunk"'),
        (["E5 hit", "sonar E5: none"], "also finds the ships that are hit"),
        (["sonar E5: A1"], "can't see A1"),
        (["sonar E5"], "Say what the ping found"),
        (["A1 hit", "A1 miss"], "already fired at A1"),
        (["moved", "moved"], "only once"),
        (["K1 hit"], "off the board"),
        (["B7 miss hit"], "not a result"),
        (["h8"], "not a result"),
        (["h 3"], "not a result"),
        (["hit a 3"], "the cell A3, or a ship of 3"),
        (["no hit"], "That is not a result"),
        (["B7 mis"], "Did you mean 'miss'"),
        (["undo"], "nothing to undo"),
    ],
)
def test_a_report_that_cannot_be_is_refused_and_changes_nothing(lines, reason):
    adviser = adviser_after(*lines[:-1], rules="salvo")
    before = list(adviser.positions)
    with pytest.raises(RefusedError, match=reason):
        adviser.take(lines[-1])
    assert adviser.positions == before


def test_the_chart_shows_the_chances_and_the_move_of_the_json(salvo, tmp_path):
    _, screens = salvo("advise", tmp_path / "game", typed=["A1 hit", "A2 miss"])
    advice = json.loads(salvo("advise", tmp_path / "game", "--json")[1])
    assert (advice["command"], advice["cell"], advice["turns"]) == ("fire B1", [1, 0], 2)
    assert advice["chances"][1][0] == pytest.approx(1)
    assert np.sum(advice["chances"]) == pytest.approx(17 - 1, abs=0.01)
    screen = screens.rpartition("SALVO")[2]
    row = next(line for line in screen.splitlines() if line.startswith("B "))
    assert row.split()[1:3] == ["<100>", f"{100 * advice['chances'][1][1]:.0f}"]
    assert "Best move: fire B1" in screen


def test_the_seed_varies_the_advice(salvo):
    openings = [salvo("advise", "--agent", "random", "--seed", seed, "--json") for seed in "0012"]
    assert openings[0] == openings[1]
    assert len({json.loads(output)["command"] for _, output in openings}) > 1


def test_each_new_game_draws_a_seed_and_goes_on_with_it(salvo, tmp_path):
    seeds = set()
    for file in (tmp_path / "first", tmp_path / "second"):
        _, screens = salvo("advise", file, "--agent", "random", typed=["miss"])
        advice = json.loads(salvo("advise", file, "--agent", "random", "--json")[1])
        assert f"Best move: {advice['command']}" in screens.rpartition("SALVO")[2]
        assert f"seed {advice['seed']}\n" in file.read_text()
        seeds.add(advice["seed"])
    assert len(seeds) == 2


@pytest.mark.parametrize("text", ["", "format 1\nmiss\n"])
def test_a_file_without_a_seed_means_the_same_game_each_time(salvo, tmp_path, text):
    (file := tmp_path / "game").write_text(text)
    assert salvo("advise", file, "--json") == salvo("advise", file, "--json", "--seed", 0)


def test_a_file_keeps_the_rules_the_reports_and_the_comments(salvo, tmp_path):
    file = tmp_path / "game"
    file.write_text("# mine\nmiss  # a guess\n")
    salvo("advise", file, "--size", 8, "--seed", 5, typed=["h8 hit", "h7 hit", "undo"])
    salvo("advise", file, typed=["a1 miss", "i1 miss"])
    version, rules, seed, comment, advised, *rest = file.read_text().splitlines()
    assert (version, seed, comment) == ("format 2", "seed 5", "# mine")
    assert rest == ["# a guess", "H8 hit", "A1 miss"]
    assert json.loads(rules.removeprefix("rules "))["rows"] == 8
    first = json.loads(salvo("advise", "--size", 8, "--seed", 5, "--json")[1])["cell"]
    assert advised == f"{cell_name(first)} miss"


def test_a_file_that_was_edited_meanwhile_is_left_alone(tmp_path):
    file = AdviceFile(path := tmp_path / "game.txt", exists=False)
    file.save(adviser_after("A1 miss"))
    path.write_text(edited := path.read_text() + "# Sam's ships touch.\n")
    with pytest.raises(ValueError, match="has changed since it was read"):
        file.save(adviser_after("A1 miss", "A2 miss"))
    assert path.read_text() == edited


def test_the_first_format_opens_however_it_was_saved(salvo, tmp_path):
    status, clean = salvo("advise", SAMPLE, "--json")
    assert (status, json.loads(clean)["turns"], json.loads(clean)["ships_left"]) == (0, 6, 4)
    file = tmp_path / "game"
    file.write_bytes(SAMPLE.read_text().upper().replace("\n", " \r\n\r\n").encode("utf-16"))
    assert salvo("advise", file, "--json") == (0, clean)
    salvo("advise", file)
    assert file.read_text().upper() == SAMPLE.with_stem("advice-2").read_text().upper()
    assert salvo("advise", file, "--json") == (0, clean)


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("A2 miss\nB1 miss\nA1 hit\nJ1 miss\n", (), "line 3 (A1 hit): No fleet fits"),
        ("B5 hit\nB6 hit\nB7 sunk\n", (), "Write B7 sunk B5-B7, or B7 sunk B6-B7"),
        ("eggs\nmilk\n", (), "line 1 (eggs): That is not a result"),
        ("format 3\n", (), "needs a newer release"),
        ("seed -1\n", (), "line 1: Can't read the seed"),
        ("seed 1\nSeed: 2\n", (), "An earlier line gives 1"),
        pytest.param("#" * (2**20 - 1), (), "would grow past the limit", id="nearly 1 MB"),
        ("rules clasic\n", (), "Did you mean 'classic'"),
        ("rules salvo\n", ("--rules", "classic"), "a game of salvo, not of classic"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(salvo, tmp_path, text, options, reason):
    (tmp_path / "game").write_text(text)
    status, output = salvo("advise", tmp_path / "game", *options)
    assert (status, output.count("\n"), (tmp_path / "game").read_text()) == (2, 1, text)
    assert reason in output
