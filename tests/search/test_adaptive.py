"""Each habit is learnt from an opponent that has it, and none from one that doesn't."""

import numpy as np

from salvo_gym import Fire, Game, Reposition, Rules, make_agent, random_fleet
from salvo_gym.agents.adaptive import AdaptiveAgent
from salvo_gym.agents.posterior import PosteriorAgent
from salvo_gym.arena import evaluate, read_records
from salvo_gym.engine.fleet_styles import fleet_style

RULES = Rules.of("competition", rows=7, cols=7, fleet=(4, 3, 2))
DUEL = Rules.of("mini", sonar=False)
FAVOURITE = [(0, 0, "H"), (6, 4, "H"), (2, 6, "V")]


def after_solo_match(fleets, games):
    agent = AdaptiveAgent(50, 100)
    evaluate(agent, solo=True, rules=RULES, games=games, among="validation", fleets=fleets)
    return agent


def styled(style, count):
    return [fleet_style(style)(RULES, seed) for seed in range(count)]


def turns_to_sink(agent, fleet):
    game = Game(RULES, fleets=(None, fleet), solo=True)
    while game.winner is None:
        game.play(agent.act(game.view(0)))
    return game.view(0).turns


def heat_beside_a_wreck(agent):
    game = Game(RULES, fleets=(None, [(0, 0, "H"), (6, 4, "H"), (3, 3, "H")]), solo=True)
    for cell in [(3, 3), (3, 4)]:
        game.play(Fire(cell))
    return agent.heat_map(game.view(0))[[2, 4], 3:5].max()


class Sweeper:
    """Fires row by row, and dodges its longest ship to the bottom left at once."""

    def act(self, view):
        if view.reposition_left and not view.turns:
            return Reposition(0, (5, 0, "H"))
        return int(np.flatnonzero(view.action_mask)[0])

    def place_fleet(self, rules, seed):
        return random_fleet(Rules.of(rules, rows=5), seed)  # It leaves the bottom row free.


def test_it_learns_that_ships_never_touch_and_survives_an_exception():
    agent = after_solo_match(styled("spaced", 25), games=25)

    assert heat_beside_a_wreck(agent) < heat_beside_a_wreck(PosteriorAgent()) / 5
    assert turns_to_sink(agent, [(3, 0, "H"), (4, 0, "H"), (2, 0, "H")]) < RULES.cells


def test_it_learns_a_favourite_fleet_and_forgets_it_for_the_next_match():
    agent = after_solo_match([FAVOURITE], games=4)
    assert turns_to_sink(agent, FAVOURITE) == sum(RULES.fleet)

    agent.start_match(RULES)
    assert turns_to_sink(agent, FAVOURITE) == turns_to_sink(PosteriorAgent(50, 100), FAVOURITE)


def test_it_learns_a_taste_for_the_edges():
    heat = after_solo_match(styled("edges", 15), games=15).heat_map(Game(RULES).view(0))
    assert heat[0].mean() > 2 * heat[2:5, 2:5].mean()


def test_it_learns_nothing_from_uniform_fleets():
    opening = Game(RULES).view(0)
    agent = after_solo_match(None, games=30)
    assert (agent.heat_map(opening) == PosteriorAgent(50, 100).heat_map(opening)).all()


def test_it_learns_where_the_opponent_dodges_to_and_where_it_fires():
    agent = AdaptiveAgent(50, 100)
    evaluate(agent, Sweeper(), rules=DUEL, games=12, among="validation")

    game = Game(DUEL, fleets=(None, Sweeper().place_fleet(DUEL, 0)), first=1)
    game.play(Sweeper().act(game.view(1)))
    learnt, plain = (each.heat_map(game.view(0))[5, :3] for each in (agent, PosteriorAgent()))
    assert (learnt > 2 * plain).all()
    rows = [row for seed in range(20) for row, _, _ in agent.place_fleet(DUEL, seed)]
    assert np.mean(rows) > 3.3


def test_it_learns_where_the_opponent_looks_after_a_dodge(tmp_path):
    class Stalker:
        """Plays as `hard` does, but answers a dodge by firing row by row."""

        def act(self, view):
            if view.enemy_waters.has_moved:
                return int(view.action_mask.argmax())
            return make_agent("hard").act(view)

    def mean_row_of_hideouts(agent):
        path = tmp_path / f"{type(agent).__name__}.jsonl"
        evaluate(agent, Stalker(), rules=DUEL, games=80, among="validation", record=path)
        events = [event for record in read_records(path) for event in record.events]
        return np.mean([e["to"][0] for e in events if e["player"] == 0 and "to" in e][-25:])

    learnt, plain = map(mean_row_of_hideouts, (AdaptiveAgent(50, 0), PosteriorAgent(50, 0)))
    assert learnt > plain + 1
