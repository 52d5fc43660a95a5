import csv
import json
import shutil
import tracemalloc

import matplotlib
import numpy as np
import pytest
from scipy import stats

from salvo_gym.arena import compare, evaluate, read_records
from salvo_gym.arena.entrants.methods import runs_of
from salvo_gym.arena.report.plots import plot_gaps, plot_scores
from salvo_gym.arena.statistics.curves import GAPS, SCORES, Curve, curve_of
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


@pytest.mark.parametrize("change", [{"opponents": {"easy": 2}}, {"start": "ppo-hard"}])
def test_runs_that_differ_in_more_than_the_seed_never_pass_for_seeds(seeds, change):
    assert compare([f"{seeds}/*"], games=1).notes == ()
    change_recipe(seeds / "seed-2", **change)
    difference = f"seed-1 and seed-2 differ in {next(iter(change))!r}"
    with pytest.raises(ValueError, match=difference):
        compare([seeds, "easy"])
    for method in (f"{seeds}/*", f"{seeds}/*/best", sorted(seeds.iterdir())):
        comparison = compare({"all": method}, games=1)
        assert len(comparison.runs["all"]) == 2
        assert f"all are not seeds of one method: {difference}" in str(comparison)
        assert difference in comparison.to_json()["notes"][0]


def test_stages_are_seeds_only_if_the_stages_that_they_start_from_are(tmp_path):
    for seed in (1, 2):
        for stage, start in (("first", None), ("last", f"moved/seed-{seed}/first/best")):
            shutil.copytree(SAMPLES / "run-1", run := tmp_path / f"seed-{seed}" / stage)
            change_recipe(run, seed=seed, start=start)
    assert compare([f"{tmp_path}/*/last"], games=1).notes == ()
    change_recipe(tmp_path / "seed-2/first", opponents={"easy": 2})
    assert "differ in 'start'" in compare([f"{tmp_path}/*/last"], games=1).notes[0]


def write_log(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "progress.csv").write_bytes(text.encode())
    return folder


