"""Agents that keep a login of their own. The providers are simulated, on loopback."""

import base64
import json
import shlex
import ssl

import pytest
import trustme

from tests.start.model import DONE, Model
from tests.start.scene import MODEL_KEY, unapproved

pytestmark = pytest.mark.real

HOSTS = (
    *("api.anthropic.com", "platform.claude.com", "auth.openai.com", "chatgpt.com"),
    *("oauth2.googleapis.com", "www.googleapis.com", "cloudcode-pa.googleapis.com"),
)
_CLAIMS = {"https://api.openai.com/auth": {"chatgpt_account_id": "a", "chatgpt_plan_type": "plus"}}
_PAYLOAD = base64.urlsafe_b64encode(json.dumps(_CLAIMS | {"exp": 2**32}).encode()).decode()
FRESH = f"e30.{_PAYLOAD.rstrip('=')}.dummy"
_ACCOUNT = {"id": "a", "workspace_backend_origin": "https://chatgpt.com"}
TOKENS = {"access_token": FRESH, "id_token": FRESH, "refresh_token": "dummy", "expires_in": 86400}
ANSWERS = {
    "/deviceauth/usercode": {"device_auth_id": "d", "user_code": "AB-CD", "interval": "0"},
    "/deviceauth/token": dict.fromkeys(
        ("authorization_code", "code_challenge", "code_verifier"), "dummy"
    ),
    "/token": TOKENS | {"scope": "user:inference user:profile"},
    "/tokeninfo": {"expires_in": 86400, "scope": "email"},
    "/accounts/check": {"accounts": [_ACCOUNT | {"account_routing_override": "NO_CONSTRAINT"}]},
    ":loadCodeAssist": {"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "p"},
}


@pytest.fixture
def provider(person):
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert(*HOSTS).configure_cert(tls)
    person.install_agents()
    gate = person.configure("", ca)
    with Model(address=("127.0.0.7", 443), tls=tls) as model:
        model.answers |= ANSWERS
        yield model
    assert unapproved(gate) == []


def keep(person, name, login):
    """As an earlier sign-in would have left it, though it has since run out."""
    person.inside(f"mkdir -p $(dirname ~/{name}); echo {shlex.quote(json.dumps(login))} >~/{name}")


def assert_it_works(person, provider, *args, token=FRESH, env=None):
    done = person.saysod("start", *args, env=env)
    assert DONE in done.stdout, (done.stderr, [call.path for call in provider.calls])
    assert ("holds its own login" in done.stderr) == (token == FRESH)
    asked = [call for call in provider.calls if b"sayso wait ID" in call.body]
    assert {call.headers["authorization"] for call in asked} == {f"Bearer {token}"}


def test_a_long_lived_token_stays_outside(person, provider):
    env = {"CLAUDE_CODE_OAUTH_TOKEN": MODEL_KEY}
    assert_it_works(person, provider, "claude", "-p", "go", token=MODEL_KEY, env=env)


def test_claude_code_refreshes_its_login_through_the_door(person, provider):
    login = {"accessToken": "old", "refreshToken": "dummy", "expiresAt": 1}
    scopes = ["user:inference", "user:profile"]
    keep(person, ".claude/.credentials.json", {"claudeAiOauth": login | {"scopes": scopes}})
    assert_it_works(person, provider, "claude", "-p", "go")


def test_codex_signs_in_through_the_door_and_stays_signed_in(person, provider):
    done = person.saysod("start", "codex", "login", "--device-auth")
    assert done.returncode == 0, done.stderr
    assert_it_works(person, provider, "codex", "exec", "go")


def test_gemini_refreshes_its_login_through_the_door(person, provider):
    login = {"access_token": "old", "refresh_token": "dummy", "expiry_date": 1}
    keep(person, ".gemini/oauth_creds.json", login)
    assert_it_works(person, provider, "gemini", "-m", "flash", "-p", "go")
