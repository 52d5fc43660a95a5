"""The solver's figures are those of the whole tree of games, and of real games."""

from dataclasses import fields
from itertools import product

import numpy as np
import pytest

from salvo_gym import PolicyAgent, Rules
from salvo_gym.arena import evaluate
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.envs import OpponentMix
from salvo_gym.players.policy import sample, uniform_policy
from salvo_gym.solver import NotExactError, Solver
from salvo_gym.solver.expected_turns import TOLERANCE, expected_turns
from salvo_gym.solver.fleets import games_against, list_fleets, played_turns
from salvo_gym.solver.limits import Limits
from salvo_gym.solver.solver import NashAgent
from tests.solver.players import (
    Honest,
    erratic,
    fewest_turns,
    narrow,
    placed_fleets,
    whole_tree_mix,
    whole_tree_turns,
)

TINY = Rules.of("classic", rows=2, cols=3, fleet=(2, 1))


def tiny_rules():
    """Every way to combine the options that a seeker can notice, on seeded boards."""
    varied = {"rows", "cols", "fleet", "sonar", "sunk_report", "touching", "extra_shot"}
    varied |= {"reposition", "placement"}
    # The solver has its own model of what an attack reveals, so a new option must be tested here.
    assert {option.name for option in fields(Rules)} == {*varied, "volley"}
    rng = np.random.default_rng(0)
    switch = (False, True)
    sonars = (0, 1, 2, True)
    for sonar, report, touching, extra_shot in product(sonars, ("cells", "flag"), switch, switch):
        # One ping can't show the whole of either board.
        rows, cols = [(2, 4), (4, 2)][rng.integers(2)]
        fleets = [(3,), (1, 1), (2, 1), (1, 2), *([(2, 2), (2, 3)] if touching else [])]
        yield Rules(
            rows=rows,
            cols=cols,
            fleet=fleets[rng.integers(len(fleets))],
            sonar=sonar,
            sunk_report=report,
            touching=touching,
            extra_shot=extra_shot,
            reposition=extra_shot or bool(rng.integers(2)),
            placement=bool(rng.integers(2)),
        )


@pytest.mark.parametrize("rules", list(tiny_rules()), ids=str)
def test_each_fleets_turns_and_chance_are_those_of_the_whole_tree(rules):
    solver = Solver(rules, placement=rules.placement)
    placing_solver = Solver(rules)
    for inputs in ("observations", "information_state_tensors"):
        agent = PolicyAgent(narrow, inputs)
        expected = whole_tree_turns(agent, rules, solver.fleets)
        assert solver.turns(agent) == pytest.approx(expected, abs=TOLERANCE)
        assert placing_solver.mix(agent) == pytest.approx(whole_tree_mix(agent, placing_solver))


@pytest.mark.parametrize("rules", list(tiny_rules()), ids=str)
def test_real_games_hold_the_equilibrium_to_its_value(rules):
    solver = Solver(rules, placement=rules.placement)
    value, mix, agent = solver.equilibrium()
    assert whole_tree_turns(agent, rules, solver.fleets).max() == pytest.approx(value, abs=1e-6)
    seeker = solver.best_seeker(mix)
    played = played_turns(seeker, rules, solver.fleets, game_seeds(0, len(mix)))
    assert played.tolist() == seeker.turns.tolist()
    assert played @ mix == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sunk_report": "flag"},
        {"sonar": True, "fleet": (2,)},
        {"sonar": 1, "sunk_report": "flag", "cols": 2},
        {"fleet": (2, 2, 1)},
        {"touching": False, "extra_shot": True, "reposition": True},
    ],
    ids=str,
)
def test_the_best_seeker_plays_its_turns_and_no_search_beats_it(options):
    solver = Solver(Rules.of(TINY, **options))
    mix = np.random.default_rng(0).dirichlet(np.ones(len(solver.fleets)))
    seeds = game_seeds(0, len(mix))
    seeker = solver.best_seeker(mix)
    assert (played_turns(seeker, solver.rules, solver.fleets, seeds) == seeker.turns).all()
    games = games_against(solver.rules, solver.fleets, seeds)
    assert solver.floor(7 * mix) == pytest.approx(fewest_turns(games, mix, {}))
    assert solver.gap(solver.equilibrium().agent) < 1e-6


def test_dropping_unlikely_positions_costs_at_most_the_tolerance():
    agent = PolicyAgent(erratic)
    listed = list_fleets(TINY)
    turns = expected_turns(agent, TINY, listed, Limits(), has_memory=False, tolerance=0.3)
    errors = whole_tree_turns(agent, TINY, listed.fleets) - turns
    assert 0 < errors.min() <= errors.max() <= 0.3


def test_a_dead_end_counts_as_a_uniform_fleet():
    solver = Solver(Rules.of(TINY, fleet=(2, 3)))
    shares = solver.counts(placed_fleets(PolicyAgent(erratic), solver.rules, 2000)) / 2000
    assert shares == pytest.approx(solver.mix(erratic), abs=0.04)


