import pytest

from salvo_gym import Rules
from salvo_gym.engine.rules import PRESETS


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_called_by_its_name(preset):
    assert str(Rules.of(preset)) == preset


@pytest.mark.parametrize(
    ("preset", "options", "words"),
    [
        ("mini", {"volley": 3}, "mini with volley=3"),
        ("salvo", {"sonar": 1}, "salvo with sonar=1"),
        ("salvo", {"sonar": 0, "reposition": False}, "classic"),
        ("classic", {"rows": 8, "fleet": [3, 2]}, "classic with rows=8, fleet=(3, 2)"),
    ],
)
def test_other_rules_are_the_nearest_preset_with_their_changes(preset, options, words):
    assert str(Rules.of(preset, **options)) == words
