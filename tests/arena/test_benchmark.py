import json

import pytest
from PIL import Image

from salvo_gym import Rules
from salvo_gym.arena import evaluate
from salvo_gym.arena.benchmark import default_agents, run_benchmark
from salvo_gym.arena.tables import Table, print_tables


@pytest.fixture(scope="module")
def sections():
    return run_benchmark(["random", "hard"], games=20, seed=5, full=True).sections


def test_each_figure_is_the_one_that_evaluate_gives(sections):
    assert len(sections["levels"]) == 6
    for (agent, opponent), result in (sections["levels"] | sections["each_other"]).items():
        assert result == evaluate(agent, opponent, games=20, seed=5)


def test_masking_takes_the_reposition_from_both_sides(sections):
    masked = sections["no_reposition"]["hard", "hard"]
    assert sections["levels"]["hard", "hard"].tally.repositions
    assert masked.rules.reposition
    assert masked.tally == evaluate("hard", rules=Rules(reposition=False), games=20, seed=5).tally


def test_unusual_fleets_change_the_games(sections):
    names = ("levels", "edges", "clustered", "spaced")
    assert len({sections[name]["hard", "easy"].mean_turns for name in names}) == 4


def test_the_default_agents_suit_the_rules():
    assert {"ppo-hard", "random", "hard"} < set(default_agents(Rules.of("salvo")))
    assert default_agents(Rules.of("classic"))[:2] == ["ppo-classic", "random"]
    assert default_agents(Rules.of("mini"))[0] == "random"


def test_a_report_has_json_markdown_and_plots(salvo, tmp_path):
    arguments = ("benchmark", "random", "hard", "--rules", "mini", "--games", 10, "--report", "out")
    status, output, _ = salvo(*arguments, "--json")
    report, page = json.loads(output), (tmp_path / "out/report.md").read_text()
    assert status == 0
    assert json.loads((tmp_path / "out/report.json").read_text()) == report
    for section in report["sections"].values():
        for result in section:
            assert sum(result["counts"]["turns"]) == 10
            assert f"{result['win_rate']:.1%} (" in page
    for name in ("levels.png", "turns.png", "habits.png"):
        assert f"]({name})" in page
        with Image.open(tmp_path / "out" / name) as picture:
            assert len(picture.convert("L").getcolors()) > 10

    status, _, errors = salvo(*arguments)
    assert (status, "--overwrite" in errors) == (2, True)


def test_names_stay_text(capsys):
    table = Table("Title", ["agent"], [["[red]a|b <i>*c*\n:smile:\x1b"]])
    assert table.to_markdown().endswith(r"| \[red\]a\|b \<i\>\*c\* :smile:? |")
    print_tables([table])
    assert "[red]a|b <i>*c* :smile:" in capsys.readouterr().out
