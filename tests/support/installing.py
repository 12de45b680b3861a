"""Installs as a user makes them: with pip, into a virtualenv away from the checkout."""

import subprocess
import sys
from pathlib import Path

from tests.support.process import clean_env

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "3f1332a0d4921a619d88e66099e75e0847e16d72"


def pip(*args):
    argv = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, args)]
    return subprocess.run(
        argv, env=clean_env(), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def install(folder, source, *options):
    """Into the folder's virtualenv, over whatever is there. Returns its programs' folder."""
    venv = folder / "venv"
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip("--python", venv / "bin/python", "install", "--no-compile", *options, source)
    return venv / "bin"


def wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


def first_release(folder):
    """A checkout that `git pull` brings up to this one's last commit."""
    checkout = folder / "checkout"
    subprocess.run(["git", "clone", "--quiet", ROOT, checkout], check=True)
    subprocess.run(["git", "-C", checkout, "reset", "--quiet", "--hard", FIRST_RELEASE], check=True)
    return checkout
