import json

import pytest
from hypothesis import given

from salvo_gym import Fire, Game
from salvo_gym.arena import Forfeit, Record, evaluate, read_records, write_records
from salvo_gym.arena.records import LINE_LIMIT, read_record
from tests.arena.damage import SAMPLES, SAVED_AS, damaged, refused_clearly, seeded
from tests.arena.players import Stubborn

SAMPLE = SAMPLES / "records.jsonl"
DUEL = json.loads(SAMPLE.read_text().splitlines()[0])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pärtien 記録.jsonl"


def test_the_sample_is_written_back_as_it_was(path):
    duel, solo, forfeited = records = list(read_records(SAMPLE))
    assert {event["move"] for event in duel.events} == {"fire", "sonar", "reposition"}
    assert solo.solo
    assert forfeited.forfeit == Forfeit(1, "It gave up.")
    write_records(path, records)
    assert path.read_bytes() == SAMPLE.read_bytes()


def test_a_replay_gives_a_separate_game_after_each_event():
    record = read_record(SAMPLE)
    games = list(record.replay())
    assert [game.events for game in games] == [record.events[:n] for n in range(len(games))]
    assert (games[0].fleets, games[-1].winner) == (record.fleets, record.winner)
    assert games[-1].events == record.events


@pytest.mark.parametrize("moves", [0, 1])
def test_an_unfinished_game_has_no_winner(path, moves):
    game = Game("mini", 3, first=1)
    for _ in range(moves):
        game.play(Fire((0, 0)))
    record = Record.of(game, game.fleets, ["you", "hard"])
    write_records(path, [record])
    assert (record.winner, record.first) == (None, 1)
    assert list(read_records(path)) == [record]


def test_passes_replay(path):
    evaluate(Stubborn(), Stubborn(), rules="competition", games=1, record=path)
    assert [event["move"] for event in read_record(path).events].count("pass") == 199


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_records_are_read_as_people_save_them(path, save):
    path.write_bytes(save(SAMPLE.read_text()))
    assert list(read_records(path)) == list(read_records(SAMPLE))


def test_joined_files_and_extra_keys_are_read(path):
    path.write_bytes(2 * SAVED_AS["bom"](json.dumps(DUEL | {"note": "mine"}) + "\n"))
    assert list(read_records(path)) == 2 * [read_record(SAMPLE)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer release"),
        ({"seed": "7"}, "bad 'seed'"),
        ({"rules": {"colls": 6}}, "Did you mean 'cols'"),
        ({"winner": 1 - DUEL["winner"]}, "The winner is given as"),
        ({"events": DUEL["events"][:-1]}, "the events make it null"),
        ({"events": DUEL["events"][:1] + DUEL["events"][2:]}, "Event 2 is .* but the rules give"),
        ({"events": [{"player": 0, "move": "dance"}]}, "Event 1: .* is not a shot"),
        ({"events": DUEL["events"] * 2}, f"Event {len(DUEL['events']) + 1}: .* already over"),
        ({"note": "x" * LINE_LIMIT}, "limit is 1 MB"),
    ],
)
def test_a_damaged_record_is_refused_with_its_line(path, change, message):
    path.write_text(f"{json.dumps(DUEL)}\n\n{json.dumps(DUEL | change)}\n")
    with pytest.raises(ValueError, match=f"line 3: .*{message}"):
        list(read_records(path))


def test_deep_nesting_is_refused(path):
    path.write_text("[" * 100_000)
    with pytest.raises(ValueError, match="line 1: It is not valid JSON"):
        read_record(path)


def test_a_game_beyond_the_end_is_refused():
    with pytest.raises(ValueError, match="has no game 4: it holds 3"):
        read_record(SAMPLE, 4)


@seeded
@given(data=damaged(DUEL))
def test_any_damage_is_refused_clearly_or_leaves_a_game_that_replays(path, data):
    path.write_bytes(data)
    with refused_clearly(path):
        for record in read_records(path):
            assert list(record.replay())[-1].winner == record.winner


def test_nothing_is_replaced_unasked(path):
    path.write_text("mine")
    with pytest.raises(ValueError, match="exists"):
        write_records(path, [])
    with pytest.raises(ValueError, match="not a file"):
        write_records(path.parent, [], overwrite=True)
    assert path.read_text() == "mine"
