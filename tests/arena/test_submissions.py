"""A submission's own process, the shapes of real exports, and telling that an entrant changed."""

import csv
import json
import shutil
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from salvo_gym import Game, Rules, make_agent
from salvo_gym.arena import Match, evaluate, read_records, run_tournament
from salvo_gym.arena.entrants import fingerprints
from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.submissions import with_submissions
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.tournament.standings import rank
from salvo_gym.arena.workers import fork_server
from salvo_gym.engine.seeds import placing_seed
from tests.arena import players
from tests.arena.damage import SAMPLES
from tests.arena.players import submission

DICE = """
import random
import numpy as np

OFFSET = random.randrange(36)

class Agent:
    def act(self, view):
        legal = np.flatnonzero(view.action_mask[:36])
        draw = OFFSET + random.randrange(36) + np.random.randint(36) + hash("salt")
        return int(legal[draw % len(legal)])
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def play(agents, folder, **options):
    return run_tournament(agents, folder, **{"rules": "mini", "games": 1, "seed": 0} | options)


def shots(path):
    """Player 0's first five cells in each game."""
    games = [[e["cell"] for e in r.events if e["player"] == 0] for r in read_records(path)]
    return [cells[:5] for cells in games]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_students_have_their_own_helpers_data_and_interpreter(tmp_path):
    aim = "def aim():\n    with open('cell.txt') as file:\n        return {} + int(file.read())\n"
    lazy = submission("from lib.aim import aim; return aim() + view.turns")
    vandal = "import builtins, numpy\nnumpy.flatnonzero = builtins.sorted_ = None\n"
    witness = "import builtins\nassert not hasattr(builtins, 'sorted_')\n"
    files = {"Ann/agent.py": lazy + vandal, "Ann/lib/aim.py": aim.format(0), "Ann/cell.txt": "1"}
    files |= {"Bo/agent.py": lazy + witness, "Bo/lib/aim.py": aim.format(6), "Bo/cell.txt": "2"}
    write(tmp_path / "class", files)
    tournament = play(["class"], "cup")
    [record] = read_records("cup/games/0001.jsonl")
    first_shots = {event["player"]: event["cell"] for event in reversed(record.events)}
    assert first_shots == {0: [0, 1], 1: [1, 2]}
    assert [each.entered for each in tournament.feedback] == ["class Agent in agent.py"] * 2
    assert "lib" not in sys.modules


def test_the_seed_fixes_global_generators_whatever_the_opponent_does_to_its_own(tmp_path):
    reseeder = submission("import random, numpy; random.seed(0); numpy.random.seed(0)")
    write(tmp_path, {"dice.py": DICE, "calm.py": submission(), "reseeder.py": reseeder})
    played = []
    for opponent, seed in (("calm.py", 0), ("reseeder.py", 0), ("calm.py", 1)):
        options = {"rules": "mini", "games": 3, "record": "games.jsonl", "overwrite": True}
        evaluate("dice.py", opponent, seed=seed, **options)
        played.append(shots("games.jsonl"))
    assert played[0] == played[1] != played[2]
    assert played[0][0] != played[0][1]


@pytest.mark.slow
def test_a_spawned_process_plays_the_same_games_as_a_forked_one(tmp_path, monkeypatch):
    write(tmp_path, {"dice.py": DICE})
    evaluate("dice.py", rules="mini", games=3, record="forked.jsonl")
    monkeypatch.setattr(fork_server, "CAN_FORK", False)
    monkeypatch.setattr("salvo_gym.processes._CAN_POLL_PIPES", False)  # As on Windows.
    evaluate("dice.py", rules="mini", games=3, record="spawned.jsonl")
    assert Path("forked.jsonl").read_text() == Path("spawned.jsonl").read_text()


@pytest.mark.slow
def test_the_seed_fixes_torchs_draws_and_workers_change_nothing(tmp_path):
    network = "import torch\nWEIGHTS = torch.rand(36)\n" + submission(
        "return int(((WEIGHTS + torch.rand(36)).numpy() * view.action_mask[:36]).argmax())"
    )
    write(tmp_path / "class", {"ann.py": network, "bo.py": DICE})
    for workers in (1, 2):
        play(["class"], f"cup-{workers}", games=3, workers=workers)
    assert shots("cup-1/games/0001.jsonl") == shots("cup-2/games/0001.jsonl")


