"""The hook's place in the settings of an agent inside a sandbox."""

from sayso.errors import Json
from sayso.hook.hosts import HOSTS
from sayso.hook.install import entries

HOOK_SECONDS = 3600


def hook(host: str) -> dict[str, list[Json]]:
    """The `hooks` of a host's settings."""
    command = f"/sayso/bin/sayso hook {host} --timeout {HOOK_SECONDS}"
    listed = entries.for_events(HOSTS[host], command, HOOK_SECONDS)
    # Inside, the agent's own permission prompts are off, but for those that are questions.
    # The launcher reports the end of the session.
    asks = "|".join(HOSTS[host].talk.asked_by_request)
    hooks = {}
    for event in HOSTS[host].events:
        if event.handler == "permission" and asks:
            hooks[event.name] = [listed[event.name] | {"matcher": asks}]
        elif event.handler not in ("permission", "session_end"):
            hooks[event.name] = [listed[event.name]]
    return hooks
