"""Finds the user's own programs, and what they need in order to run, less their credentials."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sayso_adapters.linux import mounts

# Each version manager's variable, and its usual folder under the home. A project's own virtual
# environment links into these, and such a link must not decide what is shown.
_MANAGERS = {
    "ASDF_DATA_DIR": ".asdf",
    "FNM_DIR": ".local/share/fnm",
    "MISE_DATA_DIR": ".local/share/mise",
    "NVM_DIR": ".nvm",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "SDKMAN_DIR": ".sdkman",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "VOLTA_HOME": ".volta",
    "GOROOT": None,
    "JAVA_HOME": None,
}
# Beside `bin`, one of these marks a folder that holds nothing but an installation.
_MARKERS = ("pyvenv.cfg", "conda-meta", "go.env", "jmods", "Cellar", "codex-package.json")
_CODE = ("lib", "lib64", "libexec", "include")
_CREDENTIAL_FILE = re.compile(
    r"\.?(npmrc|yarnrc(\.yml)?|netrc|pypirc|condarc|gemrc|(git-)?credentials(\.toml|\.json)?)"
    r"|\.env(\..+)?|pip\.conf|uv\.toml|auth\.(json|toml)|settings\.xml|id_(rsa|ecdsa|ed25519)"
)
_PRIVATE_FOLDERS = (".git", ".ssh")
# Settings lie near the top of an installation, and these folders hold its many thousand files.
_DEEPEST = 5
_BULK = frozenset({*_CODE, "node_modules", "pkgs", "share", "src", "test", "store", "Cellar"})
_WINDOWS = re.compile(r"/mnt/[a-z]/")  # under WSL
_MOST_LINKS = 40


class Toolchains:
    """Everything keeps its own path inside, since scripts and links name it."""

    def __init__(self, home: Path, workdir: Path, is_off_limits: Callable[[Path], bool]) -> None:
        """`is_off_limits` is true of what sayso keeps private, or an agent could have written."""
        self._home, self._is_off_limits = home, is_off_limits
        self._too_wide = {home, *home.parents, *workdir.parents}
        self._shown: set[Path] = set()
        self._searched: set[Path] = set()
        self._links: dict[Path, Path] = {}
        self.environment: dict[str, str] = {}

    def add_users(self, variables: Mapping[str, str]) -> None:
        for name, usual in _MANAGERS.items():
            folder = variables.get(name) or (usual and self._home / usual)
            if folder and self.add(Path(folder)):
                self.environment[name] = str(folder)
        self.add(self._home / ".tool-versions")
        for entry in variables.get("PATH", "").split(":"):
            if not _WINDOWS.match(entry) and (folder := self._resolve(Path(entry))):
                self._add_programs_in(folder)
        if self._home / ".local/lib" in self._shown:
            self.environment["PYTHONUSERBASE"] = str(self._home / ".local")

    def add(self, path: Path) -> Path | None:
        """Returns where it really is, if it will be there inside."""
        found = self._resolve(path)
        if found is None or found in self._too_wide or mounts.is_system(found):
            return None
        if not mounts.is_always_shown(found):
            self._shown.add(found)
        return found

    def add_program(self, path: Path) -> None:
        program = self._resolve(path)
        if not (program and program.is_file() and os.access(program, os.X_OK)):
            return
        if packages := [each for each in program.parents if each.name == "node_modules"]:
            self.add(packages[-1])
        elif program.is_relative_to("/nix/store"):
            self.add(Path("/nix/store"))
        elif program.parent.name == "bin":
            self._add_programs_in(program.parent)
        else:
            self.add(program)

    def add_interpreter(self, script: Path) -> None:
        if found := self._resolve(script):
            with suppress(OSError), found.open("rb") as file:
                if named := re.match(rb"#! *(/[^\s\0]+)", file.read(256)):
                    self.add_program(Path(os.fsdecode(named[1])))

    def shown(self) -> list[Path]:
        return sorted(path for path in self._shown if self._shown.isdisjoint(path.parents))

    def links(self) -> dict[Path, Path]:
        """Those on the way to what is shown, which no mount brings with it."""
        return {
            link: target
            for link, target in self._links.items()
            if self._shown.isdisjoint(link.parents) and not mounts.is_always_shown(link)
        }

    def credentials(self) -> list[Path]:
        return [found for path in self.shown() for found in _credentials_in(path, _DEEPEST)]

    def _add_programs_in(self, folder: Path) -> None:
        if folder in self._searched or not folder.is_dir() or mounts.is_always_shown(folder):
            return
        self._searched.add(folder)
        if not self.add(folder):
            return
        prefix = folder.parent
        if folder.name == "bin" and prefix != self._home:
            is_whole = any(os.path.lexists(prefix / name) for name in _MARKERS)
            for part in [prefix] if is_whole else [prefix / name for name in _CODE]:
                self.add(part)
        with suppress(PermissionError):
            for link in filter(Path.is_symlink, folder.iterdir()):
                self.add_program(link)

    def _resolve(self, path: Path) -> Path | None:
        """Follows links by hand, to check each one and to make it again inside."""
        reached, rest, links = Path("/"), list(path.parts), {}
        for _ in range(_MOST_LINKS):
            while rest and not os.path.islink(step := reached / rest[0]):  # noqa: PTH114
                reached, rest = Path(os.path.normpath(step)), rest[1:]
            if not path.is_absolute() or self._is_off_limits(reached):
                return None
            if not rest:
                break
            links[step] = step.readlink()
            rest[:1] = links[step].parts
        if rest or not (os.path.isdir(reached) or os.path.isfile(reached)):  # noqa: PTH112, PTH113
            return None
        self._links |= links
        return reached


def _credentials_in(folder: Path | str, depth: int) -> Iterator[Path]:
    """Sockets too, which work on a read-only mount."""
    with suppress(NotADirectoryError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                continue
            if entry.is_file():
                if _CREDENTIAL_FILE.fullmatch(entry.name) and entry.stat().st_size:
                    yield Path(entry.path)
            elif entry.name in _PRIVATE_FOLDERS or not entry.is_dir():
                yield Path(entry.path)
            elif depth > 1 and entry.name not in _BULK:
                yield from _credentials_in(entry.path, depth - 1)
