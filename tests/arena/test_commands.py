import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import salvo_gym
from salvo_gym.arena import evaluate
from tests.arena.damage import SAMPLES
from tests.arena.players import Chatty, Crasher, Impatient, named


def test_evaluate_prints_one_json_object_whatever_the_agent_prints(salvo):
    status, output, errors = salvo("evaluate", named(Chatty), "--games", 2, "--json")
    result = json.loads(output)
    assert (status, "thinking" in errors) == (0, True)
    assert (result["opponent"], result["version"]) == ("hard", salvo_gym.__version__)
    assert result["rules"] == salvo_gym.Rules().to_json()
    assert {"games", "illegal_actions", "wins", "win_rate", "win_rate_ci95"} < set(result)


def test_solo_play_defaults_to_classic(salvo):
    _, output, _ = salvo("evaluate", "hard", "--solo", "--games", 50)
    expected = evaluate("hard", solo=True, rules="classic", games=50)
    assert f"{expected.mean_turns:.2f} ± {expected.mean_turns_se:.2f}" in output


@pytest.mark.parametrize("command", ["evaluate easy", "benchmark easy", "tournament easy hard"])
def test_options_change_a_preset(salvo, command):
    changes = ["rows=8", "Fleet=4,3, 2", "sonar=False", "sunk-report=flag"]
    words = [word for change in changes for word in ("--option", change)]
    _, output, _ = salvo(*command.split(), "--rules", "mini", *words, "--games", 1, "--json")
    expected = salvo_gym.Rules(8, 6, (4, 3, 2), sonar=False, sunk_report="flag")
    assert json.loads(output)["rules"] == expected.to_json()


def test_an_option_leaves_competition_its_cpu_limit(salvo):
    words = ["--rules", "competition", "--option", "rows=8", "--games", 1, "--json"]
    assert json.loads(salvo("tournament", "easy", "hard", *words)[1])["cpu_limit"] == 1


def test_a_checkpoint_plays_its_own_rules(salvo):
    run = SAMPLES / "run-1"
    own = json.loads((run / "best/agent.json").read_text())["rules"]
    assert own != salvo_gym.Rules().to_json()
    for words in ([run], [run / "best/agent.json", "--solo"], ["easy", "--opponent", run]):
        assert json.loads(salvo("evaluate", *words, "--games", 1, "--json")[1])["rules"] == own
    assert evaluate(run, games=1).rules.to_json() == own


def test_evaluate_says_why_a_bot_forfeited(salvo):
    status, output, _ = salvo("evaluate", "easy", "--opponent", "cmd:false", "--games", 4)
    assert status == 0
    assert "Forfeits: 0, and 4 by the opponent" in output
    assert "Game 1, cmd:false: The bot failed. It exited with status 1." in output


def test_benchmark_prints_a_table_that_fits_a_terminal(salvo):
    _, output, _ = salvo("benchmark", "--rules", "mini", "--games", 10)
    assert len(re.findall(r"% \([\d.]+-[\d.]+\)", output)) == 5 * 3
    assert max(map(len, output.splitlines())) <= 80


def test_tournament_prints_its_tables_and_then_its_seed(salvo, tmp_path):
    status, output, errors = salvo("tournament", "easy", named(Crasher), "--games", 3)
    [results] = tmp_path.glob("runs/*/results.json")
    assert status == 0
    assert f"--out runs/{results.parent.name}" in errors
    for text in ("Round robin", "Ratings", "Double elimination", "[bold]boom", "Champion: easy"):
        assert text in output
    assert f"Seed: {json.loads(results.read_text())['seed']}" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate hadr", "Did you mean 'hard'"),
        ("evaluate hard --rules clasic", "Did you mean 'classic'"),
        ("evaluate hard --option rows", "KEY=VALUE"),
        ("evaluate hard --option row=8", "Did you mean 'rows'"),
        ("evaluate hard --option rows=many", "rows must be a whole number"),
        ("watch hard easy --size 8 --option rows=9", "given twice"),
        ("evaluate hard --solo --opponent easy", "not both"),
        ("evaluate hard --fleets fleets.json", "--solo"),
        ("evaluate hard --solo --fleets missing.json", "Can't read the fleet file"),
        ("evaluate hard --record .", "not a file"),
        ("benchmark hard --games -1", "games must be"),
        ("benchmark hadr --report out", "Did you mean 'hard'"),
        ("tournament hard", "Name 2 to 64 agents"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(salvo, tmp_path, arguments, message):
    status, output, errors = salvo(*arguments.split())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "evaluate brain.json --record brain.json",
        "evaluate easy --opponent run --record run/best/agent.json",
        "evaluate run/best --record run/state.safetensors",
        "compare run easy --out run/progress.csv",
        "compare run easy --out run/run.json",
        "evaluate 'cmd:sh bot.sh' --record bot.sh",
        "evaluate mine:Agent --record mine.py",
        "watch easy brain.json --gif link",
        "play --opponent brain.json --record brain.json",
        "evolve --against brain.json --out brain.json",
    ],
)
def test_no_output_replaces_an_agent(salvo, tmp_path, command):
    shutil.copytree(SAMPLES / "run-1", "run")
    for name in ("brain.json", "bot.sh", "mine.py"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "link").symlink_to("brain.json")
    status, _, errors = salvo(*shlex.split(command), "--rules", "mini", "--overwrite")
    assert (status, "two purposes" in errors) == (2, True)


def test_an_interrupted_evolution_leaves_a_brain_to_go_on_from(salvo, tmp_path):
    command = ["evolve", "--rules", "mini", "--population", 4, "--games", 2, "--generations", 2]
    status, _, errors = salvo(*command, "--against", named(Impatient))
    assert (status, "--from brain.unfinished.json" in errors) == (130, True)
    assert salvo(*command)[0] == 2
    assert salvo(*command, "--from", "brain.unfinished.json")[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["brain.json"]


def test_the_commands_load_no_heavy_library_before_they_run():
    modules = ", ".join(f"salvo_gym.cli.{name}" for name in ("evaluate", "benchmark", "tournament"))
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "matplotlib", "scipy.stats", "scipy.optimize", "ray"} & set(loaded)
