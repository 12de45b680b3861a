"""Finds the secrets in a text.

Every pattern reads a character a bounded number of times, since the text may be hostile.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from sayso_gate.detection.names import LONGEST_NAME, STEMS, Label, label_of
from sayso_gate.detection.values import is_random_with_signs, is_secret, looks_generated

Span = tuple[int, int]


class Context(NamedTuple):
    """Where a text stands among the params."""

    name: str = ""  # of the param that holds it
    command: str = ""  # for a word in a list, the program and the option before it


NOWHERE = Context()

_SCHEME = r"(?i:bearer|basic|token|bot|apikey)\ "
_VALUE = (
    rf"""(?:(?P<quote>\\?["'])(?:{_SCHEME})?"""
    r"(?P<value>(?:(?!(?P=quote))[^\n]){0,8192}+)(?P=quote)"
    rf"""|(?:\\?["'])?(?:{_SCHEME})?(?P<value>(?:[^\s;&|'"`()<>,\\]|\\(?![nrt"'\s]))++))"""
)
_ASSIGNMENT = regex.compile(
    rf"(?<![\w.-])(?P<name>[\w.-]{{1,{LONGEST_NAME}}}+)"
    r"""(?:\\?["']\]?)?(?::\ ?(?:str|string)(?=\ =))?"""
    r"(?P<sign>=(?![=>])|[ \t]{1,40}+(?:=>?|:=|\?=)[ \t]{1,40}+|=>|:[ \t]{0,40}+)"
)
# A name and a space: an option, a line of a Dockerfile or .netrc, SQL, or an XML element.
_SPACED = regex.compile(
    r"(?<![\w-])(?|--(?P<name>[\w-]{1,100}+)\ |(?:ENV|setenv|set\ -g?x)\ (?P<name>\w{1,100}+)\ "
    r"|(?<=login\ \S{1,100}\s{1,9}|set\ )(?P<name>password|aws_\w{1,40}+)\ "
    r"""|(?P<name>(?i:password))\ (?=')|<(?P<name>\w{1,100}+)>(?=[^<\s]{1,200}+</))"""
)
# A name and its value as the arguments of a call.
_PAIRED = regex.compile(
    r"""\b(?i:define|set_?env|setProperty|setdefault)\(\ ?["'](?P<name>[\w.-]{1,100}+)["'],\ ?"""
    r"""(?=["'])"""
)
# In a file of settings, a value without quotes runs to the end of its line, signs and all.
_REST_OF_LINE = regex.compile(r"[^\s\\]{12,200}+(?=\r?$|\\n)", regex.MULTILINE)
_VALUE_AT = regex.compile(_VALUE)
_WHOLE_VALUE = regex.compile(rf"\s{{0,9}}(?:{_SCHEME})?(?P<value>[^\n]{{1,8192}}+)\n?")
_LINE_END = regex.compile(r"""[ \t]{0,40}(?:$|\#|\r|\\n|["'])""", regex.MULTILINE)
_LINE_START = regex.compile(r"""(?<=(?:^|\\n|["'])[ \t+-]{0,40})""", regex.MULTILINE)
_LONGEST_WORD = 16
_NAME_IN_CODE = regex.compile(r"[a-z]+(?:[A-Z][a-z]+)+|_?[A-Za-z]+(?:_[A-Za-z0-9]+)+")
# A variable that is run as a command.
_RUN = regex.compile(
    r"""\$(?<=(?:^|[;&|(`\n]|\b(?:eval|exec|sudo|xargs|then|do)\ |sh\ -c)\ {0,9}["']?\$)\{?(\w++)"""
)

# In these, the secret is known by where it stands.
_SAME_COMMAND = r"[^\n;&|]{0,300}?"
_IDENTIFIED = regex.compile(rf"(?i:identified\ (?:with\ \w{{1,40}}\ )?by\ )(?=['\"]){_VALUE}")
_PASSWORD_OPTION = regex.compile(
    rf"\b(?:(?:mysql\w{{0,9}}|mariadb[\w-]{{0,9}})\b{_SAME_COMMAND}\ -p|sshpass\ -p\ ?"
    rf"|(?:(?:docker|podman|helm|az|oc)\ (?:registry\ )?login|mongo\w{{0,9}})\b{_SAME_COMMAND}"
    rf"\ -p\ |redis-cli\b{_SAME_COMMAND}\ -a\ |openssl\b{_SAME_COMMAND}\ pass:"
    rf"|(?:sqlcmd|(?:un)?zip)\b{_SAME_COMMAND}\ -P\ |ldap[a-z]{{3,6}}\b{_SAME_COMMAND}\ -w\ "
    rf"|gh\ secret\ set\b{_SAME_COMMAND}\ (?:-b|--body)\ ){_VALUE}"
)
_HTTP_COMMAND = regex.compile(
    r"\b(?:curl|https?|xh)\ (?:[^\n;&|]++|(?<=\\)\n|(?<=\S)&(?=\w)){1,99}+"
)
_USER_OPTION = regex.compile(
    r"""\ (?:-[a-zA-Z]{0,5}[uU]\ ?|-a\ |--(?:user|proxy-user|auth)[\ =])(?P<quote>["'])?"""
    r"""[^\s:"']{0,100}+:(?P<value>(?(quote)[^\n"']{1,200}+|[^\s;&|'"`()<>]{1,200}+))"""
)
_URL_PASSWORD = regex.compile(
    r"""://[^\s/:?\#\\]{0,100}+:(?!\d*+[?\#])(?P<value>[^\s/;|'"`()<>\\]{1,200})@"""
)
_AUTHORIZATION = regex.compile(
    r"(?i:authorization\\?[\"']?\ ?[:=,]\W{0,4}(?:bearer|basic|token)\ )"
    r"(?P<value>[\w+/=-][\w.+/=~-]*+)"
)
_IN_PROSE = regex.compile(
    r"(?i:\bbearer|\b(?:password|token|secret|key)\ is|_authToken)\ "
    r"(?P<value>[\w+/=-]++(?:\.[\w+/=-]++){0,9}+)"
)
_URL_TOKEN = regex.compile(r"://(?P<value>[A-Za-z0-9]{20,200}+)@")

# These are known by their own form.
_PREFIXED = regex.compile(
    r"(?<![A-Za-z0-9])(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|soat)-|sk-|[sr]k_(?:live"
    r"|test)_|whsec_|xox[a-z]-|xapp-|tk_|sayso_|AIza|GOCSPX-|ya29\.|hf_|api_org_|npm_|pypi-"
    r"|rubygems_|do[opr]_v1_|dckr_pat_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|hv[sbr]\.|tskey-|gsk_"
    r"|xai-|pplx-|r8_|lin_api_|ntn_|sntry[su]_|gl(?:c|sa)_|PMAK-|sbp_|sb_secret_|nfp_|pul-|dapi"
    r"|dp\.(?:pt|st)\.|figd_|ATATT3|xkeysib-|pscale_|AGE-SECRET-KEY-|SG\.[\w-]{16,40}\.)"
    r"(?P<rest>[A-Za-z0-9_-]{16,}+)"
)
_TOKEN_HINT = r"[_.:/-][\w-]{16}|akia|asia|aiza|dapi|atatt|eyj"
_HAS_TOKEN_HINT = regex.compile(_TOKEN_HINT, regex.IGNORECASE).search
_LONG_RUN = regex.compile(r"[A-Za-z0-9]{20}")
_SHAPED = regex.compile(
    r"(?<![\w-])(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|eyJ[\w-]{8,}+\.[\w-]{3,}+\.[\w-]*+"  # a JSON web token
    r"|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+"  # a Discord bot's
    r"|(?:bot)?\d{8,10}:\KAA[\w-]{33}"  # a Telegram bot's
    r"|(?:hooks\.slack\.com/services/\w{1,20}/\w{1,20}|api/webhooks/\d{1,20})/\K[\w-]{20,}+)"
)
_GAP = r"(?:\s|\\[rn]){1,80}+"
_KEY_START = regex.compile(
    r"-----BEGIN[ A-Z0-9]{0,20} PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}[+-]?(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}+){{0,4}}"
)
_KEY_LINE = regex.compile(
    rf"(?:{_GAP})?-?(?P<line>[A-Za-z0-9+/=]{{40,}}+(?=[\s\\\"'…-]|$)"
    rf"|[A-Za-z0-9+/=]++(?=(?:{_GAP}=\S{{4}})?(?:{_GAP})?[+-]?-----END))"
)
_NOT_A_KEY_LINE = regex.compile(
    r"[a-z/]{24}|^[a-z/]+$|^/+(?:usr|s?bin|etc|tmp|home|var|opt|srv|root|dev|proc|mnt)/"
)


def _is_plain(text: str) -> bool:
    """A quick test that most short texts pass. It says that no finder need be tried."""
    return len(text) <= _SHORT and not _ANY_HINT.search(text.lower())


def secrets_in(text: str, context: Context = NOWHERE) -> list[Span]:
    """In order, and none overlaps another."""
    label = label_of(context.name)
    if label and (whole := _WHOLE_VALUE.fullmatch(text)) and is_secret(whole["value"], label):
        return [whole.span("value")]
    lead = context.command
    if lead:
        # The word is read as part of its command line.
        quote = "" if text.startswith("-") else "'" if '"' in text else '"'
        lead, text = f"{lead} {quote}", f"{lead} {quote}{text}{quote}"
    if _is_plain(text):
        return []
    lowered = text.lower()
    found = [
        (start - len(lead), stop - len(lead))
        for find, hints in _FINDERS
        if any(map(lowered.__contains__, hints))
        for start, stop in find(text)
        if start >= len(lead)
    ]
    return merged(found) if found else found


def replaced(text: str, spans: list[Span], mark: str) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return mark.join(text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))


def merged(spans: list[Span]) -> list[Span]:
    apart: list[Span] = []
    for start, stop in sorted(spans):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(stop, apart[-1][1])
        else:
            apart.append((start, stop))
    return apart


def _named(text: str) -> Iterator[Span]:
    run = set(_RUN.findall(text)) if "$" in text else set()
    for pattern in (_ASSIGNMENT, _SPACED, _PAIRED):
        # A value that is no secret may hold one, but is not read again for every name in it.
        allowance, done = 3 * len(text), 0
        for named in pattern.finditer(text):
            label = _label(named)
            if not label or named["name"] in run or named.start() < done:
                continue
            if (rest := _REST_OF_LINE.match(text, named.end())) and is_random_with_signs(rest[0]):
                done = rest.end()
                yield rest.start(), rest.start() + len(rest[0].rstrip(";,&|"))
                continue
            if not (given := _VALUE_AT.match(text, named.end())):
                continue
            allowance -= len(given[0])
            if is_secret(given["value"], label) and _is_literal(named, given, label):
                done = given.end()
                yield given.span("value")
            elif allowance < 0:
                done = given.end()


def _label(named: regex.Match[str]) -> Label | None:
    """STRIPE_KEY= sets a variable, while `STATE_KEY = ` more often starts a program's constant."""
    name = named["name"]
    is_constant = name.isupper() and named.string.startswith(" =", named.end("name"))
    return label_of(name.lower() if is_constant else name)


def _is_literal(named: regex.Match[str], given: regex.Match[str], label: Label) -> bool:
    """Without quotes, what follows a name may be prose, or a name in a program."""
    text, value = named.string, given["value"]
    after = text[given.end() : given.end() + 1]
    if given["quote"]:
        return True
    if after == "(":
        return False
    if looks_generated(value) or value.isdigit():
        return True
    sign = named.groupdict().get("sign")
    if sign in (None, "="):
        is_argument = after in (",", ")") and not named["name"].isupper()
        return not is_argument and value != named["name"]
    has_own_line = _LINE_START.match(text, named.start()) and _LINE_END.match(text, given.end())
    is_prose = label is not Label.PASSWORD and not named["name"].isupper()
    is_word = is_prose and value.isalpha() and len(value) < _LONGEST_WORD
    is_nested = "=" in sign and text[named.start() - 1 : named.start()] in (" ", "\t")
    is_name = is_nested or _NAME_IN_CODE.fullmatch(value) or value == named["name"]
    return bool(has_own_line) and not (is_word or is_name)


def _placed(pattern: regex.Pattern[str], label: Label) -> Callable[[str], Iterator[Span]]:
    return lambda text: (
        found.span("value") for found in pattern.finditer(text) if is_secret(found["value"], label)
    )


def _http_logins(text: str) -> Iterator[Span]:
    for command in _HTTP_COMMAND.finditer(text):
        for found in _USER_OPTION.finditer(text, *command.span()):
            if is_secret(found["value"], Label.PASSWORD):
                yield found.span("value")


def _authorizations(text: str) -> Iterator[Span]:
    for found in _AUTHORIZATION.finditer(text):
        # Here a dotted value is no file or host.
        if is_secret(found["value"].replace(".", ""), Label.TOKEN):
            yield found.span("value")


def _tokens(text: str) -> Iterator[Span]:
    if not _HAS_TOKEN_HINT(text):
        return
    for found in _PREFIXED.finditer(text):
        if _LONG_RUN.search(found["rest"]) or looks_generated(found["rest"]):
            yield found.span()
    yield from (found.span() for found in _SHAPED.finditer(text))


def _private_keys(text: str) -> Iterator[Span]:
    for begin in _KEY_START.finditer(text):
        start, position = None, begin.end()
        while line := _KEY_LINE.match(text, position):
            position = line.end()
            if _NOT_A_KEY_LINE.search(line["line"]):
                start = None
            else:
                start = start or line.start("line")
                yield start, position


# Each finder runs only on a text that holds one of its hints.
_FINDERS: list[tuple[Callable[[str], Iterator[Span]], tuple[str, ...]]] = [
    (_named, STEMS),
    (_tokens, ("",)),
    (_private_keys, ("private key",)),
    (_authorizations, ("authorization",)),
    (_placed(_IN_PROSE, Label.MAYBE), ("bearer ", " is ", "_authtoken ")),
    (_placed(_URL_TOKEN, Label.KEY), ("://",)),
    (_placed(_URL_PASSWORD, Label.TOKEN), ("://",)),
    (_http_logins, ("curl ", "http ", "https ", "xh ")),
    (_placed(_PASSWORD_OPTION, Label.PASSWORD), (" -p", " -a ", " pass:", " -w ", "secret set")),
    (_placed(_IDENTIFIED, Label.PASSWORD), ("identified ",)),
]
# For a short text, one search is quicker than a test for each hint.
_SHORT = 200
_ANY_HINT = re.compile(
    "|".join([_TOKEN_HINT, *(hint for _, hints in _FINDERS for hint in hints if hint)])
)
