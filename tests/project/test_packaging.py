"""What gets installed, and what importing it costs."""

import json
import sysconfig
from pathlib import Path

import pytest

from tests.project.wheels import FOLDERS, ROOT, copy_sources, install, run_python

REPORT_IMPORTS = """
import importlib.util, json, sys
import agents, training, gymnasium, salvo_gym

assert agents.OWNER == training.OWNER == "the user"
assert "Salvo-v0" in gymnasium.registry
names = ["salvo_gym", "salvo_gym.agents", "salvo_gym.checkpoints", "salvo_gym.training"]
origins = [importlib.util.find_spec(name).origin for name in names]
print(json.dumps({"origins": origins, "modules": list(sys.modules)}))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel built from a clean copy of the sources."""
    return install(
        copy_sources(tmp_path_factory.mktemp("sources")), tmp_path_factory.mktemp("site")
    )


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_under_one_name(installed):
    expected = {path for path in files_under(ROOT / "salvo_gym") if path.parts[0] not in FOLDERS}
    expected |= {name / path for name in FOLDERS for path in files_under(ROOT / name)}
    assert files_under(installed / "salvo_gym") == expected
    assert {path.name for path in installed.iterdir() if not path.suffix} == {"bin", "salvo_gym"}


def test_it_imports_lightly_beside_a_users_own_agents_and_training(installed, tmp_path):
    for name in ("agents", "training"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text('OWNER = "the user"')
    report = json.loads(run_python("-c", REPORT_IMPORTS, cwd=tmp_path, PYTHONPATH=str(installed)))
    assert all(origin.startswith(str(installed)) for origin in report["origins"])
    assert not {"torch", "pygame", "pettingzoo", "matplotlib"} & set(report["modules"])


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--editable"]], ids=["wheel", "editable"])
def test_a_clone_without_symlinks_plays_the_shipped_agents(tmp_path_factory, options):
    clone, site = copy_sources(tmp_path_factory.mktemp("clone")), tmp_path_factory.mktemp("site")
    for name in FOLDERS:
        link = clone / "salvo_gym" / name
        link.unlink()
        link.write_text(f"../{name}")  # As Git does with core.symlinks=false.
    install(clone, site, *options)
    # Without `site`'s usual set-up, so that the checkout's own installation can't stand in.
    program = (
        f"import site, sys; site.addsitedir('.'); sys.path += [{sysconfig.get_path('purelib')!r}];"
        "import salvo_gym.training;"
        "salvo_gym.make_agent('ppo-hard'); print(salvo_gym.training.__file__)"
    )
    origin = run_python("-S", "-c", program, cwd=site, PYTHONPATH="")
    assert Path(origin.strip()).is_relative_to(clone if options else site)