def test_curves_need_only_logs_and_replace_nothing_unasked(salvo, tmp_path, monkeypatch):
    for seed in (1, 2):
        write_log(tmp_path / f"own/seed-{seed}", f"games,gap\n10,{4 * seed}\n50,\n100,{seed}\n")
    write_log(tmp_path / "lone", "games,gap\n10,3\n100,2\n")
    monkeypatch.setitem(matplotlib.rcParams, "font.family", "DejaVu Sans")  # It has no Chinese.
    words = ["compare", "own", "lone", "--name", "模型", "--name", "b", "--curves", "gap.png"]
    status, _, errors = salvo(*words)
    assert (status, errors.count("\n"), "The font lacks" in errors) == (0, 1, True)
    assert (tmp_path / "gap.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in salvo(*words)[2]

    figures = []
    monkeypatch.setattr("salvo_gym.arena.report.plots.save", lambda drawn, _: figures.append(drawn))
    assert salvo(*words, "--overwrite")[0] == 0
    [panel], [legend] = figures[0].axes, figures[0].legends
    assert [text.get_text() for text in legend.get_texts()] == [
        "模型 (2 runs, with their range)",
        "b",
    ]
    assert panel.lines[2].get_xydata().tolist() == [[10, 6], [100, 1.5]]
    corners = set(map(tuple, panel.collections[0].get_paths()[0].vertices))
    assert corners == {(10, 4), (10, 8), (100, 1), (100, 2)}


def test_curves_come_with_a_table_of_the_final_gaps(salvo, tmp_path, monkeypatch):
    for seed, gap in enumerate([0.2, 0.5, 0.8]):
        log = f"games,cpu_seconds,gap\n0,0,3\n50,1.125,0.1\n{100 + seed},{2 * seed + 2},{gap}\n"
        write_log(tmp_path / f"own/seed-{seed}", log)
    write_log(tmp_path / "=lone", "games,gap\n10,3\n100,2\n")
    figures = []
    monkeypatch.setattr("salvo_gym.arena.report.plots.save", lambda drawn, _: figures.append(drawn))
    words = "own =lone --curves a.png --report paper --rules 3x4 --option rows=2 --option fleet=4"
    status, output, _ = salvo("compare", *words.split(), "--json")

    document = json.loads((tmp_path / "paper/gaps.json").read_text())
    assert (status, json.loads(output)) == (0, document)
    own, lone = document["methods"]
    figures_of_own = [own[key] for key in ("mean", "sd", "lowest", "games", "cpu_seconds")]
    assert figures_of_own == pytest.approx([0.5, 0.3, 0.2, 101, 4])
    assert (lone["mean"], lone["sd"], lone["cpu_seconds"]) == (2, None, None)
    row = "| own | 3 | 0.500 | 0.300 | 0.200 to 0.800 | 101 | 4 |"
    assert row in (tmp_path / "paper/gaps.md").read_text()
    assert "own & 3 & 0.500 & 0.300" in (tmp_path / "paper/gaps.tex").read_text()
    assert (tmp_path / "paper/gaps.csv").read_text().endswith("'=lone,1,2.0,,2.0,2.0,100.0,\n")

    # Random shots take 4 * 9 / 5 turns to hit a row of 2x4. The best seeker misses half the time.
    assert document["uniform_gap"] == pytest.approx(7.2 - 4.5, abs=1e-4)
    by_games, by_time = figures[0].axes
    assert by_time.lines[0].get_xdata().tolist() == [0, 1.125, 2]
    assert by_games.lines[-1].get_ydata()[0] == document["uniform_gap"]


@pytest.mark.parametrize(
    ("gaps", "scale"),
    [([3, 2], "linear"), ([3, 0.1], "log"), ([3, 0.1, 0], "symlog"), ([3, 0.1, -1], "linear")],
)
def test_the_scale_shows_every_gap(gaps, scale):
    [panel] = plot_gaps({"a": [Curve(list(range(len(gaps))), gaps)]}).axes
    low, high = panel.get_ylim()
    assert (panel.get_yscale(), low <= min(gaps), high >= max(gaps)) == (scale, True, True)


def test_a_report_has_the_gaps_that_runs_logged(seeds, tmp_path):
    write_log(seeds / "seed-1", "games,gap\n10,3\n100,2\n")
    compare([seeds], games=1, report=tmp_path / "paper")
    assert {path.stem for path in tmp_path.glob("paper/*.png")} == {"curves", "gap"}


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_log_is_read_as_people_save_it(tmp_path, delimiter):
    text = "\ufeff\r\n Gap ,steps,GAMES\r\n0.5,1,2e2\r\n\r\n,2,250\r\nnan,3,260\r\n1.5,4,100,\r\n"
    write_log(tmp_path, text.replace(",", delimiter))
    assert curve_of(tmp_path, GAPS) == ([100, 200], [1.5, 0.5])


@pytest.mark.parametrize(
    "text",
    [
        "games;gap\n100;2,5\n2,00E+03;0,410\n",
        "games\tgap\n100,0\t2,5\n2000\t,41\n",
        'games,gap\n100,"2,5"\n2000,"0,41"\n',
    ],
)
def test_decimal_commas_give_what_points_give(tmp_path, text):
    assert curve_of(write_log(tmp_path, text), GAPS) == ([100, 2000], [2.5, 0.41])


@pytest.mark.parametrize(
    ("log", "arguments", "message"),
    [
        ("games,gap\n1,\n", "a.png", "no gaps to draw"),
        ("steps,gap\n1,2\n", "a.png", "one column called games"),
        ("games,gap\n1,2\n2,low\n", "a.png", "line 3"),
        ("games,gap\n1,000,2\n", "a.png", "more cells than the header"),
        ("games;gap\n1.000;2,5\n", "a.png", "separator of thousands"),
        ("games\tgap\n1,000\t2.5\n", "a.png", "separator of thousands"),
        ("games,gap\n1,2\n", "a.csv", "must end in .png"),
        ("games,gap\n1,2\n", "a.png --out a.xlsx", "must end in .json"),
        ("games,gap\n1,2\n", "a.png --out own/progress.csv --overwrite", "two purposes"),
        ("games,gap\n1,2\n", "a.png --rules salvo", "up to 20 cells"),
        ("games,gap\n1,2\n", "a.png hard", "hard has no gaps"),
        ("games,gap\n1,2\n", "a.png --games 1000", "can't take --games"),
    ],
)
def test_curves_that_cannot_be_drawn_are_refused(salvo, tmp_path, log, arguments, message):
    own = write_log(tmp_path / "own", log)
    status, _, errors = salvo("compare", "own", "--curves", *arguments.split())
    assert (status, message in errors, list(tmp_path.iterdir())) == (2, True, [own])


def test_a_quoted_pattern_may_start_at_the_home_folder(seeds, monkeypatch):
    monkeypatch.setenv("HOME", str(seeds.parent))
    assert runs_of("~/mine/*") == [str(seeds / "seed-1"), str(seeds / "seed-2")]


def test_a_leagues_curve_runs_through_its_rounds(tmp_path):
    for number in (1, 2, 10):
        (folder := tmp_path / f"round-{number}").mkdir()
        (folder / "progress.csv").write_text(f"steps,validation\n5,\n10,{number}\n")
    assert curve_of(tmp_path, SCORES) == ([10, 20, 30], [1, 2, 10])


def test_a_band_spans_the_steps_that_all_runs_reached():
    figure = plot_scores({"_$a$": [Curve([0, 10], [0, 1]), Curve([0, 5, 20], [0.2, 0.7, 0.7])]})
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


def test_a_game_takes_a_few_bytes_with_its_row_of_csv(tmp_path):
    def peak(games):
        tracemalloc.start()
        compare(["hard", "easy"], rules="mini", games=games, out=tmp_path / f"{games}.csv")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(6000) - peak(1000) < 16 * 2 * 5000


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
