"""Describe a command so exactly that approving the description approves nothing else."""

# ruff: noqa: PTH109, PTH112, PTH113, PTH116, PTH118, PTH119, PTH123
# pathlib is slow to import.

import hashlib
import os
import pwd
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sayso import descriptors
from sayso.credentials import is_credential
from sayso.errors import Invalid, Json
from sayso.light_typing import NamedTuple

ACTION = "cmd"
BASE_ENV = ("PATH", "HOME", "LANG", "TERM")
TEXT_LIMIT = 4096

# Interpreters, each with the short options after which a file is its data and not its script.
INTERPRETERS = {
    r"(a|ba|da|k|z|fi)?sh": "cs",
    r"(python|pypy)[\d.]*": "cm",
    r"node(js)?": "ep",
    r"(perl|ruby|lua)[\d.]*": "eE",
    r"php[\d.]*": "r",
}


class Binding(NamedTuple):
    params: Json
    executable: str
    """The program as found, links unresolved: virtualenvs and multi-call programs go by it."""
    copies: Mapping[int, bytes] = {}
    """For another user: by place in argv, the bytes that stand in for a swappable file."""


def bind(argv: Sequence[str], env_names: Sequence[str] = (), more: Json | None = None) -> Binding:
    """Bind `argv` as it would run here and now, with `env_names` added to the base environment."""
    env = variables(env_names, BASE_ENV)
    executable = find_program(argv[0], env.get("PATH", os.defpath))
    with reading():
        cwd = os.getcwd()
        program = os.path.realpath(executable, strict=True)
        script = _script_argument(argv, program)
        paths = dict.fromkeys([program, *filter(None, map(regular_file, _path_words(argv[1:])))])
        files = [describe(path, is_script=path in (program, script)) for path in paths]
    check_shebang(files[0])
    params = {
        "argv": list(argv),
        "program": program,
        "cwd": cwd,
        "user": login_name(),
        "env": env,
        "files": files,
    }
    return Binding(params | (more or {}), executable)


def refuse_streams(argv: Sequence[str], *, outputs_kept: bool) -> None:
    """Refuse an argument whose bytes would arrive only once the command runs."""
    for word in _path_words(argv[1:]):
        number = descriptors.named_by(word)
        if number is None:
            is_stream = descriptors.is_pipe(word)
        else:
            is_stream = number > 2 and not (outputs_kept and descriptors.is_output(number))
        if is_stream:
            raise unbindable(
                f"{word} is a pipe or an open descriptor, so what it holds cannot be approved. "
                "Save that to a file and name the file, or give it on stdin."
            )


def changes(approved: Json, current: Json) -> list[str]:
    """Say how two bindings differ. The list is empty only if they are equal."""
    found = [
        f"{field} changed from {approved[field]} to {current[field]}"
        for field in ("program", "cwd", "user")
        if approved[field] != current[field]
    ]
    before, after = ({f["path"]: f for f in params["files"]} for params in (approved, current))
    for path in before | after:
        if path not in after:
            found.append(f"the file {path} is gone, or no longer the one named")
        elif path not in before:
            found.append(f"the file {path} is new")
        elif before[path] != after[path]:
            found.append(f"the file {path} changed")
    return found or (["the command changed"] if approved != current else [])


def unbindable(detail: str) -> Invalid:
    return Invalid("bad_command", detail)


def find_program(name: str, search_path: str) -> str:
    # As shutil.which does, which is slow to import.
    folders = [""] if os.sep in name else search_path.split(os.pathsep) if search_path else []
    for path in (os.path.join(folder, name) for folder in folders):
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    raise unbindable(
        f"`{name}` is not an executable file, here or on PATH. Check its name and its "
        "execute bit; for shell syntax, use: sh -c '...'"
    )


@contextmanager
def reading(unnamed: str = "the working directory") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unbindable(
            f"Cannot read {error.filename or unnamed}: {error.strerror}. "
            "An approval covers the bytes of each file named, so each must be readable."
        ) from None


