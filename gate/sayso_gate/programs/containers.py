"""docker and podman. A container can be given any file and command, so few verbs are offered."""

import re

from sayso_gate.programs import toolchains, unknown
from sayso_gate.programs.arguments import Argument
from sayso_gate.programs.call import Call, Outcome, Reader, Wrapped, by_name
from sayso_gate.programs.step import Kind, Use, gravest
from sayso_gate.programs.syntax import Unreadable

_LOOKING = ("ps", "ls", "images", "logs", "version", "info", "stats", "top", "port")
_STARTING = ("build", "up", "start", "stop", "restart", "down")
_NOUNS = ("image", "container", "volume", "network")
_LEAVES_THE_MACHINE = re.compile(r"type=(registry|gha|s3|azblob)|push=|^--cache-to")
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


def _read(call: Call) -> Outcome:
    if call.texts in (("--version",), ("-v",)):
        return Kind.READS
    lead, files = [], []
    if call.texts[:1] and call.texts[0] in ("compose", *_NOUNS):
        lead, call.arguments = [call.texts[0]], call.arguments[1:]
    if is_compose := lead == ["compose"] or call.program == "docker-compose":
        given = call.read("-fp= --file= --project-name= --profile= --progress=", stops=True)
        files = given.values("-f --file") or [*map(Argument, _COMPOSE_FILES)]
        call.arguments = given.operands
    if not call.arguments or any(each.text == "-" for each in files):
        raise Unreadable
    verb, *call.arguments = call.arguments
    lead.append(verb.literal)
    if verb.text in _LOOKING:
        call.offer(*lead)
        call.family = unknown.only_looking(call.program)
        return Kind.UNKNOWN
    call.uses(files, Use.RUN)  # they say what each container may reach
    if verb.text == "exec" or (verb.text == "run" and is_compose):
        return _inside(call, lead)
    grave = unknown.judged_by_words([verb.text, *call.texts])
    if verb.text == "pull" or any(text.startswith("--pull") for text in call.texts):
        return Kind.INSTALL
    if verb.text == "build" and any(map(_LEAVES_THE_MACHINE.search, call.texts)):
        return Kind.PUSH
    if verb.text not in _STARTING:
        return gravest(Kind.UNREADABLE, grave)
    if verb.text == "down" and call.read("-v --volumes --remove-orphans").has("-v --volumes"):
        return Kind.DISCARDS
    call.offer(*lead)
    call.mentions(call.arguments)
    return gravest(Kind.PROJECT_CODE, grave)


def _inside(call: Call, lead: list[str]) -> Outcome:
    """Only a test, a build or a task is followed. The files in a container are not known."""
    operands = call.read("-itT --rm --no-deps", stops=True).operands
    if len(operands) < 2 or operands[1].literal.rpartition("/")[2] not in toolchains.PROGRAMS:
        raise Unreadable
    return Wrapped(operands[1:], Kind.PROJECT_CODE, (call.program, *lead, operands[0].literal))


PROGRAMS: dict[str, Reader] = by_name({"docker podman docker-compose": _read})
