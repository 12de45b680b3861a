"""The files that instructions import, and those that settings and hooks name for running."""

import os
import re
import sys
from fnmatch import fnmatchcase

from sayso.hook.facts.disk import settings_text
from sayso.hook.facts.workspace import Workspace

_IMPORT = r"(?:^|\s)@([\w./~-]+)"
_VALUE = r"""["']?\s*[:=]\s*(\[[^\]]*\]|"(?:\\.|[^"\\])*"|.*)"""
_SETTING = rf"(?i:command|args|entry|run|instructions|plugin|notify|helper|_file){_VALUE}"
_INSTRUCTIONS = r'"instructions"\s*:\s*(\[[^\]]*\])'
_NAME_ANYWHERE = rf"(?i:filenames?){_VALUE}"
_WORD = r"[\w@+./~-]+"
_PYTHON_IMPORT = r"(?m)^\s*(?:from\s+\.*([\w.]*)\s+)?import\s+(\([^)]*\)|.*)"
_JAVASCRIPT_IMPORT = r"""(?:from|import|require)\s*\(?\s*["'](\.[^"']*)"""
_PROSE, _SETTINGS = (".md", ".mdc"), (".json", ".jsonc", ".toml", ".yml", ".yaml")
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")


class NamedFiles:
    """It follows imports, and the scripts that an agent's settings run with no card."""

    def __init__(self, workspace: Workspace, root: str, loaders: list[str]) -> None:
        self._workspace, self._root = workspace, root
        self._found: dict[str, str] = {}
        self._globs: dict[str, str] = {}
        # Git's hooks run only with a card, or where tests may, so what they run is not followed.
        self._waiting = [(each, each.lower().endswith(_SETTINGS[:3])) for each in loaders]
        for file, is_run in self._waiting:
            workspace.budget.left()
            self._read(file, is_run)

    def named_in(self, path: str) -> str | None:
        name = path.casefold()
        globbing = (file for glob, file in self._globs.items() if fnmatchcase(name, glob))
        return self._found.get(name) or next(globbing, None)

    def _read(self, file: str, is_run: bool) -> None:
        text, ending = settings_text(file), os.path.splitext(file)[1].lower()
        if not ending and (found := re.match(r"#!.*\b(python|node)", text)):
            ending = ".py" if found[1] == "python" else ".js"
        if ending in _PROSE:
            imports = [word.rstrip(".") for word in re.findall(_IMPORT, text)]
            self._add(file, imports, followed=_PROSE)
        elif ending == ".py":
            imported = [
                f"{package}.{name}".strip(".")
                for package, names in re.findall(_PYTHON_IMPORT, text)
                for name in re.findall(r"[\w.]+|\*", names)
            ]
            self._add(file, _module_files(imported), followed=(".py",))
            for name in sys.stdlib_module_names:  # a file beside the script comes before these
                for each in (f"{name}.py", f"{name}/__init__.py"):
                    self._found.setdefault(f"{os.path.dirname(file)}/{each}".casefold(), file)
        elif ending in _JAVASCRIPT:
            names = re.findall(_JAVASCRIPT_IMPORT, text)
            tails = ("", *_JAVASCRIPT, "/index.js", "/index.ts")
            self._add(file, [name + tail for name in names for tail in tails], followed=_JAVASCRIPT)
        elif ending in _SETTINGS:
            self._add_globs(file, text)
            self._add_commands(file, " ".join(re.findall(_SETTING, text)), is_run)
        else:
            self._add_commands(file, text, is_run)

    def _add_commands(self, file: str, text: str, is_run: bool) -> None:
        words = re.findall(_WORD, re.sub(r"(?m)^\s*#.*", "", text).replace("$HOME", "~"))
        paths = [word for word in words if "." in word or "/" in word]
        if is_run:
            paths += _module_files(re.findall(r"""-m["',\s]+([\w.]+)""", text))
            self._add(file, [e for word in words for e in self._workspace.recipes.get(word, ())])
        self._add(file, paths, followed=("", ".py", ".sh", ".bash", *_JAVASCRIPT) if is_run else ())

    def _add_globs(self, file: str, text: str) -> None:
        for name in re.findall(_WORD, " ".join(re.findall(_NAME_ANYWHERE, text))):
            self._globs[f"*/{name}".casefold()] = file
        for glob in re.findall(r"[\w./*-]+", " ".join(re.findall(_INSTRUCTIONS, text))):
            if "*" in glob:
                self._globs["*/" + glob.replace("**/", "*").removeprefix("./").casefold()] = file

    def _add(self, file: str, words: list[str], followed: tuple[str, ...] = ()) -> None:
        for word in dict.fromkeys(words):
            self._workspace.budget.left()
            for named in _readings(word, os.path.dirname(file), self._root):
                is_followed = os.path.splitext(named)[1].lower() in followed and _is_text(named)
                if is_followed and (named, True) not in self._waiting:
                    self._waiting.append((named, True))
                self._found.setdefault(named.casefold(), file)


def _is_text(path: str) -> bool:
    """With no ending, only a script counts."""
    return os.path.isfile(path) and (
        bool(os.path.splitext(path)[1]) or settings_text(path)[:2] == "#!"
    )


def _module_files(modules: list[str]) -> list[str]:
    """Each package on the way to a module is run too."""
    steps = ("/".join(e.split(".")[: n + 1]) for e in modules for n in range(e.count(".") + 1))
    return [step + tail for step in steps for tail in (".py", "/__init__.py", "/__main__.py")]


def _readings(word: str, folder: str, root: str) -> set[str]:
    # The last is for `$PROJECT_DIR/x` and `$(git rev-parse --show-toplevel)/x`.
    below = re.sub(r"^[A-Z_]*/", "", word)
    word = os.path.expanduser(word)
    paths = {os.path.join(folder, word), os.path.join(root, word), os.path.join(root, below)}
    return {
        os.path.realpath(each) if os.path.exists(each) else os.path.normpath(each) for each in paths
    }
