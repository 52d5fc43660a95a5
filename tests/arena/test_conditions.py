"""A result says under which conditions it was measured, and what went wrong on either side."""

import pytest

from salvo_gym import Rules
from salvo_gym.arena import compare, evaluate
from tests.arena.players import Stubborn, Sweeper, named

FLEET = [(0, 0, "H"), (2, 0, "H"), (4, 0, "H")]


@pytest.mark.parametrize("command", ["evaluate easy", "compare easy hard", "benchmark easy"])
def test_text_names_the_rules_and_the_seed(salvo, command):
    words = ["--rules", "mini", "--option", "volley=3", "--games", 2, "--seed", 7]
    assert "Rules: mini with volley=3. Seed: 7." in salvo(*command.split(), *words)[1]


def test_text_names_a_seed_set_given_fleets_and_a_cpu_limit():
    options = {"rules": "mini", "games": 2, "among": "validation", "cpu_limit": 0.5}
    options |= {"solo": True, "fleets": [FLEET]}
    said = "Seed: 0 (validation set). Enemy fleets: 1 given. CPU limit: 0.5 s a game."
    for result in (evaluate("easy", **options), compare(["easy", "hard"], **options)):
        assert said in str(result)
        assert result.to_json()["cpu_limit"] == 0.5


def test_the_opponents_illegal_actions_are_printed():
    result = evaluate("easy", Stubborn(), rules="mini", games=4)
    count = result.to_json()["opponent_illegal_actions"]
    assert count > 0
    assert f"Illegal actions: 0, and {count} by the opponent" in str(result)


def test_a_comparison_says_whose_mishaps_they_were():
    result = compare({"sound": "easy", "stuck": Stubborn()}, "easy", rules="mini", games=4)
    count = result.runs["stuck"][0].illegal_actions
    for text in (str(result), result.to_markdown(), result.to_latex()):
        assert f"Illegal actions of stuck: {count}, and 0 by the opponent." in text
        assert "of sound" not in text
    solo = compare({"stuck": Stubborn()}, solo=True, rules=Rules.of("mini"), games=4)
    assert "Unfinished games of stuck: 4." in str(solo)


def test_a_benchmark_says_whose_mishaps_they_were(salvo):
    agents = ["easy", named(Stubborn), "cmd:false"]
    _, output, _ = salvo("benchmark", *agents, "--rules", "mini", "--games", 1)
    assert f"Illegal actions of {named(Stubborn)}: " in output
    assert "Forfeits of cmd:false: 3, and 0 by the opponent." in output
    assert "of easy" not in output


def test_games_run_torch_on_one_thread_and_the_callers_setting_comes_back():
    import torch

    class Counter(Sweeper):
        def act(self, view):
            seen.add(torch.get_num_threads())
            if view.turns == 2:
                raise RuntimeError("Enough.")
            return super().act(view)

    seen, before = set(), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with pytest.raises(RuntimeError, match="Enough"):
            evaluate(Counter(), rules="mini", games=1)
        assert (seen, torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(before)
