"""Installing the project somewhere else, as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ("agents", "checkpoints", "training")


def run_python(*arguments, cwd, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_sources(folder):
    for name in ("salvo_gym", *FOLDERS):
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=caches)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def install(sources, site, *options):
    """With pip, into a folder, and with the dependencies that are here already."""
    offline = "--no-deps", "--no-build-isolation", "--no-index", "--no-compile"
    run_python("-m", "pip", "install", *offline, "--target", site, *options, sources, cwd=site)
    return site
