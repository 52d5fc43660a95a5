import json
import os
import select
import shlex
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given, settings

from salvo_gym import Fire, Game, Rules
from salvo_gym.agents.external import ExternalBot
from salvo_gym.arena import evaluate, read_records, run_tournament
from tests.arena.damage import damaged, seeded

PYTHON = [sys.executable, "-S", "-E"]  # These flags make it start faster.
EXAMPLE = shlex.join([*PYTHON, str(Path(__file__).parents[2] / "examples/bot.py")])
PUPPET = [*PYTHON, str(Path(__file__).with_name("puppet.py"))]


class Puppet:
    def __init__(self, folder):
        self.log = folder / "heard.jsonl"
        self.games = folder / "games.jsonl"

    def command(self, cue="", code=""):
        return shlex.join([*PUPPET, str(self.log), cue, code])

    def play(self, cue="", code="", games=2, timeout=60, rules="mini", opponent="hard"):
        bot = ExternalBot(self.command(cue, code), timeout)
        evaluate(bot, opponent, rules=rules, games=games, record=self.games)
        return list(read_records(self.games))

    def heard(self, *types):
        messages = map(json.loads, self.log.read_text().splitlines())
        return [message for message in messages if message["type"] in types]

    def assert_stopped(self):
        for message in self.heard("match"):
            with pytest.raises(ProcessLookupError):
                os.kill(message["pid"], 0)


@pytest.fixture
def puppet(tmp_path):
    return Puppet(tmp_path)


def test_the_example_beats_random_and_repeats_itself():
    first, second = (evaluate(f"cmd:{EXAMPLE}", "random", games=12) for _ in range(2))
    assert first == second
    assert first.wins >= 10
    assert first.illegal_actions == first.tally.forfeits == 0


def test_a_bot_hears_its_own_view_and_no_seed_of_the_engine(puppet):
    [record] = puppet.play(games=1)
    view = list(record.replay())[-1].view(0)
    assert {"player": 1, "move": "reposition"} in view.events
    assert [e for message in puppet.heard("turn", "end") for e in message["events"]] == view.events
    assert puppet.heard("match")[0]["rules"] == asdict(Rules.of("mini")) | {"fleet": [3, 2, 2]}
    assert puppet.heard("end")[0]["winner"] == record.winner
    assert puppet.heard("game")[0]["fleet"] == record.to_json()["fleets"][0]
    assert all(0 <= message["seed"] < 2**31 for message in puppet.heard("place", "game"))
    assert str(record.seed) not in puppet.log.read_text()
    puppet.assert_stopped()


@pytest.mark.parametrize("second_try", [(0, 0), (1, 1)], ids=["same", "other"])
def test_a_bot_whose_move_was_undone_hears_the_game_anew(puppet, second_try):
    bot, views = ExternalBot(puppet.command(), 60), []
    for cell in ((0, 0), second_try):
        game = Game("mini", first=0)
        game.play(Fire(cell))
        views.append(game.view(1))
        bot.act(views[-1])
    bot.end_match()
    assert [message["type"] for message in puppet.heard("game", "turn")] == ["game", "turn"] * 2
    assert [message["events"] for message in puppet.heard("turn")] == [v.events for v in views]


def test_a_bot_hears_that_it_won_by_a_forfeit(puppet):
    puppet.play(opponent="cmd:false")
    assert [message["winner"] for message in puppet.heard("end")] == [0, 0]


def test_a_bot_is_never_asked_for_placing_moves(puppet):
    [record] = puppet.play(games=1, rules=Rules.of("mini", placement=True))
    assert record.fleets[0] == Game("mini", record.seed).fleets[0]
    assert len(puppet.heard("turn")) == sum(event["player"] == 0 for event in record.events)


@pytest.mark.parametrize("placement", [False, True])
def test_a_bot_places_its_fleet(puppet, placement):
    fleet = '{"fleet": [[0, 0, "h"], [1, 0, "H"], [2, 5, "V"]]}'
    records = puppet.play("place", f"print({fleet!r})", rules=Rules.of("mini", placement=placement))
    assert records[0].fleets[0] == ((0, 0, "H"), (1, 0, "H"), (2, 5, "V"))
    assert len(puppet.heard("match")) == 1


