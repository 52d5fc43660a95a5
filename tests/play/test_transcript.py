"""A transcript keeps every finished call, for one model."""

import json
import shutil
from pathlib import Path

import pytest

from salvo_gym import Games
from salvo_gym.arena import evaluate
from salvo_gym.play import TextAgent
from salvo_gym.play.language.transcript import Question, Transcript
from tests.play.models import erratic

SAMPLE = Path(__file__).parents[1] / "samples/transcript-1.jsonl"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls" / "model.jsonl"


def play(path, respond=erratic, concurrency=1, games=3):
    agent = TextAgent(respond, retries=1, concurrency=concurrency, model="m", transcript=path)
    return evaluate(agent, "easy", rules="3x4", games=games)


def lines_of(path):
    return path.read_bytes().splitlines(keepends=True)


def never(prompt):
    raise AssertionError("The transcript has this reply.")


@pytest.mark.parametrize(("error", "concurrency"), [(OSError, 3), (KeyboardInterrupt, 1)])
def test_a_stopped_run_goes_on_and_makes_no_call_twice(path, tmp_path, error, concurrency):
    answered = []

    def respond(prompt):
        answered.append(prompt)
        return erratic(prompt)

    def failing(prompt):
        if len(answered) >= 20:
            raise error
        return respond(prompt)

    with pytest.raises(error):
        play(path, failing, concurrency)
    assert len(lines_of(path)) == len(answered)
    resumed = play(path, respond, concurrency)
    assert resumed.replies.calls == len(answered)
    assert resumed == play(path, never) == play(tmp_path / "unbroken")


@pytest.mark.parametrize("kept", [1, 40, -2, -1])
def test_a_line_that_a_kill_cut_short_is_mended(path, kept):
    result = play(path, games=1)
    whole = lines_of(path)
    path.write_bytes(b"".join(whole[:4]) + whole[4][:kept])
    assert play(path, games=1) == result
    assert lines_of(path) == whole


def test_a_transcript_that_an_editor_saved_is_read(path):
    result = play(path, games=1)
    path.write_text(path.read_text().replace("\n", "\r\n\r\n").rstrip(), "utf-8-sig", newline="")
    assert play(path, never, games=1) == result


def test_games_with_the_same_prompt_get_a_reply_each(path):
    replies = iter(["A1", "A2", "A3"])
    views = Games("3x4", 3, solo=True).views()
    for respond in (lambda _: next(replies), never):
        agent = TextAgent(respond, model="m", transcript=path)
        assert agent.act_batch(views).tolist() == [0, 1, 2]
    assert len({json.loads(line)["prompt"] for line in lines_of(path)}) == 1


def test_writers_see_each_others_replies_and_a_deleted_file_is_forgotten(path):
    question = Question("0", 1, 0, "Well?")
    first, second = Transcript(path, "m"), Transcript(path, "m")
    first.reply(question, lambda _: "A1")
    second.refresh()
    assert second.reply(question, never) == "A1"
    path.unlink()
    second.refresh()
    assert second.reply(question, lambda _: "A2") == "A2"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (SAMPLE.read_bytes(), "Line 1 .* from the model 'SmolLM2.*not 'm'"),
        (b'{"format": 2}\n', "newer release"),
        (b'{"format": 1, "seed": 7}', "has a bad 'model'"),
        (b"\nmy notes", "Line 2 .* not JSON"),
        ("{}\n".encode("utf-16"), "UTF-8"),
    ],
    ids=["another model", "newer", "a record", "notes", "UTF-16"],
)
def test_any_other_file_is_refused_and_left_as_it_is(tmp_path, contents, cause):
    (tmp_path / "file").write_bytes(contents)
    with pytest.raises(ValueError, match=cause):
        TextAgent(never, model="m", transcript=tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == contents


def test_a_stored_transcript_of_format_1_gives_its_replies(tmp_path):
    transcript = Transcript(shutil.copy(SAMPLE, tmp_path), "SmolLM2-360M-Instruct, 24 tokens")
    lines = [json.loads(line) for line in lines_of(SAMPLE)]
    questions = [Question(*(line[key] for key in Question._fields)) for line in lines]
    replies = [transcript.reply(question, never) for question in questions]
    assert replies == ["(fire B2)", "I will fire at row B, column 2.", None]
