"""Shells and interpreters, which run a file, a module, or code that is written in the command."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sayso_gate.detection.file_names import is_credential
from sayso_gate.programs import unknown
from sayso_gate.programs.arguments import Argument
from sayso_gate.programs.call import Call, Outcome, Reader, Script, Wrapped, by_name
from sayso_gate.programs.step import Kind, Use, gravest
from sayso_gate.programs.syntax import Unreadable

# Python looks for a module in the current folder first, so even these may run the project's code.
_CHECKING_MODULES = ("unittest", "py_compile", "compileall", "json.tool", "doctest", "build")
_MODULES_THAT_ARE_PROGRAMS = (
    *("pytest", "mypy", "ruff", "black", "isort", "flake8", "pylint", "pyright", "coverage", "tox"),
    *("nox", "pip", "uv", "poetry", "pipx", "twine", "pre_commit", "mkdocs"),
)
_FRAMEWORK_SCRIPTS = ("manage.py", "artisan")
_MODULES = by_name(
    {
        "timeit code pdb asyncio runpy cProfile profile trace": Kind.INLINE_CODE,
        "ensurepip venv virtualenv": Kind.INSTALL,
        "http.server smtplib ftplib": Kind.NETWORK_WRITE,
        "sayso_bot": Kind.SAYSOD,
    }
)


def run_file(call: Call, words: Sequence[Argument], *lead: str) -> Kind:
    """The first word is a script, and the others are its arguments."""
    if not words or words[0].literal == "-" or words[0].text.startswith(("/dev/", "/proc/")):
        # It runs what it is piped. A grant of this very line is still tied to `< script`.
        call.targets += [replace(t, use=Use.RUN) for t in call.targets if t.use is Use.READ]
        return Kind.INLINE_CODE
    script, *call.arguments = words
    if "://" in script.text or re.match(r"(npm|jsr|data):", script.text):
        return Kind.INSTALL
    if (name := posixpath.basename(script.text)) == "saysod":
        return Kind.SAYSOD
    if name in _FRAMEWORK_SCRIPTS and call.texts[:1] in (("test",), ("check",)):
        call.offer(*lead, script.text, call.texts[0])
        call.mentions(words)
        return Kind.TESTS
    call.uses([script], Use.RUN)
    call.offer(*lead, script.text)
    named = unknown.judged_by_words([name])
    return gravest(Kind.PROJECT_CODE, named, unknown.judged_by_arguments(call))


def _shell(call: Call) -> Outcome:
    given = call.read("-celnuxv -o= --login --norc --noprofile --version", stops=True)
    if set(given.texts("-o")) - {"pipefail"}:
        raise Unreadable
    if given.has("-c"):
        is_readable = given.operands and given.operands[0].is_literal
        return Script(given.operands[0].text) if is_readable else Kind.INLINE_CODE
    if given.has("-n --version"):
        call.uses(given.operands[:1], Use.READ)
        return Kind.READS
    return run_file(call, given.operands)


def _source(call: Call) -> Kind:
    if not call.arguments:
        raise Unreadable
    if is_credential(path := call.arguments[0].literal):
        return Kind.CREDENTIAL
    if re.search(r"(^|/)\.?v?env/bin/activate$", path) and len(call.arguments) == 1:
        call.mentions(call.arguments)
        call.offer(path)
        return Kind.TESTS
    return run_file(call, call.arguments)


def _python(call: Call) -> Outcome:
    if call.texts in (("--version",), ("-V",)):
        return Kind.READS
    # What follows `-m NAME` or `-c CODE` is not for Python itself.
    count = next((n + 2 for n, text in enumerate(call.texts) if text in ("-m", "-c")), None)
    whole, call.arguments = call.arguments, call.arguments[:count]
    given = call.read("-BEIOqsSu -WXmc=", stops=True)
    rest = [*given.operands, *whole[len(call.arguments) :]]
    if given.has("-c"):
        return Kind.INLINE_CODE
    if not (modules := given.texts("-m")):
        return run_file(call, rest)
    module, call.arguments = modules[0], rest
    if module in _MODULES_THAT_ARE_PROGRAMS:
        program = Argument(module.replace("_", "-"))
        return Wrapped([program, *rest], Kind.TESTS, lead=(call.program, "-m"))
    call.offer("-m", module)
    if module in _CHECKING_MODULES:
        call.mentions(rest)
        return Kind.TESTS
    path = module.replace(".", "/")
    call.uses([Argument(f"{path}.py"), Argument(f"{path}/__main__.py")], Use.RUN)
    known = _MODULES.get(module) or _MODULES.get(module.partition(".")[0], Kind.PROJECT_CODE)
    return gravest(known, unknown.judged_by_words([module]), unknown.judged_by_arguments(call))


@dataclass(frozen=True)
class _Interpreter:
    options: str = ""
    checks_with: str = ""  # the options that make it run tests, or only check the syntax

    def __call__(self, call: Call) -> Kind:
        if call.texts in (("--version",), ("-v",), ("-version",)):
            return Kind.READS
        try:
            given = call.read(f"{self.options} {self.checks_with}", stops=True)
        except Unreadable:
            return Kind.INLINE_CODE  # each has several options that take code
        if any(":" in value.text for _, value in given.options):  # as in `--import data:…`
            return Kind.INLINE_CODE
        if given.has(self.checks_with):
            call.mentions(given.operands)
            call.offer(*(name for name, _ in given.options if name in self.checks_with.split()))
            return Kind.TESTS
        return run_file(call, given.operands)


PROGRAMS: dict[str, Reader] = by_name(
    {
        "sh bash dash zsh ksh": _shell,
        "source .": _source,
        "python pypy": _python,
        "node nodejs tsx ts-node": _Interpreter(
            "--no-warnings --enable-source-maps --experimental-strip-types --import= --loader= "
            "--experimental-vm-modules --max-old-space-size= --trace-warnings --transpile-only "
            "--test-reporter= --test-name-pattern= --test-concurrency= --test-timeout=",
            checks_with="--test --check -c",
        ),
        "ruby perl": _Interpreter("-w -I=", checks_with="-c"),
        "php": _Interpreter(checks_with="-l"),
        "lua luajit Rscript julia elixir": _Interpreter(),
        "java": _Interpreter("_jar _ea _cp= _classpath= --enable-preview"),
    }
)
