"""What can be told about a program, or a project's task, from its words alone."""

import re
from collections.abc import Sequence

from sayso_gate.programs.arguments import ONE_NAME
from sayso_gate.programs.call import Call, by_name
from sayso_gate.programs.step import Kind, gravest

OFTEN_WRAPPED = {
    *("git", "gh", "rm", "curl", "wget", "sh", "bash", "zsh", "python", "python3", "node", "perl"),
    *("ruby", "npm", "npx", "pip", "sudo"),
}
_GRAVE_PROGRAMS = by_name(
    {
        "ssh scp sftp rsync nc ncat netcat socat telnet ftp mail mailx sendmail mutt http https xh "
        "rclone aws gcloud gsutil az kubectl helm terraform tofu pulumi ansible ansible-playbook "
        "vercel netlify fly flyctl heroku wrangler firebase ngrok cloudflared oc doctl railway "
        "stripe sam cdk serverless svn p4": Kind.NETWORK_WRITE,
        "twine": Kind.PUSH,
        "apt apt-get dpkg dnf yum rpm apk pacman snap port nix nix-env nix-shell choco winget "
        "corepack easy_install": Kind.INSTALL,
        "security pass op bw vault gpg keyring secret-tool ssh-add ssh-keygen openssl "
        "history declare typeset export readonly local pbpaste sops doppler": Kind.CREDENTIAL,
        "shred dd truncate wipefs mkfs trash srm rimraf dropdb": Kind.DISCARDS,
        "eval trap alias function let expect osascript psql mysql sqlite3 duckdb mongosh mongo "
        "redis-cli ed ex vi vim nvim emacs gdb lldb tmux screen parallel watch script at pwsh "
        "powershell fish csh tcsh dc m4 flock irb jshell ipython "
        # Another agent does whatever its prompt says.
        "claude codex gemini opencode aider cursor-agent copilot": Kind.INLINE_CODE,
        "chown chgrp chattr crontab launchctl systemctl service defaults mount umount reboot "
        "shutdown ln link install direnv sayso": Kind.SETTINGS,
        # These change how the rest of the line is read, or write files that they do not name.
        "pushd popd chdir cd shopt setopt unsetopt emulate enable hash unalias autoload zmodload "
        "mapfile readarray getopts read print return fc r repeat foreach integer float patch "
        "apply_patch tar unzip gzip gunzip": Kind.UNREADABLE,
    }
)
# The arguments with which one of those only looks, and so can be offered. The group is its verb.
_ONLY_LOOKS = by_name(
    {
        "tmux": r"(ls|list-(?:sessions|windows|panes)|has-session|capture-pane|display-message)"
        r"(?: (?!.*(?:;|#\(|#\{[^a-z]|#\{\w*[^\w}])).*)?",
        "kubectl oc": r"(?!.*(?:secret| -s|--(?:server|kubeconfig|raw|token|insecure)))"
        r"(?:(?:-n|--namespace|--context)[ =]\S+ )*(get|describe|logs|top|version|explain)(?: .*)?",
        "helm": r"(?!.*(?:post-renderer|--kube-?[ac]))(lint|list|ls|status|history)(?: .*)?",
        "terraform tofu": r"(?:-chdir=\S+ )?(fmt|validate|plan|version|providers)(?: .*)?",
        "systemctl": r"(?:--user )?(status|is-active|is-enabled|list-units)(?: [\w@. -]*)?",
        "svn": r"(status|st|diff|log|info)(?: \w[\w./-]*)*",
        "tar": r"(-?[zjJv]*t[zjJv]*f)(?: [\w./][\w./-]*)+",
        "claude codex gemini opencode": r"(?:[a-z-]+ ){0,2}(--help|-h)",
        "unzip": r"(-l)(?: [\w./][\w./-]*)+",
    }
)
_GRAVE_WORDS = by_name(
    {
        "push publish deploy release ship promote jib": Kind.PUSH,
        "upload send post put submit sync notify apply comment provision": Kind.NETWORK_WRITE,
        "install reinstall uninstall upgrade download bootstrap dlx": Kind.INSTALL,
        "shell console repl tinker": Kind.INLINE_CODE,
        "login logout auth token tokens secret secrets credential credentials password apikey": (
            Kind.CREDENTIAL
        ),
        "delete destroy drop purge prune wipe nuke erase reset rm rmi remove rollback force hard "
        "discard truncate abandon revert flush fresh": Kind.DISCARDS,
    }
)
# An offer on the whole of a program does not reach these. Each has to be granted by name.
_ACTING = {
    *("create", "new", "add", "update", "edit", "set", "merge", "close", "cancel", "approve"),
    *("commit", "restore", "clean", "clear", "kill", "run", "exec", "migrate", "import", "export"),
}
_TAKES_CODE = ("-c", "-e", "--eval", "--exec", "--execute", "--command")
# Names in which a grave word says what is built, tested or read, and not what is done.
_NOT_GRAVE = re.compile(
    r"--no-.*|--release|(?:\S*:)?(?:(?:build|assemble|compile|test|lint)[:_-]?release(?:unittest)?"
    r"|test(?::(?:e2e|unit|integration|api))?[:_-]?(?:auth|login|tokens?|sync)|spotless:?apply)"
    r"|(?::[\w-]+)+:(?:test|check|build|assemble)"  # Gradle's, for a module of any name
    r"|.+\.(?:jsonl?|md|txt|ya?ml|csv|html|log|png)"  # data, which is checked as a file
    r"|(?:test|check|verify|debug|count)[_-].+\.(?:py|[cm]?[jt]s)"
    r"|--(?:max|input|output)[_-]tokens|--token[_-](?:count|limit|usage)",
    re.IGNORECASE,
)
_LONGEST_LOOK = 1000
_MOST_VERBS = 4
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,39}")
_COMMAND_LINE = re.compile(rf"(?:^|[;&|=] *+)(?:{'|'.join(sorted(OFTEN_WRAPPED))}) ")


