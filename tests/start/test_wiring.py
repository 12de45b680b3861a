"""What each agent is given, from the user's variables."""

from pathlib import Path

import pytest

from sayso_adapters.agents.known import AGENTS, wiring_for
from sayso_adapters.agents.models import WiringError
from sayso_adapters.door.sites import is_among

KEY = "sk-dummy-4471"
KEYS = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), f" {KEY}\n")


def wired(program, **variables):
    return wiring_for(f"/usr/bin/{program}", Path("/srv/shop"), KEYS | variables)


@pytest.mark.parametrize("program", AGENTS)
def test_the_key_goes_to_the_door_and_into_nothing_else(program):
    wiring = wired(program)
    assert {model.credential.token for model in wiring.models} == {KEY}
    assert KEY not in repr(wiring)


@pytest.mark.parametrize("program", AGENTS)
def test_a_providers_file_and_batch_calls_are_not_inference(program):
    free = [call for model in wired(program).models for call in (*model.inference, *model.reads)]
    paths = ["/v1/files", "/v1/messages/batches", "/v1/batches", "/upload/v1beta/files"]
    paths += ["/v1beta/models/m:batchGenerateContent", "/v1/responses/r1"]
    assert not any(is_among(free, method, path) for path in paths for method in ("GET", "POST"))


def test_a_base_url_names_the_host_and_the_paths():
    [model] = wired("claude", ANTHROPIC_BASE_URL="https://LLM.example/team/").models
    assert (model.host, model.is_plain_http) == ("llm.example:443", False)
    assert is_among(model.inference, "POST", "/team/v1/messages")


@pytest.mark.parametrize(
    "url", ["llm.example", "ftp://a", "https://u:p@a", "http://a:x", "http://a/*"]
)
def test_a_base_url_that_is_not_plain_is_refused(url):
    with pytest.raises(WiringError, match="OPENAI_BASE_URL must be a plain URL"):
        wired("codex", OPENAI_BASE_URL=url)


def test_the_users_own_approval_mode_replaces_the_one_that_is_added():
    assert wired("gemini").with_arguments(["-p", "go"]) == ["--approval-mode=yolo", "-p", "go"]
    assert wired("gemini").with_arguments(["--yolo"]) == ["--yolo"]


def test_another_program_is_given_no_model():
    assert not wired("python").models
