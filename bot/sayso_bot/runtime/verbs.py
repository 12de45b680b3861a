"""The socket at which the service answers the operator's verbs.

To hang up with no answer is always safe: the verb then does the work, and says what is wrong.
"""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from functools import partial

from msgspec import MsgspecError, Raw, json

from sayso_adapters.linux.identity import peer_uid
from sayso_adapters.store.engine import StoreError
from sayso_bot.home import answers, calls, served
from sayso_bot.home.opening import OpenHome
from sayso_bot.home.own_store import require_own_store
from sayso_bot.runtime.service import Service
from sayso_config.errors import ConfigError
from sayso_config.loading import read
from sayso_gate.auth import same_secret
from sayso_gate.errors import Refusal
from sayso_gate.launcher import operator_proof

_CALL_SECONDS = 5

log = logging.getLogger(__name__)


@asynccontextmanager
async def answering_verbs(opened: OpenHome, service: Service) -> AsyncIterator[None]:
    with ExitStack() as stack:
        if sys.platform == "linux":
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            try:
                listener.bind(calls.address_of(opened.home))
            except OSError as error:
                log.warning("verbs will be slower, since their socket cannot be made: %s", error)
            else:
                attend = partial(_attend, opened, service)
                stack.callback((await asyncio.start_unix_server(attend, sock=listener)).close)
        yield


async def _attend(
    opened: OpenHome, service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with closing(writer), suppress(OSError, ValueError, MsgspecError, ConfigError, StoreError):
        if peer_uid(writer.get_extra_info("socket")) not in (0, os.geteuid()):
            return
        writer.write(calls.READY)
        asked = json.decode(
            await asyncio.wait_for(reader.readline(), _CALL_SECONDS), type=calls.Proven
        )
        is_operator = same_secret(asked.proof, operator_proof(opened.gate.server_key))
        if is_operator and await _runs_on_what_is_on_disk(opened):
            reply = await _reply(replace(opened, config=service.config), asked.call)
            writer.write(json.encode(reply) + b"\n")


async def _runs_on_what_is_on_disk(opened: OpenHome) -> bool:
    last = served.recall(opened.home)
    await require_own_store(opened.home, last, opened.store_url)
    await opened.store.require_current()
    return last is not None and last.config == read(opened.home.config_file)


async def _reply(opened: OpenHome, call: calls.Call) -> calls.Reply:
    try:
        if not isinstance(call, calls.AskTerms):
            return calls.Reply(Raw(json.encode(await answers.freeze_or_thaw(opened, call))))
        if call.agent in opened.gate.rules.principals:
            return calls.Reply(Raw(json.encode(await answers.terms(opened, call))))
    except Refusal as refusal:
        return calls.Reply(refusal=(refusal.code, refusal.detail))
    return calls.Reply()
