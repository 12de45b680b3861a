"""Gemini CLI."""

import json
from collections.abc import Mapping
from pathlib import Path

from sayso_adapters.agents import models
from sayso_adapters.agents.hooks import hook
from sayso_adapters.agents.models import PLACEHOLDER, Key
from sayso_adapters.agents.wiring import HOME, Wiring, briefing, own_login

_CODE_ASSIST = "cloudcode-pa.googleapis.com"
_HOW_TO_SIGN_IN = "follow the link that it prints, or set GEMINI_API_KEY"
_SIGN_IN = {
    "oauth2.googleapis.com": ("POST /token", "POST /tokeninfo"),
    "www.googleapis.com": ("GET /oauth2/v2/userinfo",),
    _CODE_ASSIST: (
        *("POST /v1internal:loadCodeAssist", "POST /v1internal:onboardUser"),
        *("POST /v1internal:retrieveUserQuota", "POST /v1internal:fetchAdminControls"),
        "GET /v1internal/operations/*",
    ),
}
_CHATTER = (
    "play.googleapis.com/log*",
    f"{_CODE_ASSIST}/v1internal:listExperiments",
    f"{_CODE_ASSIST}/v1internal:recordCodeAssistMetrics",
)
_KEYS = (models.GEMINI_KEY, Key("GOOGLE_API_KEY", "x-goog-api-key", ""))
_CHOICES = ("GEMINI_MODEL", "GOOGLE_CLOUD_PROJECT")


def wire(workdir: Path, variables: Mapping[str, str]) -> Wiring:
    key = models.first_set(variables, *_KEYS)
    environment = {name: variables[name] for name in _CHOICES if name in variables}
    environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SANDBOX": "false"}
    if key:
        url = models.base_url(variables, "GOOGLE_GEMINI_BASE_URL", models.GEMINI_URL)
        sites = [models.keyed(variables, key, url, "gemini", "/v1*/models/*")]
        environment |= {"GEMINI_API_KEY": PLACEHOLDER, "GOOGLE_GEMINI_BASE_URL": url}
    else:
        sites = models.signed_in(f"https://{_CODE_ASSIST}", "gemini", "/v1internal", _SIGN_IN)
        environment["NO_BROWSER"] = "true"  # it then takes a pasted code
    settings = {
        "hooks": hook("gemini"),
        "hooksConfig": {"enabled": True, "notifications": False},
        "security": {"auth": {"selectedType": "gemini-api-key" if key else "oauth-personal"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "ide": {"hasSeenNudge": True},
        "context": {"fileName": ["GEMINI.md", "SAYSO.md"]},
        "experimental": {"directWebFetch": True},  # through the door, and not by the provider
    }
    return Wiring(
        models=sites,
        chatter=_CHATTER,
        without_key="" if key else own_login(_HOW_TO_SIGN_IN),
        arguments=["--approval-mode=yolo"],
        replaced_by=["--approval-mode", "--yolo", "-y"],
        environment=environment,
        # It skips system settings that root does not own, so these are the user's.
        files={
            HOME / ".gemini/settings.json": json.dumps(settings),
            HOME / ".gemini/SAYSO.md": briefing(),
        },
        personal=[".gemini/GEMINI.md", ".gemini/skills", ".gemini/commands", ".agents/skills"],
    )