def test_a_file_is_told_none_of_the_engines_seeds(tmp_path, capsys):
    placer = "    def place_fleet(self, rules, seed):\n        print(seed)\n"
    write(tmp_path, {"spy.py": submission("print(view.stream)") + placer})
    evaluate("spy.py", rules="mini", games=1, record="games.jsonl")
    [record] = read_records("games.jsonl")
    told = set(map(int, capsys.readouterr().err.split()))
    stream = Game("mini", record.seed).view(0).stream
    assert len(told) == 2
    assert not told & {record.seed, stream, placing_seed(record.seed, 0)}


def test_a_file_keeps_its_batches_and_its_learning(tmp_path, capsys):
    batch = "    def act_batch(self, views):\n        print(len(views))\n"
    batch += "        return views.action_masks.argmax(axis=1)\n"
    learner = "from tests.arena.players import Learner as agent\n"
    write(tmp_path, {"batch.py": submission() + batch, "learner.py": learner})
    options = {"rules": "mini", "games": 6}
    assert evaluate("batch.py", **options).tally == evaluate(players.Sweeper(), **options).tally
    assert "6" in capsys.readouterr().err.split()
    assert evaluate("learner.py", **options).tally == evaluate(players.Learner(), **options).tally


@pytest.mark.slow
def test_a_hang_or_a_crash_loses_only_its_game_and_more_time_plays_it_again(tmp_path):
    def once_as_player_1(deed):
        """In its trial games it is player 0."""
        first_time = "view.player and not os.path.exists(__file__ + '.lock')"
        return "import os, time\n" + submission(
            f"if {first_time}: open(__file__ + '.lock', 'x'); {deed}"
        )

    deeds = {"die.py": "os._exit(0)", "hang.py": "time.sleep(600)"}
    write(tmp_path / "class", {name: once_as_player_1(deed) for name, deed in deeds.items()})

    def against_easy(timeout):
        return play(["easy", "class"], "cup", games=3, timeout=timeout).matches[:2]

    matches = against_easy(3)
    assert [each.forfeits for each in matches] == [[0, 1], [0, 1]]
    assert [each.reasons[1] for each in matches] == [
        "It crashed or ended its process.",
        "It was still running after 3 seconds (hang.py, line 4).",
    ]
    assert against_easy(3) == matches
    assert [each.forfeits for each in against_easy(4)] == [[0, 0], [0, 0]]


@pytest.mark.slow
def test_a_batch_that_is_too_slow_loses_no_game_whose_own_move_is_in_time(tmp_path):
    batch = "    def act_batch(self, views):\n"
    batch += "        if len(views) == 3 and views[0].turns < 4: time.sleep(600)\n"
    batch += "        return views.action_masks.argmax(axis=1)\n"
    write(tmp_path, {"slow.py": "import time\n" + submission() + batch})
    entrants = Entrant("slow.py", timeout=2), Entrant("random")
    [chunk] = play_games(Pairing(entrants, Rules.of("mini"), games=3, seed=0), range(3))
    assert chunk.forfeits == {}


def names_in(folder):
    entries = with_submissions([folder])
    return {name: each.file.name if each.file else each.problem for name, each in entries.items()}


def test_each_shape_of_an_export_gives_its_agent_or_says_what_to_do(tmp_path):
    agent = submission()
    write(
        tmp_path / "class",
        {
            "Ann Lee_17_assignsubmission_file_/hw3/hunter.py": agent,
            "Ann Lee_17_assignsubmission_file_/hw3/train.py": "raise SystemExit",
            "Ann Lee_17_assignsubmission_file_/hw3/old/hunter.py": agent,
            "Bo/Agent.py": "from base import Base as agent",
            "Bo/base.py": agent,
            "Bea/agent.py": agent,
            "Bea/pyvenv.cfg": "",
            "Ben/hunter.py": agent,
            "Ben/weights.safetensors": "",
            "Ben/agent.json": "{}",
            "Cy/one.py": agent,
            "Cy/two.py": agent,
            "Di/hw.ipynb": "{}",
            "Ed/essay.pdf": "",
            "leeflo_LATE_18_991_agent-1.py": agent,
            "leeflo_LATE_18_991_agent-1.json": "[0.5]",
            "gus.py.txt": agent,
            "debug.log": "",
            "venv/pyvenv.cfg": "",
            "__MACOSX/gus.py": agent,
            "earlier-cup/tournament.json": "{}",
        },
    )
    with zipfile.ZipFile(tmp_path / "class/hal.zip", "w") as archive:
        archive.writestr("agent.py", agent)
    assert names_in("class") == {
        "Ann Lee_17_assignsubmission_file_": "hunter.py",
        "Bea": "agent.py",
        "Ben": "hunter.py",
        "Bo": "Agent.py",
        "Cy": "It has several files that may be the agent: one.py, two.py. Call one agent.py.",
        "Di": "hw.ipynb is a notebook. Export it as a Python file that defines the agent.",
        "Ed": "It holds no Python file, brain, model or checkpoint.",
        "leeflo_LATE_18_991_agent-1": "leeflo_LATE_18_991_agent-1.py",
        "leeflo_LATE_18_991_agent-1.json": "leeflo_LATE_18_991_agent-1.json",
        "gus": "gus.py.txt doesn't end in .py. Rename it to gus.py.",
        "hal": "hal.zip is an archive. Unpack it into a folder, and use that.",
    }
    with pytest.raises(ValueError, match="is an archive"):
        evaluate("class/hal.zip")


