"""The maximin agent: its solver against exact values, and its strategy as a teacher."""

from functools import cache

import numpy as np
import pytest
from scipy import optimize, sparse

from salvo_gym import Fire, Game, Games, Rules, random_fleet
from salvo_gym.agents.maximin import MaximinAgent, batches
from salvo_gym.agents.maximin.batches import action_odds
from salvo_gym.arena import evaluate
from salvo_gym.engine.fleets import check_fleet, decode_placement, ship_cells
from salvo_gym.engine.hunts import hunts_after
from salvo_gym.players.runner import Runner
from tests.variants import BOARDS, every_option, wander

AGENT = MaximinAgent()
# The last ship lies on "x", which is hit, and "o". It can dodge to "o" and "."; the rest is shot.
CHARTS = {
    "pockets": ["xo##..", "#.##.#", "######", "..###.", "#.###.", "####.."],
    "channel": ["xo....", "#####.", "#####.", "..###.", "#####.", "##...."],
    "long": ["xxo...", "##.##.", "##.##.", "#####.", "...###", "##...."],
}


def cornered(chart):
    """The view of a player who must dodge on that chart."""
    marks = np.array([list(row) for row in chart])
    rules = Rules(*marks.shape, fleet=(int(np.isin(marks, ["x", "o"]).sum()),))
    game = Game(rules, fleets=([(0, 0, "H")], None), first=1)
    for cell in np.flatnonzero(np.isin(marks, ["#", "x"])):
        if game.player == 0:
            game.play(game.rules.action_count - 1)  # A pass: that placement leaves the board.
        game.play(int(cell))
    return game.view(0)


class HideAndSeek:
    """The exact game. A state is the set of hideouts left, and a miss or a ping costs a turn."""

    def __init__(self, rules, hulls):
        self.everywhere = frozenset(map(frozenset, hulls))
        cells = list(np.ndindex(rules.rows, rules.cols))
        self._probes = [({cell}, False) for cell in cells]
        self._probes += [
            ({(r, c) for r, c in cells if abs(r - row) < 2 and abs(c - col) < 2}, True)
            for row, col in cells
        ]
        self.moves = cache(self._moves)

    def _moves(self, state):
        """For each move that tells something: the states that can follow, and who costs a turn."""
        moves = set()
        for probed, is_ping in self._probes:
            signs = {hull & probed for hull in state}
            parts = frozenset(frozenset(h for h in state if h & probed == sign) for sign in signs)
            if len(parts) > 1:
                moves.add((parts, frozenset(h for h in state if is_ping or not h & probed)))
        return list(moves)

    def value(self):
        """By the linear programme over the seeker's flow through the states."""
        hideouts = {hull: row for row, hull in enumerate(self.everywhere)}
        states, rows = [self.everywhere], {self.everywhere: 0}
        flows, costs, column = [], [(row, 0, -1) for row in hideouts.values()], 0
        for state in states:
            for parts, costly in self.moves(state):
                column += 1
                flows.append((rows[state], column, 1))
                costs += [(hideouts[hull], column, 1) for hull in costly]
                for part in (part for part in parts if len(part) > 1):
                    if rows.setdefault(part, len(states)) == len(states):
                        states.append(part)
                    flows.append((rows[part], column, -1))
        flow, cost = (
            sparse.coo_array((values, indices), (height, column + 1))
            for entries, height in ((flows, len(states)), (costs, len(hideouts)))
            for *indices, values in [zip(*entries, strict=True)]
        )
        first = np.eye(1, column + 1).ravel()
        return optimize.linprog(
            first, cost, np.zeros(len(hideouts)), flow, first[: len(states)]
        ).fun

    def best_response(self, chances):
        @cache
        def turns(state):
            options = (sum(map(chances.get, c)) + sum(map(turns, p)) for p, c in self.moves(state))
            return min(options, default=0.0)

        return turns(self.everywhere)


@pytest.mark.parametrize("chart", CHARTS)
def test_both_sides_of_the_endgame_come_close_to_the_exact_value(chart):
    view, streams = cornered(CHARTS[chart]), 100
    rules, length = view.rules, view.rules.fleet[0]
    dodges = rules.actions.attacks + np.flatnonzero(rules.actions.destinations(view.action_mask))
    placements = rules.actions.placement_of(dodges)[1].tolist()
    hulls = [frozenset(ship_cells(decode_placement(rules, p), length)) for p in placements]
    game = HideAndSeek(rules, hulls)
    value = game.value()

    chances = AGENT.action_probabilities(view.as_batch())[0, dodges]
    least = game.best_response(dict(zip(hulls, chances, strict=True)))
    actions = dodges.repeat(streams)
    hunts = hunts_after(view.as_batch().select(0 * actions), actions, np.arange(len(actions)))
    Runner(rules, (AGENT, AGENT)).play(hunts)
    most = hunts.turns[:, 1].reshape(-1, streams).mean(axis=1).max() - length

    assert chances.sum() == pytest.approx(1)
    assert value - 0.15 < least < value + 1e-6
    assert value - 0.1 < most < value + 0.45


@pytest.mark.parametrize("sunk_report", ["cells", "flag"])
def test_it_has_legal_odds_in_every_position_of_aimless_play(sunk_report):
    rules = Rules.of("mini", placement=True, sunk_report=sunk_report)
    games, rng = Games(rules, 12, seed=0), np.random.default_rng(0)
    while len(live := np.flatnonzero(games.players >= 0)):
        views = games.views(indices=live)
        odds = action_odds(views, rounds=2)
        assert (odds.sum(axis=1) > 0).all()
        assert not odds[~views.action_masks].any()
        games.step([wander(rules, mask, rng) for mask in views.action_masks], live)


