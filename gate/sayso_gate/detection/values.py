"""Tells a secret from the code, path or address that an agent may pass off as one."""

import re

from sayso_gate.detection.names import Label

LONGEST_VALUE = 8192
LONGEST_PHRASE = 100
SHORTEST_KEY = 12

# A lone word or a phrase can be a password or a command. Only its first word tells which.
_COMMANDS = re.compile(
    r"(?i:rm|rmdir|mv|cp|dd|ln|ls|cat|tee|echo|sed|awk|find|tar|shred|wipe\w*|mkfs\S*|truncate"
    r"|chmod|chown|u?mount|sudo|su|doas|eval|exec|source|env|xargs|nohup|(?:ba|da|z|k|fi)?sh"
    r"|pwsh|powershell|python[\d.]*|node|perl|ruby|php|java|go|cargo|make|np[mx]|yarn|pnpm|pip3?"
    r"|uvx?|apt(?:-get)?|dnf|yum|brew|git|gh|curl|wget|nc|ssh|scp|rsync|docker|podman|kubectl"
    r"|helm|terraform|tofu|pulumi|ansible\S*|aws|gcloud|gsutil|az|heroku|fly|psql|mysql|dropdb"
    r"|redis-cli|mongo\w*|systemctl|service|crontab|iptables|ufw|zfs|zpool|user(?:add|del)"
    r"|p?kill(?:all)?|reboot|shutdown|halt|poweroff|init|saysod?|import|select|insert|update"
    r"|delete|drop|alter|create|grant|revoke|flush(?:all|db))"
)
# What a command does, wherever it stands in a phrase.
_VERBS = re.compile(
    r"(?i:\b(?:delete|destroy|drop|purge|prune|remove|reset|erase|wipe|push|deploy|apply|install"
    r"|uninstall|publish|run|start|stop|restart|transfer|send)\b)"
)
_PLACEHOLDER = re.compile(
    r"(?i:true|false|null|nil|none|undefined|yes|no|on|off|str|string|int|bool|boolean|bytes|any"
    r"|text|number|required|optional|missing|invalid|expired|unknown|include|omit|bearer|basic"
    r"|\d{1,3}|\d+(?:\.\d+)+(?::\d+)?|\W*|\[(?:masked|erased|redacted)\]|<.*>|%\w+%|%s|\{.*\}|\[.*\]|\(.*\))"
)
_PASSWORD_HASH = re.compile(r"\$(?:\d[a-z]?|y|argon2\w+|scrypt|pbkdf2[\w-]*)\$[\w$./+=,]+")
_CODE = re.compile(
    r"\$[({]|^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)\b|\$[A-Z_]{3}|`[^`]*`|^`"  # an expansion
    r"|^--?[A-Za-z][a-z-]*(?:=|$)|^[@!~][a-z.]+$"  # an option, or a file of arguments
    r"|^[A-Za-z_][\w.]*[(\[].*[)\]];?$|^[A-Za-z_.]+[(\[]$|^[a-z]+:$"  # a call, an index or a label
    r"|://|^[A-Za-z]:\\|^\\\\|\\[a-z]{3}|^[a-z\\]+\\[a-z\\]*$"  # a URL, a Windows path
    r"|^\*[\w.-]*$|^\.[a-z][\w.-]*$"  # a glob, or a hidden file
    r"|^[A-Za-z0-9_.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::|$)"  # an email or ssh address
)
_DOTTED = re.compile(r"[\w-]++(?:\.[\w-]++)*\.(?:[A-Za-z_]+|[a-z]{1,2}\d)(?::\d+)?")
_OPERATOR = re.compile(r"[;&|<>()]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{16,}=*")
_FOLDER = re.compile(r"(?:^|/)(?:[A-Z]?[a-z]{3,}\d*|[a-z]+(?:[_-][a-z0-9]+)+)(?=/|$)")
_PHRASE = re.compile(r"(?:[^\W_][\w!?#%^@+,']*+ ?)++")
_RUN = re.compile(r"[A-Za-z0-9]{6,}")
_WITH_SIGNS = re.compile(r"(?=.*[!#$%^&*@;<>?|])[!-~]{12,200}")
_CHANGE = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])|[A-Z](?=[a-z][A-Z\d])")
# Chance seldom makes one of these.
_READABLE = re.compile(
    r"""["'`\\]|\$[({]|\$[A-Z_]{3,}\b|://|^[/~]|\./|^--|[a-z]{3}/|/[a-z]{3}|\.[a-z]{2,}\b"""
    r"|^[\w.]+[(\[].*[)\]][;,]?$|&&|\|\|"  # a call, or a list of commands
    r"|[;|<>][/~$*.]|&[/~.]|&\$\w+$|[;&|<>](?:[A-Z]?[a-z_]{3,}\d*(?:$|[;&|<>=,])|\w+=\w*$)"
)