def test_a_students_folder_can_be_named_directly(tmp_path):
    write(tmp_path, {"ann/ann.py": submission(), "ann/src/aim.py": "", "ann/notes.txt": ""})
    assert names_in("ann") == {"ann": "ann.py"}


def test_a_students_weights_dont_make_a_class_a_checkpoint(salvo, tmp_path):
    write(tmp_path / "class", {"ann.py": submission(), "weights.safetensors": ""})
    status, output, _ = salvo("tournament", "class", "easy", "--option", "rows=6", "--games", 1)
    assert (status, "class Agent in ann.py" in output) == (0, True)


def test_a_file_with_dots_in_its_name_can_pickle_its_own_objects(tmp_path):
    text = submission() + "import pickle\nagent = pickle.loads(pickle.dumps(Agent()))"
    write(tmp_path, {"hw3_j.smith_attempt.py": text})
    assert type(make_agent("hw3_j.smith_attempt.py")).__name__ == "Agent"


HARD = "from salvo_gym import SalvoAI\n"


@pytest.mark.parametrize(
    ("text", "entered"),
    [
        (submission() + "for agent in (Agent(), SalvoAI()): pass", "Agent"),
        (submission() + "rival = SalvoAI()", "Agent"),
        ("agent = SalvoAI()\nif False:\n    for agent in (): pass", "SalvoAI"),
        (submission() + "agent = SalvoAI()", "holds one of Salvo's own"),
        ("from tests.arena.players import Sweeper\nagent = SalvoAI()", "holds one of Salvo's own"),
        ("from tests.arena.players import Sweeper", "such as: agent = Sweeper"),
        ("for agent in [SalvoAI()]: pass", "defines no agent"),
        ("rival = SalvoAI()\ndef act(view): return 0", "defines no agent"),
    ],
)
def test_a_shipped_agent_is_entered_only_on_purpose(tmp_path, text, entered):
    write(tmp_path, {"ann.py": HARD + text})
    if " " in entered:
        with pytest.raises(ValueError, match=entered):
            make_agent("ann.py")
    else:
        assert type(make_agent("ann.py")).__name__ == entered


def test_the_gradebook_has_everyone_and_how_far_each_got(tmp_path):
    write(tmp_path / "class", {"ann.py": submission("1 / 0"), "bo.py": "input('Name? ')"})
    play(["class", "hard", "random"], "cup")
    rows = csv.DictReader(Path("cup/standings.csv").read_text("utf-8-sig").splitlines())
    columns = "place", "agent", "solo_unfinished", "bracket", "entered", "not_entered"
    assert [[row[column] for column in columns] for row in rows] == [
        ["1", "hard", "0", "champion", "", ""],
        ["2", "random", "0", "final", "", ""],
        ["3", "ann", "1", "did not qualify", "class Agent in ann.py", ""],
        ["", "bo", "", "", "", "EOFError: EOF when reading a line (bo.py, line 1)"],
    ]


def test_exact_ties_share_a_rank():
    def match(*names):
        mishaps = {"forfeits": [0, 0], "reasons": [None, None]}
        return Match(number=1, round="round robin", players=names, wins=[2, 1], **mishaps)

    ring = [match(*pair) for pair in ("ab", "bc", "ca", "ad", "bd", "cd")]
    ranks = {each.agent: each.rank for each in rank(list("dabc"), ring)}
    assert ranks == {"a": 1, "b": 1, "c": 1, "d": 4}
    assert [str(each.rating) for each in rank(list("abc"), ring[:3])] == ["0.0"] * 3


