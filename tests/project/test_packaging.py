"""What gets installed, and what importing it costs."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

FOLDERS = ("agents", "checkpoints", "training")
REPORT_IMPORTS = """
import importlib.util, json, sys
import agents, training, gymnasium, salvo_gym

assert agents.OWNER == training.OWNER == "the user"
assert "Salvo-v0" in gymnasium.registry
names = ["salvo_gym", "salvo_gym.agents", "salvo_gym.checkpoints", "salvo_gym.training"]
origins = [importlib.util.find_spec(name).origin for name in names]
print(json.dumps({"origins": origins, "modules": list(sys.modules)}))
"""


def run_python(*arguments, cwd, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(pytestconfig, tmp_path_factory):
    """A wheel built from a clean copy of the sources, unpacked."""
    sources, site = tmp_path_factory.mktemp("sources"), tmp_path_factory.mktemp("site")
    for name in ("salvo_gym", *FOLDERS):
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(pytestconfig.rootpath / name, sources / name, symlinks=True, ignore=caches)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(pytestconfig.rootpath / name, sources)
    run_python("-m", "build", "--wheel", "--no-isolation", cwd=sources)
    with zipfile.ZipFile(next(sources.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_under_one_name(installed, pytestconfig):
    root = pytestconfig.rootpath
    expected = {path for path in files_under(root / "salvo_gym") if path.parts[0] not in FOLDERS}
    expected |= {name / path for name in FOLDERS for path in files_under(root / name)}
    assert files_under(installed / "salvo_gym") == expected
    assert [path.name for path in installed.iterdir() if not path.suffix] == ["salvo_gym"]


def test_it_imports_lightly_beside_a_users_own_agents_and_training(installed, tmp_path):
    for name in ("agents", "training"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text('OWNER = "the user"')
    report = json.loads(run_python("-c", REPORT_IMPORTS, cwd=tmp_path, PYTHONPATH=str(installed)))
    assert all(origin.startswith(str(installed)) for origin in report["origins"])
    assert not {"torch", "pygame", "pettingzoo", "matplotlib"} & set(report["modules"])
