"""Questions and notices, written once as blocking steps of a job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sayso.client import Asked, Client
from sayso.errors import Invalid, Json
from sayso.outcome import answer_of
from sayso.sdk.job import Job


@dataclass(frozen=True)
class Answer:
    id: str
    text: str
    """The chosen choices, then whatever the person wrote. It approves nothing."""
    by: str
    chosen: tuple[int, ...]
    """The numbers of those choices, which start at 1."""


@dataclass(frozen=True)
class ForPerson:
    """One question or notice."""

    client: Client
    send: Callable[[], Asked]

    @classmethod
    def question(
        cls,
        client: Client,
        text: str,
        choices: Sequence[str | Json],
        multiple: bool = False,
        ttl_seconds: int | None = None,
    ) -> "ForPerson":
        if isinstance(choices, str):
            raise Invalid("usage", "`choices` is a list of texts, not one text.")
        copied = list(choices or ())
        return cls(
            client,
            lambda: client.question(text, copied, multiple=multiple, ttl_seconds=ttl_seconds),
        )

    @classmethod
    def notice(
        cls, client: Client, text: str, reply: bool = False, ttl_seconds: int | None = None
    ) -> "ForPerson":
        return cls(client, lambda: client.notify(text, reply=reply, ttl_seconds=ttl_seconds))

    def create(self, job: Job) -> Json:
        request, created = self.send()
        if created:
            job.undo = lambda: self.client.cancel(request["id"])
        return request

    def answer(self, job: Job) -> Answer:
        return _answer(self._ended(job))

    def reply(self, job: Job) -> Answer | None:
        request = self._ended(job)
        return None if request["status"] == "posted" else _answer(request)

    def _ended(self, job: Job) -> Json:
        request = self.create(job)
        with job.waiting():
            return self.client.wait(request)


def _answer(request: Json) -> Answer:
    given = answer_of(request)
    return Answer(request["id"], given["text"], given["by"], tuple(given["chosen"]))
