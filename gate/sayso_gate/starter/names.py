"""The names that make a file special, as patterns for the hook to test on each name that it has.

The hook writes a name in lower case: from `/` if it is in a project, and from `~` at home.
"""

import re

from sayso_gate.detection.file_names import CREDENTIAL_NAME, HARMLESS_ENDINGS


def _any_of(names: str) -> str:
    return "(?:" + "|".join(map(re.escape, names.split())) + ")"


_EXAMPLE = _any_of(".example .sample .template .dist") + "$"
_MORE_CREDENTIALS = (
    r"kubeconfig(?:\.(?:ya?ml|json|conf))?$|/\.(?:claude\.json|\w+_history|azure/|password-store/)"
    r"|(?:codex|opencode|composer)/auth\.json$|/(?:oauth_creds|\w*-oauth-tokens)\.json$"
    r"|/\.config/(?:gcloud|op|sayso)/|/library/keychains/|^/proc/.*/environ$"
    r"|/kubeconfig[_.-][\w.-]*$|\.(?:kdbx|ovpn)$|/(?:wp-config\.php|\.terraformrc|\.boto)$"
    r"|/(?:local\.settings|[^/]*-adminsdk-[^/]*)\.json$|/\.m(?:2|vn)/settings\.xml$"
    r"|/\.gradle/gradle\.properties$|/(?:kube\.?config|k3s\.yaml|admin\.conf|deploy[_-]key)$"
    r"|/\.(?:flaskenv|vault[_-]?pass\w*(?:\.txt)?|sentryclirc|(?:\w+[_-])?(?:token|api[_-]?key))$"
    r"|/(?:token|serviceaccount[^/]*|[^/]*[_-]credentials)\.json$|/key(?:store)?\.properties$"
    r"|/secrets?\.\w+\.(?:json|ya?ml|toml)$|/\.\w+/mcp\.json$|/\.bundle/config$|/\.yarnrc\.yml$"
    r"|/\.git/modules/.+/config$|/age/keys\.txt$"
)
_OR_BACKUP = r"(?:~|\.(?:bak|backup|old|orig|save|local))?$"
# The ending is tested first, since it settles most of the files that a search meets.
CREDENTIAL = (
    rf"\A(?=(?s:.*+){''.join(f'(?<!{re.escape(each)})' for each in HARMLESS_ENDINGS)})"
    rf"(?s:.*?)(?:{CREDENTIAL_NAME.pattern.replace('$', _OR_BACKUP)}|{_MORE_CREDENTIALS})"
    r"|\A(?=(?s:.*+)(?<=\.sh))(?s:.*)/(?:\.env|\.?secrets)\.sh$"
)

_AGENTS_FOLDERS = _any_of(".claude .codex .gemini .cursor .opencode .agents .windsurf .clinerules")
_INSTRUCTIONS = r"(?:claude|agents?|gemini)(?:\.[\w-]+)?\.md|context\.md|copilot-instructions\.md"
_SETTINGS = r"opencode\.jsonc?|\.mcp\.json|\.claude\.json"
_GIT_HOOKS = r"\.?lefthook(?:-local)?\.\w+|\.pre-commit-config\.ya?ml"
_SHELL = r"\.(?:envrc|profile|(?:bash|zsh)\w*|zprofile|zlogin|gitconfig)"
# What steers an agent, or is run by git or a shell. No offer covers a change to one.
_STEERING = (
    rf"(?:^|/)(?:{_AGENTS_FOLDERS}|\.git|\.husky|\.githooks)(?:/|$)"
    rf"|(?:^|/)(?:{_INSTRUCTIONS}|{_SETTINGS}|{_GIT_HOOKS}|{_SHELL})$"
    r"|/\.(?:(?:cursor|windsurf)rules|(?:cursor|gemini)ignore|gitmodules)$"
    r"|/\.github/(?:instructions|prompts|agents|hooks|skills)(?:/|$)"
    r"|/head$"  # it makes a folder a bare repository, whose `config` names programs for git to run
    r"|^~/(?:\.|library/)"
)

_INERT_DOTFILES = _any_of(
    ".gitignore .gitkeep .keep .dockerignore .editorconfig .prettierignore .eslintignore .npmignore"
)
# What some tool may load or run later: CI, an editor, a version manager, an interpreter.
_RUNS_LATER = (
    rf"/(?!{_INERT_DOTFILES}$|[^/]*{_EXAMPLE})\."
    r"|/(?:node_modules|venv|site-packages)(?:/|$)|\.(?:pth|code-workspace)$|/mise(?:\.\w+)?\.toml$"
)

PATTERNS = {
    "credential": CREDENTIAL,
    "example": _EXAMPLE,
    "steering": _STEERING,
    "runs_later": _RUNS_LATER,
    # Files that name other files, for something to import or run.
    "loader": (
        rf"/(?:{_INSTRUCTIONS}|{_SETTINGS}|{_GIT_HOOKS}|\.envrc|\.bashrc|\.zshrc|\.husky/[\w-]+"
        rf"|{_AGENTS_FOLDERS}/(?:settings(?:\.local)?\.json|hooks\.json|config\.toml|rules/.+))$"
    ),
    # The folders at home in which to look for links and credentials.
    "at_home": (
        rf"^~/(?:{_AGENTS_FOLDERS}(?:/(?:skills|commands|agents|hooks|rules))?"
        r"|\.(?:ssh|aws|kube|docker)|\.config(?:/(?:git|gh|opencode|fish))?)$"
    ),
    # Large folders that tools fill, and in which no links to settings are looked for.
    "generated": _any_of(
        ".git node_modules .venv venv site-packages __pycache__ target dist build vendor .next "
        ".cache .tox .mypy_cache .ruff_cache .gradle .turbo"
    ),
}

_CREDENTIAL = re.compile(CREDENTIAL)
_PROSE = re.compile(
    rf"(?:/[^/.][^/]*)*/(?:{_INSTRUCTIONS})"
    rf"|/{_AGENTS_FOLDERS}(?:/(?:rules|plans|docs|notes|tasks|specs|tmp)(?:/[^/.][^/]*)*)?/[^/]+\.mdc?"
)
# Published code and the agent's own skills, which it may read though they are not the project's.
_LIBRARY = re.compile(
    r"~/(?:\.(?:claude|codex|agents|gemini)/(?:skills|commands|agents|plugins/cache)|go/pkg/mod"
    r"|\.cargo/registry|\.rustup/toolchains|\.m2/repository|\.nuget/packages)(?:/|$)"
)


def is_library(short_path: str) -> bool:
    return bool(_LIBRARY.match(short_path))


def is_credential(path: str) -> bool:
    return bool(_CREDENTIAL.search(path[-300:].casefold()))


def only_instructs(path: str) -> bool:
    """Whether the file, from the project's top, is prose. A skill or a command can name code."""
    return bool(_PROSE.fullmatch(path.casefold()))


def is_instructions(name: str) -> bool:
    return bool(re.fullmatch(_INSTRUCTIONS, name.casefold()))
