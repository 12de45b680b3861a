"""Bind a command for another user. The caller does it to ask, and the helper again to redeem."""

import pwd
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from sayso import binding
from sayso.binding import Binding, unbindable
from sayso.elevation.ownership import swappable_part
from sayso.errors import Json

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
COPY_LIMIT = 32_768

_SHEBANG = re.compile(
    r"#![ \t]*(?:(?P<env>/usr/bin/env) \w[\w.+-]*|(?P<path>/[!-~]+)(?: -[euxwBET]+)?)[ \t]*\n"
)


@dataclass(frozen=True)
class Command:
    """All that the caller gets to say. The rest of the binding is looked up."""

    argv: list[str]
    run_as: str
    env: dict[str, str]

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
            files = [_describe(executable, program, 0, owners, is_script=True)]
            _check_interpreter(files[0], owners)
            script = self._script_position(program)
            for position, argument in enumerate(self.argv[1:], 1):
                if file := _argument_file(argument, position, owners, position == script):
                    files.append(file)
        params = {
            "argv": list(self.argv),
            "program": str(program),
            "cwd": str(cwd),
            "user": binding.login_name(),
            "run_as": self.run_as,
            "env": env,
            "files": files,
        }
        return Binding(params, executable)

    def _environment(self, home: str) -> dict[str, str]:
        fixed = {"PATH": PATH, "HOME": home}
        for name in self.env:
            binding.check_variable(name)
            if name in fixed:
                raise unbindable(f"With --as, {name} is {fixed[name]}. Remove --env {name}.")
        return fixed | {"LANG": "C.UTF-8"} | self.env

    def _script_position(self, program: Path) -> int | None:
        """Where an interpreter's script is named: at the first word that is no option."""
        if inline := binding.inline_options(self.argv, program):
            for position, argument in enumerate(self.argv[1:], 1):
                if binding.is_inline(argument, inline):
                    break
                if not argument.startswith("-"):
                    return position
        return None


def _argument_file(
    argument: str, position: int, owners: Container[int], is_script: bool
) -> Json | None:
    # Each word is resolved once, so that what is copied for it is what was bound for it.
    word = _file_word(argument)
    if word != argument and binding.regular_file(argument):
        raise unbindable(f"{argument} is both an option and a file. Rename the file.")
    if path := binding.regular_file(word):
        return _describe(word, path, position, owners, is_script=is_script)
    if is_script:  # Or it could be written after the approval, and run unseen.
        raise unbindable(
            f"The script {word} is not a file that you can read. "
            "Name the script before any option's value, or join the two, as in -Wignore."
        )
    if _is_hidden(word) and (part := swappable_part(Path(word), owners)):
        raise unbindable(
            f"{word} cannot be bound: it is in a closed folder, and {part} is not root's alone. "
            "Make it readable, or leave it out."
        )
    return None


def _file_word(argument: str) -> str:
    _, equals, value = argument.partition("=")
    return value if equals and argument.startswith("-") else argument


def with_file(argument: str, path: Path) -> str:
    """The argument, naming `path` in place of its own file."""
    return argument.removesuffix(_file_word(argument)) + str(path)


def _is_hidden(word: str) -> bool:
    try:
        Path(word).stat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _describe(
    word: str, path: Path, position: int, owners: Container[int], *, is_script: bool
) -> Json:
    part = swappable_part(Path(word), owners)
    if part is None:
        return binding.describe(path, is_script=is_script)
    file = binding.describe(path, is_script=True, limit=COPY_LIMIT)
    if "text" not in file:
        fault = f"over {COPY_LIMIT:,} bytes" if file["size"] > COPY_LIMIT else "not UTF-8 text"
        raise unbindable(
            f"{word} could be swapped, since {part} is not root's alone, and it cannot be shown "
            f"whole, since it is {fault}. Have it put where only root can write."
        )
    return file | {"copy_for": position}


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
