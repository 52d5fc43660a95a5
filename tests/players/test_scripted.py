"""What holds for every compiled player, whatever its strength."""

from dataclasses import replace

import numpy as np
import pytest

from salvo_gym import Game, Games, Rules, SalvoAI, make_agent
from salvo_gym.players.scripted.agent import ScriptedAgent, density_maps
from salvo_gym.players.scripted.style import ALONG_RIM, INTO_SCANNED, LEVELS
from tests.variants import BOARDS, ROOMY_BOARDS, every_option, house_rules, wander

NAMES = ("random", "hunt-target", "easy", "medium", "hard")
SPARRING_PARTNERS = [
    ScriptedAgent(replace(LEVELS["hard"], hideout=hideout, slack=30, rim_bonus=50))
    for hideout in (ALONG_RIM, INTO_SCANNED)
]


@pytest.mark.parametrize(
    "variants",
    [
        *(every_option(board)[:: 7 if board == "largest" else 1] for board in BOARDS),
        *map(house_rules, ROOMY_BOARDS),
    ],
)
def test_no_move_is_illegal_under_any_option(variants):
    agents = [make_agent(name) for name in NAMES] + SPARRING_PARTNERS
    for index, rules in enumerate(variants):
        # Each agent takes each seat, in games against several of the others.
        size = 2 * len(agents)
        seats = np.array([np.arange(size) % len(agents), np.arange(size) // 2])
        games = Games(rules, size, index)
        while len(due := np.flatnonzero(games.players >= 0)):
            views, rows = games.views(indices=due), np.arange(len(due))
            choices = np.array([agent.act_batch(views) for agent in agents])
            assert views.action_masks[rows, choices].all(), rules
            games.step(choices[seats[views.players, due], rows], due)
        assert not games.illegal_actions.any()


@pytest.mark.parametrize("name", NAMES)
def test_it_takes_over_a_game_that_someone_else_began(name):
    """Hints and imitation ask about positions that the agent itself would never reach."""
    agent = make_agent(name)
    for seed, rules in enumerate(every_option("mini")[::2] + house_rules("strip")):
        game, rng = Game(rules, seed), np.random.default_rng(seed)
        while game.player is not None:
            view = game.view(game.player)
            assert view.action_mask[agent.act(view)]
            game.play(wander(rules, view.action_mask, rng))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "options",
    [{}, {"sunk_report": "flag"}, {"sonar": 3, "reposition": True, "sunk_report": "flag"}],
)
def test_it_never_fires_where_ships_would_have_to_touch(level, options):
    games, agent = Games(Rules.of("sea-battle", **options), 40), SalvoAI(level)
    ruled_out = 0
    while len(due := np.flatnonzero(games.players >= 0)):
        views = games.views(indices=due)
        actions, water = agent.act_batch(views), views.enemy_waters.ruled_out.reshape(len(due), -1)
        is_shot = actions < games.rules.cells
        assert not water[is_shot, actions[is_shot]].any()
        ruled_out += water.sum()
        games.step(actions, due)
    assert ruled_out


def test_under_placement_it_places_the_seeded_fleet_and_plays_the_same_game():
    placed, dealt = Games(Rules(placement=True), 20), Games("salvo", 20)
    placed.play_out("hard", "medium"), dealt.play_out("hard", "medium")
    assert [placed.events(game) for game in range(20)] == [dealt.events(game) for game in range(20)]


def test_hunt_target_fires_beside_a_hit():
    fleet = [(2, 2, "H"), (0, 0, "H"), (5, 0, "H")]
    targets = set()
    for seed in range(40):
        game = Game("mini", seed, fleets=(None, fleet), solo=True)
        game.play(2 * 6 + 3)
        targets.add(divmod(make_agent("hunt-target").act(game.view(0)), 6))
    assert targets == {(1, 3), (3, 3), (2, 2), (2, 4)}


def test_the_opening_density_counts_placements():
    rules = Rules(rows=3, cols=4, fleet=(3,))
    placements = np.array([[2, 3, 3, 2]] * 3)
    view = Game(rules).view(0)
    assert np.allclose(SalvoAI().heat_map(view), placements / 3)


def test_density_is_zero_where_it_has_fired_and_peaks_beside_a_hit():
    game = Game("mini", fleets=(None, [(2, 2, "H"), (0, 0, "H"), (5, 0, "H")]), solo=True)
    game.play(2 * 6 + 3)
    (density,) = density_maps(game.view(0).as_batch())
    assert density[2, 3] == 0
    assert divmod(density.argmax(), 6) in {(1, 3), (3, 3), (2, 2), (2, 4)}


def test_an_unknown_level_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'hard'"):
        SalvoAI("hrad")
