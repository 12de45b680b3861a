"""The agents that are wired up, by the name of their program, which is also their module's."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sayso_adapters.agents.wiring import Wiring

AGENTS = ("claude", "codex", "gemini", "opencode")


def wiring_for(program: str, workdir: Path, variables: Mapping[str, str]) -> Wiring:
    """Any other program gets none."""
    if (agent := Path(program).name) not in AGENTS:
        return Wiring()
    from sayso.hook.conversation.presence import AWAY_AFTER, REPLY_WAIT

    wiring: Wiring = import_module(f"{__package__}.{agent}").wire(workdir, variables)
    waits = {name: variables[name] for name in (AWAY_AFTER, REPLY_WAIT) if name in variables}
    return replace(wiring, environment={**wiring.environment, **waits})
