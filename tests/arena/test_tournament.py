import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings

from salvo_gym import Rules
from salvo_gym.arena import evaluate, read_records, run_tournament
from tests.arena import players
from tests.arena.damage import SAMPLES, damaged, refused_clearly, seeded
from tests.arena.players import named

STATE = json.loads((SAMPLES / "tournament.json").read_text())
SAMPLE_AGENTS = ["hard", "easy", "random"]


def play(agents, folder, **options):
    return run_tournament(agents, folder, **{"rules": "mini", "games": 3, "seed": 0} | options)


def games_of(folder, number):
    return list(read_records(folder / "games" / f"{number:04}.jsonl"))


def test_the_results_agree_with_the_records(tmp_path):
    agents = ["random", "hard", "easy", "hunt-target", "medium"]
    tournament = play(agents, tmp_path, rules="salvo", games=7)
    assert tournament.champion == tournament.standings[0].agent == "hard"
    assert tournament.standings[-1].agent == "random"
    assert [each.round for each in tournament.matches[:11]] == 10 * ["round robin"] + ["winners 1"]
    assert json.loads((tmp_path / "results.json").read_text()) == tournament.to_json()
    seeds = set()
    for each in tournament.matches:
        records = games_of(tmp_path, each.number)
        assert [sum(record.winner == p for record in records) for p in (0, 1)] == each.wins
        seeds |= {record.seed for record in records}
    assert len(seeds) == 7 * len(tournament.matches)


def test_a_tie_takes_one_more_game(tmp_path):
    matches = play(["random", "easy", "hunt-target", "medium"], tmp_path, games=2).matches
    assert {tuple(sorted(each.wins)) for each in matches} == {(0, 2), (1, 2)}


def test_the_seed_is_secret_unless_given_and_is_kept_on_continuing(tmp_path):
    first, again, other = (play(["easy", "hard"], tmp_path / name, seed=None) for name in "aab")
    assert first == again
    assert first.settings.seed != other.settings.seed


def test_agent_objects_play_as_their_names_do_and_are_left_as_they_were(tmp_path):
    learner = players.Learner()
    by_object = play([learner, players.Sweeper(), players.Sweeper()], tmp_path / "objects")
    names = {"Learner": named(players.Learner)}
    names |= dict.fromkeys(["Sweeper 1", "Sweeper 2"], named(players.Sweeper))
    assert by_object == play(names, tmp_path / "names")
    assert learner.calls == []


def test_results_name_the_weights_and_others_cannot_continue_them(tmp_path):
    network = players.Sweeper()
    network.weights_checksum = "abc"
    assert play([network, "easy"], tmp_path).to_json()["weights"] == {"Sweeper": "abc"}
    assert evaluate("easy", network, rules="mini", games=1).to_json()["weights"] == [None, "abc"]
    network.weights_checksum = "def"
    with pytest.raises(ValueError, match=r"holds a tournament with weights .*abc"):
        play([network, "easy"], tmp_path)


def test_a_folder_takes_one_tournament_at_a_time(tmp_path):
    refusals = []

    class Intruder(players.Sweeper):
        def start_match(self, rules):
            with pytest.raises(ValueError, match="Another process") as refusal:
                play(["easy", "hard"], tmp_path)
            refusals.append(refusal)

    assert len(play([Intruder(), "hard"], tmp_path).matches) + 1 == len(refusals)  # And solo.


def test_only_competition_has_a_cpu_limit_by_default(tmp_path):
    def limit(name, **options):
        return play(["easy", "hard"], tmp_path / name, games=1, **options).settings.cpu_limit

    assert limit("a") is None
    assert limit("b", rules="competition") == 1
    assert limit("c", rules="competition", cpu_limit=0) is None


@pytest.mark.parametrize(
    ("culprit", "reason"),
    [
        (players.Crasher, "RuntimeError: [bold]boom?[0m"),
        (players.Quitter, "SystemExit: 3"),
        (players.OffTheBoard, "An action must be a whole number"),
        (players.Overlapper, "Ships 0 and 1 overlap"),
        (players.Unready, "not today"),
    ],
)
def test_a_foul_loses_the_game_and_the_tournament_goes_on(tmp_path, culprit, reason):
    tournament = play([named(culprit), "random"], tmp_path)
    assert tournament.champion == "random"
    assert tournament.matches[0].forfeits == [3, 0]
    assert reason in tournament.matches[0].reasons[0]
    assert all(reason in record.forfeit.reason for record in games_of(tmp_path, 1))


def test_a_failed_batch_loses_only_the_games_at_fault(tmp_path):
    play([named(players.Moody), "easy"], tmp_path, games=21)
    records = games_of(tmp_path, 1)
    is_even = [next(record.replay()).view(0).stream % 2 == 0 for record in records]
    assert [record.forfeit is not None for record in records] == is_even
    assert 0 < sum(is_even) < 21


