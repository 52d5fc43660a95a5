"""Seeded misuse of the public objects. It prints how many calls were accepted, and refused."""

import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np

import salvo_gym
from salvo_gym import Game, Games, Rules, SalvoAI

NUMBERS = [0, 1, -1, 2, 3, 35, 36, 287, 288, 10**7, 2**63, 2**64, -(2**63), 1.5, np.nan, True]
ODDITIES = [
    *(None, "", "hard", "mini", (), [], {}, slice(1, None), slice(None, None, -1), ..., [None] * 2),
    *([0, 0, 0], [[0, 1], [2, 0]], [0, 1, 2], [-1, 5, 9], [True, False, True], [36, 40, 100]),
    *(np.zeros((500, 0), int), np.zeros((3, 1), int), np.arange(6)[::2], np.array(1)),
    *(np.arange(3, dtype=">i8"), np.full(3, 2**63, np.uint64), np.zeros(3), np.ones(3, bool)),
    *(np.zeros((3, 21, 6, 6), np.uint8), np.zeros((3, 288), np.int8), Rules(rows=12)),
    [[(0, 0, "H"), (2, 0, "H"), (4, 0, "V")], None],
]
OUTCOMES = Counter()


def attempt(call, *arguments):
    try:
        result = call(*arguments)
    except Exception:
        OUTCOMES["refused"] += 1
        return None
    OUTCOMES["accepted"] += 1
    return result


def new_objects(rng):
    rules = Rules.of("mini", placement=rng.random() < 0.5, touching=rng.random() < 0.5)
    env, envs = gym.make("Salvo-v0", rules=rules), gym.make_vec("Salvo-v0", 3, rules=rules)
    env.reset(seed=0), envs.reset(seed=0)
    games, finished = Games(rules, 3), Games(rules, 3)
    finished.play_out("hard", "easy")
    views = [games.views(), finished.views(), games.views()[0], finished.views()[0]]
    return [salvo_gym, env, envs, games, finished, Game(rules), SalvoAI(), *views]


def odd_arguments():
    rng = random.Random(0)
    for _ in range(40):
        objects = new_objects(rng)
        for _ in range(500):
            target = rng.choice(objects)
            names = getattr(target, "__all__", None) or dir(target)
            name = rng.choice([name for name in names if not name.startswith("_")])
            pools = (NUMBERS, ODDITIES, ODDITIES, objects[1:])
            arguments = [rng.choice(rng.choice(pools)) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
            if rng.random() < 0.05 and target is not salvo_gym and arguments:
                attempt(setattr, target, name, arguments[0])
            result = attempt(getattr, target, name)
            if callable(result):
                result = attempt(result, *arguments)
            if type(result).__module__.startswith("salvo_gym.engine"):
                objects.append(result)


def shared_by_threads():
    env, envs = gym.make("SalvoMini-v0"), gym.make_vec("SalvoMini-v0", 40, num_threads=2)
    games, game = Games("mini", 40), Game("mini")

    def work(seed):
        rng = np.random.default_rng(seed)
        for turn in range(1500):
            actions = rng.integers(36, size=40)
            if attempt(env.step, actions[0]) is None:
                attempt(env.reset)
            if attempt(envs.step, actions) is None:
                attempt(envs.reset)
            if attempt(game.play, actions[0]) is None:
                attempt(game.as_batch().reset)
            attempt(games.step, actions), attempt(games.views), attempt(games.copy)
            if turn % 20 == 0:
                attempt(games.play_out, "hard", "easy"), attempt(games.reset, games.players < 0)

    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))


if __name__ == "__main__":
    {"odd_arguments": odd_arguments, "shared_by_threads": shared_by_threads}[sys.argv[1]]()
    print(OUTCOMES["accepted"], OUTCOMES["refused"])
