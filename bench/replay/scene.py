"""An empty project and home in a temporary folder, with each path that the calls name."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.replay.reading import with_text
from sayso.hook.install.known import SETUPS

_PATH_FIELDS = ("file_path", "path", "notebook_path", "dir_path")
_PATCHED = re.compile(r"^\*\*\* (?:Update|Delete) File: (.+)$", re.MULTILINE)
_WORD = re.compile(r"[^\s;&|<>()'\"=`]+")
_PATH_LIKE = re.compile(r"(~/)?[\w./@-]*(/[\w.@-]*|\w\.[A-Za-z]\w{0,4})")
_CD = re.compile(r"""(?:^|[;&|(]\s*)cd\s+["']?([^\s;&|()"']+)""")


class Scene:
    def __init__(self, root):
        self.root = root
        self.home, self.project = root / "home", root / "home/projects/project"
        self.project.mkdir(parents=True)
        # The hook sees nothing of the real home.
        self.env = {"HOME": str(self.home), "TMPDIR": str(root), "PATH": os.defpath}

    def placed(self, call):
        def change(text):
            return text.replace("@PROJECT@", str(self.project)).replace("@HOME@", str(self.home))

        return replace(call, arguments=with_text(call.arguments, change), cwd=change(call.cwd))

    def furnish(self, files, calls):
        named = {
            self._resolved(cwd, text): is_folder
            for call in calls
            for cwd, text, is_folder in self._named(call)
        }
        texts = {self._resolved(self.project, name): text for name, text in files.items()}
        for path in sorted({*named, *texts} - {None}, reverse=True):  # a folder's files come first
            with suppress(OSError, ValueError):  # a word that only looked like a path
                path.parent.mkdir(parents=True, exist_ok=True)
                if path in texts:
                    path.write_text(texts[path])
                elif named[path]:
                    path.mkdir()
                else:
                    path.touch()

    def commit_all(self):
        git = ["git", "-c", "user.name=Replay", "-c", "user.email=replay@example.org"]
        for words in (["init"], ["add", "-A"], ["commit", "--allow-empty", "-m", "Start"]):
            subprocess.run(
                [*git, *words], cwd=self.project, env=self.env, capture_output=True, check=True
            )

    def install_hook(self, host, url, key, allow_tests=True):
        """The command that the agent's settings then hold, and the file with the gate's table."""
        tests = "--allow-tests" if allow_tests else "--no-allow-tests"
        done = subprocess.run(
            [sys.executable, "-Im", "sayso", "hook", "install", host, "--yes", "--json", tests],
            # With no agent on PATH, installing starts none.
            env=self.env | {"SAYSO_URL": url, "SAYSO_KEY": key, "PATH": str(self.root)},
            cwd=self.project,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"The hook could not be installed for {host}:\n{done.stdout}{done.stderr}")
        files = json.loads(done.stdout)
        command = SETUPS[host]().commands_in(Path(files["settings"]))[0]  # the one before each call
        return command, Path(files["policy"])

    def _named(self, call):
        """Each path as its folder, its text, and whether it is taken for a folder."""
        cwd, command = call.cwd, call.arguments.get("command")
        yield cwd, ".", True
        for field in _PATH_FIELDS:
            if isinstance(text := call.arguments.get(field), str):
                yield cwd, text, field in ("path", "dir_path") and not Path(text).suffix
        if not isinstance(command, str):
            return
        if call.tool == "apply_patch":
            yield from ((cwd, text, False) for text in _PATCHED.findall(command))
            return
        # What follows a `cd` is named from there. The text of a here-document names nothing.
        for number, part in enumerate(_CD.split(command.partition("<<")[0])):
            if number % 2:
                yield cwd, part, True
                cwd = self._resolved(cwd, part) or "/"
                continue
            for word in filter(_PATH_LIKE.fullmatch, _WORD.findall(part)):
                if not word.startswith("-") and "..." not in word:
                    yield cwd, word, not Path(word).suffix

    def _resolved(self, cwd, text):
        """None for whatever lies outside the home, or would make half a repository."""
        text = re.sub(r"^~(?![^/])", lambda _: str(self.home), text)
        path = Path(os.path.normpath(Path(cwd, text)))
        return path if path.is_relative_to(self.home) and ".git" not in path.parts else None
