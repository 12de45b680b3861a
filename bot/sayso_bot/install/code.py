"""The service's own copy of sayso: a virtualenv of root's, made from the hashed requirements."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from sayso_adapters.linux.code_guard import PACKAGES, own_code, package_folder, require_guarded
from sayso_bot.install.steps import Do, Step, delete
from sayso_config.errors import ConfigError

PREFIX = Path("/opt/sayso")
# A copy of the requirements, once they are all in. It also shows that sayso made the folder.
INSTALLED = PREFIX / "requirements.txt"
LINKS = [Path("/usr/local/bin/sayso"), Path("/usr/local/bin/saysod")]

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_PYTHONS = [
    Path(folder, f"python3{version}")
    for folder in ("/usr/bin", "/usr/local/bin")
    for version in ("", ".14", ".13", ".12", ".11")
]
_DESCRIBE = "import os, sys; sys.version_info < (3, 11) or print(os.path.dirname(os.__file__))"
_WHEEL = "Wheel-Version: 1.0\nGenerator: saysod\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@dataclass(frozen=True, slots=True)
class Code:
    """What the service will run, and what is still to do for that."""

    programs: Path
    python: Path  # the interpreter itself, outside any virtualenv
    trees: list[Path]
    steps: list[Step]


def own_programs() -> Path:
    folder = Path(sysconfig.get_path("scripts"))
    if not (folder / "saysod").exists():
        raise ConfigError(f"There is no {folder}/saysod. Install sayso into a virtualenv.")
    return folder


def running() -> Code:
    trees = own_code()
    require_guarded(trees)
    return Code(own_programs(), Path(sys.executable).resolve(), trees, [])


def planned(chosen: Path | None) -> Code:
    if PREFIX.exists():
        if any(PREFIX.iterdir()) and not (INSTALLED.exists() or (PREFIX / "pyvenv.cfg").exists()):
            raise ConfigError(f"{PREFIX} exists, and is not a virtualenv. Move it away first.")
        require_guarded([PREFIX])
    python = _python_in_use()
    is_made = python is not None and (chosen is None or chosen.resolve() == python)
    if not is_made and Path(sys.prefix).resolve() == PREFIX.resolve():
        raise ConfigError(
            f"{PREFIX} has to be made anew, and this saysod runs from there. Run this with "
            "another copy of saysod, such as the one that pipx installs."
        )
    python = _system_python(python if is_made else chosen)
    return Code(PREFIX / "bin", python, [PREFIX, python], list(_steps(python, is_made)))


def _python_in_use() -> Path | None:
    """None if the virtualenv is half made, or an upgrade of the system has taken its Python."""
    try:
        _run(PREFIX / "bin/python", "-I", "-c", "import pip")
    except (ConfigError, OSError):
        return None
    return (PREFIX / "bin/python").resolve() if (PREFIX / "bin/pip").exists() else None


def _steps(python: Path, is_made: bool) -> Iterator[Step]:
    if not is_made:
        yield Do(f"make a virtualenv in {PREFIX}, with {python}", partial(_make, python))
    if not (is_made and _holds(INSTALLED, _REQUIREMENTS.read_bytes())):
        yield Do(f"install the pinned libraries into {PREFIX}, checking each hash", _add_libraries)
    own = dict(_own_files())
    libraries = next(PREFIX.glob("lib/python*/site-packages"), PREFIX)
    has_programs = all((PREFIX / "bin" / link.name).exists() for link in LINKS)
    if not (is_made and has_programs and all(_holds(libraries / name, own[name]) for name in own)):
        version = distribution("sayso").version
        yield Do(f"copy this sayso, {version}, into {PREFIX}", partial(_add_sayso, own))
    for link in LINKS:
        target = PREFIX / "bin" / link.name
        if not os.path.lexists(link):
            yield Do(f"link {link} to {target}", partial(link.symlink_to, target))


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _system_python(chosen: Path | None) -> Path:
    for path in filter(Path.exists, [chosen] if chosen else _PYTHONS):
        python = path.resolve()
        require_guarded([python])
        if stdlib := _run(python, "-I", "-c", _DESCRIBE).strip():
            require_guarded([Path(stdlib)])
            return python
    raise ConfigError(
        f"There is no Python 3.11 or later at {chosen}."
        if chosen
        else "The system has no Python 3.11 or later. Install one, or name it with --python."
    )


def _make(python: Path) -> None:
    PREFIX.mkdir(exist_ok=True)
    PREFIX.chmod(0o755)
    _note_installed(b"")
    _empty()
    _run(python, "-I", "-m", "venv", PREFIX)


def remove() -> None:
    """The note goes last, so that a later run still knows what is left for sayso's own."""
    _empty()
    INSTALLED.unlink()
    PREFIX.rmdir()


def _empty() -> None:
    for path in set(PREFIX.iterdir()) - {INSTALLED}:
        delete(path)


def _add_libraries() -> None:
    _note_installed(b"")
    # The list is complete. Without --no-deps, an old pip looks up a package with extras afresh.
    # A source package would fetch build tools that no hash covers.
    _pip("--require-hashes", "--only-binary", ":all:", "--requirement", _REQUIREMENTS)
    _note_installed(_REQUIREMENTS.read_bytes())
    require_guarded([PREFIX])


def _note_installed(requirements: bytes) -> None:
    INSTALLED.write_bytes(requirements)
    INSTALLED.chmod(0o644)


def _own_files() -> Iterator[tuple[str, bytes]]:
    for name in PACKAGES:
        folder = package_folder(name)
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                yield str(path.relative_to(folder.parent)), path.read_bytes()


def _add_sayso(own: dict[str, bytes]) -> None:
    """It goes by way of a wheel, since the wheel or the checkout that it came from may be gone."""
    package = distribution("sayso")
    name = f"sayso-{package.version}"
    about = {each: package.read_text(each) or "" for each in ("METADATA", "entry_points.txt")}
    about["WHEEL"] = _WHEEL
    content = own | {f"{name}.dist-info/{each}": text.encode() for each, text in about.items()}
    record = f"{name}.dist-info/RECORD"
    content[record] = "".join(f"{path},,\n" for path in (*content, record)).encode()
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, f"{name}-py3-none-any.whl")
        with zipfile.ZipFile(wheel, "w") as archive:
            for path, data in content.items():
                archive.writestr(path, data)
        _pip("--no-index", wheel)
    require_guarded([PREFIX])


def _pip(*arguments: str | Path) -> None:
    install = ("-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    _run(PREFIX / "bin/python", *install, "--no-deps", "--force-reinstall", *arguments)


def _run(*argv: str | Path) -> str:
    done = subprocess.run(
        argv, cwd="/", umask=0o022, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[-2000:]
        raise ConfigError(f"`{' '.join(map(str, argv))}` failed:\n{said}")
    return done.stdout
