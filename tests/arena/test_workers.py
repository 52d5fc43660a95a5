import itertools
import os
import socket
import subprocess
import sys
import threading
import types

import psutil
import pytest

from salvo_gym.arena import evaluate, run_tournament
from salvo_gym.arena.workers.pool import run_tasks
from tests.arena.players import Learner, Sweeper, named

CELL = """
import functools

@functools.cache
def first(mask):
    return mask.index(True)

class Mine:
    def act(self, view):
        return first(tuple(view.action_mask))
"""
SCRIPT = """
import threading
from salvo_gym.arena import evaluate

LOCK = threading.Lock()

class Mine:
    def act(self, view):
        with LOCK:
            return int(view.action_mask.argmax())

if {guard}:
    print(evaluate(Mine(), rules="mini", games=3, workers=2).games)
"""


def square(number):
    if number == "die":
        os._exit(1)
    if number == "hang":
        threading.Event().wait()
    return number**2


def test_results_come_in_order_and_tasks_are_drawn_as_needed():
    tasks = itertools.count()
    results = run_tasks(square, tasks, workers=2)
    assert list(itertools.islice(results, 20)) == [number**2 for number in range(20)]
    results.close()
    assert next(tasks) < 40


def test_a_failed_task_is_raised_here_and_stops_the_other_workers():
    before = psutil.Process().children()
    with pytest.raises(TypeError, match="NoneType"):
        list(run_tasks(square, ["hang", None], workers=2, in_order=False))
    assert psutil.Process().children() == before


def test_a_dead_worker_is_reported():
    with pytest.raises(ChildProcessError, match="A worker process died"):
        list(run_tasks(square, ["die"], workers=2))


def test_an_agent_that_cannot_travel_is_refused():
    agent = Sweeper()
    agent.lock = threading.Lock()
    with pytest.raises(ValueError, match="Name an agent as module:attribute"):
        evaluate(agent, workers=2)


def test_a_worker_gets_its_function_once_and_keeps_to_one_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    seen = []

    def note(task):
        seen.append(task)
        return len(seen), os.environ["OMP_NUM_THREADS"]

    calls, threads = zip(*run_tasks(note, range(6), workers=2), strict=True)
    assert calls.count(1) <= 2
    assert set(threads) == {"1"}


def test_what_a_notebook_defines_plays_on_workers(monkeypatch):
    notebook = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    exec(CELL, vars(notebook))
    expected = evaluate(Sweeper(), rules="mini", games=20).tally
    assert evaluate("__main__:Mine", rules="mini", games=20, workers=2).tally == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("guard", "ending"), [("__name__ == '__main__'", "\n3\n"), (True, 'needs `if __name__ == "')]
)
def test_a_script_whose_globals_do_not_pickle_is_imported_instead(tmp_path, guard, ending):
    (script := tmp_path / "study.py").write_text(SCRIPT.format(guard=guard))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert ending in f"{done.stderr}\n{done.stdout}"


def test_an_evaluation_does_not_depend_on_the_workers(tmp_path):
    one, two = (
        evaluate("medium", rules="mini", games=600, workers=n, record=tmp_path / str(n))
        for n in (1, 2)
    )
    assert one == two
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_a_tournament_does_not_depend_on_the_workers(tmp_path):
    agents = ["easy", named(Learner), "hard"]
    one, two = (
        run_tournament(agents, tmp_path / str(n), rules="mini", games=5, seed=1, workers=n)
        for n in (1, 2)
    )
    assert one == two
    for games in (tmp_path / "1/games").iterdir():
        assert games.read_bytes() == (tmp_path / "2/games" / games.name).read_bytes()


def test_an_address_without_a_cluster_is_refused():
    pytest.importorskip("ray")
    with pytest.raises(ValueError, match="HOST:PORT"):
        evaluate("hard", ray="nonsense")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="No Ray cluster answers"):
            evaluate("hard", ray=f"127.0.0.1:{deaf.getsockname()[1]}")
