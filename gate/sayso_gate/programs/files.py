"""Programs that make, copy, move and remove files."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sayso_gate.programs.arguments import Argument
from sayso_gate.programs.call import (
    NEW_FILE,
    NEW_FILE_OR_NOTHING,
    NEW_FOLDER,
    Call,
    Reader,
    by_name,
)
from sayso_gate.programs.step import Kind, Use
from sayso_gate.programs.syntax import Unreadable

REMOVERS = ("rm", "unlink")
MOST_SOURCES = 200


def _mkdir(call: Call) -> Kind:
    call.uses(call.read("-pv --parents").operands, Use.CREATE)
    return Kind.CHANGES_FILES


def _touch(call: Call) -> Kind:
    call.uses(call.read("-acm").operands, Use.CREATE)
    return Kind.CHANGES_FILES


def _tee(call: Call) -> Kind:
    given = call.read("-ai --append")
    appends = bool(call.arguments) and call.texts[0] in ("-a", "--append")
    call.uses(given.operands, Use.EDIT if appends else Use.OVERWRITE)
    return Kind.CHANGES_FILES


def _rm(call: Call) -> Kind:
    given = call.read("-dfrRv --force --recursive --verbose")
    if any(path.found_by or not path.is_known for path in given.operands):
        return Kind.DISCARDS
    call.uses(given.operands, Use.DELETE, is_recursive=given.has("-r -R --recursive"))
    return Kind.CHANGES_FILES


def _rmdir(call: Call) -> Kind:
    """It removes only an empty folder, so it loses as little as making one does."""
    call.uses(call.read("-v").operands, Use.CREATE)
    return Kind.CHANGES_FILES


def _cp(call: Call) -> Kind:
    given = call.read("-afnprRv --recursive --force --no-clobber --archive")
    return transfer(call, given.operands, is_recursive=given.has("-a -r -R --recursive --archive"))


def _mv(call: Call) -> Kind:
    return transfer(call, call.read("-fnv --force --no-clobber").operands, moves=True)


def transfer(
    call: Call, paths: Sequence[Argument], *, is_recursive: bool = True, moves: bool = False
) -> Kind:
    if not 2 <= len(paths) <= MOST_SOURCES or not paths[-1].is_literal:
        raise Unreadable
    if any(path.found_by for path in paths) or paths[0].text.startswith("/dev/"):
        raise Unreadable
    sources = call.uses(paths[:-1], Use.READ, is_recursive=is_recursive)
    if moves:
        call.uses(paths[:-1], Use.DELETE, is_recursive=True)
    destinations = call.uses(paths[-1:], Use.OVERWRITE, is_recursive=is_recursive)
    del call.targets[len(call.targets) - len(destinations) :]
    call.targets += [replace(each, sources=tuple(sources)) for each in destinations]
    return Kind.CHANGES_FILES


def _chmod(call: Call) -> Kind:
    operands = call.read("-v").operands
    if not operands or not re.fullmatch(
        r"[ugoa]*\+x|u\+[rwx]+|0?[67][045][045]", operands[0].literal
    ):
        return Kind.SETTINGS
    call.uses(operands[1:], Use.EDIT)
    return Kind.CHANGES_FILES


def _mktemp(call: Call) -> Kind:
    given = call.read("-dqt --directory")
    template = " ".join(each.literal for each in given.operands)
    folder = "" if given.has("-t") else "/tmp/"
    if template and not re.fullmatch(rf"{folder}[\w.-]{{0,100}}XXXXXX(\.\w{{1,9}})?", template):
        raise Unreadable
    if template.endswith("X") or not template:
        call.prints = Argument(NEW_FOLDER if given.has("-d --directory") else NEW_FILE)
    elif not given.has("-d --directory"):
        call.prints = Argument(NEW_FILE_OR_NOTHING)
    return Kind.READS


PROGRAMS: dict[str, Reader] = by_name(
    {
        "mkdir": _mkdir,
        "touch": _touch,
        "tee": _tee,
        " ".join(REMOVERS): _rm,
        "rmdir": _rmdir,
        "cp": _cp,
        "mv": _mv,
        "chmod": _chmod,
        "mktemp": _mktemp,
    }
)
