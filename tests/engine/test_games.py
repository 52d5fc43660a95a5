"""The two-seat batch, as a user of self-play or search meets it."""

import copy
import pickle

import numpy as np
import pytest

from salvo_gym import Fire, Game, Games, Ping, Reposition, Rules, Views, make_agent
from tests.variants import Follower, InPython

FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))
PLACING = Rules.of("mini", placement=True)


def midgame(count=8, rules="mini", moves=6):
    games = Games(rules, count, seed=3)
    for _ in range(moves):
        games.step(make_agent("hard").act_batch(games.views()))
    return games


def stories(games):
    return [games.events(index) for index in range(len(games))]


def test_each_game_is_the_game_of_its_own_seed():
    games = Games("salvo", 5, seed=7)
    for index, seed in enumerate(games.seeds):
        game = Game("salvo", seed)
        assert (Game.of(games, index).fleets, games.players[index]) == (game.fleets, game.player)
        assert np.array_equal(games.observations[index], game.view(game.player).observation)
    assert games.winners.tolist() == [-1] * 5


def test_its_arrays_are_the_callers_own():
    games = midgame()
    for name in ("players", "winners", "seeds", "turns", "observations", "action_masks"):
        before = getattr(games, name).copy()
        getattr(games, name)[...] = 1
        assert np.array_equal(getattr(games, name), before)


def test_a_finished_game_ignores_even_an_action_outside_the_space():
    games = midgame(2)
    games.forfeit(0, player=1)
    before = games.events(0)
    assert games.step([-1, 0])[0].tolist() == [0, 0]
    assert (games.events(0), games.winners[0]) == (before, 0)
    with pytest.raises(ValueError, match="from 0 to 287"):
        games.step([0, -1])


def test_solo_play_costs_a_point_a_turn():
    assert Games("mini", 2, solo=True).step([0, 1]).tolist() == [[-1, 0]] * 2


def test_reset_starts_the_games_that_an_environment_would():
    import gymnasium as gym

    games, env = midgame(3), gym.make("SalvoMini-v0")
    kept = games.events(0)
    seeds = games.seeds.tolist()
    games.reset(np.array([False, True, False]))
    env.reset(seed=seeds[1]), env.reset()
    assert games.seeds.tolist() == [seeds[0], env.unwrapped.game().seed, seeds[2]]
    assert (games.events(0), games.events(1)) == (kept, [])


@pytest.mark.parametrize(
    ("indices", "chosen"),
    [
        ((1, 3), [1, 3]),
        ((), []),
        ([], []),
        (np.nonzero([0, 1, 0, 1]), [1, 3]),
        ((False, True, False, True), [1, 3]),
        ([-1, 3, 3], [3]),
        (range(2), [0, 1]),
        (np.uint8(2), [2]),
        (np.array([3, 0], np.int8), [0, 3]),
    ],
)
def test_a_reset_moves_each_chosen_game_on_by_one_seed(indices, chosen):
    games, following = Games("mini", 4, range(4)), Games("mini", 4, range(4))
    games.reset(indices), following.reset()
    assert games.seeds.tolist() == [following.seeds[i] if i in chosen else i for i in range(4)]


def test_a_negative_index_counts_from_the_end():
    games = midgame(3)
    games.forfeit(-1, player=0)
    assert (games.winners.tolist(), games.events(np.int8(-3))) == ([-1, -1, 1], games.events(0))