def check_shebang(program: Json) -> None:
    if not program.get("text", "#!").startswith("#!"):
        path = program["path"]
        raise unbindable(f"{path} has no #! line. Add one, or use: sh {path}")


def check_variable(name: str) -> None:
    if not name or "=" in name:
        raise unbindable("--env takes a name alone: NAME=value sayso run --env NAME ...")
    if name.upper().startswith("SAYSO_"):
        raise unbindable(f"{name} is never passed to a command. Remove --env {name}.")


def variables(names: Sequence[str], base: Sequence[str] = ()) -> dict[str, str]:
    """The values of `names`, and of those in `base` that are set."""
    for name in names:
        check_variable(name)
        if name not in os.environ:
            raise unbindable(f"{name} is not set. Export it, or remove --env {name}.")
    return {name: os.environ[name] for name in (*base, *names) if name in os.environ}


def login_name() -> str:
    # Not $USER, which the caller could set to anything.
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def regular_file(word: str) -> str | None:
    is_file = descriptors.named_by(word) is None and os.path.isfile(word.rstrip("/"))
    return os.path.realpath(word) if is_file else None


def _path_words(arguments: Sequence[str]) -> Iterator[str]:
    for argument in arguments:
        value = argument.partition("=")[2] if argument.startswith("-") else ""
        yield from filter(None, (argument, value))


def inline_options(argv: Sequence[str], program: str) -> str:
    """The program's entry in INTERPRETERS. It is empty for any other program."""
    names = (os.path.basename(argv[0]), os.path.basename(program))
    return "".join(
        options
        for pattern, options in INTERPRETERS.items()
        if any(re.fullmatch(pattern, name) for name in names)
    )


def is_inline(argument: str, options: str) -> bool:
    if argument == "-":
        return "s" not in options  # To a shell it only ends the options.
    # Only flags that take no value may come first, or the c of -Wonce would pass for -c.
    return bool(re.match(rf"-[aelnpuvwxBE]*[{options}]|--(eval|print|command)", argument))


def _script_argument(argv: Sequence[str], program: str) -> str | None:
    """The file that an interpreter would run. In doubt none, since its text leaves this host."""
    inline = inline_options(argv, program)
    if not inline:
        return None
    previous = ""
    for argument in argv[1:]:
        number = descriptors.named_by(argument)
        if is_inline(argument, inline) or number == 0:
            return None
        if number is not None and not previous:
            raise unbindable(f"The script {argument} is an open descriptor. Name a file instead.")
        if path := regular_file(argument):
            # It may be an option's value, as in `node --env-file .env app.js`.
            return None if re.fullmatch(r"--[^=]+", previous) else path
        previous = argument
    return None


def describe(path: str, *, is_script: bool) -> Json:
    entry, head = read(path, TEXT_LIMIT)
    text = as_text(head) if entry["size"] <= TEXT_LIMIT else None
    if text is not None and (text.startswith("#!") or _is_code(path, is_script=is_script)):
        entry["text"] = text
    return entry


def _is_code(path: str, *, is_script: bool) -> bool:
    if is_script:
        return not is_credential(os.path.basename(path))
    # On some file systems every file has the execute bit.
    return bool(os.stat(path).st_mode & 0o111) and not is_credential(path)


def read(path: str, limit: int) -> tuple[Json, bytes]:
    """A file's entry in the params, and up to `limit` of the very bytes that were hashed."""
    with open(path, "rb") as file:
        head = file.read(limit)
        digest, size = hashlib.sha256(head), len(head)
        while chunk := file.read(1 << 20):
            digest.update(chunk)
            size += len(chunk)
    return {"path": path, "sha256": digest.hexdigest(), "size": size}, head


def as_text(data: bytes) -> str | None:
    text = data.decode(errors="replace")
    return text if "\0" not in text and text.encode() == data else None
