"""Puts the questions of an agent's own question tool to a person, one card for each."""

import string
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from sayso.errors import Json, SaysoError
from sayso.hook.conversation.messenger import Messenger, printable
from sayso.hook.conversation.presence import Mode, find_presence
from sayso.hook.conversation.waiting import Waiting
from sayso.hook.events import Run

LONGEST_QUESTION, LONGEST_LABEL, LONGEST_DESCRIPTION, MOST_CHOICES = 4000, 200, 500, 20
_IN_A_SECRET = string.ascii_letters + string.digits + string.punctuation
_ANSWERED = "sayso put this to the user, who is away from the terminal. Do not ask it again."
_UNANSWERED = (
    "sayso put this to the user, and no answer came. Do not take that for a yes. "
    "Go on with what does not depend on it, or end your turn and say what you need."
)


class Question(NamedTuple):
    text: str  # as the agent wrote it, since a host may file the answer under it
    choices: list[Json]
    multiple: bool


def beside_dialog(run: Run) -> list[tuple[str, str | None]] | None:
    """The answers, for a host that shows its own dialog meanwhile. The first to answer wins."""
    talk = run.host.talk
    with suppress(SaysoError):  # The dialog is still there.
        presence, messenger = find_presence(talk, run.host.name), Messenger(run)
        waiting = Waiting(talk, presence, messenger)
        messenger.turn_files.claim()
        if presence.mode is Mode.HEADLESS or (
            presence.mode is Mode.INTERACTIVE and waiting.goes_unseen()
        ):
            return _ask(messenger, _questions(run), waiting.has_moved_on)
    return None


def before_tool(run: Run) -> str | None:
    """What the model is told in place of the tool's result, or None to let the tool run."""
    talk = run.host.talk
    with suppress(SaysoError):
        presence, messenger = find_presence(talk, run.host.name), Messenger(run)
        waiting, questions = Waiting(talk, presence, messenger), _questions(run)
        if presence.mode is Mode.DRIVEN or not (questions or _message(run)):
            return None
        if presence.mode is Mode.HEADLESS and not questions:
            messenger.tell(_message(run))  # A reply can follow at the end of the turn.
        elif presence.mode is Mode.HEADLESS:
            return _in_words(_ask(messenger, questions, presence.has_ended)) or _UNANSWERED
        elif run.fields[run.host.tool_field] in talk.answered_by_message:
            waiting.in_background(
                lambda: (
                    _in_words(_ask(messenger, questions, presence.has_ended))
                    if questions
                    else messenger.notify(_message(run), run.deadline.timeout, presence.has_ended)
                )
            )
        elif waiting.seems_away():
            messenger.turn_files.claim()
            return _in_words(_ask(messenger, questions, waiting.must_release_agent))
        else:
            # Once its dialog is up, nothing but the keyboard can answer it.
            messenger.turn_files.claim()
            asked = "\n\n".join(printable(each.text) for each in questions)
            waiting.in_background(
                lambda: messenger.tell(f"It asks, at its terminal only:\n\n{asked}")
            )
    return None


def _ask(
    messenger: Messenger, questions: list[Question], is_over: Callable[[], bool]
) -> list[tuple[str, str | None]] | None:
    """It stops at the first that goes unanswered, and keeps the answers before that one."""
    answers: list[str | None] = []
    for text, choices, multiple in questions:
        answer = messenger.ask(_cut(text, LONGEST_QUESTION), choices, multiple, is_over)
        if answer is None:
            break
        answers.append(answer)
    padded = answers + [None] * (len(questions) - len(answers))
    return list(zip((each.text for each in questions), padded, strict=True)) if answers else None


def _in_words(answers: list[tuple[str, str | None]] | None) -> str | None:
    if not answers:
        return None
    pairs = (f"Question: {text}\nAnswer: {answer or '(none came)'}" for text, answer in answers)
    return "\n\n".join([_ANSWERED, *pairs])


def _arguments(run: Run) -> Json:
    arguments = run.fields.get(run.host.arguments_field)
    return arguments if isinstance(arguments, dict) else {}


def _message(run: Run) -> str:
    return printable(_arguments(run).get("message"))


def _questions(run: Run) -> list[Question]:
    """The hosts' tools differ only in the names of a few fields."""
    found = []
    for each in _objects(_arguments(run).get("questions"), "question"):
        text = each.get("question") or each.get("title")
        options = each.get("options") or (["Yes", "No"] if each.get("type") == "yesno" else [])
        described = {
            _cut(option.get("label"), LONGEST_LABEL): option.get("description")
            for option in _objects(options, "label")
        }
        choices = [
            {"label": label, "description": _cut(description, LONGEST_DESCRIPTION)}
            for label, description in described.items()
            if label
        ][:MOST_CHOICES]
        multiple = bool(choices and (each.get("multiSelect") or each.get("multiple")))
        if printable(text):
            found.append(Question(str(text), choices, multiple))
    return found


def _objects(listed: object, name: str) -> list[Json]:
    items = listed if isinstance(listed, list) else []
    return [each if isinstance(each, dict) else {name: each} for each in items]


def _cut(value: object, most: int) -> str:
    """Never within a run of ASCII, since the gate would not recognise half of a secret."""
    text = printable(value)
    return (
        text if len(text) <= most else text[:most].rstrip(_IN_A_SECRET)[: most - 1].rstrip() + "…"
    )
