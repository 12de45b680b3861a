"""curl and wget. An address can carry data out, so even a plain read is offered host by host."""

import re

from sayso_gate.programs.arguments import UNKNOWN, Argument
from sayso_gate.programs.call import Call, Reader
from sayso_gate.programs.step import Kind
from sayso_gate.programs.syntax import Unreadable

_SENDS = "-d -F -T --data --data-raw --data-binary --data-urlencode --form --json --upload-file"
_SIGNS_IN = "-u -b --user --cookie --oauth2-bearer"
_CURL = (
    "-46fgiIkLNsSv -XHAmw= -oD=> --silent --show-error --fail --location --head --include "
    "--insecure --verbose --compressed --globoff --no-buffer --fail-with-body --no-progress-meter "
    "--request= --header= --user-agent= --max-time= --connect-timeout= --retry= --retry-delay= "
    "--retry-connrefused --max-redirs= --write-out= --output=> --dump-header=> "
) + " ".join(f"{name}=" for name in f"{_SENDS} {_SIGNS_IN}".split())
_ORIGIN = re.compile(r"((?:https?://[\w.-]+|localhost|127\.0\.0\.1)(?::[0-9]+)?)(?:[/?]|$)")
_PLAIN_HEADER = re.compile(
    r"(?i)(accept[\w-]*|content-type|user-agent|cache-control|range|origin):"
)


def _curl(call: Call) -> Kind:
    if call.texts == ("--version",):
        return Kind.READS
    given = call.read(_CURL)
    if given.has(_SENDS) or set(given.texts("-X --request")) - {"GET", "HEAD"}:
        return Kind.NETWORK_WRITE
    if given.has(_SIGNS_IN) or not all(map(_PLAIN_HEADER.match, given.texts("-H --header"))):
        return Kind.CREDENTIAL
    # These read a file, or name one to write.
    if any(re.search(r"^@|%output", form) for form in given.texts("-w --write-out")):
        raise Unreadable
    if any("#" in file.text for _, file in given.files):
        raise Unreadable
    if not all(map(str.isprintable, given.texts("-A --user-agent -H --header"))):
        return Kind.NETWORK_WRITE  # after a line break, it could hold a second request
    return _reading(call, given.operands)


def _wget(call: Call) -> Kind:
    if any(text.startswith(("--post", "--method", "--body")) for text in call.texts):
        return Kind.NETWORK_WRITE
    given = call.read("-qS -Tt= -O=> --quiet --spider --timeout= --tries= --output-document=>")
    if not given.has("-O --output-document --spider"):
        raise Unreadable  # the server has a say in the name of the file
    return _reading(call, given.operands)


def _reading(call: Call, addresses: list[Argument]) -> Kind:
    if any(UNKNOWN in each.text for each in addresses):
        return Kind.NETWORK_WRITE  # the address carries what another command printed
    origins = [_ORIGIN.match(each.text) for each in addresses]
    if not origins or not all(origins):
        raise Unreadable
    call.offer(*sorted({origin[1] for origin in origins if origin}))
    return Kind.NETWORK_READ


PROGRAMS: dict[str, Reader] = {"curl": _curl, "wget": _wget}
