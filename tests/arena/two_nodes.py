"""Plays on a two-node Ray cluster, one of whose workers is killed midway. See test_ray.py."""

import os
import shlex
import signal
import sys
import time
from contextlib import chdir
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

from salvo_gym import SalvoAI
from salvo_gym.arena import evaluate, run_tournament
from tests.arena.players import OffTheBoard, named


class Witness(SalvoAI):
    """Notes the nodes that it plays on, and once, in the middle of some games, kills its worker."""

    def __init__(self, folder):
        super().__init__("medium")
        self.folder = folder

    def act_batch(self, views):
        (self.folder / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        both_are_busy = len(list(self.folder.glob("node-*"))) == 2
        if both_are_busy and views[0].turns == 3 and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().act_batch(views)

    def end_match(self):
        while len(list(self.folder.glob("node-*"))) < 2:  # So that one node can't do it all.
            time.sleep(0.1)


def main(folder, games):
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
    cluster = Cluster()
    try:
        cluster.add_node(include_dashboard=False, **node)
        cluster.add_node(**node)
        options = {"rules": "mini", "games": games, "ray": cluster.address}
        evaluate(Witness(folder), record=folder / "games.jsonl", **options)

        ray.init(cluster.address)  # A caller's own connection is used, and left open.
        run_tournament(
            ["easy", "hard"], folder / "spread", seed=0, cpu_limit=60, **options | {"games": 3}
        )
        assert ray.is_initialized()
        with chdir(Path(__file__).parents[2] / "examples"):
            bot = f"cmd:{shlex.quote(sys.executable)} bot.py"
            cup = run_tournament([bot, "easy"], folder / "bots", **options | {"games": 1})
        (folder / "forfeits.txt").write_text(str(sum(cup.matches[0].forfeits)))
        try:
            evaluate(named(OffTheBoard), **options)
        except ValueError as error:
            (folder / "error.txt").write_text(str(error))
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