def test_a_bot_may_write_whole_numbers_as_floats(puppet):
    [record] = puppet.play("turn", "print(json.dumps(dict(move='fire', cell=[1.0, 2e0])))", games=1)
    assert record.forfeit is None
    assert next(event["cell"] for event in record.events if event["player"] == 0) == [1, 2]


def test_a_bot_pings_and_repositions_and_an_illegal_move_is_only_a_pass(puppet):
    move = {"move": "reposition", "ship": 2, "to": [5, 4, "H"]}
    code = f"print(json.dumps({move} if message['events'] else dict(move='SONAR', cell=[1, 1])))"
    records = puppet.play("turn", code, games=6)
    moves = {e["move"] for record in records for e in record.events if e["player"] == 0}
    assert moves == {"sonar", "reposition", "pass"}
    assert not any(record.forfeit for record in records)


@pytest.mark.parametrize(
    "code",
    [
        r"sys.stdout.buffer.write(b'\xef\xbb\xbf{}\r\n')",
        r"print('\n{}\n')",
        "sys.stderr.write('x' * 300_000); print('{}')",
    ],
)
def test_harmless_untidiness_is_accepted(puppet, code):
    assert not any(record.forfeit for record in puppet.play("game", code))


@pytest.mark.parametrize(
    ("cue", "code", "reason"),
    [
        ("match", "sys.exit(7)", "exited with status 7"),
        ("turn", "1 / 0", "ZeroDivisionError"),
        ("turn", "print('B7!')", "'B7!', which is not one JSON object"),
        ("turn", "print('[' * 50_000)", "not one JSON object"),
        ("turn", "print('{}')", "is not a shot"),
        ("turn", "print(json.dumps(dict(move='fire', cell=[6, 0])))", "row must be"),
        ("turn", "while True: sys.stdout.write('x' * 1000)", "over the limit of 65,536 bytes"),
        ("turn", "while True: print()", "over the limit"),
        ("game", r"os.write(1, b'{}\n{}\n')", "not one JSON object"),
        ("place", "print(json.dumps(dict(fleet=[[0, 0, 'H']] * 3)))", "overlap"),
    ],
)
def test_a_misbehaving_bot_forfeits_is_stopped_and_starts_afresh(puppet, cue, code, reason):
    for record in puppet.play(cue, code):
        assert (record.winner, record.forfeit.player) == (1, 0)
        assert reason in record.forfeit.reason
    assert len(puppet.heard("match")) == 2
    puppet.assert_stopped()


@pytest.mark.parametrize("command", ["sleep 600", "sh -c 'yes >&2'"])
def test_a_hung_bot_is_waited_for_only_three_times(tmp_path, command):
    path = tmp_path / "games.jsonl"
    evaluate(ExternalBot(command, timeout=0.05), rules="mini", games=5, record=path)
    reasons = [record.forfeit.reason for record in read_records(path)]
    assert all("didn't reply within 0.05 seconds" in reason for reason in reasons[:3])
    assert all("hung in 3 games in a row" in reason for reason in reasons[3:])


def test_a_dead_bots_error_is_not_buried_by_its_stack_trace(puppet, capsys):
    trace = "Exception: no book\n" + "\tat Bot.open(Bot.java:7)\n" * 20 + "Exiting"
    for record in puppet.play("game", f"sys.exit({trace!r})"):
        assert "Exception: no book" in record.forfeit.reason
    assert capsys.readouterr().err.count("\n at Bot.open") == 2 * 20


