"""A host's settings file, with our hook put in or taken out and all else kept."""

import json
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from sayso.errors import Invalid, Json
from sayso.hook.hosts import Host

BOM = "\ufeff"
FALLBACK = '|| { echo "sayso: the hook did not run. Install it again." >&2; exit 2; }'


def entry(host: Host, timeout: int, profile_file: Path) -> Json:
    # -E and -P keep the environment and the project's files out of the hook's imports.
    words = [sys.executable, "-E", "-P", "-m", "sayso", "hook", host.name]
    words += ["--timeout", str(timeout), "--profile", str(profile_file)]
    return host.entry(f"{shlex.join(words)} {FALLBACK}", timeout)


def changed(host: Host, path: Path, ours: Json | None) -> tuple[str, str]:
    """The file's text now, and with `ours` as its only sayso hook."""
    try:
        before = path.read_bytes().decode() if path.exists() else ""
        text = before.removeprefix(BOM).strip() or "{}"
        settings = json.loads(text, object_pairs_hook=_without_duplicates)
        hooks = settings.get("hooks", {})
        if not isinstance(present := hooks.get(host.event, []), list):
            raise TypeError
        entries = _others(host, present) + ([ours] if ours else [])
    except (ValueError, TypeError, AttributeError) as error:
        why = f"is not valid JSON ({error})" if isinstance(error, ValueError) else "has odd `hooks`"
        detail = f"{path} {why}, so it was left alone. Correct it and run this again."
        raise Invalid("bad_settings", detail) from None
    if entries == present:
        return before, before
    settings["hooks"] = hooks | {host.event: entries}
    if not entries:
        del settings["hooks"][host.event]
    if not settings["hooks"]:
        del settings["hooks"]
    if ours:
        settings |= {k: v for k, v in host.required_settings.items() if k not in settings}
    return before, _styled_like(before, settings)


def _others(host: Host, entries: list[Json]) -> list[Json]:
    kept = []
    for each in entries:
        if each.get("hooks"):
            if rest := _others(host, each["hooks"]):
                kept.append(each | {"hooks": rest})
        elif not re.search(rf"\bsayso['\"]? hook {host.name}\b", each.get("command", "")):
            kept.append(each)
    return kept


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return found


def _styled_like(before: str, settings: Json) -> str:
    indent = re.search(r"^[ \t]+", before, re.MULTILINE)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return BOM * before.startswith(BOM) + text.replace("\n", "\r\n" if "\r\n" in before else "\n")
