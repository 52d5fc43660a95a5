"""With `hiding.rival`, the learner forecasts its own search, and `self` hides by that forecast."""

import pytest
import torch

from salvo_gym import make_agent
from salvo_gym.training import SalvoPolicy, SalvoPPO, SalvoVecEnv
from salvo_gym.training.running.learner import Learner


class Watched:
    """`hard`, which counts its moves in searches that nobody fires back in."""

    searches = 0

    def act(self, view):
        self.searches += view.solo
        return make_agent("hard").act(view)


@pytest.mark.parametrize("rival", [0, 3])
def test_only_without_a_rival_does_the_opponent_make_the_labels(rival):
    opponent = Watched()
    env = SalvoVecEnv("SalvoMini-v0", 4, opponent=opponent, placement=True)
    model = SalvoPPO(SalvoPolicy, env, hiding={"rival": rival, "games": 8}, seed=0).learn(32)
    assert model.metrics["hiding_loss"] > 0
    assert bool(opponent.searches) == (not rival)


@pytest.mark.parametrize("changes", [{}, {"opponents": {"self": 1}, "losses": {"hiding": 0}}])
def test_a_rival_that_would_have_no_effect_is_refused(tiny, changes):
    with pytest.raises(ValueError, match=r"hiding\.rival"):
        tiny.changed(hiding={"rival": 3}, **changes)


def test_the_rival_hides_by_the_forecast_though_the_learner_does_not(tiny):
    recipe = tiny.changed(opponents={"self": 1}, hiding={"rival": 3, "sharpness": 0})
    learner = Learner(recipe, None, torch.device("cpu"))
    learner.begin(0)
    learner.learn_one_rollout()
    assert learner.model.env.envs.opponent.network.hiding_sharpness == 3
    assert learner.network.hiding_sharpness == 0