@pytest.mark.parametrize("stage", ["finished", "half-finished"])
def test_a_folder_of_format_2_keeps_its_matches_and_goes_on(tmp_path, stage):
    shutil.copytree(SAMPLES / "tournament-2", tmp_path, dirs_exist_ok=True)
    kept = {path: path.stat().st_ino for path in Path(stage, "games").iterdir()}
    ended = json.loads(Path("finished/results.json").read_text())
    results = play(["class", "hard"], stage, seed=None).to_json()
    assert {path: path.stat().st_ino for path in kept} == kept
    assert [each["wins"] for each in results["matches"]] == [e["wins"] for e in ended["matches"]]
    assert results["champion"] == ended["champion"]


def test_format_2_knew_nothing_of_data_so_its_readers_play_again(tmp_path):
    shutil.copytree(SAMPLES / "tournament-2", tmp_path, dirs_exist_ok=True)
    write(tmp_path, {"class/_weights.txt": "1"})
    play(["class", "hard"], "finished", seed=None)
    assert "(bob.py, line 8)" in Path("finished/games/0001.jsonl").read_text()


def fingerprint(source, submitted=()):
    return fingerprints.Fingerprints(map(Path, submitted)).of(Entrant(source))


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ("weights.txt", True),
        ("data/deep/table.npy", True),
        ("_unused.py", True),
        ("bo.py", True),  # Ann's helper imports it.
        ("cy.py", False),
        ("Di/agent.py", False),
        ("__pycache__/ann.pyc", False),
        ("debug.log", False),
        (".git/index", False),
        ("cup/results.json", False),
    ],
)
def test_a_fingerprint_covers_what_a_submission_could_read(tmp_path, change, counts):
    files = {"ann.py": "import _aim", "_aim.py": "import bo", "cup/tournament.json": ""}
    write(tmp_path, files | {"bo.py": "", "cy.py": "", "Di/agent.py": ""})
    submitted = ["ann.py", "bo.py", "cy.py", "Di"]
    before = fingerprint("ann.py", submitted)
    write(tmp_path, {change: "changed"})
    assert (fingerprint("ann.py", submitted) != before) == counts


def test_a_renamed_file_and_a_file_above_the_agents_own_count(tmp_path):
    write(tmp_path, {"Di/src/agent.py": "", "Di/wieghts.txt": "1"})
    before = fingerprint("Di/src/agent.py", ["Di"])
    Path("Di/wieghts.txt").rename("Di/weights.txt")
    assert fingerprint("Di/src/agent.py", ["Di"]) != before


@pytest.mark.parametrize(("change", "counts"), [("_data/table.npy", True), ("late.zip", False)])
def test_shared_data_counts_for_a_students_folder(tmp_path, change, counts):
    write(tmp_path, {"Di/agent.py": ""})
    before = fingerprint("Di/agent.py", ["Di"])
    write(tmp_path, {change: "changed"})
    assert (fingerprint("Di/agent.py", ["Di"]) != before) == counts


@pytest.mark.parametrize("source", ["mine:Agent", "cmd:cat mine.py", players.Sweeper()])
def test_the_working_folder_counts_for_modules_bots_and_objects(tmp_path, source):
    write(tmp_path, {"mine.py": submission()})
    before = fingerprint(source)
    assert fingerprint(source) == before
    write(tmp_path, {"weights.txt": "1"})
    assert fingerprint(source) != before


def test_an_object_changes_with_its_state_and_code_but_not_with_a_new_definition():
    def define(level, bonus):
        class Mine:
            def act(self, view):
                return bonus

        agent = Mine()
        agent.level = level
        return agent

    same, again, other_state, other_code = map(fingerprint, map(define, "aaba", (0, 0, 0, 1)))
    assert same == again
    assert len({same, other_state, other_code}) == 3


def test_what_cannot_be_told_counts_as_changed(tmp_path, monkeypatch):
    locked = players.Sweeper()
    locked.lock = threading.Lock()
    assert fingerprint(locked) != fingerprint(locked)
    monkeypatch.setattr(fingerprints, "MAX_FILES", 2)
    write(tmp_path, dict.fromkeys(["ann.py", "1.txt", "2.txt"], ""))
    assert fingerprint("ann.py") != fingerprint("ann.py")
