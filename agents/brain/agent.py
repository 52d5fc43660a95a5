"""A brain: a few dozen weights that say when to ping, and when, with what and where to dodge.

SalvoAI's `hard` level aims its shots and pings. `salvo evolve` finds the weights.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.agents.brain.senses import (
    DODGE_SENSES,
    HIDEOUT_SENSES,
    PING_SENSES,
    sense_enemy_waters,
    sense_hideouts,
    sense_own_ships,
)
from salvo_gym.agents.posterior.footprints import Reals
from salvo_gym.engine.view import Views
from salvo_gym.files import MEGABYTE, check_format, read_json, write_json
from salvo_gym.players.agent import ActsInBatches
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

FORMAT = 1
SENSES = {"ping": PING_SENSES, "dodge": DODGE_SENSES, "hideout": HIDEOUT_SENSES}
WEIGHT_COUNT = sum(map(len, SENSES.values()))
MAX_WEIGHT = 1e6

_ALWAYS_FIRES = ScriptedAgent(Style(ping_below=0, dodge=NEVER))
_PINGS_WHILE_SEARCHING = ScriptedAgent(Style(ping_below=100, dodge=NEVER))


class Brain(ActsInBatches):
    """An agent whose three choices are each a weighted sum of senses. It plays under any rules.

    Args:
        weights: One number for each sense, in the order of a brain file.
    """

    def __init__(self, weights: ArrayLike) -> None:
        self.weights: Reals = np.array(weights, np.float64)
        if self.weights.shape != (WEIGHT_COUNT,) or not (abs(self.weights) <= MAX_WEIGHT).all():
            raise ValueError(f"A brain needs {WEIGHT_COUNT} weights, each within ±{MAX_WEIGHT:g}.")
        ends = np.cumsum([len(names) for names in SENSES.values()])
        self._choices = dict(zip(SENSES, np.split(self.weights, ends[:-1]), strict=True))

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        actions = _PINGS_WHILE_SEARCHING.act_batch(views)
        would_ping = (actions >= views.rules.actions.ping(0)) & ~views.placing
        pinging = np.flatnonzero(would_ping)
        if len(pinging):
            scores = self._score("ping", sense_enemy_waters(views.select(pinging)))
            firing = pinging[scores <= 0]
            actions[firing] = _ALWAYS_FIRES.act_batch(views.select(firing))
        may_dodge = np.flatnonzero(views.reposition_left & ~views.placing)
        if len(may_dodge):
            dodgers, repositions = self._dodges(views.select(may_dodge))
            actions[may_dodge[dodgers]] = repositions
        return actions

    def save(self, path: str | os.PathLike[str], origin: Mapping[str, Any] | None = None) -> None:
        """Write a brain file, replacing any at `path`. `origin` is a note for people."""
        weights = {
            choice: dict(zip(names, self._choices[choice].tolist(), strict=True))
            for choice, names in SENSES.items()
        }
        write_json(Path(path), {"format": FORMAT, **weights, "origin": dict(origin or {})})

    def _dodges(self, views: Views) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Which of the views reposition, and their actions."""
        rules = views.rules
        senses, afloat = sense_own_ships(views)
        urges = np.where(afloat, self._score("dodge", senses), 0)  # (views, ships)
        willing = np.flatnonzero(urges.max(axis=1) > 0)
        if not len(willing):
            return willing, willing

        views = views.select(willing)
        ships = urges[willing].argmax(axis=1)
        placements = np.arange(2 * rules.cells)
        actions = rules.actions.place(ships[:, None], placements)  # (views, placements)
        is_legal = np.take_along_axis(views.action_masks, actions, axis=1)
        scores = self._score("hideout", sense_hideouts(views, ships))
        scores = np.where(is_legal, scores, -np.inf)
        best = actions[np.arange(len(views)), scores.argmax(axis=1)]
        can_move = is_legal.any(axis=1)
        return willing[can_move], best[can_move]

    def _score(self, choice: str, senses: Mapping[str, Any]) -> Reals:
        # Summed term by term, so that a game's arithmetic doesn't depend on the rest of its batch.
        terms = zip(SENSES[choice], self._choices[choice], strict=True)
        return np.asarray(sum(weight * senses[name] for name, weight in terms))


def load_brain(path: str | os.PathLike[str]) -> Brain:
    """The brain in a file of at most 1 MB, or a `ValueError` that says what is wrong with it."""
    source = f"The brain {os.fspath(path)}"
    document = read_json(Path(path), "the brain", MEGABYTE)
    check_format(document, FORMAT, source)
    return Brain([weight for choice in SENSES for weight in _weights(document, choice, source)])


def _weights(document: dict[str, Any], choice: str, source: str) -> list[float]:
    given = document.get(choice)
    names = SENSES[choice]
    if not isinstance(given, dict) or given.keys() != set(names):
        raise ValueError(f'{source} needs "{choice}", with just these weights: {", ".join(names)}.')
    for name, weight in given.items():
        if type(weight) not in (int, float) or not abs(weight) <= MAX_WEIGHT:
            raise ValueError(
                f"{source} has {weight!r:.40} for {choice}.{name}, "
                f"which must be a number within ±{MAX_WEIGHT:g}."
            )
    return [given[name] for name in names]
