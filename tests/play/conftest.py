import io

import pytest

from salvo_gym.cli.main import main


@pytest.fixture(autouse=True)
def _no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def salvo(monkeypatch, capsys):
    """Run the command with `typed` as its input, and return its status and all that it wrote."""

    def run(*arguments, typed=()):
        monkeypatch.setattr("sys.argv", ["salvo", *map(str, arguments)])
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
