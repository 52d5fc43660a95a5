"""A folder of submissions: who plays, what is played again, and what each author is told."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from salvo_gym import Game, Rules
from salvo_gym.arena import evaluate, read_records, run_tournament
from salvo_gym.arena.tournament.feedback import has_room
from salvo_gym.engine.seeds import derive_seed
from tests.arena import players
from tests.arena.damage import SAMPLES
from tests.arena.players import named, submission
from tests.variants import house_rules

HOSTILE = "=1+1<b>"


def play(agents, folder, **options):
    return run_tournament(agents, folder, **{"rules": "mini", "games": 1, "seed": 0} | options)


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return folder


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    folder = write(
        tmp_path_factory.mktemp("submissions"),
        typo="class Agent:\n    def act(self, view)\n",
        leaver="import sys\n\nsys.exit(0)\n",
        interrupter="raise KeyboardInterrupt\n",
        empty="",
        _helper="CORNER = 0\n",
        stuck="from _helper import CORNER\n" + submission("return CORNER"),
        crasher=submission("{}['missing']"),
        hard=submission("import logging; logging.warning('loud')"),
        **{HOSTILE: submission("import logging; logging.warning('</pre><b>louder')")},
    )
    (folder / "essay.docx").touch()
    shutil.copy(SAMPLES / "brain-1.json", folder / "brainy.json")
    out = tmp_path_factory.mktemp("cup")
    return play([folder, "hard"], out), out, folder


def test_each_file_plays_by_its_name_or_is_listed_with_its_reason_and_line(cup):
    tournament, _, folder = cup
    entered = {HOSTILE, "brainy", "crasher", "stuck", "hard", str(folder / "hard.py")}
    assert {each.agent for each in tournament.standings} == entered
    reasons = {each.agent: each.reason for each in tournament.rejected}
    assert reasons == {
        "empty": "empty.py defines no agent: a class with a method act(self, view).",
        "essay": "It is no Python file, brain, model or checkpoint.",
        "interrupter": "KeyboardInterrupt (interrupter.py, line 1)",
        "leaver": "SystemExit: 0 (leaver.py, line 3)",
        "typo": "SyntaxError: expected ':' (typo.py, line 2)",
    }


def test_feedback_has_each_entrants_own_tracebacks_illegal_moves_and_log(cup):
    tournament, out, folder = cup
    told = {each.agent: each for each in tournament.feedback}
    [(reason, traceback)] = told["crasher"].tracebacks.items()
    assert reason == "KeyError: 'missing' (crasher.py, line 3)"
    assert "{}['missing']" in traceback
    assert "runner.py" not in traceback
    assert (told["crasher"].forfeits, told["crasher"].solo.finished) == (5, 0)
    records = [record for path in (out / "games").iterdir() for record in read_records(path)]
    passers = [r.players[e["player"]] for r in records for e in r.events if e["move"] == "pass"]
    assert told["stuck"].illegal_moves == passers.count("stuck") == len(passers) > 0
    assert "louder" in told[HOSTILE].log
    assert "loud" in told[str(folder / "hard.py")].log
    assert "louder" not in told[str(folder / "hard.py")].log + told["stuck"].log


def test_names_and_logs_stay_text_in_every_file(cup):
    tournament, out, _ = cup
    page = (out / "index.html").read_text()
    assert "=1+1&lt;b&gt;" in page
    assert HOSTILE not in page
    assert "&lt;/pre&gt;&lt;b&gt;louder" in page
    assert "<b>louder" not in page
    assert r"=1+1\<b\>" in (out / "standings.md").read_text()
    rows = csv.DictReader((out / "standings.csv").read_text("utf-8-sig").splitlines())
    assert [(row["agent"], float(row["rating"])) for row in rows if row["place"]] == [
        (each.agent.replace("=", "'="), each.rating) for each in tournament.standings
    ]


def test_solo_turns_are_those_of_an_evaluation_and_hard_wastes_no_shot(tmp_path):
    tournament = play([named(players.Sweeper), "easy"], tmp_path, games=9)
    alone = {"solo": True, "rules": "mini", "games": 9, "seed": derive_seed(0, 0)}
    assert tournament.yardstick.mean_turns == evaluate("hard", **alone).mean_turns
    assert tournament.yardstick.hopeless_shots == 0
    sweeper = next(each.solo for each in tournament.feedback if each.agent != "easy")
    assert sweeper.mean_turns == evaluate(players.Sweeper(), **alone).mean_turns


def test_a_shot_is_hopeless_where_the_shortest_ship_afloat_does_not_fit():
    fleet = ((3, 0, "H"), (5, 0, "H"), (5, 4, "H"))
    game = Game("mini", fleets=(None, fleet), solo=True)

    def after(*cells):
        for row, col in cells:
            game.play(6 * row + col)
        return [has_room(game.view(0), 0, col) for col in (0, 5)]

    assert after((0, 2), (1, 0), (0, 4)) == [True, True]
    assert after((1, 5)) == [True, False]
    assert after((5, 0), (5, 1), (5, 4), (5, 5)) == [False, False]


def test_a_ship_never_lies_where_there_is_said_to_be_no_room():
    rng, closed = np.random.default_rng(0), 0
    for rules in house_rules("mini"):
        game = Game(Rules.of(rules, volley=False), solo=True)
        ships = game.as_batch().occupied(1)[0]
        while game.player is not None:
            view = game.view(0)
            for cell in np.argwhere(~view.enemy_waters.fired):
                closed += (is_closed := not has_room(view, *cell))
                assert not (is_closed and ships[tuple(cell)])
            game.play(int(rng.choice(np.flatnonzero(view.action_mask))))
    assert closed


@pytest.mark.slow
def test_another_entrant_or_a_changed_file_plays_only_its_own_matches(tmp_path):
    folder, out = write(tmp_path / "class", ann=submission(), bob=submission()), tmp_path / "cup"

    def played_again():
        before = {path: path.stat().st_mtime_ns for path in out.glob("games/*")}
        matches = play([folder, "hard"], out).matches
        paths = [(out / f"games/{each.number:04}.jsonl", each) for each in matches]
        new = [each for path, each in paths if path.stat().st_mtime_ns != before.get(path)]
        return {"-".join(sorted(each.players)) for each in new if each.round == "round robin"}

    assert played_again() == {"ann-bob", "ann-hard", "bob-hard"}
    write(folder, abe=submission(), bob=submission("1 / 0"))
    assert played_again() == {"abe-ann", "abe-bob", "abe-hard", "ann-bob", "bob-hard"}
    (folder / "abe.py").unlink()
    assert played_again() == set()
    results = json.loads((out / "results.json").read_text())
    assert results["agents"] == ["ann", "bob", "hard"]
    assert results["feedback"][-1]["forfeits"] == 2


def test_names_label_agents_and_a_new_agent_under_an_old_name_plays_again(salvo):
    words = ["--name", "mine", "--name", "base", "--rules", "mini", "--games", 5, "--out", "cup"]
    words += ["--option", "volley=2", "--seed", 0]
    assert "Champion: mine" in salvo("tournament", "hard", "random", *words)[1]
    _, output, errors = salvo("tournament", named(players.Stubborn), "random", *words)
    assert "Playing 1 of the round robin's matches again" in errors
    for text in ("Champion: base", "Rules: mini with volley=2.", "illegal moves", "index.html"):
        assert text in output
    assert "a --name of its own" in salvo("tournament", "easy", "hard", "--name", "one")[2]


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_error_that_a_command_prints_in_one_line_has_its_place(salvo, tmp_path, workers):
    write(tmp_path, ann=submission("int('B7')"))
    status, _, errors = salvo("evaluate", "ann.py", "--rules", "mini", "--workers", workers)
    assert status == 2
    assert errors.endswith("'B7' (ann.py, line 3)\n")


def test_what_an_adviser_prints_stays_out_of_the_json(salvo, tmp_path):
    write(tmp_path, ann="print('loading')\n" + submission("print('thinking')"))
    _, output, errors = salvo("advise", "--agent", "ann.py", "--rules", "mini", "--json")
    assert json.loads(output)["command"] == "fire A1"
    assert all(word in errors for word in ("loading", "thinking"))


def test_an_interrupted_tournament_says_how_to_go_on(salvo):
    agents = [named(players.Impatient), "easy", "medium", "hard", "random", "hunt-target"]
    status, _, errors = salvo("tournament", *agents, "--rules", "mini", "--games", 1, "--out", "a")
    assert (status, errors.endswith("with --out a\n")) == (130, True)


def test_a_folder_without_agents_and_files_in_the_way_are_refused(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match="holds no agent"):
        play([tmp_path, "hard"], tmp_path / "cup")
    with pytest.raises(ValueError, match=r"index\.html exists"):
        play(["easy", "hard"], tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.slow
def test_thirty_submissions_give_a_whole_page(tmp_path):
    good = {f"student{number}": submission() for number in range(25)} | {"<b>=1+1": submission()}
    bad = {"typo": "def (", "exit": "exit()", "sleeper": "import time\ntime.sleep(600)"}
    folder = write(tmp_path / "class", **good, **bad, loop=submission("while True: pass"))
    tournament = play([folder, "hard"], tmp_path / "cup", timeout=4, workers=2)
    assert len(tournament.standings) == 27
    lines = {each.agent: each.reason.rpartition("line ")[2][0] for each in tournament.rejected}
    assert lines == {"exit": "1", "loop": "3", "sleeper": "2", "typo": "1"}
    page = Path(tmp_path, "cup/index.html").read_text()
    assert page.count("<article") == 31
    assert all(f'href="#match-{each.number}"' in page for each in tournament.matches)
    assert len(page) < 10_000_000
