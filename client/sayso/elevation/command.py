"""Bind a command for another user. The caller does it to ask, and the helper again to redeem."""

import pwd
import re
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from sayso import binding, descriptors
from sayso.binding import Binding, unbindable
from sayso.elevation import mentions
from sayso.elevation.file_tools import is_file_tool
from sayso.elevation.files import Files, Use
from sayso.elevation.ownership import swappable_part
from sayso.elevation.writable import Writable
from sayso.errors import Json

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SEARCHED = PATH.split(":")

_SHEBANG = re.compile(
    r"#![ \t]*(?:(?P<env>/usr/bin/env) \w[\w.+-]*|(?P<path>/[!-~]+)(?: -[euxwBET]+)?)[ \t]*\n"
)


@dataclass(frozen=True)
class Command:
    """All that the caller gets to say. The rest of the binding is looked up."""

    argv: list[str]
    run_as: str
    env: dict[str, str]
    stdin: str = ""
    show: list[str] = field(default_factory=list)  # files whose text goes on the card

    def target(self) -> pwd.struct_passwd:
        try:
            return pwd.getpwnam(self.run_as)
        except (KeyError, ValueError):
            raise unbindable(f"There is no user {self.run_as!r} here. Check --as.") from None

    def bind(self) -> Binding:
        """Bind with this process's own user, rights and working directory."""
        target = self.target()
        env = self._environment(target.pw_dir)
        executable = binding.find_program(self.argv[0], PATH)
        owners = (0, target.pw_uid)
        with binding.reading():
            cwd = Path.cwd()
            program = Path(executable).resolve(strict=True)
            found = Path(executable)
            only_handles_files = (
                str(found.parent) in _SEARCHED
                and not swappable_part(found, owners)
                and is_file_tool(found.name, self.argv[1:], self.env)
            )
            files = Files(owners, self.show, Use.DATA if only_handles_files else Use.UNKNOWN)
            _check_interpreter(files.add(executable, program, 0, Use.SCRIPT), owners)
            script = self._script_position(program)
            for position, argument in enumerate(self.argv[1:], 1):
                files.add_argument(argument, position, is_script=position == script)
            files.require_all_shown()
            scripts = [executable, *([self.argv[script]] if script else [])]
            runs_here = only_handles_files or self._check_reach(files, scripts, target.pw_dir)
        params: Json = {
            "argv": list(self.argv),
            "program": str(program),
            "cwd": str(cwd),
            "user": binding.login_name(),
            "run_as": self.run_as,
            "env": env,
            "files": files.entries,
        }
        if self.stdin:
            params["stdin"] = {"text": self.stdin}
        if not runs_here:
            params["empty_cwd"] = True
        return Binding(params, executable if runs_here else str(cwd / executable), files.copies)

    def _check_reach(self, files: Files, scripts: list[str], home: str) -> bool:
        """Refuse a way to the caller's files. Return whether it may run in the caller's folder."""
        writable = Writable(files.owners)
        faults = [writable.at(Path(folder)) for folder in (*_SEARCHED, home)]
        for script in map(Path, scripts):
            if not swappable_part(script, files.owners):  # It runs where it lies, not as a copy.
                faults += map(writable.within, _own_folders(script))
        if why := next(filter(None, faults), None):
            raise unbindable(
                f"{self.argv[0]} could load code that is swapped after the approval, since {why}. "
                "Have that made root's alone."
            )
        runs_here = not writable.within(Path.cwd())
        arguments = [word for n, word in enumerate(self.argv) if n and n not in files.copies]
        texts = [self.stdin, *(data.decode() for data in files.copies.values())]
        mentions.check([*arguments, *self.env.values()], texts, writable, moved=not runs_here)
        return runs_here

    def _environment(self, home: str) -> dict[str, str]:
        fixed = {"PATH": PATH, "HOME": home}
        for name in self.env:
            binding.check_variable(name)
            if name in fixed:
                raise unbindable(f"With --as, {name} is {fixed[name]}. Remove --env {name}.")
        return fixed | {"LANG": "C.UTF-8"} | self.env

    def _script_position(self, program: Path) -> int | None:
        """Where an interpreter's script is named: at the first word that is no option."""
        if inline := binding.inline_options(self.argv, str(program)):
            for position, argument in enumerate(self.argv[1:], 1):
                if binding.is_inline(argument, inline) or descriptors.named_by(argument) == 0:
                    break
                if not argument.startswith("-"):
                    return position
        return None


def _own_folders(script: Path) -> set[Path]:
    """Where a program that the system did not install finds its modules and libraries."""
    folders = {script.absolute().parent, script.resolve().parent}
    return {f.parent if f.name == "bin" else f for f in folders if str(f) not in _SEARCHED}


def _check_interpreter(program: Json, owners: Container[int]) -> None:
    binding.check_shebang(program)
    if "text" not in program:
        return
    line = _SHEBANG.match(program["text"])
    if line is None:
        raise unbindable(
            "The #! line could run something other than this script. Write an absolute path with "
            "at most plain flags, such as `#!/bin/sh -eu`, or `#!/usr/bin/env NAME`."
        )
    interpreter = line["env"] or line["path"]
    if part := swappable_part(Path(interpreter), owners):
        raise unbindable(
            f"The interpreter {interpreter} could be swapped, since {part} is not root's alone. "
            "Name a system one on the #! line."
        )