@pytest.mark.slow
def test_it_continues_after_a_kill_without_replaying_or_losing_a_match(tmp_path):
    agents, folder = ["easy", "medium", "random", named(players.Assassin)], tmp_path / "killed"
    command = [sys.executable, "-m", "salvo_gym", "tournament", *agents, "--out", folder]
    killed = subprocess.run(
        [*command, "--rules", "mini", "--games", "3"],
        env=os.environ | {"ASSASSIN": "1"},
        cwd=Path(__file__).parents[2],
    )
    assert killed.returncode == -signal.SIGKILL
    finished = {path: path.stat().st_ino for path in (folder / "games").iterdir()}
    assert len(finished) == 2

    continued = play(agents, folder, seed=None)
    assert {path: path.stat().st_ino for path in finished} == finished
    assert continued == play(agents, tmp_path / "whole", seed=continued.settings.seed)


def test_the_sample_state_is_continued(tmp_path):
    (tmp_path / "tournament.json").write_text(json.dumps(STATE))
    matches = play(SAMPLE_AGENTS, tmp_path).to_json()["matches"]
    assert matches[:3] == STATE["matches"]
    assert min(path.name for path in (tmp_path / "games").iterdir()) == "0004.jsonl"


def test_a_half_finished_folder_of_format_1_ends_as_that_release_ended_it(tmp_path):
    shutil.copytree(SAMPLES / "tournament-1", tmp_path, dirs_exist_ok=True)
    agents = ["easy", named(players.Stubborn), "random"]
    tournament = play(agents, tmp_path, games=1, seed=None)
    ended = json.loads((SAMPLES / "tournament-1-results.json").read_text())
    for rank, standing in enumerate(ended["standings"], 1):
        standing["rank"] = rank
    assert {key: tournament.to_json()[key] for key in ended if key != "version"} == {
        key: value for key, value in ended.items() if key != "version"
    }
    anew = play(agents, tmp_path / "anew", games=1, seed=ended["seed"])
    assert tournament.feedback == anew.feedback
    assert tournament.feedback[-1].illegal_moves > 0


def test_a_tournament_goes_on_with_the_shipped_weights_that_it_began_with(tmp_path, monkeypatch):
    def load(name):
        agent = players.Sweeper() if name.endswith("-v1") else players.Stubborn()
        agent.weights_checksum = name
        return agent

    monkeypatch.setattr("salvo_gym.agents.neural.checkpoint.load_shipped", load)
    began = play({"ppo-league": "ppo-league-v1", "easy": "easy"}, tmp_path)
    assert play(["ppo-league", "easy"], tmp_path) == began
    joined = play(["ppo-league", "easy", "random"], tmp_path)
    assert joined.settings.weights == {"ppo-league": "ppo-league-v1"}
    assert not any(each.illegal_moves for each in joined.feedback)
    with pytest.raises(ValueError, match="holds a tournament with agents"):
        play(["hard", "easy"], tmp_path)


def test_a_tournament_from_before_weights_were_stored_keeps_its_weights(tmp_path):
    settings = STATE["settings"] | {"agents": ["ppo-easy", "easy"], "rules": Rules().to_json()}
    (tmp_path / "tournament.json").write_text(
        json.dumps(STATE | {"settings": settings, "matches": []})
    )
    play(["ppo-easy", "easy"], tmp_path, rules="salvo")
    play({"ppo-easy": "ppo-easy-v0", "easy": "easy"}, tmp_path / "anew", rules="salvo")
    assert games_of(tmp_path, 1) == games_of(tmp_path / "anew", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"games": 5}, "games 3"), ({"seed": 1}, "another seed"), ({"rules": "salvo"}, "rules")],
)
def test_another_tournament_is_not_overwritten(tmp_path, options, message):
    (tmp_path / "tournament.json").write_text(json.dumps(STATE))
    with pytest.raises(ValueError, match=f"holds a tournament with {message}"):
        play(SAMPLE_AGENTS, tmp_path, **options)
    assert json.loads((tmp_path / "tournament.json").read_text()) == STATE


@settings(seeded, max_examples=100)
@given(data=damaged(STATE))
def test_a_damaged_state_is_refused_clearly_or_still_adds_up(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("state")
    (folder / "tournament.json").write_bytes(data)
    with refused_clearly(folder):
        assert [each.games for each in play(SAMPLE_AGENTS, folder).standings] == [6, 6, 6]


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (["hard"], {}, "Name 2 to 64 agents"),
        (["hard", "hard"], {}, "named twice"),
        (["hard", "esay"], {}, "Did you mean 'easy'"),
        (["hard", "easy"], {"games": 0}, "games must be"),
        (["hard", "easy"], {"cpu_limit": float("nan")}, "CPU limit"),
        (["hard", "easy"], {"timeout": 0}, "timeout must be"),
        (["hard", "easy"], {"workers": 0}, "workers must be"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, agents, options, message):
    with pytest.raises(ValueError, match=message):
        play(agents, tmp_path, **options)
    assert not list(tmp_path.iterdir())
