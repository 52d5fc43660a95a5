"""Results that users pickled with an earlier release."""

import pickle

from salvo_gym.arena import compare, run_tournament
from tests.arena.damage import SAMPLES


def test_they_open_and_equal_the_same_results_today(tmp_path):
    comparison, tournament = pickle.loads((SAMPLES / "results.pickle").read_bytes())
    options = {"rules": "mini", "games": 3, "seed": 1}
    today = compare(["easy", "hard"], **options)
    assert (comparison.runs, str(comparison)) == (today.runs, str(today))
    assert tournament == run_tournament(["easy", "hard"], tmp_path, **options)
