"""What it means to read or to set a variable."""

import re

from sayso_gate.programs.arguments import ANY_TEXT, ONE_NAME, Argument
from sayso_gate.programs.step import Kind, Step
from sayso_gate.shell import Words

# The environment often holds credentials, so only these may be shown.
_NUMBERS = re.compile(r"[?$!]|RANDOM|SECONDS|PPID|E?UID|PIPESTATUS|pipestatus")
_NO_SECRET = re.compile(
    r"HOME|PWD|OLDPWD|USER|LOGNAME|SHELL|TERM|LANG|LC_[A-Z]+|TZ|TMPDIR|HOSTNAME|OSTYPE|EDITOR|CI"
    r"|(PYTHON|NODE_|GO|CLASS|LD_LIBRARY_)?PATH|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV)|GOROOT"
    r"|(JAVA|CARGO|ANDROID|XDG_[A-Z]+)_HOME|(NODE|RAILS)_ENV|(BASH|ZSH)_VERSION|CLAUDE_PROJECT_DIR"
)
_SECRET = re.compile(r"key|token|secret|passw|credential|auth", re.IGNORECASE)

_HARMLESS = re.compile(
    r"(CI|NO_COLOR|FORCE_COLOR|CLICOLOR|COLUMNS|LINES|TERM|LANG|LC_[A-Z]+|TZ)=[\w.+-]*(/\w+)?"
    r"|((GIT_|GH_)?PAGER=(cat)?|GIT_(SEQUENCE_)?EDITOR=(true|:)|IFS=)"
    r"|(GIT_TERMINAL_PROMPT|GIT_OPTIONAL_LOCKS|GH_PROMPT_DISABLED|GH_NO_UPDATE_NOTIFIER)=\w+"
    r"|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE)=.*|NODE_OPTIONS=--(max.old.space.size=\d+|[a-z-]+)"
)
# These change how the shell reads a line, or have a program run code or reach another host.
_STEERS = re.compile(
    r"(LD|DYLD|GIT|GH|GITHUB|GLAB|GITLAB|SSH|BASH|ZSH|XDG|RIPGREP|GREP|CURL|SSL|JQ|SAYSO|LC)_\w*"
    r"|(?i:npm_config_\w*|\w*proxy)|\w*(PAGER|EDITOR|ASKPASS|BROWSER)|LESS\w*|PS[0-4]|PROMPT\w*"
    r"|HOME|PWD|OLDPWD|IFS|ENV|SHELL|VISUAL|ZDOTDIR|(CD|F|AWK|AWKLIB|GCONV_|LOC|NLS|MODULE_)PATH"
    r"|(SHELL|BASH)OPTS|(GLOB|EXEC)IGNORE|POSIXLY_CORRECT|(READ)?NULLCMD|ARGV0|TMPPREFIX|STTY"
    r"|NODE_OPTIONS|PERL5OPT|RUBYOPT|MAKEFLAGS|MAKEFILES|GNUPGHOME|MAGIC|SIMPLE_BACKUP_SUFFIX"
    r"|(cd|f|module_|man)?path|argv|options|commands|functions|aliases|histchars"
    # A shell works these out as arithmetic, which can run a command.
    r"|S?RANDOM|SECONDS|OPTIND|LINENO|HIST\w*|SAVEHIST|SHLVL|MAILCHECK|E?[UG]ID|COLUMNS|LINES"
    r"|FUNCNEST|KEYTIMEOUT|LISTMAX|ERRNO|TRY_BLOCK_\w+|ZLE_\w+"
)
_MAY_BE_SET = re.compile(r"LD_LIBRARY_PATH|XDG_(CACHE|DATA|STATE)_HOME|PATH")


def inherited(name: str) -> tuple[Argument, Kind]:
    """The value of a variable that the line did not set, and what using it amounts to."""
    if _NUMBERS.fullmatch(name):
        return ONE_NAME, Kind.READS
    if _NO_SECRET.fullmatch(name):
        return ANY_TEXT, Kind.READS
    return ANY_TEXT, Kind.CREDENTIAL if _SECRET.search(name) else Kind.UNREADABLE


def setting(name: str, value: Argument, folders: Words, *, is_exported: bool) -> list[Step]:
    """The step of setting it, unless that is harmless."""
    text = f"{name}={value.text}"
    if value.is_literal and _HARMLESS.fullmatch(text):
        return []
    if _MAY_BE_SET.fullmatch(name):
        # It decides which programs later commands run, so an offer names the whole value.
        return [Step((text,), Kind.UNKNOWN, folders, prefixes=((text,),))]
    if _STEERS.fullmatch(name):
        return [Step((text,), Kind.UNREADABLE, folders)]
    # Some program may load code because of it, as a test could.
    return [Step((text,), Kind.TESTS, folders, prefixes=((f"{name}=",),))] * is_exported