def test_a_policy_that_nearly_always_meets_a_dead_end_has_its_own_mix():
    solver = Solver(Rules.of(TINY, fleet=(2, 3)))

    def upright(_, masks):
        """An upright ship of length 2 leaves no room for that of length 3."""
        _, placements = solver.rules.actions.placement_of(np.arange(masks.shape[1]))
        odds = np.where(placements % 2, 1, 1e-5 * np.arange(masks.shape[1]) / 10) * masks
        return odds / odds.sum(axis=1, keepdims=True)

    expected = whole_tree_mix(PolicyAgent(upright), solver)
    assert solver.mix(upright) == pytest.approx(expected, abs=1e-12)


def test_a_mixture_is_the_weighted_mean_of_its_members():
    solver = Solver(TINY)
    inner = OpponentMix([PolicyAgent(uniform_policy), NashAgent()])
    mixture = OpponentMix([PolicyAgent(erratic), inner, "hard"], [3, 1, 0])
    turns = solver.turns(mixture)
    played = played_turns(
        mixture, solver.rules, solver.fleets * 200, game_seeds(0, 200 * len(turns))
    )
    assert played.reshape(200, -1).mean(axis=0) == pytest.approx(turns, abs=0.35)
    for figure in (solver.turns, solver.mix):
        members = [figure(erratic), figure(uniform_policy), figure(NashAgent())]
        assert figure(mixture) == pytest.approx(np.average(members, axis=0, weights=[6, 1, 1]))


@pytest.mark.parametrize(
    ("preset", "count", "against_uniform", "value"),
    [
        ("3x4", 102, 7.5392, 7.6765),
        ("3x4-sonar", 102, 6.0588, 6.25),
        pytest.param("4x4", 264, 8.7462, 8.9106, marks=pytest.mark.slow),
    ],
)
def test_nash_holds_every_fleet_to_the_published_value(preset, count, against_uniform, value):
    solver = Solver(preset)
    nash = NashAgent()
    assert solver.floor(np.ones(count)) == pytest.approx(against_uniform, abs=5e-5)
    assert solver.equilibrium().value == pytest.approx(value, abs=5e-5)
    turns = solver.turns(nash)
    assert (turns.max(), solver.floor(solver.mix(nash))) == pytest.approx((value, value), abs=1e-4)
    hardest = [solver.fleets[turns.argmax()]] * 2000
    played = played_turns(nash, solver.rules, hardest, game_seeds(0, 2000))
    assert played.mean() == pytest.approx(value, abs=4 * played.std() / 2000**0.5 + 1e-4)


def test_one_ship_of_length_3_on_4x4_takes_what_mayflower_found():
    assert Solver(Rules.of("4x4", fleet=(3,))).floor(np.ones(16)) == pytest.approx(5.625)


@pytest.mark.parametrize("options", [{}, {"reposition": True, "sonar": True, "placement": True}])
def test_nash_plays_duels_legally_even_after_a_dodge(options):
    result = evaluate(NashAgent(), "hard", rules=Rules.of(TINY, cols=4, **options), games=200)
    assert result.illegal_actions == 0


def test_a_solved_agent_refuses_other_rules():
    with pytest.raises(ValueError, match="nash can't play salvo"):
        evaluate(NashAgent(), "hard")
    with pytest.raises(ValueError, match="was solved for"):
        evaluate(Solver(TINY).equilibrium().agent, "hard", rules="3x4")


class Remembering(Honest):
    def action_probabilities(self, views):
        return erratic(views.information_state_tensors, views.action_masks)


@pytest.mark.parametrize("agent", [Honest(), Remembering()], ids=["observation", "history"])
def test_real_games_confirm_an_agent_that_does_as_it_says(agent):
    solver = Solver(TINY, games=500)
    expected = whole_tree_turns(agent, solver.rules, solver.fleets)
    assert solver.turns(agent) == pytest.approx(expected, abs=TOLERANCE)
    shares = solver.counts(placed_fleets(agent, solver.rules, 2000)) / 2000
    assert solver.mix(agent) == pytest.approx(shares, abs=0.04)


class ReadsWrecks(Honest):
    """Goes by which ship sank where. No observation shows that, and no order of moves alters it."""

    def action_probabilities(self, views):
        history = views.history
        wrecks = (history.placements + 1) * 100.0**history.ships
        return erratic(wrecks.sum(axis=1), views.action_masks)


class ReadsScans(Honest):
    """Goes by its pings' windows, which an observation forgets where it has fired."""

    def action_probabilities(self, views):
        chart = views.enemy_waters
        return narrow(np.stack([chart.scanned, chart.fired], axis=1), views.action_masks)


@pytest.mark.parametrize(
    ("agent", "options"),
    [(ReadsWrecks(), {"fleet": (1, 1, 1)}), (ReadsScans(), {"cols": 5, "fleet": (1,), "sonar": 2})],
    ids=["wrecks", "scans"],
)
def test_an_agent_that_reads_more_than_its_observation_has_memory(agent, options):
    solver = Solver(Rules.of(TINY, **options), games=256)
    expected = whole_tree_turns(agent, solver.rules, solver.fleets)
    assert solver.turns(agent) == pytest.approx(expected, abs=TOLERANCE)