def read(call: Call) -> Kind:
    if not re.fullmatch(r"\w[\w.+-]*", call.program, re.ASCII):
        return Kind.UNREADABLE
    if grave := _GRAVE_PROGRAMS.get(call.program.lower()):
        return Kind.UNKNOWN if _only_looks(call) else grave
    if call.texts[1:] == ("--help",) and _SUBCOMMAND.fullmatch(call.texts[0]):
        call.offer()
        return gravest(Kind.UNKNOWN, judged_by_words([call.program]))
    if not offer_subcommand(call):
        call.offer()
    return gravest(Kind.UNKNOWN, judged_by_arguments(call), judged_by_words([call.program]))


def _only_looks(call: Call) -> bool:
    line = " ".join(call.texts)
    form = "(.*)" if line in ("--help", "--version") else _ONLY_LOOKS.get(call.program)
    is_plain = len(line) < _LONGEST_LOOK and all(each.is_literal for each in call.arguments)
    if not (form and is_plain and (found := re.fullmatch(form, line))):
        return False
    call.mentions(call.arguments)
    call.offer(found[1])
    call.family = only_looking(call.program)
    return True


def only_looking(program: str) -> str:
    return f"run those verbs of `{program}` that only look"


def offer_subcommand(call: Call) -> bool:
    """Offers its first word or, if a later one acts, all up to that. Says whether one acts."""
    verbs = [text for text in call.texts if _SUBCOMMAND.fullmatch(text)][:_MOST_VERBS]
    for count, verb in enumerate(verbs, 1):
        if _ACTING.intersection([parts_of(verb)[0], parts_of(verb)[-1]]):
            call.offer(*verbs[:count])
            return True
    call.offer(*(verb for verb in verbs[:1] if verb == call.texts[0]))
    return False


def judged_by_arguments(call: Call) -> Kind:
    call.mentions(call.arguments)
    is_told = (each.is_known or each == ONE_NAME for each in call.arguments)
    if not all(is_told) or any(each.found_by for each in call.arguments):
        return Kind.UNREADABLE
    for before, text in zip(("", *call.texts), call.texts, strict=False):
        takes_code = before in _TAKES_CODE or text.partition("=")[0] in _TAKES_CODE
        if (takes_code and re.search(r"[ (;]", text)) or is_command_line(text):
            return Kind.INLINE_CODE
    return judged_by_words(call.texts)


def is_command_line(text: str) -> bool:
    return bool(_COMMAND_LINE.search(text))


def judged_by_words(words: Sequence[str]) -> Kind:
    """The gravest thing that a name such as `db:reset`, `--push` or `deploy.sh` speaks of."""
    found = [Kind.READS]
    for word in words:
        name = word.partition("=")[0]
        if name.rpartition("/")[2] == "saysod":
            found.append(Kind.UNREADABLE)
        elif re.fullmatch(r"[\w:.-]{1,80}", name) and not _NOT_GRAVE.fullmatch(name):
            found += [_GRAVE_WORDS.get(part, Kind.READS) for part in parts_of(name)]
    return gravest(*found)


def parts_of(name: str) -> list[str]:
    """`test:unit`, `test-unit` and `testUnit` each give `test` and `unit`."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)]
