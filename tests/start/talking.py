"""A person who follows an agent from elsewhere, with a hook alone or under `saysod start`."""

import time

from tests.start.model import DONE, Tool

QUESTION = "Which database?"
ANSWER = "Neither: use “DuckDB”."
REPLY = "-Now update the changelog."
_OPTIONS = [{"label": name, "description": "A database"} for name in ("Postgres", "SQLite")]
_ASKED = {"question": QUESTION, "header": "Database", "options": _OPTIONS}
ASKS = {
    "claude": Tool("AskUserQuestion", {"questions": [_ASKED | {"multiSelect": False}]}),
    "codex": Tool(
        "request_user_input_async",
        {"questions": [{"title": QUESTION, "options": ["Postgres", "SQLite"]}]},
    ),
    "gemini": Tool("ask_user", {"questions": [_ASKED | {"type": "choice"}]}),
    "opencode": Tool("question", {"questions": [_ASKED]}),
}


def cards(gate, kind, status="pending"):
    time.sleep(0.2)  # which stays under the limit on calls
    return gate.api("owner", "GET", f"/v1/requests?status={status}&kind={kind}")["items"]


def say(gate, card, text):
    gate.api("owner", "POST", f"/v1/requests/{card['id']}/answer", {"text": text})


def answer_the_question(gate, model, wait_for):
    [card] = wait_for(lambda: cards(gate, "question"))
    assert (card["params"]["text"], card["params"]["choices"]) == (QUESTION, ["Postgres", "SQLite"])
    say(gate, card, ANSWER)
    wait_for(lambda: "DuckDB" in model.heard())


def reply_to_the_notice(gate, model, wait_for):
    """Returns the notice of the turn that the reply began."""

    def replied():
        for card in cards(gate, "notice"):
            if REPLY in model.heard():
                return card
            assert card["params"] == {"text": DONE, "reply": True}
            say(gate, card, REPLY)
            wait_for(lambda: REPLY in model.heard())
        return None

    return wait_for(replied)


def state_of(gate, card):
    time.sleep(0.2)
    [session] = gate.api("owner", "GET", f"/v1/sessions?session={card['session']}")["items"]
    return session["state"]
