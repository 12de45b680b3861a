"""The root-owned files that make up the elevation helper."""

import importlib.util
import json
import re
from pathlib import Path

from sayso_adapters.linux.identity import group_of
from sayso_config.errors import ConfigError
from sayso_gate.permission import ELEVATE

LAUNCHER = Path("/usr/local/libexec/sayso/elevate")
CODE = LAUNCHER.with_name("sayso")
CONFIG = Path("/etc/sayso/elevate.toml")
COPIES = Path("/var/lib/sayso-elevate")
SUDOERS = Path("/etc/sudoers.d/sayso")

# Isolated and without site-packages, so that only the standard library and CODE are loaded.
_LAUNCHER = """\
#!{python} -ISB
import sys

sys.path.insert(0, "{folder}")
from sayso.elevation.helper import main

sys.exit(main())
"""

# The "" allows no arguments. Add no setting or tag that sudo-rs lacks: it would reject the file.
_SUDOERS = f"""\
Defaults!{LAUNCHER} env_reset
%{group_of(ELEVATE)} ALL=(root) NOPASSWD:NOSETENV: {LAUNCHER} ""
"""


def helper_files(python: Path, socket: Path, service_user: str) -> list[tuple[Path, bytes, int]]:
    """Each path, content and mode. Sudoers comes last, so it never allows half a helper."""
    python = python.resolve()  # A virtualenv's link, and its pyvenv.cfg, may be anyone's.
    if re.search(r"\s", str(python)):
        raise ConfigError(
            f"A #! line cannot name {python}. Use a Python with no space in its path."
        )
    settings = {"socket": str(socket), "service_user": service_user}
    config = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items())
    source = _source()
    modules = sorted([*source.glob("*.py"), *source.glob("elevation/*.py")])
    return [
        *((CODE / path.relative_to(source), path.read_bytes(), 0o644) for path in modules),
        (LAUNCHER, _LAUNCHER.format(python=python, folder=CODE.parent).encode(), 0o755),
        (CONFIG, config.encode(), 0o644),
        (SUDOERS, _SUDOERS.encode(), 0o440),
    ]


def _source() -> Path:
    spec = importlib.util.find_spec("sayso")
    if spec is None or spec.origin is None:
        raise ConfigError("The `sayso` package is missing from this Python. Install sayso again.")
    return Path(spec.origin).parent