def test_a_working_bots_log_is_shown_or_kept_as_feedback(puppet, tmp_path, capsys):
    code = r"sys.stderr.buffer.write(b'\xce\xbb\x1b[2J\n'); sys.stderr.flush(); print({})"
    puppet.play("game", code, games=1)
    assert capsys.readouterr().err == "\N{GREEK SMALL LETTER LAMDA}?[2J\n"
    bot = "cmd:" + shlex.join(["sh", "-c", f"{EXAMPLE}; echo goodbye >&2"])
    tournament = run_tournament({"bot": bot, "easy": "easy"}, tmp_path / "t", rules="mini", games=1)
    assert {each.agent for each in tournament.feedback if "goodbye" in each.log} == {"bot"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux keeps orphans in their tree.")
@pytest.mark.parametrize("launcher", ["", "setsid "])
def test_work_in_the_background_is_charged_even_once_it_has_ended(puppet, tmp_path, launcher):
    os.mkfifo(done := tmp_path / "done")
    burn = shlex.join([*PYTHON, "-c", "import time\nwhile time.process_time() < 0.06: pass"])
    command = f"{launcher}{burn} > {done} &"
    # Well past the limit, since a new process may go unseen for a tenth of a second.
    code = f"for _ in range(20): os.system({command!r}); open({str(done)!r}).read()\nprint({{}})"
    bot = f"cmd:{puppet.command('game', code)}"
    [(_, forfeit)] = evaluate(bot, rules="mini", games=1, cpu_limit=0.25).tally.forfeit_examples
    assert "more than 0.25 CPU seconds" in forfeit.reason


def test_what_a_bot_started_is_stopped_with_it(puppet, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    child = f"subprocess.Popen(['sleep', '600'], stdout=open({str(pipe)!r}, 'w'))"
    puppet.play("match", f"import subprocess; {child}; print('{{}}')", games=1)
    # The pipe ends once the child, its only writer, is gone.
    assert select.select([reader], [], [], 60)[0]
    assert os.read(reader, 1) == b""
    os.close(reader)


@pytest.mark.parametrize(("cue", "forfeits"), [("match", 0), ("game", 1)])
def test_a_bots_own_cpu_time_counts_but_not_its_start_up(puppet, tmp_path, cue, forfeits):
    burn = "from time import process_time as t\nend = t() + 0.25\nwhile t() < end: pass\nprint({})"
    agents = [f"cmd:{puppet.command(cue, burn)}", "hard"]
    tournament = run_tournament(
        agents, tmp_path / "t", rules="mini", games=1, cpu_limit=0.2, seed=0
    )
    assert tournament.matches[0].forfeits == [forfeits, 0]


def test_a_bot_is_an_environments_opponent_and_follows_a_reset_in_mid_game(puppet):
    env = gym.make("SalvoMini-v0", opponent=f"cmd:{puppet.command()}")
    plays = []
    for _ in range(2):
        env.reset(seed=0)
        plays.append([env.step(action)[4]["events"] for action in range(3)])
    env.close()
    assert plays[0] == plays[1]
    assert len(puppet.heard("game")) == 2
    puppet.assert_stopped()


@settings(seeded, max_examples=40)
@given(data=damaged({"move": "reposition", "ship": 1, "to": [0, 0, "H"]}))
def test_a_damaged_reply_is_refused_or_is_still_a_move(tmp_path, data):
    (reply := tmp_path / "reply").write_bytes(data + b"\n")
    script = 'read a; echo {}; read a; echo {}; read a; cat "$0"'
    bot = ExternalBot(shlex.join(["sh", "-c", script, str(reply)]), timeout=60)
    view = Game("mini", first=0).view(0)
    with suppress(ChildProcessError):
        assert 2 * 36 <= bot.act(view) < view.rules.action_count
    bot.end_match()


@pytest.mark.parametrize(
    ("command", "message"),
    [("", "needs a command"), ("no-such-bot", "wasn't found"), ("sh 'x", "No closing quotation")],
)
def test_a_bad_command_is_refused_at_once(command, message):
    with pytest.raises(ValueError, match=message):
        evaluate(f"cmd:{command}")


def test_a_failure_in_solo_play_is_an_error_and_not_a_short_game():
    with pytest.raises(ChildProcessError, match="exited with status 1"):
        evaluate("cmd:false", solo=True)
