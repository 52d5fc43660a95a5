"""The tutorial runs from a wheel, outside the checkout, with its budgets cut."""

import pytest

from tests.project.wheels import ROOT, copy_sources, install

pytestmark = pytest.mark.slow

BRIEF_RECIPE = """
format = 2
opponents = { hard = 1 }
ppo = { steps = 10_000 }
validation = { games = 20 }
"""
CUTS = 'RECIPE, GAMES, EXPLOIT_MINUTES = "brief.toml", 300, 0.1'


def test_the_tutorial(tmp_path_factory, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    site = install(copy_sources(tmp_path_factory.mktemp("clone")), tmp_path_factory.mktemp("site"))
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    (tmp_path / "brief.toml").write_text(BRIEF_RECIPE)
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", as_version=4)
    (settings,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    settings.source += f"\n{CUTS}\nimport salvo_gym\nprint(salvo_gym.__file__)"

    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    pictures = [kind for each in outputs for kind in each.get("data", {}) if "image" in kind]
    for words in (str(site), "Hottest", "A response to runs/tutorial"):
        assert words in printed
    assert {"image/png", "image/gif"} <= set(pictures)
