"""Reading files as people save them, and writing them whole."""

import errno
import os
import stat
from pathlib import Path

import pytest

from salvo_gym.atomic import replacing
from salvo_gym.files import check_format, read_json, read_text, write_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_read_alike(tmp_path, encoding, line_end):
    path = tmp_path / "flotte à moi.txt"
    path.write_bytes(f"é{line_end}b".encode(encoding))
    assert read_text(path, "the notes", 100) == "é\nb"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "No such file"),
        (b"1" * 100_001, "the limit is"),
        (b"\xe9", "not UTF-8"),
        (b"\xff\xfe1", "not UTF-8"),
        (b"", "it is empty"),
        (b"[" * 100_000, "not valid JSON"),
        (b"1" * 100_000, "not valid JSON"),
    ],
    ids=["missing", "large", "latin-1", "cut-utf-16", "empty", "deep", "huge-number"],
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, contents, cause):
    path = tmp_path / "fleets.json"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(ValueError, match=f"the fleets .*fleets.json: .*{cause}"):
        read_json(path, "the fleets", 100_000)


def test_only_known_formats_pass():
    check_format({"format": 1}, 2, "The file")
    check_format({"format": 2}, 2, "The file")
    for document in ([], {}, {"format": True}, {"format": "1"}, {"format": 0}):
        with pytest.raises(ValueError, match=r'no "format" version|whole number from 1'):
            check_format(document, 2, "The file")
    with pytest.raises(ValueError, match="newer release"):
        check_format({"format": 3}, 2, "The file")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new folder" / "result.json"
    write_json(path, {"wins": 1})

    def write_half():
        with replacing(path) as file:
            file.write(b'{"wi')
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert read_json(path, "the result", 100) == {"wins": 1}
    assert list(path.parent.iterdir()) == [path]


def test_a_link_is_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to("elsewhere/result.json")
    write_json(link, 1)
    assert link.is_symlink()
    assert read_json(tmp_path / "elsewhere/result.json", "the result", 100) == 1


def test_a_killed_writers_draft_is_cleared_and_a_live_ones_is_not(tmp_path, monkeypatch):
    path = tmp_path / "result.json"
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 2**30)  # No process has this id.
        abandoned = replacing(path)
        abandoned.__enter__()
    with replacing(path) as slow:
        write_json(path, 1)
        slow.write(b"2")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "2")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions.")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    write_json(path := tmp_path / "result.json", 1)
    path.chmod(mode)
    write_json(path, 2)
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("2\n", mode)


@pytest.fixture
def held_open(monkeypatch, tmp_path):
    """A file that, as on Windows, can't be replaced until a reader lets go after some seconds."""
    replace, waited = Path.replace, []
    monkeypatch.setattr("time.sleep", waited.append)

    def hold(seconds):
        def refusing(draft, target):
            if sum(waited) < seconds:
                raise PermissionError(errno.EACCES, "Access is denied")
            return replace(draft, target)

        write_json(path := tmp_path / "result.json", "old")
        monkeypatch.setattr(Path, "replace", refusing)
        return path

    return hold


def test_a_write_waits_for_a_reader_to_let_go(held_open):
    write_json(path := held_open(seconds=1), "new")
    assert [file.read_text() for file in path.parent.iterdir()] == ['"new"\n']


def test_a_reader_that_never_lets_go_loses_nothing(held_open):
    with pytest.raises(PermissionError, match="another program") as refusal:
        write_json(path := held_open(seconds=60), "new")
    [kept] = set(path.parent.iterdir()) - {path}
    assert kept.name in str(refusal.value)
    assert (path.read_text(), kept.read_text()) == ('"old"\n', '"new"\n')
