"""Starts a self-play run's learner: alone, with processes of its own, or under `torchrun`.

The leader tells the followers what to train through a key-value store, as JSON, so they need no
files and unpickle nothing.
"""

import os
import sys
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import torch
from pydantic import BaseModel
from torch.distributed import (  # type: ignore[attr-defined]
    FileStore,
    PrefixStore,
    ProcessGroup,
    ProcessGroupGloo,
    Store,
    is_torchelastic_launched,
    rendezvous,
)

from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.shapes import NetworkShape
from salvo_gym.processes import POLL_SECONDS, ProcessTree
from salvo_gym.training.exploitation.fleet_search import POPULATION
from salvo_gym.training.learner import shape_of
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.self_play.dodging import DodgingLearner
from salvo_gym.training.self_play.learner import SelfPlayLearner
from salvo_gym.training.self_play.team import Team, WorkerLostError

# Followers wait while the leader validates. A process that dies closes its socket, and so is
# noticed at once.
_PATIENCE = timedelta(days=1)
_LOOPBACK = "127.0.0.1"


class _Job(BaseModel):
    recipe: Recipe
    shape: NetworkShape
    device: str
    threads: int


def start_self_play(
    recipe: Recipe, start: Network | None, device: torch.device, workers: int = 1
) -> SelfPlayLearner:
    """The leader's learner. The followers do whatever it does, until it is closed."""
    if workers == 1:
        return _new_learner(recipe, start, device, Team())
    most_workers = min(recipe.ppo.envs, POPULATION)
    if workers > most_workers:
        raise ValueError(
            f"This recipe has games for at most {most_workers} workers, not {workers}."
        )
    job = _Job(
        recipe=recipe,
        shape=shape_of(recipe, start),
        device=str(device),
        threads=torch.get_num_threads(),
    )
    team = _lead_torchrun(job) if is_torchelastic_launched() else _lead_here(job, workers)
    try:
        return _new_learner(recipe, start, device, team)
    except BaseException:
        team.close()
        raise


def follow_if_launched(workers: int) -> bool:
    """Under `torchrun` every process runs the user's command, and all but the first follow it.

    In those, this returns `True` once the run has ended. Elsewhere it returns `False` at once.
    """
    if workers == 1 or not is_torchelastic_launched():
        return False
    launched = int(os.environ["WORLD_SIZE"])
    if launched != workers:
        raise ValueError(f"torchrun started {launched} processes, so give --workers {launched}.")
    if int(os.environ["RANK"]) == 0:
        return False
    store, rank, size = _torchruns_store()
    _follow(store, _join(store, rank, size))
    return True


def _new_learner(
    recipe: Recipe, start: Network | None, device: torch.device, team: Team
) -> SelfPlayLearner:
    if recipe.game_rules.reposition:
        return DodgingLearner(recipe, start, device, team)
    return SelfPlayLearner(recipe, start, device, team)


def _follow(store: Store, group: ProcessGroup) -> None:
    job = _Job.model_validate_json(store.get("job"))
    torch.set_num_threads(job.threads)
    blank = new_network(job.recipe.game_rules, job.shape)  # `begin` copies the leader's weights.
    learner = _new_learner(job.recipe, blank, torch.device(job.device), Team(group))
    # However the run ends, the leader leaves, and it is for the leader to say why.
    with suppress(WorkerLostError):
        learner.begin()
        while True:
            learner.learn_one_rollout()


def _lead_torchrun(job: _Job) -> Team:
    store, rank, size = _torchruns_store()
    if store.add("runs", 1) > 1:
        raise ValueError("One launch of torchrun trains one run: its other workers have ended.")
    store.set("job", job.model_dump_json())
    return Team(_join(store, rank, size))


def _torchruns_store() -> tuple[Store, int, int]:
    """The store, this process's rank, and the number of processes."""
    store, rank, size = next(rendezvous("env://"))
    # torchrun keeps its store when it starts the workers again.
    return PrefixStore(f"salvo/{os.environ['TORCHELASTIC_RESTART_COUNT']}", store), rank, size


def _join(store: Store, rank: int, size: int) -> ProcessGroup:
    return cast(ProcessGroup, ProcessGroupGloo(store, rank, size, _PATIENCE))


def _lead_here(job: _Job, workers: int) -> Team:
    with ExitStack() as stack:
        path = str(Path(stack.enter_context(TemporaryDirectory(prefix="salvo-"))) / "store")
        store = FileStore(path)
        store.set("job", job.model_dump_json())
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        followers: list[ProcessTree] = []
        stack.callback(_kill_all, followers)
        for rank in range(1, workers):
            command = [sys.executable, "-P", "-m", __name__, path, str(rank), str(workers)]
            followers.append(ProcessTree(command, variables=variables))
        # Joining can't be interrupted, so wait first until nobody has to be waited for.
        while store.add("ready", 0) < len(followers):
            if any(follower.root.poll() is not None for follower in followers):
                raise WorkerLostError("A worker of this run failed to start.")
            time.sleep(POLL_SECONDS)
        return Team(_join_on_loopback(store, 0, workers), stack.pop_all())


def _kill_all(followers: list[ProcessTree]) -> None:
    for follower in followers:
        follower.kill()


def _join_on_loopback(store: Store, rank: int, size: int) -> ProcessGroup:
    """By default Gloo listens on the machine's public address, and asks for no password.

    torch has no public way to choose the address for one group.
    """
    options = ProcessGroupGloo._Options()  # type: ignore[attr-defined]  # noqa: SLF001
    options._devices = [ProcessGroupGloo.create_device(hostname=_LOOPBACK)]  # noqa: SLF001
    options._timeout = _PATIENCE  # noqa: SLF001
    return cast(ProcessGroup, ProcessGroupGloo(store, rank, size, options))


if __name__ == "__main__":
    local_store = FileStore(sys.argv[1])
    local_store.add("ready", 1)
    _follow(local_store, _join_on_loopback(local_store, int(sys.argv[2]), int(sys.argv[3])))
