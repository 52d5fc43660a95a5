import json
import statistics
import tracemalloc

import gymnasium as gym
import pytest
from hypothesis import given

from salvo_gym import Rules, SalvoAI, make_agent, random_fleet
from salvo_gym.arena import evaluate, read_records
from salvo_gym.arena.playing.fleet_files import read_fleets
from tests.arena.damage import SAMPLES, SAVED_AS, damaged, refused_clearly, seeded
from tests.arena.players import Crasher, Learner, Stubborn, Sweeper, named

MINI = Rules.of("mini")
FLEET_FILE = SAMPLES / "fleets.json"
FLEETS = (((0, 0, "H"), (2, 0, "V"), (5, 4, "H")), ((3, 5, "V"), (0, 0, "V"), (0, 1, "H")))


@pytest.fixture
def recorded(tmp_path):
    def play(*agents, **options):
        path = tmp_path / "games.jsonl"
        evaluation = evaluate(*agents, record=path, overwrite=True, **options)
        return evaluation, list(read_records(path))

    return play


def own_events(record, *moves):
    return [event for event in record.events if event["player"] == 0 and event["move"] in moves]


@pytest.mark.parametrize("rules", ["salvo", Rules.of("mini", volley=True, sunk_report="flag")])
def test_the_figures_agree_with_the_records(recorded, rules):
    evaluation, records = recorded("medium", "medium", games=30, rules=rules)
    turns = [len(own_events(record, "fire", "sonar", "pass")) for record in records]
    assert evaluation.games == len(records) == 30
    assert evaluation.wins == sum(record.winner == 0 for record in records)
    assert evaluation.mean_turns == pytest.approx(statistics.mean(turns))
    assert evaluation.mean_turns_se == pytest.approx(statistics.stdev(turns) / 30**0.5)
    assert evaluation.tally.pings.total() == sum(len(own_events(r, "sonar")) for r in records)
    assert sorted(evaluation.tally.moved_ships.elements()) == sorted(
        event["ship"] for record in records for event in own_events(record, "reposition")
    )


def test_a_clean_sweep_has_wilsons_interval():
    evaluation = evaluate("hard", "random", games=100)
    assert evaluation.win_rate_ci95 == pytest.approx((100 / (100 + 1.96**2), 1), abs=1e-4)


def test_random_fire_takes_as_long_as_theory_says():
    evaluation = evaluate("random", solo=True, games=2000)
    assert abs(evaluation.mean_turns - 17 * 101 / 18) < 3 * evaluation.mean_turns_se


def test_agents_meet_the_same_boards_and_take_turns_to_start(recorded):
    _, easy = recorded("easy", games=6, rules="mini")
    _, hard = recorded("hard", games=6, rules="mini")
    assert [record.fleets for record in easy] == [record.fleets for record in hard]
    assert [record.first for record in easy] == [0, 1] * 3
    for options in ({"seed": 1}, {"among": "validation"}):
        _, others = recorded("hard", games=6, rules="mini", **options)
        assert not {record.seed for record in others} & {record.seed for record in hard}


def test_a_records_seed_replays_through_reset(recorded):
    env, agent = gym.make("Salvo-v0", opponent="hard").unwrapped, make_agent("medium")
    for record in recorded("medium", "hard", games=4)[1]:
        env.reset(seed=record.seed)
        while not env.step(agent.act(env.view()))[2]:
            pass
        assert env.game().events == record.events


def test_illegal_actions_are_counted_for_each_side():
    solo = evaluate(Stubborn(), solo=True, rules="mini", games=2)
    assert (solo.illegal_actions, solo.wins, solo.to_json()["unfinished"]) == (2 * 36, 0, 2)
    duel = evaluate("hard", Stubborn(), rules="mini", games=2)
    assert duel.illegal_actions == 0 < duel.to_json()["opponent_illegal_actions"]


def test_a_learner_plays_in_turn_and_places_its_fleet(recorded):
    learner = Learner()
    _, records = recorded(learner, rules="mini", games=3, workers=2)
    assert learner.calls == ["start", *["place", "game"] * 3, "end"]
    assert {record.fleets[0] for record in records} == {((0, 0, "H"), (1, 0, "H"), (2, 0, "H"))}


def test_an_agents_exception_reaches_the_caller_and_leaves_no_file(tmp_path):
    with pytest.raises(RuntimeError, match="boom"):
        evaluate(named(Crasher), games=2, record=tmp_path / "games.jsonl")
    assert not list(tmp_path.iterdir())


