"""The OpenAPI document, made from the endpoints and their models."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from msgspec.json import schema_components
from pydantic.json_schema import models_json_schema

from sayso_adapters.serving.problems import CONTENT_TYPE, Problem
from sayso_bot.web.api.call import Endpoint
from sayso_bot.web.api.models import Health

_REF = "#/components/schemas/{model}"


def document(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    taken = [model for each in endpoints for model in (each.body, each.query) if model]
    _, definitions = models_json_schema([(each, "validation") for each in taken], ref_template=_REF)
    given = [Problem, Health, *(each.reply for each in endpoints if each.reply)]
    _, components = schema_components(given, ref_template=_REF.format(model="{name}"))
    schemas = components | definitions["$defs"]
    health = {"description": "The store and permission look-ups work", **_content(Health)}
    paths: dict[str, dict[str, Any]] = {
        "/healthz": {"get": {"security": [], "responses": {"200": health, "default": _problem()}}}
    }
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "sayso", "version": version("sayso")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schemas: dict[str, Any]) -> dict[str, Any]:
    query = schemas[endpoint.query.__name__]["properties"] if endpoint.query else {}
    parameters = [{"name": name, "in": "query", "schema": query[name]} for name in query]
    if "{id}" in endpoint.path:
        schema = {"type": "string", "format": "uuid"}
        parameters.append({"name": "id", "in": "path", "required": True, "schema": schema})
    if endpoint.idempotent:
        schema = {"type": "string", "pattern": "^[ -~]{1,255}$"}
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": schema})
    responses = {
        str(status): {"description": HTTPStatus(status).phrase, **_content(endpoint.reply)}
        for status in endpoint.statuses
    }
    operation: dict[str, Any] = {
        "operationId": endpoint.handler.__name__,
        "description": endpoint.handler.__doc__,
        "parameters": parameters,
        "responses": {**responses, "default": _problem()},
    }
    if endpoint.body:
        required = bool(schemas[endpoint.body.__name__].get("required"))
        operation["requestBody"] = {"required": required, **_content(endpoint.body)}
    return operation


def _problem() -> dict[str, Any]:
    return {"description": "An RFC 9457 problem", **_content(Problem, CONTENT_TYPE)}


def _content(model: type | None, media: str = "application/json") -> dict[str, Any]:
    if model is None:
        return {}
    return {"content": {media: {"schema": {"$ref": _REF.format(model=model.__name__)}}}}
