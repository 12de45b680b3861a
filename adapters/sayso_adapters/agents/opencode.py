"""opencode."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sayso.hook.install.opencode import NOTHING_TO_DOWNLOAD, QUIET, plugin
from sayso_adapters.agents import models
from sayso_adapters.agents.hooks import HOOK_SECONDS
from sayso_adapters.agents.models import PLACEHOLDER, Key, Wire
from sayso_adapters.agents.wiring import BRIEFING, HOME, Wiring


class _Provider(NamedTuple):
    name: str
    wire: Wire
    key: Key
    url_variable: str
    url: str
    version: str = ""  # which opencode takes as part of the base URL
    under: str = ""


_GOOGLE = ("GOOGLE_GEMINI_BASE_URL", models.GEMINI_URL, "/v1beta", "/models/*")
_PROVIDERS = (
    _Provider(
        "anthropic",
        "anthropic",
        models.ANTHROPIC_KEY,
        *("ANTHROPIC_BASE_URL", models.ANTHROPIC_URL, "/v1"),
    ),
    _Provider("openai", "openai", models.OPENAI_KEY, "OPENAI_BASE_URL", models.OPENAI_URL),
    _Provider("google", "gemini", models.GEMINI_KEY, *_GOOGLE),
    _Provider(
        "google",
        "gemini",
        models.GEMINI_KEY._replace(variable="GOOGLE_GENERATIVE_AI_API_KEY"),
        *_GOOGLE,
    ),
    _Provider(
        "openrouter",
        "openai",
        Key("OPENROUTER_API_KEY"),
        *("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"),
    ),
)
_PLUGIN = Path("/sayso/opencode/sayso.js")
_HOOK = ["/sayso/bin/sayso", "hook", "opencode", "--timeout", str(HOOK_SECONDS)]


def wire(workdir: Path, variables: Mapping[str, str]) -> Wiring:
    found = {each.name: each for each in _PROVIDERS if models.first_set(variables, each.key)}
    names = ", ".join(each.key.variable for each in _PROVIDERS)
    sites, providers = [], {}
    for name, each in found.items():
        url = models.base_url(variables, each.url_variable, each.url)
        url = url.removesuffix(each.version) + each.version
        sites.append(models.keyed(variables, each.key, url, each.wire, each.under))
        providers[name] = {"options": {"baseURL": url, "apiKey": PLACEHOLDER}}
    settings = {
        "$schema": "https://opencode.ai/config.json",
        "autoupdate": False,
        "share": "disabled",
        "disabled_providers": ["opencode"],
        "provider": providers,
        "permission": "allow",
        "instructions": [str(BRIEFING)],
        "plugin": [_PLUGIN.as_uri()],
    }
    own = HOME / ".config/opencode"
    return Wiring(
        models=sites,
        chatter=["models.dev", "models.opencode.ai"],
        without_key=""
        if found
        else f"It has no model, unless its own config names one. Set one of {names}.",
        environment=QUIET
        | {each.key.variable: PLACEHOLDER for each in found.values()}
        | {e.url_variable: v for e in found.values() if (v := variables.get(e.url_variable))},
        files={
            Path("/etc/opencode/opencode.json"): json.dumps(settings),
            _PLUGIN: plugin(_HOOK),
        },
        answers={own / name: content for name, content in NOTHING_TO_DOWNLOAD.items()},
        personal=[f".config/opencode/{n}" for n in ("AGENTS.md", "skills", "commands", "agents")],
    )
