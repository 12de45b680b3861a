"""The agents that are wired up, by the name of their program."""

from collections.abc import Mapping
from pathlib import Path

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
    wire = AGENTS.get(Path(program).name)
    return wire(workdir, variables) if wire else Wiring()
