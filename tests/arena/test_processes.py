"""The CPU limit, and that no process is left behind."""

import re
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from salvo_gym import Game
from salvo_gym.arena import evaluate, read_records
from salvo_gym.arena.entrants import isolated
from salvo_gym.processes import ProcessTree
from tests.arena.players import Learner, Sweeper

OUT_OF_TIME = "It used more than 0.3 CPU seconds."
WARM_UP_STREAM = Game("mini", seed=0).view(0).stream


def spin():
    while True:
        try:  # noqa: SIM105  (This is how careless code does it.)
            sum(range(10_000))
        except:  # noqa: E722
            pass


class Scripted(Sweeper):
    """Does one deed at the start of each game of the match, but none while it warms up."""

    def __init__(self, folder, *deeds):
        self.games, self.deeds = folder / "games", deeds

    def act(self, view):
        if view.turns == 0 and view.stream != WARM_UP_STREAM:
            with self.games.open("ab") as file:
                deed = self.deeds[file.tell()]
                file.write(b".")
            deed()
        return super().act(view)


def descendants():
    """All but the fork server, which is kept for the next match."""
    children = psutil.Process().children(recursive=True)
    own = psutil.Process().children()
    return {c for c in children if c not in own or "run_fork_server" not in str(c.cmdline())}


def reasons(tmp_path, *agents, games):
    before = descendants()
    path = tmp_path / "games.jsonl"
    evaluate(*agents, rules="mini", games=games, cpu_limit=0.3, record=path)
    assert has_ended(descendants() - before)
    return [record.forfeit and record.forfeit.reason for record in read_records(path)]


def test_a_foul_or_an_endless_loop_loses_only_that_game(tmp_path, capsys):
    agent = Scripted(tmp_path, lambda: 1 / 0, lambda: print("thinking"), spin, int)
    foul, *others = reasons(tmp_path, agent, games=4)
    assert others == [None, OUT_OF_TIME, None]
    assert re.fullmatch(r"ZeroDivisionError: .*test_processes\.py, line \d+\)", foul)
    log = capsys.readouterr().err
    assert log.index("in act\n") < log.index("thinking")


@pytest.mark.slow
def test_a_learner_plays_the_same_games_under_a_limit():
    limited = evaluate(Learner(), rules="mini", games=5, cpu_limit=60)
    assert limited == evaluate(Learner(), rules="mini", games=5)


@pytest.mark.slow
def test_an_agent_that_places_in_batches_does_so_under_a_limit(tmp_path):
    fleet = ((0, 0, "H"), (2, 0, "H"), (4, 0, "H"))

    class Placer(Sweeper):
        def place_fleets(self, rules, seeds):
            return [fleet] * len(seeds)

    evaluate(Placer(), rules="mini", games=1, cpu_limit=60, record=tmp_path / "games.jsonl")
    assert next(read_records(tmp_path / "games.jsonl")).fleets[0] == fleet


@pytest.mark.slow
def test_a_thread_is_charged_to_the_player_that_started_it(tmp_path):
    (other := tmp_path / "other").mkdir()
    thinker = Scripted(tmp_path, lambda: threading.Thread(target=spin, daemon=True).start())
    evaluation = evaluate(
        thinker, Scripted(other, lambda: time.sleep(3)), rules="mini", games=1, cpu_limit=0.3
    )
    assert (evaluation.tally.forfeits, evaluation.tally.opponent_forfeits) == (1, 0)


@pytest.mark.slow
def test_an_agent_that_sleeps_or_dies_forfeits(tmp_path, monkeypatch):
    monkeypatch.setattr(isolated, "PATIENCE_SECONDS", 0)
    agent = Scripted(tmp_path, lambda: time.sleep(600), lambda: psutil.Process().kill())
    hang, crash = reasons(tmp_path, agent, games=2)
    assert re.fullmatch(r"It was still running after 3 seconds \(.*\.py, line \d+\)\.", hang)
    assert crash == "It crashed or ended its process."


def test_a_child_in_a_session_of_its_own_is_timed_and_killed():
    child = [sys.executable, "-S", "-c", "while True: pass"]
    code = f"import subprocess as s; print(s.Popen({child}, start_new_session=True).pid); input()"
    tree = ProcessTree([sys.executable, "-S", "-u", "-c", code])
    spinner = psutil.Process(int(tree.output.readline()))
    tree.start_clock(0.1)

    def watch():
        for _ in range(600):
            tree.check_clock()
            time.sleep(0.05)

    with pytest.raises(ChildProcessError, match=r"more than 0\.1 CPU"):
        watch()
    tree.kill()
    assert has_ended([spinner])


def test_a_process_that_has_gone_is_not_asked_for_its_start_time(monkeypatch):
    """On macOS, psutil asks the system for that each time."""

    def gone(process):
        raise psutil.NoSuchProcess(process.pid)

    tree = ProcessTree(["true"])
    tree.root.wait()
    monkeypatch.setattr(psutil.Process, "create_time", gone)
    tree.start_clock(1)
    tree.check_clock()
    tree.close()
    assert not tree.kill.alive


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("sleeper", ["cmd:sleep 600", "sleeper.py"])
def test_no_worker_bot_or_submission_outlives_the_command(tmp_path, stop, sleeper):
    (tmp_path / "sleeper.py").write_text("import os\nos.system('sleep 600')")
    sleeper = sleeper.replace("sleeper.py", str(tmp_path / "sleeper.py"))
    words = ["tournament", "easy", "hard", sleeper, "--rules", "mini", "--workers", "2"]
    command = psutil.Popen(
        [sys.executable, "-m", "salvo_gym", *words, "--out", tmp_path],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    family = []
    while not any(member.name() == "sleep" for member in family):
        assert command.poll() is None
        time.sleep(0.1)
        family = command.children(recursive=True)
    command.send_signal(signal.Signals[stop])
    command.wait(8)
    assert has_ended(family)


def has_ended(processes):
    """An orphan stays a zombie where nothing reaps it, as in some containers."""
    _, left = psutil.wait_procs(processes, 0.5)
    return all(process.status() == psutil.STATUS_ZOMBIE for process in left)
