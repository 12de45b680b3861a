"""The hosts for which the hook can be installed."""

from sayso.hook.install.claude import Claude
from sayso.hook.install.codex import Codex
from sayso.hook.install.cursor import Cursor
from sayso.hook.install.gemini import Gemini
from sayso.hook.install.opencode import Opencode
from sayso.hook.install.setup import Setup

SETUPS: dict[str, type[Setup]] = {
    each.host.name: each for each in (Claude, Codex, Gemini, Opencode, Cursor)
}
