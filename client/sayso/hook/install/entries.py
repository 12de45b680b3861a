"""Our entries among the `hooks` of a host's JSON settings."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sayso.errors import Json
from sayso.hook.hosts import Host
from sayso.hook.install import jsonc

FALLBACK = '|| { echo "sayso: the hook did not run. Install it again." >&2; exit 2; }'


class Entry(NamedTuple):
    path: tuple[jsonc.Key, ...]  # "hooks", the event, its index, and in a group "hooks" and another
    handler: Json


def for_events(host: Host, command: str, timeout: int) -> dict[str, Json]:
    """At the end of a turn, the exit status that blocks would make the agent go on for ever."""
    return {
        event.name: (event.entry or host.entry)(
            f"{command} {FALLBACK}" if event.guards else command, timeout
        )
        for event in host.events
    }


def every(settings: Json) -> Iterator[Entry]:
    for event, listed in settings.get("hooks", {}).items():
        for index, each in enumerate(listed if isinstance(listed, list) else ()):
            if isinstance(each, dict) and "hooks" in each:
                for inner, handler in enumerate(each["hooks"]):
                    yield Entry(("hooks", event, index, "hooks", inner), handler)
            elif isinstance(each, dict):
                yield Entry(("hooks", event, index), each)


def is_ours(host: Host, handler: Json) -> bool:
    return bool(re.search(rf"\bsayso['\"]? hook {host.name}\b", handler.get("command", "")))


def ours(host: Host, text: str, naming: str = "") -> list[Entry]:
    found = (each for each in every(jsonc.loads(text)) if is_ours(host, each.handler))
    return [each for each in found if naming in each.handler["command"]]


def replaced(host: Host, text: str, wanted: Mapping[str, Json], naming: str = "") -> str:
    """The text, with `wanted` as our only entries, or the only ones whose command has `naming`."""
    missing = dict(wanted)
    for entry in reversed(ours(host, text, naming)):
        _, event, index, *_ = entry.path
        group = jsonc.loads(text)["hooks"][event][index]
        if len(group.get("hooks", ())) > 1:
            text = jsonc.remove(text, entry.path)
        elif event in missing:
            # In the same place, since Codex trusts each hook by its position.
            text = jsonc.put(text, entry.path[:3], missing.pop(str(event)))
        else:
            text = _pruned(jsonc.remove(text, entry.path[:3]), str(event))
    for name, each in missing.items():
        listed = jsonc.loads(text).get("hooks", {}).get(name, [])
        text = jsonc.put(text, ("hooks", name, len(listed)), each)
    return text


def _pruned(text: str, event: str) -> str:
    hooks = jsonc.loads(text)["hooks"]
    if hooks[event]:
        return text
    return jsonc.remove(text, ("hooks", event) if len(hooks) > 1 else ("hooks",))
