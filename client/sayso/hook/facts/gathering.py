"""Adds the facts that the gate asked for to a call's params."""

import json
import os
import re
from contextlib import suppress

from sayso.errors import Json, Refused
from sayso.hook.facts.disk import Unknown
from sayso.hook.facts.ledger import Ledger


class Facts:
    def __init__(self, inquiry: Json, params: Json, home: str) -> None:
        self._inquiry, self._cwd = inquiry, params["cwd"]
        self._ledger = Ledger()
        answers = self._answers(inquiry["questions"], self._ledger)
        if not inquiry["projects"]:  # Then they are only for the card, which needs few.
            answers = {key: found for key, found in answers.items() if _is_for_the_card(found)}
        facts = {"home": home, "answers": answers, "has_cdpath": bool(os.environ.get("CDPATH"))}
        self.params = params | {"facts": facts} if answers or inquiry["projects"] else params
        self._first = answers

    def confirm(self) -> None:
        """For when the call is about to run. A script may have changed while its card waited."""
        asked = self._inquiry["questions"].items()
        scripts = {key: each for key, each in asked if each["use"] == "run" and key in self._first}
        again = self._answers(scripts, Ledger())
        if any(_hashes(again.get(key, [])) != _hashes(self._first[key]) for key in scripts):
            raise Refused("file_changed", "Its script changed after it was shown. Ask again.")
        self._ledger.save()

    def _answers(self, questions: Json, ledger: Ledger) -> Json:
        # Imported here since many calls raise no question.
        from sayso.hook.facts.places import Places
        from sayso.hook.facts.workspace import Workspace

        places, answers = Places(Workspace(self._inquiry, self._cwd), ledger), {}
        for key, question in questions.items():
            with suppress(Unknown, OSError, ValueError, re.error):
                found = places.answer(question)
                json.dumps(found, ensure_ascii=False).encode()  # a name may not be Unicode
                answers[key] = found
        return answers


def _is_for_the_card(places: list[Json]) -> bool:
    return any("lost" in place or place.get("script", {}).get("size") for place in places)


def _hashes(places: list[Json]) -> list[str]:
    return [place["script"]["sha256"] for place in places]
