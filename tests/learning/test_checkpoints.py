import codecs
import json
import random
import shutil
from pathlib import Path

import pytest

from salvo_gym import Game, Rules, make_agent
from salvo_gym.agents.neural.checkpoint import load_agent, save_agent
from salvo_gym.arena import evaluate

SAMPLE = Path(__file__).parents[1] / "samples" / "run-1" / "best"


@pytest.fixture
def checkpoint(tmp_path):
    return Path(shutil.copytree(SAMPLE, tmp_path / "prüfung"))


def edit(checkpoint, **changes):
    path = checkpoint / "agent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def heat(agent):
    return agent.heat_map(Game("mini").view(0))


def test_a_checkpoint_of_format_1_still_gives_its_own_numbers():
    agent = make_agent(SAMPLE, "mini")
    assert heat(agent)[2, 3] == pytest.approx(0.498656, abs=1e-5)
    assert evaluate(agent, "easy", rules="mini", games=10).illegal_actions == 0


def test_saving_and_loading_changes_nothing(tmp_path):
    agent = load_agent(SAMPLE)
    save_agent(agent, tmp_path)
    for path in (tmp_path, tmp_path / "agent.json", tmp_path / "weights.safetensors"):
        assert (heat(make_agent(path, "mini")) == heat(agent)).all()


def test_a_description_saved_by_notepad_loads(checkpoint):
    path = checkpoint / "agent.json"
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert (heat(load_agent(checkpoint)) == heat(load_agent(SAMPLE))).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 4}, "newer release"),
        ({"network": {"width": 16, "body": "convolutional"}}, "don't fit"),
        ({"network": {"width": 10**9}}, "network.width"),
        ({"channel_names": ["a"]}, "other channels"),
        ({"rules": {"rows": 1}}, "rows must be"),
        ({"play": "greedily"}, "Did you mean 'plays'"),
    ],
)
def test_a_mismatched_description_is_refused_with_the_cause(checkpoint, changes, message):
    edit(checkpoint, **changes)
    with pytest.raises(ValueError, match=message):
        load_agent(checkpoint)


@pytest.mark.parametrize("rules", [Rules(), Rules.of("mini", sonar=1)])
def test_it_refuses_rules_that_it_was_not_trained_for(rules):
    with pytest.raises(ValueError, match=r"trained for other rules: (rows=6, not 10|sonar=True)"):
        make_agent(SAMPLE, rules)


@pytest.mark.parametrize("name", ["agent.json", "weights.safetensors"])
def test_damage_is_refused_or_harmless(checkpoint, name):
    rng, path, expected = random.Random(0), checkpoint / name, heat(load_agent(SAMPLE))
    whole, refusals = path.read_bytes(), 0
    for _ in range(60):
        # Half the damage falls in the first kilobytes, where the structure is.
        place = rng.randrange(min(len(whole), rng.choice([3000, len(whole)])))
        rest = rng.choice(
            [b"", whole[place + 1 :], bytes([rng.randrange(256)]) + whole[place + 1 :]]
        )
        path.write_bytes(whole[:place] + rest)
        try:
            agent = load_agent(checkpoint)
        except ValueError:
            refusals += 1
        else:
            assert (heat(agent) == expected).all()
    assert refusals > 30
