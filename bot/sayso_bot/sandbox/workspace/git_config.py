"""What of the owner's git config goes in, and which files of the work folder it would run."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from sayso_bot.sandbox.workspace import files
from sayso_bot.sandbox.workspace.git import Git
from sayso_bot.sandbox.workspace.locating import Checkout

# A list of what may go in, since a credential can sit under any key.
_GOES_IN = re.compile(
    r"(user|author|committer)\.(name|email)|init\.defaultbranch|merge\.(conflictstyle|ff)"
    r"|core\.(autocrlf|eol|filemode|ignorecase|symlinks|whitespace|bare|worktree|hookspath"
    r"|sparsecheckout|sparsecheckoutcone|repositoryformatversion)"
    r"|extensions\.(objectformat|partialclone|worktreeconfig)"
    r"|pull\.(rebase|ff)|push\.(default|autosetupremote)|rebase\.(autostash|autosquash)"
    r"|remote\.(pushdefault|.+\.(url|pushurl|fetch|push|promisor|partialclonefilter))"
    r"|branch\..+\.(remote|pushremote|merge|rebase)|submodule\.(active|.+\.(url|active))"
    r"|url\..+\.(insteadof|pushinsteadof)|filter\.(lfs\.\w+|.+\.required)"
)
_NAMES_A_COMMAND = re.compile(
    r"core\.(fsmonitor|editor|pager|sshcommand|askpass)|sequence\.editor|diff\.external"
    r"|pager\..+|.+\.(clean|smudge|process|textconv|command|cmd|driver|helper|program)"
)
_WORD = re.compile(r"""[^\s\0!"'`;&|()<>=]+""")
# What stands for the top folder in `$(git rev-parse --show-toplevel)/x` or `$TOP/x`.
_TOP = re.compile(r"^(\$[\w{}]+)?/")
_MOST_HOOK = 1 << 16
_INCLUDE = re.compile(r"include(if\..+)?\.path")
# Over HTTP a token often stands in the user's place. Over SSH the user is needed, and no secret.
_SIGN_IN = re.compile(r"(?<=://)[^/\s]*@")
_SSH_PASSWORD = re.compile(r"(?<=ssh://)([^/:@]*)(:[^/]*)?@")


class Setting(Struct, frozen=True):
    scope: str  # system, global, local or worktree
    file: Path
    key: str
    value: str


def read(git: Git, *options: str | Path) -> list[Setting]:
    """Includes are followed, unless the options name one `--file`."""
    words = ("config", "--list", "-z", "--show-scope", "--show-origin", *options)
    fields = os.fsdecode(git.run(*words, user_config=True)).split("\0")[:-1]
    settings = []
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        if origin.startswith("file:"):
            file = Path("/", origin.removeprefix("file:"))
            settings.append(Setting(scope, file, key, value if has_value else "true"))
    return settings


def values(settings: Iterable[Setting]) -> dict[str, str]:
    return {setting.key: setting.value for setting in settings}


def remote_url(settings: list[Setting]) -> str | None:
    urls = [s for s in settings if re.fullmatch(r"remote\..+\.url", s.key)]
    return next((s.value for s in sorted(urls, key=lambda s: s.key != "remote.origin.url")), None)


def for_inside(settings: Iterable[Setting]) -> list[tuple[str, str]]:
    return [
        (_without_credentials(setting.key), _without_credentials(setting.value))
        for setting in settings
        if _GOES_IN.fullmatch(setting.key)
    ]


def _without_credentials(text: str) -> str:
    if "ssh://" in text:
        return _SSH_PASSWORD.sub(r"\1@", text)
    if "://" in text:
        return re.sub(r"\?\S*?(?=(\.(push)?insteadof)?$|\s)", "", _SIGN_IN.sub("", text))
    return text


def as_text(entries: Iterable[tuple[str, str]]) -> str:
    lines = []
    for key, value in entries:
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if dot else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def hooks_folder(checkout: Checkout, settings: list[Setting]) -> Path:
    named = values(settings).get("core.hookspath")
    return checkout.folder / _expanded(named) if named else checkout.common / "hooks"


def files_in_use(checkout: Checkout, settings: list[Setting]) -> Iterator[Path]:
    """The config files that git would load here, and the scripts that they or a hook name."""
    for setting in settings:
        yield setting.file
        if _INCLUDE.fullmatch(setting.key):
            yield setting.file.parent / _expanded(setting.value)
        elif setting.key.startswith("alias."):
            if setting.value.startswith("!"):
                yield from filter(os.path.isfile, _paths_in(checkout, setting.value))
        elif _NAMES_A_COMMAND.fullmatch(setting.key):
            yield from filter(os.path.isfile, _paths_in(checkout, setting.value))
            if setting.value.startswith("./"):  # if it is missing, the agent must not supply it
                yield checkout.folder / setting.value.split()[0]
    hooks = hooks_folder(checkout, settings)
    for hook in hooks.iterdir() if os.access(hooks, os.R_OK) and hooks.is_dir() else ():
        if hook.suffix != ".sample":
            text = files.read(Path(os.path.realpath(hook)), _MOST_HOOK)
            named = filter(os.path.isfile, _paths_in(checkout, text))
            yield from (path for path in named if os.access(path, os.X_OK))


def _paths_in(checkout: Checkout, command: str) -> set[Path]:
    words = {word for word in _WORD.findall(command) if "/" in word or "." in word}
    words |= {_TOP.sub("", word) for word in words}
    return {checkout.folder / _expanded(word) for word in words}


def _expanded(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - Path raises for an unknown user