def after_shots(rules, fleet, cells):
    game = Game(rules, fleets=(None, fleet), solo=True)
    for cell in cells:
        game.play(Fire(cell))
    return game.view(0).as_batch()


def test_it_explains_a_hit_by_each_ship_with_the_others_anywhere_else(monkeypatch):
    rules, hit = Rules(4, 5, (3, 2, 2), sonar=False), (0, 1)
    work = batches._workspace(rules, rounds=10)
    monkeypatch.setattr(batches, "TRUST", 0.0)
    monkeypatch.setattr(batches, "_opening", batches._opening.__wrapped__)
    monkeypatch.setattr(batches, "_workspace", lambda *_: work)
    expected = np.zeros((4, 5))
    for length in rules.fleet:
        hulls = [ship_cells(decode_placement(rules, code), length) for code in range(40)]
        hulls = [hull for hull in hulls if hull[-1][0] < 4 and hull[-1][1] < 5]
        for cell in (cell for hull in hulls if hit in hull for cell in hull):
            expected[cell] += 1 / sum(hit not in hull for hull in hulls)
    expected /= expected[hit]
    expected[hit] = 0

    action_odds(after_shots(rules, [(0, 0, "H"), (2, 0, "H"), (3, 3, "H")], [hit]), 1)

    assert work["explanations"]["hit_chances"][0, :20] == pytest.approx(expected.ravel())


def test_the_order_of_the_shots_makes_no_difference():
    # The order would show whether (2, 1) or (2, 3) is part of the ship that sank at (2, 2).
    rules = Rules.of("mini", sunk_report="flag", sonar=False)
    fleet = [(0, 3, "V"), (2, 1, "H"), (5, 0, "H")]
    early, late = (
        AGENT.action_probabilities(after_shots(rules, fleet, cells))
        for cells in ([(2, 3), (2, 1), (2, 2)], [(2, 1), (2, 2), (2, 3)])
    )
    assert (early == late).all()


def assert_legal_duels(rules, games):
    result = evaluate(MaximinAgent(4), "hard", rules=rules, games=games, among="validation")
    assert result.illegal_actions == 0


@pytest.mark.parametrize("board", ["tiny", "full", "tall"])
def test_no_move_is_illegal_under_any_option(board):
    for rules in every_option(board):
        assert_legal_duels(rules, games=2)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["wide", "largest"])
@pytest.mark.parametrize("options", [{}, {"sonar": False, "sunk_report": "flag"}])
def test_no_move_is_illegal_on_a_large_board(board, options):
    assert_legal_duels(Rules(**BOARDS[board], **options), games=1)


def test_it_draws_its_moves_by_its_probabilities():
    views = Games("mini", 1).copy(np.zeros(4000, int), seed=0).views()
    chances = AGENT.action_probabilities(views)
    actions = AGENT.act_batch(views)

    assert (chances == chances[0]).all()
    assert np.count_nonzero(chances[0]) > 3
    assert np.bincount(actions, minlength=len(chances[0])) / 4000 == pytest.approx(
        chances[0], abs=0.03
    )
    assert actions[:5].tolist() == [AGENT.act(views[index]) for index in range(5)]


def test_its_fleets_vary_and_cost_a_plain_seeker_more_than_uniform_ones():
    rules = Rules.of("mini")
    fleets = [check_fleet(rules, AGENT.place_fleet(rules, seed)) for seed in range(300)]
    placed, uniform = (
        evaluate("hard", solo=True, rules=rules, games=1200, fleets=given, among="validation")
        for given in (fleets, None)
    )
    assert fleets[0] == AGENT.place_fleet(rules, 0)
    assert len(set(fleets)) > 280
    assert placed.mean_turns > uniform.mean_turns + 0.3


def lies_along_the_carrier(fleet):
    carrier, boat = ship_cells(fleet[0], 5), ship_cells(fleet[4], 2)
    return all(any(abs(row - r) + abs(col - c) == 1 for r, c in carrier) for row, col in boat)


def lies_in_a_corner(fleet):
    return any(row in (0, 9) and col in (0, 9) for row, col in ship_cells(fleet[4], 2))


@pytest.mark.parametrize(
    ("hides_its_boat", "shots"), [(lies_along_the_carrier, 3), (lies_in_a_corner, 1.5)]
)
def test_without_sonar_a_well_hidden_boat_gains_little(hides_its_boat, shots):
    rules = Rules.of("competition")
    fleets = list(filter(hides_its_boat, (random_fleet(rules, seed) for seed in range(20_000))))
    hidden, uniform = (
        evaluate(AGENT, solo=True, rules=rules, games=1200, fleets=given, among="validation")
        for given in (fleets, None)
    )
    assert hidden.mean_turns < uniform.mean_turns + shots


def test_it_beats_hard():
    assert evaluate(AGENT, "hard", games=100, among="validation").win_rate_ci95[0] > 0.55


def test_it_waits_out_of_turn():
    assert AGENT.act(Game("mini", first=1).view(0)) == 0


@pytest.mark.parametrize("rounds", [0, 1.5, 10**9])
def test_a_bad_budget_is_refused(rounds):
    with pytest.raises(ValueError, match="rounds"):
        MaximinAgent(rounds)
