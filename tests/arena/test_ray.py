import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from salvo_gym.arena import evaluate, run_tournament

GAMES = 750
# Ray contacts outside hosts unless it can't, so it runs where there is only loopback.
WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def isolated():
    pytest.importorskip("ray")
    for flags in (["--net"], ["--net", "--map-root-user"]):
        prefix = ["unshare", *flags, *WITH_LOOPBACK]
        if shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0:
            return prefix
    pytest.skip("This needs `ip`, and permission to make a network namespace with `unshare -n`.")


@pytest.mark.slow
def test_two_nodes_give_the_same_games_though_a_worker_is_killed(isolated, tmp_path):
    root = Path(__file__).parents[2]
    # Ray writes to the home folder, and its sockets need shorter paths than `tmp_path` has.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        settings = {"HOME": scratch, "RAY_TMPDIR": scratch, "RAY_USAGE_STATS_ENABLED": "0"}
        subprocess.run(
            [*isolated, sys.executable, "-m", "tests.arena.two_nodes", tmp_path, str(GAMES)],
            env=os.environ | settings | {"PYTHONPATH": str(root)},
            cwd=root,
            check=True,
            timeout=600,
        )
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
