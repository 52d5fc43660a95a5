"""The examples and the manual's Python blocks run, with their budgets cut to almost nothing."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The bot needs an arena to start it, and the language model a server. Each has its own tests.
PROGRAMS = ("bot.py", "language_model.py")
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*.py")) if path.name not in PROGRAMS]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if PYTHON_BLOCK.search(page.read_text("utf-8"))
]

BUDGETS = {
    "games": 2,
    "n_envs": 2,
    "n_eval_episodes": 2,
    "num_envs": 2,
    "total_timesteps": 8,
    "GAMES": 2,
    "UPDATES": 100,
}
PPO_BUDGETS = {"n_steps": 4, "batch_size": 4, "n_epochs": 1}


class CutBudgets(ast.NodeTransformer):
    """Lets an example show the budget that a reader should use."""

    def visit_Call(self, call):
        self.generic_visit(call)
        name = ast.unparse(call.func)
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        cuts = {key: BUDGETS[key] for key in keywords if key in BUDGETS}
        if name in ("PPO", "MaskablePPO", "RecurrentPPO"):
            cuts |= PPO_BUDGETS
        if name.endswith(".learn") and call.args:
            call.args[0] = ast.Constant(BUDGETS["total_timesteps"])
        keywords |= {key: ast.Constant(value) for key, value in cuts.items()}
        call.keywords = [ast.keyword(key, value) for key, value in keywords.items()]
        return call

    def visit_Assign(self, assignment):
        name = ast.unparse(assignment.targets[0])
        if name in BUDGETS and isinstance(assignment.value, ast.Constant):
            assignment.value = ast.Constant(BUDGETS[name])
        return self.generic_visit(assignment)


def run_cheaply(source, path):
    tree = ast.fix_missing_locations(CutBudgets().visit(ast.parse(source)))
    exec(compile(tree, path, "exec"), {"__name__": "__main__"})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_reports_a_result_and_heeds_the_masks(path, capsys, recwarn):
    run_cheaply(path.read_text("utf-8"), path)
    assert capsys.readouterr().out
    wasted_a_shot = any("illegal action" in str(warning.message) for warning in recwarn)
    assert wasted_a_shot == (path.name in ("plain_ppo.py", "recurrent_ppo.py"))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem == "libraries")) for page in PAGES],
    ids=lambda page: page.name,
)
def test_the_blocks_of_a_page_run_in_order_and_heed_the_masks(page, recwarn):
    run_cheaply("\n".join(PYTHON_BLOCK.findall(page.read_text("utf-8"))), page)
    assert not any("illegal action" in str(warning.message) for warning in recwarn)