def is_secret(value: str, label: Label) -> bool:
    """Whether a value with this label can be hidden, with nothing that it does going unseen."""
    if len(value) > LONGEST_VALUE or not value.isprintable() or _PLACEHOLDER.fullmatch(value):
        return False
    if _PASSWORD_HASH.fullmatch(value):
        return True
    if " " in value:
        return label is Label.PASSWORD and _is_passphrase(value)
    if is_random_with_signs(value):
        return True
    if _CODE.search(value) or _COMMANDS.fullmatch(value) or _is_location(value):
        return False
    if _OPERATOR.search(value) and not _has_inert_operators(value):
        return False
    if label is Label.KEY and len(value) < SHORTEST_KEY:
        return False
    return label in (Label.PASSWORD, Label.TOKEN) or looks_generated(value)


def looks_generated(value: str) -> bool:
    """Whether it holds a stretch of letters and digits that is no word, name or number."""
    return any(
        not (run.isalpha() or run.isdigit()) or _changes_case_often(run)
        for run in _RUN.findall(value)
    )


def is_random_with_signs(value: str) -> bool:
    """As a password manager makes them. Its signs would otherwise pass for a shell's."""
    return (
        bool(_WITH_SIGNS.fullmatch(value))
        and len(_CHANGE.findall(value)) >= max(3, len(value) // 16)
        and not _READABLE.search(value)
        and not any(map(_COMMANDS.fullmatch, re.findall(r"(?:^|[;&|({])([\w.]+)", value)))
    )


def _is_path(base64: str) -> bool:
    """Base64 has slashes too, but seldom whole words between them."""
    if "/" not in base64:
        return False
    in_words = sum(map(len, _FOLDER.findall(base64)))
    is_rooted = base64.startswith("/") and _FOLDER.match("/" + base64.lstrip("/"))
    return bool(is_rooted) or in_words > max(len(base64) // 4, 7) or not looks_generated(base64)


def _changes_case_often(letters: str) -> bool:
    return len(letters) >= 16 and 0.3 < sum(map(str.isupper, letters)) / len(letters) < 0.7


def _is_passphrase(value: str) -> bool:
    return (
        len(value) <= LONGEST_PHRASE
        and bool(_PHRASE.fullmatch(value))
        and not (_COMMANDS.fullmatch(value.split()[0]) or _VERBS.search(value))
    )


def _is_location(value: str) -> bool:
    if "/" in value:
        return _is_path(value) if _BASE64.fullmatch(value) else not _is_jumble(value)
    value = value.rstrip("]}")
    ending = value.rpartition(".")[2]
    return bool(_DOTTED.fullmatch(value)) and not looks_generated(ending)


def _is_jumble(value: str) -> bool:
    """A generated password may have a slash among its other signs."""
    has_signs = len(set(value) & set("!#%^&*+=?@")) > 0 and any(map(str.isdigit, value))
    return has_signs and not re.search(r"^[/~.*]|[a-z]{4}/|/[a-z]{4}|\.[a-z]{2}", value)


def _has_inert_operators(value: str) -> bool:
    """`Tr0ub4dor&3` has. In `x1;cleanup` and `x1>notes`, a program or a file follows one."""
    first, *rest = _OPERATOR.split(value)
    return (
        any(map(str.isdigit, value))
        and not _COMMANDS.fullmatch(first)
        and not any(_COMMANDS.fullmatch(p) or re.fullmatch(r"[a-z_.-]{3,}\d*", p) for p in rest)
    )
