"""`Sayso` and `AsyncSayso`, which differ only in how they wait for a job."""

import inspect
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import wraps
from typing import Any, TypeVar, Unpack, cast

from sayso.client import Client
from sayso.errors import Invalid, Json
from sayso.profile import Profile, load
from sayso.sdk.arguments import Call
from sayso.sdk.asking import SEND, Approval, Ask, AskOptions, connect, report
from sayso.sdk.job import finished, run, run_async
from sayso.sdk.questions import Answer, ForPerson

F = TypeVar("F", bound=Callable[..., Any])


@contextmanager
def _approved(client: Client, ask: Ask) -> Iterator[Approval]:
    approval, failure = run(ask.redeemed), None
    try:
        yield approval
    except BaseException as error:
        failure = error
        raise
    finally:
        report(client, approval, failure).result()


@asynccontextmanager
async def _approved_async(client: Client, ask: Ask) -> AsyncIterator[Approval]:
    approval, failure = await run_async(ask.redeemed), None
    try:
        yield approval
    except BaseException as error:
        failure = error
        raise
    finally:
        await finished(report(client, approval, failure))


class _BaseClient:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        ca: str | None = None,
        profile: str | None = None,
    ) -> None:
        """Use `url`, `key` and `ca`; or a profile; or with neither, the SAYSO_* variables."""
        # The sources never mix, so a key from one is never sent to the other's URL.
        if profile if url else key or ca:
            raise Invalid("usage", "Pass `url` with `key` and `ca`, or `profile` by itself.")
        self._client = connect(Profile(url, key, ca=ca) if url else load(profile))

    def gated(
        self, action: str, *, unbound: Collection[str] = (), **options: Unpack[AskOptions]
    ) -> Callable[[F], F]:
        """Make each call of a function, sync or async, need an approval of its arguments.

        Those named in `unbound`, such as "self", are passed on without being shown or approved.
        """
        client, hidden = self._client, {unbound} if isinstance(unbound, str) else set(unbound)

        def decorate(function: F) -> F:
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise Invalid(
                    "usage", "A generator runs after its call returns. Use `approved` inside it."
                )

            def plain(*args: Any, **kwargs: Any) -> Any:
                call = Call(function, hidden, args, kwargs)
                with _approved(client, Ask(client, action, call.params, options)) as approval:
                    bound = call.using(approval.params)
                    return function(*bound.args, **bound.kwargs)

            async def awaited(*args: Any, **kwargs: Any) -> Any:
                call = Call(function, hidden, args, kwargs)
                ask = Ask(client, action, call.params, options)
                async with _approved_async(client, ask) as approval:
                    bound = call.using(approval.params)
                    return await function(*bound.args, **bound.kwargs)

            wrapper = awaited if inspect.iscoroutinefunction(function) else plain
            return cast(F, wraps(function)(wrapper))

        return decorate


class Sayso(_BaseClient):
    """A gate, for code that blocks. Anything but a yes raises a `SaysoError`."""

    def ask(
        self, action: str, params: Json | None = None, **options: Unpack[AskOptions]
    ) -> Approval:
        """Wait for an approval, and leave its token for whoever acts to redeem."""
        return run(Ask(self._client, action, params, options).approval)

    @contextmanager
    def approved(
        self, action: str, params: Json | None = None, **options: Unpack[AskOptions]
    ) -> Iterator[Approval]:
        """Ask and redeem on entry, and report how the block ended on exit."""
        with _approved(self._client, Ask(self._client, action, params, options)) as approval:
            yield approval

    def send(
        self, target: str, params: Json | None = None, **options: Unpack[AskOptions]
    ) -> object:
        """Have the gate send to a target, and return the answer, which is untrusted."""
        return run(Ask(self._client, SEND + target, params, options).sent)

    def question(
        self,
        text: str,
        choices: Sequence[str | Json] = (),
        *,
        multiple: bool = False,
        ttl_seconds: int | None = None,
    ) -> Answer:
        """Wait for a person's answer, which may be none of the choices. It approves nothing."""
        return run(ForPerson.question(self._client, text, choices, multiple, ttl_seconds).answer)

    def notify(
        self, text: str, *, reply: bool = False, ttl_seconds: int | None = None
    ) -> Answer | None:
        """Tell a person something. With `reply`, wait for one, and return None if none comes."""
        return run(ForPerson.notice(self._client, text, reply, ttl_seconds).reply)


class AsyncSayso(_BaseClient):
    """A gate, for asyncio. Anything but a yes raises a `SaysoError`."""

    async def ask(
        self, action: str, params: Json | None = None, **options: Unpack[AskOptions]
    ) -> Approval:
        """Wait for an approval, and leave its token for whoever acts to redeem."""
        return await run_async(Ask(self._client, action, params, options).approval)

    @asynccontextmanager
    async def approved(
        self, action: str, params: Json | None = None, **options: Unpack[AskOptions]
    ) -> AsyncIterator[Approval]:
        """Ask and redeem on entry, and report how the block ended on exit."""
        ask = Ask(self._client, action, params, options)
        async with _approved_async(self._client, ask) as approval:
            yield approval

    async def send(
        self, target: str, params: Json | None = None, **options: Unpack[AskOptions]
    ) -> object:
        """Have the gate send to a target, and return the answer, which is untrusted."""
        return await run_async(Ask(self._client, SEND + target, params, options).sent)

    async def question(
        self,
        text: str,
        choices: Sequence[str | Json] = (),
        *,
        multiple: bool = False,
        ttl_seconds: int | None = None,
    ) -> Answer:
        """Wait for a person's answer, which may be none of the choices. It approves nothing."""
        return await run_async(
            ForPerson.question(self._client, text, choices, multiple, ttl_seconds).answer
        )

    async def notify(
        self, text: str, *, reply: bool = False, ttl_seconds: int | None = None
    ) -> Answer | None:
        """Tell a person something. With `reply`, wait for one, and return None if none comes."""
        return await run_async(ForPerson.notice(self._client, text, reply, ttl_seconds).reply)
