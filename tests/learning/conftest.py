import tomllib

import pytest

from salvo_gym.training.recipe import recipe_from
from tests.learning.tiny import TINY


@pytest.fixture
def tiny():
    return recipe_from(tomllib.loads(TINY), "The tiny recipe")


@pytest.fixture
def tiny_file(tmp_path):
    path = tmp_path / "tiny.toml"
    path.write_text(TINY)
    return path
