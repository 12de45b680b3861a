"""Turns a call's bytes into a model, or into a refusal that names the field or the limit."""

import asyncio
from typing import TypeVar

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import BaseModel, ValidationError

from sayso_gate.errors import Refusal

M = TypeVar("M", bound=BaseModel)

MAX_BODY = 4 * 2**20
BODY_SECONDS = 30


async def read_bytes(request: web.BaseRequest, most: int = MAX_BODY) -> bytes:
    """Not by request.read(), whose copy would live for as long as the connection idles."""
    _require_within(request.content_length or 0, most)
    try:
        if request.content.is_eof():  # it has arrived, so there is no wait to bound
            _require_within(request.content.total_bytes, most)
            return request.content.read_nowait()
        async with asyncio.timeout(BODY_SECONDS):
            if request.headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                request.writer.output_size = 0
            body = bytearray()
            while chunk := await request.content.readany():
                body += chunk
                _require_within(len(body), most)
            return bytes(body)
    except TimeoutError:
        raise Refusal("too_slow", f"The body did not arrive within {BODY_SECONDS} s.") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise Refusal("malformed", "The body was cut off or badly framed.") from None


def _require_within(size: int, most: int) -> None:
    if size > most:
        raise Refusal("too_large", f"The body is over the limit of {most / 2**20:g} MiB.")


def validated(model: type[M], data: object) -> M:
    if not isinstance(data, dict):
        raise Refusal("invalid", "The body must be a JSON object.")
    if len(data) > 100:
        raise Refusal("invalid", "The body has far more fields than this call takes.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [
            f"{'.'.join(str(part)[:60] for part in fault['loc']) or 'body'}: {fault['msg']}"
            for fault in error.errors(include_input=False)[:5]
        ]
        raise Refusal("invalid", "; ".join(faults)) from None
