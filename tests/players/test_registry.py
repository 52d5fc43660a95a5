"""Agents by name, and how the package calls them."""

import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from salvo_gym import Agent, Fire, Game, Rules, SalvoAI, make_agent
from salvo_gym.arena.workers.packing import pack
from salvo_gym.players.agent import choose_actions
from salvo_gym.players.registry import AGENT_NAMES, files_of, parse_agent

MODULE = """
class Corner:
    def act(self, view):
        return 99

def factory():
    return Corner()

def needy(size):
    return Corner()

instance = Corner()
number = 3
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """A module in the working folder, which a console script doesn't have on its path."""
    (tmp_path / "my_agents.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    yield
    sys.modules.pop("my_agents", None)


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_every_name_gives_an_agent_that_makes_a_legal_move(name):
    rules = "classic" if "classic" in name else "salvo"
    if name == "nash":  # It plays only what can be solved.
        rules = Rules.of("classic", rows=2, cols=3, fleet=(2,))
    agent, game = make_agent(name.upper(), rules), Game(rules)
    assert isinstance(agent, Agent)
    assert game.play(agent.act(game.view(game.player)))["move"] != "pass"


@pytest.mark.parametrize(
    ("rules", "opponent", "chosen"),
    [
        ("salvo", "easy", "ppo-easy"),
        ("salvo", "posterior", "ppo-league"),
        ("classic", "hard", "ppo-classic"),
    ],
)
def test_ppo_suits_the_opponent_and_the_rules(rules, opponent, chosen):
    view = Game(rules, first=0).view(0)
    agents = make_agent("ppo", rules, opponent=opponent), make_agent(chosen, rules)
    assert np.array_equal(*(agent.heat_map(view) for agent in agents))


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize("attribute", ["Corner", "factory", "instance"])
def test_a_class_a_function_or_an_object_is_imported(attribute):
    assert make_agent(f"my_agents:{attribute}").act(None) == 99


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("ppo_hard", "Did you mean 'ppo-hard'"),
        ("", "Unknown agent"),
        pytest.param("x" * 5000, "Unknown agent", id="long"),
        ("runs/best", "no file or folder"),
        ("nowhere:Agent", "No module named 'nowhere'"),
        ("my_agents:Centre", "has no attribute 'Centre'"),
        ("my_agents:needy", "missing 1 required"),
        ("my_agents:number", "not an agent"),
        (SalvoAI, "not an agent"),
    ],
)
def test_what_is_not_an_agent_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        make_agent(given)


CORNER = "class Corner:\n    def act(self, view):\n        return 99\n"
CENTRE = "class Centre(Corner):\n    def act(self, view):\n        return 44\n"


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("from salvo_gym import SalvoAI\n" + CORNER + "Alias = Corner\ntrial = Corner()", 99),
        (CORNER + CENTRE, 44),
        (CORNER + CENTRE + "agent = Corner()", 99),
        ("\ufeff" + CORNER.replace("\n", "\r\n") + "if __name__ == '__main__': exit()", 99),
    ],
)
def test_a_file_gives_its_one_agent(tmp_path, text, action):
    (path := tmp_path / "Alice Smith.v2.PY").write_bytes(text.encode())
    assert make_agent(str(path)).act(None) == action
    assert files_of(path) == [path]


def test_files_share_no_names_and_their_agents_can_be_sent_to_workers(tmp_path):
    agents = []
    for number in (1, 2):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "helpers.py").write_text(f"CELL = {number}")
        (folder / "random.py").write_text("import helpers\n" + CORNER.replace("99", "helpers.CELL"))
        agents.append(make_agent(folder / "random.py"))
    assert [pickle.loads(pack(agent)).act(None) for agent in agents] == [1, 2]


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize("name", ["my_agents.py", "my_agents:Corner"])
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("raise SystemExit(0)", "SystemExit: 0"),
        ("import json; json.loads('')", "JSONDecodeError"),
        ("import nowhere", "No module named"),
        ("def (", "SyntaxError"),
        ("    def __init__(self): raise SystemExit", "SystemExit"),
        ("    def check_rules(self, rules): raise SystemExit", "sys.exit"),
    ],
)
def test_a_failure_to_load_gives_its_file_and_line(name, ending, message):
    Path("my_agents.py").write_text(CORNER + ending)
    with pytest.raises(ValueError, match=rf"{message}.* \(my_agents\.py, line 4\)"):
        make_agent(name)


def test_a_file_with_two_agents_is_asked_to_choose(tmp_path):
    (path := tmp_path / "two.py").write_text(CORNER + CENTRE.replace("(Corner)", ""))
    with pytest.raises(ValueError, match=r"several agents: Corner, Centre\. .* agent = Centre"):
        make_agent(path)


def test_an_agent_can_refuse_the_rules():
    class Picky(SalvoAI):
        def check_rules(self, rules):
            if rules.rows != 6:
                raise ValueError("Too large.")

    agent = Picky()
    assert make_agent(agent, "mini") is agent
    with pytest.raises(ValueError, match="Too large"):
        make_agent(agent)


def test_a_subclass_that_overrides_act_alone_is_heard():
    class Stubborn(SalvoAI):
        def act(self, view):
            return Fire((0, 3))

    assert choose_actions(Stubborn(), Game(first=0).view(0).as_batch()).tolist() == [3]


def test_a_batch_of_actions_is_checked():
    class Short(SalvoAI):
        def act_batch(self, views):
            return np.zeros(0, np.int64)

    with pytest.raises(ValueError, match="Expected 1 whole numbers"):
        choose_actions(Short(), Game().view(0).as_batch())


def test_a_folder_named_like_a_shipped_agent_is_not_taken_for_it(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "samples" / "run-1", tmp_path / "hard")
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match=r"say \./hard"):
        assert make_agent("hard", "mini").level == "hard"
    for path in ("./hard", Path("hard")):
        assert make_agent(path, "mini").network.shape.width == 4


@pytest.mark.usefixtures("own_module")
@pytest.mark.parametrize(
    ("name", "kind", "files"),
    [
        ("Hard", "SalvoAI", []),
        ("my_agents:Corner", "Corner", ["my_agents.py"]),
        ("cmd:cat 'my_agents.py' .", "ExternalBot", ["my_agents.py"]),
        ("brain.json", "Brain", ["brain.json"]),
    ],
)
def test_a_parsed_name_can_be_shown_sent_and_made(name, kind, files):
    shutil.copy(Path(__file__).parents[1] / "samples" / "brain-1.json", "brain.json")
    spec = pickle.loads(pickle.dumps(parse_agent(name)))
    assert (str(spec), files_of(name)) == (name, list(map(Path, files)))
    assert type(spec.make(Rules.of("salvo"))).__name__ == kind


@pytest.mark.usefixtures("own_module")
def test_a_bot_is_refused_where_its_files_are_missing():
    spec = parse_agent("cmd:cat my_agents.py")
    Path("my_agents.py").unlink()
    with pytest.raises(ValueError, match=r"needs my_agents\.py"):
        spec.make(Rules.of("salvo"))