class Prepared:
    """Has a policy only during a match."""

    policy = None

    def start_match(self, rules):
        self.policy = erratic

    def end_match(self):
        self.policy = None


class PreparedPolicy(Prepared, PolicyAgent):
    def __init__(self):
        super().__init__(lambda *inputs: (self.policy or uniform_policy)(*inputs))


class PreparedAgent(Prepared, Honest):
    def action_probabilities(self, views):
        return self.policy(views.observations, views.action_masks)


@pytest.mark.parametrize("agent", [PreparedPolicy(), PreparedAgent()], ids=["policy", "agent"])
def test_an_agent_is_asked_for_its_chances_during_a_match(agent):
    solver = Solver(TINY, games=256)
    assert solver.turns(agent) == pytest.approx(solver.turns(erratic))
    assert solver.mix(agent) == pytest.approx(solver.mix(erratic))


class Cooler(Honest):
    def act_batch(self, views):
        return sample(self.action_probabilities(views) ** 1.5, views.seeds)


class Greedy(PolicyAgent):
    def act_batch(self, views):
        return self.action_probabilities(views).argmax(axis=1)


class Moody(Honest):
    def action_probabilities(self, views):
        moods = (views.streams % 2)[:, None]
        return erratic(moods + np.ones((1, 1)), views.action_masks)


class Clumsy(Honest):
    def act_batch(self, views):
        return np.where(views.seeds % 50, super().act_batch(views), 0)


@pytest.mark.parametrize(
    ("agent", "of_search", "of_placing"),
    [
        (Cooler(), "moves in real games don't follow", "fleets in real games don't follow"),
        (Greedy(erratic), "moves in real games don't follow", "fleets in real games don't follow"),
        (Moody(), "depend on its seeds", "differ from game to game"),
        (Clumsy(), "illegal moves", "illegal placing moves"),
    ],
    ids=["cooler", "subclass", "seeds", "illegal"],
)
def test_real_games_expose_an_agent_that_does_not(agent, of_search, of_placing):
    solver = Solver(TINY, games=1000)
    with pytest.raises(NotExactError, match=of_search):
        solver.turns(agent)
    with pytest.raises(NotExactError, match=of_placing):
        solver.mix(agent)


def test_a_policy_that_is_no_function_of_its_inputs_is_refused():
    rng = np.random.default_rng(0)

    def with_dropout(observations, masks):
        return erratic(observations * rng.integers(2, size=observations.shape), masks)

    with pytest.raises(NotExactError, match="asked again"):
        Solver(TINY).turns(with_dropout)


def test_a_policy_whose_rows_depend_on_their_batch_has_no_exact_mix():
    def with_batch_norm(observations, masks):
        return erratic(observations - observations.mean(axis=0) / 1000, masks)

    with pytest.raises(NotExactError, match="asked again"):
        Solver(TINY).mix(with_batch_norm)


def test_the_limits_bound_the_work():
    with pytest.raises(NotExactError, match="too many histories"):
        Solver("3x4", steps=10_000).turns(PolicyAgent(erratic, "information_state_tensors"))
    with pytest.raises(NotExactError, match="needs a budget of 13,927 steps"):
        Solver("3x4", steps=10_000).turns(erratic)
    with pytest.raises(NotExactError, match="ran out of time"):
        Solver(Rules.of("4x4", fleet=(1, 1), sonar=True), seconds=0.05).equilibrium()
    with pytest.raises(NotExactError, match="up to 20 cells"):
        Solver("mini")


@pytest.mark.parametrize("mix", [[1, 2], [0] * 7, [1] * 6 + [-1], [np.nan] * 7])
def test_a_bad_mix_is_refused(mix):
    with pytest.raises(ValueError, match="must be 7 weights"):
        Solver(Rules.of(TINY, fleet=(2,))).best_seeker(mix)


@pytest.mark.parametrize("seconds", [-1, np.nan, None])
def test_a_bad_limit_of_time_is_refused(seconds):
    with pytest.raises(ValueError, match="seconds must be"):
        Solver(TINY, seconds=seconds)


def test_a_policy_cannot_ask_for_seeds():
    with pytest.raises(ValueError, match="Unknown input 'seeds'"):
        PolicyAgent(erratic, "seeds")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"fleet": (2,)}, {"cols": 2, "sunk_report": "flag"}, {"cols": 2, "fleet": (2,), "sonar": 1}],
    ids=str,
)
def test_the_gap_is_openspiels_nash_conv(options):
    import pyspiel

    from salvo_gym.envs.openspiel import load_game, tabular_policy

    solver = Solver(Rules.of(TINY, **options))
    game = load_game(solver.rules, hide_and_seek=True)
    for agent in (PolicyAgent(erratic), Remembering(), NashAgent()):
        nash_conv = pyspiel.nash_conv(game, tabular_policy(game, agent))
        assert solver.gap(agent) == pytest.approx(nash_conv, abs=1e-4)
