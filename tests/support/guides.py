"""Follows a page under docs/guides/ as a reader does: each block in order, as it is typed."""

import os
import re
import signal
import textwrap
import tomllib
from contextlib import suppress
from pathlib import Path

import tomlkit

from tests.support.process import BIN, Process, clean_env, free_port

GUIDES = Path(__file__).parents[2] / "docs/guides"
BLOCK = re.compile(r"^( *)```(sh|toml)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


class Guide:
    """The `sh` and `toml` blocks of a guide. A `with` block fails if it leaves one untaken.

    `swaps` replaces outside addresses with loopback ones. Each must occur in some block.
    """

    def __init__(self, page, swaps=None):
        found = BLOCK.findall((GUIDES / page).read_text())
        self.blocks = [(language, textwrap.dedent(text)) for _, language, text in found]
        for old, new in (swaps or {}).items():
            assert any(old in text for _, text in self.blocks), f"no block has {old!r}"
            self.blocks = [(language, text.replace(old, new)) for language, text in self.blocks]

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        assert error or not self.blocks, f"the test did not use {self.blocks}"

    def sh(self, holding=""):
        """The next block, which must be shell and contain `holding`."""
        return self._take("sh", holding)

    def toml(self, holding=""):
        return self._take("toml", holding)

    def _take(self, wanted, holding):
        language, text = self.blocks.pop(0)
        assert language == wanted, text
        assert holding in text, text
        return text


class Shell:
    """A reader's terminal: the folder and the exported variables last from one block to the next.

    `home` is the reader's home, and `user` a uid to run as. Leaving the `with` block ends whatever
    is still running.
    """

    def __init__(self, home, user=None, **env):
        self.home = Path(home)
        self._as_user = {"user": user, "group": user, "extra_groups": []} if user else {}
        self.home.mkdir(exist_ok=True)
        places = {name: None for name in os.environ if name.startswith("XDG_")}
        self.env = clean_env(**places | {"HOME": home, "PATH": f"{BIN}:/usr/bin:/bin"} | env)
        self._state = self.home / f".shell-{id(self)}"
        self._state.touch()
        if user:
            os.chown(self._state, user, user)
        self._started, self._terminals = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.__exit__(None, None, None)
        for terminal in self._terminals:
            os.close(terminal)

    def start(self, block, **options):
        """For a block that waits or serves. It stops at the first command that fails."""
        script = f'. "$0"; cd "$PWD"\n{block}\nexport -p >"$0"'
        options = {"env": self.env, "cwd": self.home, **self._as_user, **options}
        argv = ["bash", "-eo", "pipefail", "-c", script, self._state]
        self._started.append(Process(argv, start_new_session=True, **options))
        return self._started[-1]

    def run(self, block, stdin=None):
        """Runs a block, which must succeed, and returns its output."""
        return succeeded(self.start(block), stdin)

    def start_and_agree(self, block):
        """Types `y` at a terminal once the block asks."""
        keyboard, device = os.openpty()
        self._terminals += [keyboard, device]
        process = self.start(block, stdin=device)
        process.question()
        os.write(keyboard, b"y\n")
        return process

    def add_to_config(self, toml):
        """A table that the reader's config already has gets the new lines."""
        path = self.home / ".local/share/sayso/sayso.toml"
        path.write_text(tomlkit.dumps(merged(*map(tomllib.loads, (path.read_text(), toml)))))

    def use_a_free_port(self):
        """Since other tests may be using the usual one."""
        port = free_port()
        self.add_to_config(f'server.listen = "127.0.0.1:{port}"')
        return port


def succeeded(process, stdin=None):
    done = process.finish(stdin)
    assert done.returncode == 0, f"{process.args[-2]}\n{done.stdout}{done.stderr}"
    return done.stdout


def merged(base, over):
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}
