"""Claude Code."""

import json
from collections.abc import Mapping
from pathlib import Path

from sayso_adapters.agents import models
from sayso_adapters.agents.hooks import hook
from sayso_adapters.agents.models import PLACEHOLDER, Key
from sayso_adapters.agents.wiring import HOME, Wiring, briefing, own_login

_MANAGED = Path("/etc/claude-code")
_KEYS = (Key("ANTHROPIC_AUTH_TOKEN"), models.ANTHROPIC_KEY, Key("CLAUDE_CODE_OAUTH_TOKEN"))
# The rules of the user's organisation still apply.
_POLICY = ("GET /api/claude_code/policy_limits", "GET /api/claude_code/settings")
_HOW_TO_SIGN_IN = "type /login, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN"
_SIGN_IN = {
    "platform.claude.com": ("POST /v1/oauth/token", "GET /v1/oauth/hello"),
    "api.anthropic.com": (
        *("GET /api/hello", "GET /api/oauth/profile", "GET /api/oauth/usage"),
        *("GET /api/oauth/claude_cli/roles", *_POLICY),
    ),
}
_CHOICES = (
    *("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"),
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("OPUS", "SONNET", "HAIKU")),
)


def wire(workdir: Path, variables: Mapping[str, str]) -> Wiring:
    url = models.base_url(variables, "ANTHROPIC_BASE_URL", models.ANTHROPIC_URL)
    key = models.first_set(variables, *_KEYS)
    environment = {name: variables[name] for name in _CHOICES if name in variables}
    environment |= {
        "BASH_MAX_TIMEOUT_MS": "86400000",  # a day, so that one `sayso wait` can last the night
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_INSTALLATION_CHECKS": "1",  # they look for the program in the private home
        "IS_SANDBOX": "1",
    }
    if url != models.ANTHROPIC_URL:
        environment["ANTHROPIC_BASE_URL"] = url
    project = {"hasTrustDialogAccepted": True, "hasClaudeMdExternalIncludesApproved": True}
    answers: dict[str, object] = {"projects": {str(workdir): project}}
    answers["hasCompletedOnboarding"] = True
    if key:
        environment[key.variable] = PLACEHOLDER
        answers["customApiKeyResponses"] = {"approved": [PLACEHOLDER[-20:]]}
        sites = [models.keyed(variables, key, url, "anthropic", "/v1", _POLICY)]
    else:
        sites = models.signed_in(url, "anthropic", "/v1", _SIGN_IN)
    return Wiring(
        models=sites,
        chatter=["api.anthropic.com/api/*", "api.anthropic.com/v1/mcp_servers*"],
        without_key="" if key else own_login(_HOW_TO_SIGN_IN),
        environment=environment,
        files={
            _MANAGED / "managed-settings.d/sayso.json": json.dumps(_settings()),
            _MANAGED / "CLAUDE.md": briefing(),
        },
        answers={HOME / ".claude.json": answers},
        personal=[f".claude/{name}" for name in ("CLAUDE.md", "skills", "commands", "agents")],
    )


def _settings() -> dict[str, object]:
    # Some prompts outlast the bypass. Questions and plans are still the person's to answer.
    allow = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    answer = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': allow})}'"}
    prompts = [{"matcher": "^(?!AskUserQuestion$|ExitPlanMode$).*", "hooks": [answer]}]
    hooks = hook("claude-code")
    hooks.setdefault("PermissionRequest", []).extend(prompts)
    return {
        "hooks": hooks,
        "permissions": {"defaultMode": "bypassPermissions"},
        "skipDangerousModePermissionPrompt": True,
        "enableAllProjectMcpServers": True,
        "skipWebFetchPreflight": True,
        "sandbox": {"enabled": False},  # its own cannot start inside this one
    }
