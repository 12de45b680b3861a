"""Codex CLI."""

from collections.abc import Mapping
from pathlib import Path

import tomlkit

from sayso_adapters.agents import models
from sayso_adapters.agents.hooks import hook
from sayso_adapters.agents.models import PLACEHOLDER, Key
from sayso_adapters.agents.wiring import Wiring, briefing, own_login

_CHATGPT = "https://chatgpt.com/backend-api/codex"
_HOW_TO_SIGN_IN = "run `saysod start codex login --device-auth`, or set OPENAI_API_KEY"
_SIGN_IN = {
    "auth.openai.com": ("POST /api/accounts/deviceauth/*", "POST /oauth/token"),
    "chatgpt.com": (
        *("GET /backend-api/codex/models", "GET /backend-api/wham/accounts/check"),
        *("GET /backend-api/wham/usage", "GET /backend-api/wham/config/*"),
    ),
}
_CHATTER = (
    *("chatgpt.com/backend-api/wham/*", "ab.chatgpt.com", "persistent.oaistatic.com"),
    "raw.githubusercontent.com/openai/codex/main/announcement_tip.toml",
)
_OFF = (
    *("apps", "plugins", "image_generation", "api_key_model_discovery"),
    *("daemon_auto_start", "daemon_updates"),
    "enable_request_compression",  # the door reads each call
)


def wire(workdir: Path, variables: Mapping[str, str]) -> Wiring:
    key = models.first_set(variables, Key("CODEX_API_KEY"), models.OPENAI_KEY)
    # The built-in provider would open a WebSocket, into which the door cannot see.
    provider: dict[str, object] = {"name": "OpenAI", "wire_api": "responses"}
    if key:
        url = models.base_url(variables, "OPENAI_BASE_URL", models.OPENAI_URL)
        sites = [models.keyed(variables, key, url, wire) for wire in ("openai", "openai-search")]
        provider |= {"base_url": url, "env_key": "OPENAI_API_KEY"}
    else:
        sites = models.signed_in(_CHATGPT, "openai", "", _SIGN_IN)
        sites += models.signed_in(_CHATGPT, "openai-search", "", {})
        provider |= {"base_url": _CHATGPT, "requires_openai_auth": True}
    settings = {
        "approval_policy": "never",
        "sandbox_mode": "danger-full-access",  # its own sandbox cannot start inside this one
        "check_for_update_on_startup": False,
        "cli_auth_credentials_store": "file",
        "developer_instructions": briefing(),
        "model_provider": "sayso",
        "model_providers": {"sayso": provider},
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "features": dict.fromkeys(_OFF, False) | {"hooks": True},
        "projects": {str(workdir): {"trust_level": "trusted"}},
        "hooks": hook("codex"),
    }
    # A default that `-c` can change. With search on, every call to some models is a write.
    defaults = {"web_search": "disabled"}
    return Wiring(
        models=sites,
        chatter=_CHATTER,
        without_key="" if key else own_login(_HOW_TO_SIGN_IN),
        environment={"OPENAI_API_KEY": PLACEHOLDER} if key else {},
        files={
            Path("/etc/codex/managed_config.toml"): tomlkit.dumps(settings),
            Path("/etc/codex/config.toml"): tomlkit.dumps(defaults),
        },
        personal=[".codex/AGENTS.md", ".codex/prompts", ".agents/skills"],
    )
