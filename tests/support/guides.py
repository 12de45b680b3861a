"""Follows a page under docs/guides/ as a reader does: each block in order, as it is typed."""

import os
import re
import signal
import textwrap
from contextlib import suppress
from pathlib import Path

from tests.support.process import BIN, Process, clean_env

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

    `home` is an empty folder. Leaving the `with` block ends whatever is still running.
    """

    def __init__(self, home, **env):
        self.home = Path(home)
        self.home.mkdir(exist_ok=True)
        places = {name: None for name in os.environ if name.startswith("XDG_")}
        self.env = clean_env(**places | {"HOME": home, "PATH": f"{BIN}:/usr/bin:/bin"} | env)
        self._state = self.home.with_name(f"{self.home.name}.shell")
        self._state.write_text("")
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.__exit__(None, None, None)

    def start(self, block, **options):
        """For a block that waits or serves, as in a second terminal. It stops at a failure."""
        argv = ["bash", "-eo", "pipefail", "-c", f'. "$0"; cd "$PWD"\n{block}', self._state]
        process = Process(argv, env=self.env, cwd=self.home, start_new_session=True, **options)
        self._started.append(process)
        return process

    def run(self, block, stdin=None):
        """Runs a block, which must succeed, and returns its output."""
        done = self.start(f'{block}\nexport -p >"$0"').finish(stdin)
        assert done.returncode == 0, f"{block}\n{done.stdout}{done.stderr}"
        return done.stdout
