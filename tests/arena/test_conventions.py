"""What holds for every command: how options are read, and how failures and interrupts end."""

import importlib
import io
import json
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import typer

from salvo_gym.cli.main import COMMANDS, app
from tests.arena.players import Impatient, Sweeper, named

SMALL = ("--rules", "mini", "--games", "2")
INTERRUPTED_LIBRARY = """
import signal, sys

try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    sys.exit("The library saw it.")
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="It needs signals or resource limits.")


def options_of(name):
    command = typer.main.get_command(app).commands[name]
    return [each for each in command.params if each.param_type_name == "option"]


def run(*arguments, **keywords):
    command = [sys.executable, "-m", "salvo_gym", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **keywords)


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def limit_files(size):
    resource = importlib.import_module("resource")
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("name", COMMANDS)
def test_no_value_of_an_option_is_dropped(name):
    command = typer.main.get_command(app).commands[name]
    single = [each.opts[0] for each in options_of(name) if not (each.multiple or each.is_flag)]
    assert single
    for flag in single:
        with pytest.raises(ValueError, match=f"{flag} can be given only once"):
            command.make_context(name, [flag, "1", f"{flag}=2"])


def test_opposite_flags_are_refused_and_a_repeated_one_is_not(salvo):
    status, _, errors = salvo("exploit", "easy", "--placing", "--no-placing")
    assert (status, errors) == (2, "Error: --placing or --no-placing can be given only once.\n")
    assert salvo("evaluate", "easy", *SMALL, "--json", "--json")[0] == 0


@pytest.mark.parametrize(
    ("words", "key", "value"),
    [
        ("evaluate easy --games 1e2", "games", 100),
        ("compare easy --workers 2.0", "workers", 2),
        ("benchmark --seed 18446744073709551615", "seed", 2**64 - 1),
        ("train --steps 2.5E6", "steps", 2_500_000),
        ("train --seed 1e1 --seed 02", "seeds", [10, 2]),
        ("replay games.jsonl --game 1e0", "game", 1),
    ],
)
def test_whole_numbers_read_as_they_do_in_files(words, key, value):
    name, *arguments = words.split()
    read = typer.main.get_command(app).commands[name].make_context(name, arguments).params[key]
    assert json.dumps(read) == json.dumps(value)


@pytest.mark.parametrize("word", ["1.5", "1e-2", "1e30", "nan", "inf", "many"])
def test_other_numbers_are_refused(salvo, word):
    status, _, errors = salvo("evaluate", "easy", "--seed", word)
    assert (status, "Expected a whole number" in errors) == (2, True)


def test_a_rule_takes_the_same_numbers(salvo):
    changes = ["--option", "rows=08", "--option", "cols=1e1"]
    rules = json.loads(salvo("evaluate", "easy", *SMALL, *changes, "--json")[1])["rules"]
    assert (rules["rows"], rules["cols"]) == (8, 10)


def test_an_exit_in_the_middle_of_a_command_is_no_success(salvo, monkeypatch):
    monkeypatch.setattr("salvo_gym.arena.evaluate", lambda *_, **__: sys.exit())
    status, output, errors = salvo("evaluate", "easy")
    assert (status, output, "sys.exit" in errors) == (2, "", True)


def test_a_letter_that_the_output_lacks_is_escaped(salvo, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "ascii"))
    assert salvo("compare", "easy", "--name", "\N{GREEK SMALL LETTER LAMDA}", *SMALL)[0] == 0
    assert b"\\u03bb" in pipe.getvalue()


class Worrier(Sweeper):
    def start_match(self, rules):
        warnings.warn("Mind\nthe gap.", stacklevel=1)
        warnings.warn("Overflow", RuntimeWarning, stacklevel=1)


class Interrupter:
    def act(self, view):
        signal.raise_signal(signal.SIGINT)


class Misreader:
    def act(self, view):
        return int("A1")


def test_an_agents_value_error_says_where_it_arose(salvo):
    status, _, errors = salvo("evaluate", f"{__name__}:Misreader", *SMALL)
    line = Misreader.act.__code__.co_firstlineno + 1
    assert (status, errors.endswith(f"test_conventions.py, line {line})\n")) == (2, True)


def test_a_warning_is_one_line(salvo):
    with pytest.warns((UserWarning, RuntimeWarning)) as caught:
        salvo("evaluate", f"{__name__}:Worrier", *SMALL)
    advice, fault = (
        warnings.formatwarning(each.message, each.category, each.filename, each.lineno)
        for each in caught
    )
    assert advice == "Warning: Mind the gap.\n"
    assert fault == f"Warning: Overflow ({__file__}, line {caught[1].lineno})\n"


def test_an_interrupt_gives_one_line(salvo):
    words = ["--rules", "mini", "--games", 1500]
    assert salvo("evaluate", named(Impatient), *words) == (130, "", "Stopped.\n")


@posix_only
@pytest.mark.parametrize(
    ("program", "status", "errors"),
    [
        ("salvo evaluate easy", 130, "Stopped.\n"),
        ("-m salvo_gym evaluate easy", 130, "Stopped.\n"),
        ("mine.py salvo", 1, "The library saw it.\n"),
    ],
)
def test_only_the_command_ends_at_once_if_interrupted_while_it_loads(
    tmp_path, monkeypatch, program, status, errors
):
    for script in ("salvo", "mine.py"):
        (tmp_path / script).write_text("from salvo_gym.cli.main import main")
    (tmp_path / "numba.py").write_text(INTERRUPTED_LIBRARY)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    done = subprocess.run(
        [sys.executable, *program.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=heed_ctrl_c,
    )
    assert (done.returncode, done.stderr) == (status, errors)


@posix_only
@pytest.mark.slow
def test_so_does_one_that_is_interrupted_while_torch_loads(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(INTERRUPTED_LIBRARY)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    done = run("evaluate", "ppo-hard", cwd=tmp_path, preexec_fn=heed_ctrl_c)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (130, "Stopped.")


@posix_only
@pytest.mark.slow
def test_once_it_runs_an_interrupted_command_tidies_up(tmp_path):
    done = run(
        *("evaluate", f"{__name__}:Interrupter", *SMALL, "--record", tmp_path / "games.jsonl"),
        cwd=Path(__file__).parents[2],
        preexec_fn=heed_ctrl_c,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (130, "Stopped.")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is full.")
def test_a_result_that_cannot_be_printed_is_a_failure(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        done = run("evaluate", "easy", *SMALL, stdout=full)
    assert done.returncode == 2
    assert done.stderr.endswith("No space left on device\n")
    assert "Exception" not in done.stderr


@posix_only
@pytest.mark.slow
def test_a_full_disk_is_reported_with_the_files_name(tmp_path):
    record = tmp_path / "games.jsonl"
    done = run("evaluate", "easy", *SMALL, "--record", record, preexec_fn=limit_files(100))
    assert (done.returncode, str(record) in done.stderr.splitlines()[-1]) == (2, True)
    assert not list(tmp_path.iterdir())


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize(("room", "kept"), [(1_000_000, 0), (28_000_000, 250)])
def test_a_full_disk_leaves_a_dataset_whole(tmp_path, monkeypatch, room, kept):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    done = run("dataset", "hard", "full-v0", "--rules", "mini", preexec_fn=limit_files(room))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    if kept:
        assert f"keeps the first {kept} games" in done.stderr
        assert [game.terminations[-1] for game in minari.load_dataset("full-v0")] == [True] * kept
    else:
        assert not list(tmp_path.iterdir())
