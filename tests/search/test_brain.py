"""Brains, their files, and the search for them."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from salvo_gym import Game, Games, Rules, make_agent
from salvo_gym.agents.brain.agent import SENSES, WEIGHT_COUNT, Brain, load_brain
from salvo_gym.agents.brain.senses import sense_enemy_waters, sense_hideouts, sense_own_ships
from salvo_gym.arena import evaluate, read_records
from salvo_gym.cli.main import app
from salvo_gym.training.evolution import evolve

SAMPLE = Path(__file__).parents[1] / "samples" / "brain-1.json"
TINY = {"rules": "mini", "generations": 2, "population": 4, "games": 10}
TINY_OPTIONS = [text for name, value in TINY.items() for text in (f"--{name}", str(value))]


def brain_with(**choices):
    return Brain([choices.get(c, {}).get(name, 0) for c, names in SENSES.items() for name in names])


def own_events(brain, path):
    evaluate(brain, "hard", games=10, among="validation", record=path)
    return [e for record in read_records(path) for e in record.events if e["player"] == 0]


def test_a_blank_brain_only_fires(tmp_path):
    assert {event["move"] for event in own_events(brain_with(), tmp_path / "r")} == {"fire"}


def test_the_weights_mean_what_they_say(tmp_path):
    brain = brain_with(
        ping={"bias": 1},
        dodge={"bias": -1.9, "length": 1, "found": 1},
        hideout={"rim": 1, "vertical": 0.1, "noise": 0.01},
    )
    events = own_events(brain, tmp_path / "r")
    dodges = [event for event in events if event["move"] == "reposition"]

    assert events[0]["move"] == "sonar"
    assert {event["ship"] for event in dodges} == {0}
    assert {event["to"][1:] in ([0, "V"], [9, "V"]) for event in dodges} == {True}


def test_a_batch_is_played_as_its_games_are_alone_and_senses_stay_in_range():
    rules, games = Rules(volley=True), np.arange(6)
    batch, brain = Games(rules, len(games)), load_brain(SAMPLE)
    while (batch.players >= 0).any():
        for player in (0, 1):
            if len(due := np.flatnonzero(batch.players == player)):
                views = batch.views(player, due)
                actions = brain.act_batch(views)
                assert actions.tolist() == [brain.act(view) for view in views]
                hideouts = sense_hideouts(views, np.zeros(len(due), int))
                for senses in (sense_enemy_waters(views), sense_own_ships(views)[0], hideouts):
                    assert all(np.min(s) >= 0 and np.max(s) <= 1 for s in senses.values())
                batch.step(actions, due)


def test_the_sample_plays_by_its_path_and_beats_hard():
    assert evaluate(SAMPLE, "hard", games=250, among="validation").win_rate_ci95[0] > 0.6


def test_a_saved_brain_loads_the_same_even_from_a_windows_editor(tmp_path):
    brain, path = Brain(np.linspace(-1, 1, WEIGHT_COUNT)), tmp_path / "brain.json"
    brain.save(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert (make_agent(path).weights == brain.weights).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "newer release"),
        ({"format": None}, '"format"'),
        ({"ping": {"bias": 1}}, 'needs "ping"'),
        ({"hideout": []}, 'needs "hideout"'),
        *[
            ({"dodge": dict.fromkeys(SENSES["dodge"], weight)}, "dodge.bias")
            for weight in ("1", True, None, float("nan"), 10**400)
        ],
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, change, cause):
    path = tmp_path / "brain.json"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        load_brain(path)


def test_a_damaged_file_is_refused_by_name_or_still_plays_legally(tmp_path):
    path, view = tmp_path / "damaged.json", Game(first=0).view(0)
    rng, refusals = np.random.default_rng(0), []
    for _ in range(300):
        data = bytearray(SAMPLE.read_bytes())
        start = rng.integers(len(data))
        data[start : start + rng.choice([0, 1, 20, len(data)])] = rng.bytes(rng.integers(3))
        path.write_bytes(data)
        try:
            brain = load_brain(path)
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert view.action_mask[brain.act(view)]
    assert len(refusals) > 200
    assert all(path.name in refusal and "\n" not in refusal for refusal in refusals)


@pytest.mark.parametrize("weights", [[1.0], [np.nan] * WEIGHT_COUNT])
def test_wrong_weights_are_refused(weights):
    with pytest.raises(ValueError, match=f"{WEIGHT_COUNT} weights"):
        Brain(weights)


def test_evolution_improves_the_population():
    seen = []
    evolve("hard", rules="mini", generations=5, population=12, games=60, on_generation=seen.append)
    assert [generation.number for generation in seen] == [1, 2, 3, 4, 5]
    assert seen[-1].mean > seen[0].mean + 0.05


def test_evolution_depends_on_its_seed_alone():
    first, again, other = (evolve(seed=seed, **TINY).brain.weights.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_an_earlier_brain_is_never_replaced_by_a_worse_one():
    earlier = evaluate(SAMPLE, rules="mini", games=80, among="validation")
    later = evolve(start=SAMPLE, **TINY).validation
    assert later.games == earlier.games
    assert later.wins >= earlier.wins


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"rules": "classic"}, "neither"),
        ({"population": 3}, "population"),
        ({"generations": 0}, "generations"),
        ({"games": 0}, "games"),
        ({"against": "herd"}, "hard"),
        ({"start": "missing.json"}, "missing.json"),
    ],
)
def test_bad_settings_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        evolve(**arguments)


def test_the_command_saves_a_brain_and_overwrites_only_when_asked(tmp_path):
    out = tmp_path / "new" / "brain.json"

    def run(*options, out=out):
        return CliRunner().invoke(app, ["evolve", "--out", str(out), *TINY_OPTIONS, *options])

    assert "Win rate" in run("--against", "easy").stdout
    assert isinstance(make_agent(out), Brain)
    assert "--overwrite" in str(run().exception)
    assert json.loads(out.read_text())["origin"]["against"] == "easy"
    assert run("--overwrite", "--from", str(out)).exit_code == 0
    assert json.loads(out.read_text())["origin"]["against"] == "hard"
    assert ".json" in str(run(out=tmp_path / "brain.txt").exception)