@pytest.mark.parametrize(
    "duplicate", [Games.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_goes_on_as_the_original_and_apart_from_it(duplicate):
    games = midgame()
    before, other = stories(games), duplicate(games)
    other.play_out("hard", "hard")
    assert stories(games) == before
    games.play_out("hard", "hard")
    assert stories(games) == stories(other)


def test_a_seed_gives_each_copy_new_streams_and_changes_nothing_else():
    games = midgame(2, "salvo")
    forks = [games.copy([1] * 12, seed=seed) for seed in (5, 5, 6)]
    assert {view.information_state for view in forks[0].views(0)} == {
        games.views(0)[1].information_state
    }
    assert len({*forks[0].views(0).streams, *forks[0].views(1).streams}) == 24
    for fork in forks:
        fork.play_out("medium", "medium")
    assert stories(forks[0]) == stories(forks[1]) != stories(forks[2])
    assert len(set(map(repr, stories(forks[0])))) == 12
    game = Game.of(games, 1)
    assert game.copy(seed=1).view(0).stream != game.copy().view(0).stream == game.view(0).stream


@pytest.mark.parametrize("agent", [InPython("easy"), Follower("easy")], ids=["plain", "learner"])
def test_play_out_is_the_same_natively_and_through_python(agent):
    native, mixed = midgame(), midgame()
    winners = native.play_out("hard", "easy")
    assert winners.tolist() == mixed.play_out("hard", agent).tolist()
    assert stories(native) == stories(mixed)
    assert set(winners) <= {0, 1}


def test_play_out_lets_an_agent_place_its_fleet_unless_it_has_begun():
    class Placer(InPython):
        def place_fleet(self, rules, seed):
            return FLEET

    games = Games(PLACING, 2, seed=[0, 0])
    games.arrange(0, first=0), games.arrange(1, first=0)
    games.step([games.rules.actions.place(0, 2 * 30)], [1])
    games.play_out(Placer("easy"), "easy")
    fleets = [view.opening_fleet for view in games.views(0)]
    assert (fleets[0], fleets[1][0]) == (FLEET, (5, 0, "H"))
    assert not games.illegal_actions.any()


def test_views_of_different_ages_join_into_one_batch():
    batches = [midgame(2, moves=moves).views() for moves in (9, 0, 4)]
    joined = Views.concatenate(batches)
    parts = [view for batch in batches for view in batch]
    assert [view.information_state for view in joined] == [view.information_state for view in parts]
    assert np.array_equal(joined.observations, [view.observation for view in parts])


def test_the_history_has_every_move_as_an_action():
    game = Game("mini", fleets=(FLEET, FLEET), first=1)
    actions = [7, 36 + 8, game.rules.actions.place(2, 2 * 34), 7]
    for action in actions:
        game.play(action)
    players, played = game.as_batch().history()
    assert (players.tolist(), played.tolist()) == ([[1, 0, 1, 1]], [[*actions[:3], -1]])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda games: Games(count=0), "count must be"),
        (lambda games: Games(count=2, seed=[1]), "one seed, or 2"),
        (lambda games: Games(count=2, seed={0: 5, 1: 7}), "A seed must be"),
        (lambda games: Games(count=2, seed={5, 7}), "A seed must be"),
        (lambda games: games.reset(np.ones(8, np.int8)), "a mask or indices"),
        (lambda games: games.views().select(np.eye(8, dtype=np.uint8)[2]), "a mask or indices"),
        (lambda games: games.events(-9), "from -8 to 7"),
        (lambda games: games.step([0]), "Expected 8 whole numbers"),
        (lambda games: games.copy([[0, 1]]), "flat list"),
        (lambda games: games.views().select(np.zeros((9, 0), int)), "flat list"),
        (lambda games: games.views(2), "player must be"),
        (lambda games: Games(count=8).views().player, "both seats"),
        (lambda games: games.play_out("hard"), "each of the two seats"),
        (lambda games: games.arrange(0, first=1), "too late"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(call, cause):
    with pytest.raises((ValueError, RuntimeError), match=cause):
        call(midgame())


def test_the_starter_places_first_and_placing_takes_no_turns():
    game, placers = Game(PLACING, first=1), []
    for ship, placement in [*enumerate(FLEET)] * 2:
        placers.append(game.play(Reposition(ship, placement))["player"])
    assert placers == [1, 1, 1, 0, 0, 0]
    assert (game.fleets, game.player, game.events) == ((FLEET, FLEET), 1, [])
    assert (game.view(1).turns, game.view(1).reposition_left) == (0, True)


def test_each_placing_move_has_a_seed_of_its_own():
    game, seeds = Game(PLACING, first=0, fleets=(None, FLEET)), set()
    for ship, placement in enumerate(FLEET):
        seeds.add(game.view(0).seed)
        game.play(Reposition(ship, placement))
    assert len(seeds | {game.view(0).seed}) == 4


def test_an_illegal_placing_move_or_a_dead_end_gives_the_seeded_fleet():
    game = Game(PLACING, 4, first=0)
    game.play(Reposition(0, FLEET[0])), game.play(Fire((0, 0)))
    assert (game.fleets[0], game.player) == (Game("mini", 4).fleets[0], 1)
    assert game.as_batch().illegal_actions.tolist() == [[1, 0]]

    row = Rules(rows=2, cols=3, fleet=(2, 3), placement=True)
    game = Game(row, 4, first=0)
    assert game.play(Reposition(0, (0, 1, "V")))["to"] == list(game.fleets[0][0])
    assert game.fleets[0] == Game(Rules.of(row, placement=False), 4).fleets[0]


def test_information_states_differ_exactly_where_the_player_saw_a_difference():
    def state(fleet=FLEET, moves=(), enemy=FLEET, seed=0):
        game = Game("mini", seed, fleets=(fleet, enemy), first=0)
        for move in moves:
            game.play(move)
        return game.view(0).information_state

    other = (*FLEET[:2], (4, 1, "V"))
    dodge, misses = Reposition(2, (4, 5, "V")), [Fire((5, 5)), Fire((1, 1)), Fire((5, 4))]
    assert state(moves=misses) == state(moves=misses, enemy=other, seed=9)
    assert state(moves=[Fire((1, 1)), dodge]) == state(
        moves=[Fire((1, 1)), Reposition(0, (5, 2, "H"))]
    )
    different = [
        state(),
        state(moves=misses),
        state(moves=misses[::-1]),  # The same chart, in another order.
        state(moves=[dodge]),
        state(other, [dodge]),  # The same fleet now, from another opening.
        state(moves=[Ping((4, 1))]),
        state(moves=[Ping((4, 1))], enemy=other),
    ]
    assert len(set(different)) == len(different)


def test_a_player_who_waited_for_the_enemy_to_place_remembers_that():
    early, late = Game(PLACING, first=0), Game(PLACING, first=1)
    for ship, placement in enumerate(FLEET):
        late.play(Reposition(ship, placement))
    assert (early.view(0).first, late.view(0).first) == (0, 1)
    assert early.view(0).information_state != late.view(0).information_state


def test_a_view_remembers_its_opening_fleet():
    game = Game("mini", fleets=(FLEET, None), first=0)
    game.play(Reposition(2, (4, 5, "V")))
    assert (game.view(0).opening_fleet, game.view(0).fleet[2]) == (FLEET, (4, 5, "V"))