def test_an_agent_object_plays_as_its_name_does():
    assert evaluate(SalvoAI("easy"), games=20) == evaluate("easy", games=20)


def test_a_single_game_gives_valid_json():
    document = evaluate(Sweeper(), solo=True, games=1).to_json()
    assert json.loads(json.dumps(document, allow_nan=False))["mean_turns_se"] is None


def test_a_game_takes_a_few_bytes():
    def peak(games):
        tracemalloc.start()
        evaluate("hard", rules="mini", games=games)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(11_000) - peak(1000) < 16 * 10_000


def test_each_games_result_is_kept_in_order(tmp_path):
    result = evaluate("medium", "medium", rules="mini", games=300, record=tmp_path / "games.jsonl")
    records = list(read_records(tmp_path / "games.jsonl"))
    assert result.seeds.tolist() == [record.seed for record in records]
    assert result.won.tolist() == [record.winner == 0 for record in records]
    turns = [len(own_events(record, "fire") + own_events(record, "sonar")) for record in records]
    assert result.turns.tolist() == turns


def test_given_fleets_are_used_in_order_and_cycled(recorded):
    fleets = [random_fleet(MINI, seed) for seed in range(3)]
    _, records = recorded("hard", solo=True, rules="mini", games=260, fleets=fleets)
    assert [record.fleets[1] for record in records] == (fleets * 87)[:260]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_fleet_file_is_read_as_people_save_it(tmp_path, save):
    path = tmp_path / "flöte 艦隊.json"
    path.write_bytes(save(FLEET_FILE.read_text()))
    assert read_fleets(path, MINI) == FLEETS


@pytest.mark.parametrize(
    ("document", "count"),
    [
        (FLEETS[0], 1),
        ({"fleet": FLEETS[0]}, 1),
        ({"fleets": FLEETS}, 2),
        ([[[0.0, 0e0, "H"], *FLEETS[0][1:]]], 1),
    ],
)
def test_a_fleet_file_is_read_as_people_write_it(tmp_path, document, count):
    (path := tmp_path / "fleets.json").write_text(json.dumps(document))
    assert read_fleets(path, MINI) == FLEETS[:count]


def test_meeting_the_same_fleets_again_is_no_new_evidence():
    fleets = [random_fleet(MINI, seed) for seed in range(4)]
    once, cycled, listed = (
        evaluate(Sweeper(), solo=True, rules="mini", fleets=given, games=games)
        for given, games in ((fleets, 4), (fleets, 40), (3 * fleets, 12))
    )
    assert cycled.mean_turns_se == pytest.approx(once.mean_turns_se)
    assert listed.mean_turns_se == pytest.approx(once.mean_turns_se)
    assert "Enemy fleets: 4 given." in str(cycled)


def test_a_fleet_file_may_carry_a_version(tmp_path):
    path = tmp_path / "fleets.json"
    path.write_text(json.dumps({"format": 1, "fleets": FLEETS}))
    assert read_fleets(path, MINI) == FLEETS
    path.write_text(json.dumps({"format": 2, "fleets": FLEETS}))
    with pytest.raises(ValueError, match="newer release"):
        read_fleets(path, MINI)


@seeded
@given(data=damaged(json.loads(FLEET_FILE.read_text())))
def test_a_damaged_fleet_file_is_refused_clearly_or_is_still_legal(tmp_path, data):
    path = tmp_path / "fleets.json"
    path.write_bytes(data)
    with refused_clearly(path):
        assert evaluate("hard", solo=True, rules="mini", games=2, fleets=path).wins == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"games": 0}, "games must be a whole number"),
        ({"games": 2.5}, "games must be a whole number"),
        ({"seed": -1}, "A seed must be"),
        ({"among": "validaton"}, "Did you mean 'validation'"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 2, "ray": "auto"}, "not both"),
        ({"fleets": FLEETS}, "only in solo play"),
        ({"solo": True, "fleets": []}, "one or more fleets"),
        ({"solo": True, "fleets": FLEET_FILE}, "fleet 1: A fleet must list 5"),
        ({"solo": True, "rules": Rules(volley=True)}, "no volley"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate("hard", **options)


def test_a_record_never_replaces_the_fleets_that_it_reads(tmp_path):
    path = tmp_path / "fleets.json"
    path.write_text(text := '[[[0, 0, "H"], [2, 0, "V"], [5, 4, "H"]]]')
    with pytest.raises(ValueError, match="two purposes"):
        evaluate("hard", solo=True, rules="mini", fleets=path, record=path, overwrite=True)
    assert path.read_text() == text
