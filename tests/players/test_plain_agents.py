"""An agent with only `act` follows one game from start to end, wherever it plays."""

import copy
import threading
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from salvo_gym import Games, SalvoAI, make_agent
from salvo_gym.arena import evaluate
from salvo_gym.envs import OpponentMix
from salvo_gym.players.copies import MAX_CHEAP_BYTES


class NoteTaker:
    """Fires at each cell in order, and fails if its notes are of another game."""

    def __init__(self, **baggage):
        self.baggage, self.games, self.fired = baggage, 0, []

    def act(self, view):
        if view.turns == 0:
            self.games += 1
            self.fired.clear()
        assert self.fired == [(view.stream, turn) for turn in range(view.turns)]
        self.fired.append((view.stream, view.turns))
        return view.turns


class Batched:
    """Stands for a network."""

    largest_batch = 0

    def act(self, view):
        raise AssertionError

    def act_batch(self, views):
        self.largest_batch = max(self.largest_batch, len(views))
        return make_agent("easy").act_batch(views)


def step_legally(envs, steps):
    _, info = envs.reset(seed=0)
    for _ in range(steps):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))


def test_its_games_are_played_in_turn_by_the_object_itself():
    agent = NoteTaker()
    assert evaluate(agent, "easy", rules="mini", games=6).illegal_actions == 0
    assert agent.games == 6


@pytest.mark.parametrize(
    ("baggage", "is_batched"),
    [(None, True), (threading.Lock(), False), (bytes(MAX_CHEAP_BYTES), False)],
    ids=["light", "uncopyable", "heavy"],
)
def test_a_network_keeps_its_batches_unless_copies_cost_too_much(baggage, is_batched):
    network = Batched()
    result = evaluate(NoteTaker(baggage=baggage), network, rules="mini", games=8)
    assert (network.largest_batch == 8) == is_batched
    assert result.mean_turns == evaluate(NoteTaker(), "easy", rules="mini", games=8).mean_turns


def in_a_closure():
    notes = NoteTaker()
    return SimpleNamespace(act=lambda view: notes.act(view))


def in_a_part_that_extends_salvo_ai():
    class Part(NoteTaker, SalvoAI):
        pass

    return SimpleNamespace(act=Part().act)


def in_a_subclass_of_the_mix():
    class Curriculum(OpponentMix):
        pass

    return Curriculum([NoteTaker()])


@pytest.mark.parametrize(
    "make", [in_a_closure, in_a_part_that_extends_salvo_ai, in_a_subclass_of_the_mix]
)
def test_notes_are_kept_apart_wherever_the_object_holds_them(make):
    assert evaluate(make(), Batched(), rules="mini", games=4).illegal_actions == 0


def test_one_object_can_take_both_seats():
    agent = NoteTaker()
    assert evaluate(agent, agent, rules="mini", games=4).illegal_actions == 0


@pytest.mark.parametrize("opponent", ["easy", Batched()])
def test_games_with_one_seed_are_still_kept_apart(opponent):
    games = Games("mini", 3, seed=[1, 1, 1])
    assert len(set(games.play_out(NoteTaker(), opponent))) == 1


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_it_can_be_a_vector_environments_opponent(mode, is_mixed):
    opponent = OpponentMix([NoteTaker(), Batched()]) if is_mixed else NoteTaker()
    step_legally(gym.make_vec("SalvoMini-v0", 4, mode, opponent=opponent), 80)


def test_environments_that_share_it_or_are_copied_keep_their_games_apart():
    agent = NoteTaker()
    first = gym.make("SalvoMini-v0", opponent=agent)
    first.reset(seed=0)
    first.step(0)
    twin = copy.deepcopy(first)
    evaluate(agent, "easy", rules="mini", games=2)
    for env in (first, twin):
        env.step(1)
        assert env.unwrapped.game().view(1).turns >= 2


def test_the_copy_that_places_a_fleet_plays_that_game():
    class Placer:
        def place_fleet(self, rules, seed):
            self.fleet = ((seed % 2, 0, "H"), (2 + seed % 3, 0, "H"), (5, 0, "H"))
            return self.fleet

        def act(self, view):
            assert view.fleet == self.fleet
            return view.turns

    step_legally(gym.make_vec("SalvoMini-v0", 8, opponent=Placer()), 3)


def test_copies_do_not_repeat_each_others_random_draws():
    class Gambler:
        rng = None

        def act(self, view):
            return self.rng.choice(np.flatnonzero(~view.enemy_waters.fired))

    agent, games = Gambler(), Games("mini", 8, seed=[1] * 8)
    agent.rng = np.random.default_rng(0)
    games.play_out(agent, Batched())
    assert len({str(games.events(index)) for index in range(8)}) == 8


def test_where_games_must_overlap_one_that_cannot_be_copied_is_refused():
    envs = gym.make_vec("SalvoMini-v0", 3, opponent=NoteTaker(lock=threading.Lock()))
    with pytest.raises(ValueError, match=r"can't be copied \(.*lock.*act_batch"):
        step_legally(envs, 3)


def test_one_that_learns_is_refused_where_its_games_would_overlap():
    class Learner(NoteTaker):
        def end_game(self, view):
            pass

    agent = Learner()
    with pytest.raises(ValueError, match="give each seat and each environment its own"):
        step_legally(gym.make_vec("SalvoMini-v0", 2, "sync", opponent=agent), 3)
    assert evaluate(agent, "easy", rules="mini", games=2).illegal_actions == 0
