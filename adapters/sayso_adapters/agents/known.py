"""The agents that are wired up, by the name of their program."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sayso.hook.conversation.scene import AWAY_AFTER, REPLY_WAIT
from sayso_adapters.agents import claude, codex, gemini, opencode
from sayso_adapters.agents.wiring import Wiring

AGENTS = {
    "claude": claude.wire,
    "codex": codex.wire,
    "gemini": gemini.wire,
    "opencode": opencode.wire,
}


def wiring_for(program: str, workdir: Path, variables: Mapping[str, str]) -> Wiring:
    """Any other program gets none."""
    if not (wire := AGENTS.get(Path(program).name)):
        return Wiring()
    wiring = wire(workdir, variables)
    waits = {name: variables[name] for name in (AWAY_AFTER, REPLY_WAIT) if name in variables}
    return replace(wiring, environment={**wiring.environment, **waits})
