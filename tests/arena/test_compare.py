import csv
import json
import shutil
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from salvo_gym.arena import compare, evaluate, read_records
from salvo_gym.arena.methods import Curve, curve_of, runs_of
from salvo_gym.arena.report.curves import plot_curves
from tests.arena.damage import SAMPLES
from tests.arena.players import Learner

AWKWARD = r"=1+1 | a_b & 5% $x$ \input{z} <b>"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def seeds(tmp_path):
    for seed in (1, 2):
        shutil.copytree(SAMPLES / "run-1", run := tmp_path / f"mine/seed-{seed}")
        change_recipe(run, seed=seed)
    return tmp_path / "mine"


def change_recipe(run, **changes):
    config = json.loads((run / "run.json").read_text())
    config["recipe"] |= changes
    (run / "run.json").write_text(json.dumps(config))


def test_each_run_plays_as_it_is_evaluated_and_differences_are_paired(tmp_path):
    options = {"solo": True, "rules": "mini", "games": 260}
    paths = {"out": tmp_path / "games.csv", "record": tmp_path / "games.jsonl"}
    comparison = compare(["hard", Learner(), "easy"], **options, **paths)
    assert comparison.runs["Learner"] == [evaluate(Learner(), **options)]
    assert comparison.runs["easy"] == [evaluate("easy", **options)]

    rows = rows_of(paths["out"])
    assert [int(row["seed"]) for row in rows] == [r.seed for r in read_records(paths["record"])]
    games = {name: [row for row in rows if row["method"] == name] for name in comparison.runs}
    for (first, second), (value, *interval) in comparison.differences.items():
        assert [row["seed"] for row in games[first]] == [row["seed"] for row in games[second]]
        turns = [[int(row["turns"]) for row in games[name]] for name in (first, second)]
        assert value == pytest.approx(np.mean(turns[0]) - np.mean(turns[1]))
        assert interval == pytest.approx(stats.ttest_rel(*turns).confidence_interval())


def test_runs_that_disagree_widen_their_methods_interval():
    methods = {"steady": ["medium", "medium"], "shaky": ["hard", "random"], "single": "medium"}
    scores = compare(methods, "medium", rules="mini", games=200).scores
    alone = evaluate("medium", "medium", rules="mini", games=200)
    assert scores["single"] == pytest.approx((alone.win_rate, *alone.win_rate_ci95))
    assert scores["steady"] == pytest.approx(scores["single"], abs=0.002)
    assert scores["shaky"].high - scores["shaky"].low > 0.8


def test_a_folder_of_runs_is_one_method_and_names_stay_text(salvo, seeds, tmp_path):
    names = ["--name", AWKWARD, "--name", "_base"]
    status, output, _ = salvo("compare", seeds, "easy", *names, "--games", 4, "--report", "paper")
    assert (status, AWKWARD in output) == (0, True)
    paper = tmp_path / "paper"
    document = json.loads((paper / "comparison.json").read_text())
    assert [(m["name"], len(m["runs"])) for m in document["methods"]] == [
        (AWKWARD, 2),
        ("_base", 1),
    ]
    assert document["rules"]["rows"] == 6
    methods = [row["method"] for row in rows_of(paper / "games.csv")]
    assert methods == 8 * [f"'{AWKWARD}"] + 4 * ["_base"]
    latex = (
        r"=1+1 \textbar{} a\_b \& 5\% \$x\$ \textbackslash{}input\{z\} \textless{}b\textgreater{}"
    )
    assert f"\n{latex} & 2 & " in (paper / "comparison.tex").read_text()
    assert (
        r"| =1+1 \| a\_b \& 5% \$x\$ \\input{z} \<b\> | 2 |"
        in (paper / "comparison.md").read_text()
    )
    assert (paper / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert salvo("compare", seeds, "easy", "--report", "paper")[0] == 2


def test_runs_of_different_recipes_are_pooled_only_by_a_pattern(seeds):
    change_recipe(seeds / "seed-2", opponents={"easy": 2})
    with pytest.raises(ValueError, match="seed-1 and seed-2 differ in 'opponents'"):
        compare([seeds, "easy"])
    assert len(compare({"all": f"{seeds}/*"}, games=1).runs["all"]) == 2


def test_a_quoted_pattern_may_start_at_the_home_folder(seeds, monkeypatch):
    monkeypatch.setenv("HOME", str(seeds.parent))
    assert runs_of("~/mine/*") == [str(seeds / "seed-1"), str(seeds / "seed-2")]


def test_a_leagues_curve_runs_through_its_rounds(tmp_path):
    for number in (1, 2, 10):
        (folder := tmp_path / f"round-{number}").mkdir()
        (folder / "progress.csv").write_text(f"steps,validation\n5,\n10,{number}\n")
    assert curve_of(tmp_path) == ([10, 20, 30], [1, 2, 10])


def test_a_band_spans_the_steps_that_all_runs_reached():
    figure = plot_curves({"_$a$": [Curve([0, 10], [0, 1]), Curve([0, 5, 20], [0.2, 0.7, 0.7])]})
    [panel], [legend] = figure.axes, figure.legends
    assert panel.lines[-1].get_xydata() == pytest.approx(np.array([[0, 0.1], [5, 0.6], [10, 0.85]]))
    top = panel.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(0.85 + 0.15 * stats.t.ppf(0.975, 1))
    assert legend.get_texts()[0].get_text().startswith("_$a$ (2 runs")


def test_a_single_game_has_no_interval_of_turns():
    comparison = compare(["easy", "hard"], solo=True, rules="mini", games=1)
    assert (
        json.loads(json.dumps(comparison.to_json(), allow_nan=False))["methods"][0]["ci95"] is None
    )
    assert "nan" not in str(comparison)


def test_memory_does_not_grow_with_the_games(tmp_path):
    def peak(games):
        tracemalloc.start()
        compare(["hard", "easy"], rules="mini", games=games, out=tmp_path / f"{games}.csv")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(6000) < 1.05 * peak(1000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("easy easy", "named twice"),
        ("easy hard --name one", "a --name of its own"),
        ("easy hard --out table.xlsx", "must end in .json"),
        ("easy hard --out a.csv --record a.csv", "two purposes"),
        ("easy hard --opponent ppo", "Name one"),
        ("easy runs/*", "Nothing matches"),
        ("easy hadr --out a.csv", "Did you mean 'hard'"),
    ],
)
def test_a_refusal_leaves_nothing(salvo, tmp_path, arguments, message):
    status, _, errors = salvo("compare", *arguments.split())
    assert (status, message in errors, list(tmp_path.iterdir())) == (2, True, [])
