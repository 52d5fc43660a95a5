import json
from pathlib import Path

import pytest

from salvo_gym.arena import evaluate, run_tournament
from tests.isolation import run_isolated

GAMES = 750


@pytest.mark.slow
def test_two_nodes_give_the_same_games_though_a_worker_is_killed(tmp_path):
    pytest.importorskip("ray")
    root = Path(__file__).parents[2]
    run_isolated("-m", "tests.arena.two_nodes", tmp_path, str(GAMES), cwd=root)
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2
    assert (tmp_path / "error.txt").read_text().startswith("An action must be")
    assert (tmp_path / "forfeits.txt").read_text() == "0"

    evaluate("medium", rules="mini", games=GAMES, record=tmp_path / "local.jsonl")
    local, spread = (
        [json.loads(line)["events"] for line in (tmp_path / name).read_text().splitlines()]
        for name in ("local.jsonl", "games.jsonl")
    )
    assert spread == local

    here = run_tournament(
        ["easy", "hard"], tmp_path / "here", rules="mini", games=3, seed=0, cpu_limit=60
    )
    assert json.loads((tmp_path / "spread/results.json").read_text()) == here.to_json()
