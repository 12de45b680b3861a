"""A question that the host has put on its screen, and that can still be answered from outside."""

from sayso.errors import Json
from sayso.hook.conversation import questions
from sayso.hook.events import Run


def answer(run: Run) -> Json | None:
    answers = questions.beside_dialog(run)
    return {"answers": [[answer] if answer else [] for _, answer in answers]} if answers else None
