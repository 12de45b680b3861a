"""Package managers, task runners, compilers, test runners, linters and formatters.

Each runs code that the agent can edit, so its options are not listed. What matters is its verb.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sayso_gate.programs import unknown
from sayso_gate.programs.arguments import ONE_NAME, UNKNOWN, Argument
from sayso_gate.programs.call import Call, Outcome, Reader, Wrapped, by_name
from sayso_gate.programs.interpreters import run_file
from sayso_gate.programs.options import is_option
from sayso_gate.programs.step import Kind, Use, gravest
from sayso_gate.programs.syntax import Unreadable

# A task whose name has one of these parts, and none that is grave, is a test, a build or a check.
_CHECKING = {
    *("test", "tests", "spec", "e2e", "unit", "integration", "coverage", "cov", "bench", "ci"),
    *("build", "compile", "assemble", "all", "check", "checks", "verify", "validate", "vet"),
    *("lint", "typecheck", "types", "tsc", "fmt", "format", "fix", "clippy", "analyze", "style"),
    *("package", "spotless", "checkstyle"),
}
# Whatever their arguments, these only test, build, check or format.
_CHECKERS = (
    "pytest py.test mypy pyright basedpyright ty pyrefly black isort flake8 pylint pyflakes bandit "
    "pycodestyle codespell vulture yamllint sphinx-build jest vitest mocha ava tap karma tsc tsgo "
    "vue-tsc svelte-check eslint oxlint prettier stylelint markdownlint markdownlint-cli2 knip "
    "tsup esbuild rollup webpack gofmt gofumpt goimports staticcheck golint govulncheck gotestsum "
    "rustfmt rustc rspec rubocop standardrb phpunit pest phpstan psalm phpcs php-cs-fixer pint "
    "shellcheck shfmt bats hadolint actionlint swiftlint swiftformat ktlint detekt javac kotlinc "
    "gcc g++ cc c++ clang clang++ clang-format clang-tidy ctest stylua luacheck busted"
)
_TAKES_A_COMMAND = re.compile(
    r"--?(exec|toolexec|vettool|eval|script-shell|shell|node-options|call|init-script)(=|$)"
    r"|--command(=|$)|(--config=?)?target\..*runner|(\.?SHELL(FLAGS)?|-Dexec\.executable)="
    r"|(-f|--file=)?/dev/(stdin|fd/)"
)
# The words with which a check of these tools installs something.
_INSTALLS = by_name(
    {
        "npm pnpm yarn bun playwright": re.compile(r"--(with|package|from|install[\w-]*)(=|$)"),
        "uv": re.compile(r"--(with|with-requirements|with-editable|from|install[\w-]*)(=|$)"),
        "cmake": re.compile(r"(--|--target=)?install(/strip)?$"),
    }
)
_JOBS = ("-j", "--jobs", "--parallel", f"-j{UNKNOWN}")
_REMOTE_PACKAGE = re.compile(r"[\w-]+\.[\w./-]+@[\w.+-]+")  # as in `go run example.org/x@latest`
_GLOBAL_VERBS = by_name(
    {
        "install i add remove rm uninstall un update up upgrade link unlink dlx x create init new "
        "get sync fetch restore self use rebuild dedupe prune import": Kind.INSTALL,
        "publish unpublish deploy deprecate dist-tag owner yank upload push release": Kind.PUSH,
        "login logout adduser token auth config env whoami credentials": Kind.CREDENTIAL,
        "set trust global": Kind.SETTINGS,
        "eval repl shell console runner explore": Kind.INLINE_CODE,
    }
)


@dataclass(frozen=True)
class Tool:
    """Each field lists verbs or options. A verb of two words is written as `mod+tidy`."""

    checks: str = ""  # verbs that test, build, check or only show something
    installs: str = ""  # beyond those that do so for every tool
    runs_task: str = ""  # verbs followed by the name of one of the project's tasks
    runs_command: str = ""  # verbs followed by a command
    runs_file: str = ""
    tasks: int = 0  # how many of its leading words may name tasks, with no verb before them
    valued: str = ""  # options that take a value and may come before the verb
    folder: str = ""  # options that name the folder to work in
    alone: Kind = Kind.TESTS  # with no verb
    takes_code: str = ""  # verbs, beyond those that do so for every tool
    recipes: str = ""  # the files that say what its tasks do
    selects: str = ""  # verbs followed by the name of a package, and then by another verb

    def __call__(self, call: Call) -> Outcome:
        if grave := _kind_of_options(call):
            return grave
        words = self._past_options(call, call.arguments)
        if not words:
            is_about_itself = set(call.texts) & {"--version", "--help", "-v", "-V", "-h", "--list"}
            call.offer()
            return Kind.TESTS if is_about_itself else self.alone
        if grave := self._after_unknown_option(call.arguments, words):
            return grave
        if words[0].text in self.selects.split() and words[2:]:
            words = words[2:]
        verb, rest = words[0].literal, words[1:]
        if rest and self._lists(pair := f"{verb}+{rest[0].text}"):
            verb, rest = pair, rest[1:]
        named = verb.split("+")
        if any(f"{verb}+{each.text.lstrip('-')}" in self.installs.split() for each in rest):
            return Kind.INSTALL
        if verb in self.checks.split():
            call.offer(*named)
            call.mentions(rest)
            return gravest(Kind.TESTS, _kind_of_flags(rest))
        if verb in self.installs.split():
            return Kind.INSTALL
        if verb in self.takes_code.split():
            return Kind.INLINE_CODE
        if verb in self.runs_command.split():
            command = self._past_options(call, rest)
            return _command(call, command, named)
        if verb in self.runs_file.split():
            return run_file(call, self._past_options(call, rest), *named)
        if verb in self.runs_task.split():
            return self._task(call, self._past_options(call, rest), named)
        if verb in _GLOBAL_VERBS:
            return _GLOBAL_VERBS[verb]
        if self.tasks:
            return self._task(call, words, [])
        if any(_REMOTE_PACKAGE.fullmatch(each.text) for each in rest):
            return Kind.INSTALL
        call.arguments = words
        call.uses([each for each in rest[:1] if each.text.endswith(".go")], Use.RUN)
        unknown.offer_subcommand(call)
        second = _GLOBAL_VERBS.get(rest[0].text, Kind.READS) if rest else Kind.READS
        return gravest(Kind.PROJECT_CODE, second, unknown.judged_by_arguments(call))

    def _after_unknown_option(
        self, arguments: Sequence[Argument], words: Sequence[Argument]
    ) -> Kind | None:
        """What looks like the verb may be that option's value, as in `npm --tag test publish`."""
        before = arguments[: len(arguments) - len(words)][-1:]
        if not (before and is_option(before[0])) or "=" in before[0].text:
            return None
        following = next((each.text for each in words[1:] if not is_option(each)), "")
        return Kind.INSTALL if following in self.installs.split() else _GLOBAL_VERBS.get(following)

    def _lists(self, verb: str) -> bool:
        return verb in f"{self.checks} {self.installs} {self.runs_command}".split()

    def _past_options(self, call: Call, words: Sequence[Argument]) -> Sequence[Argument]:
        position = 0
        while position < len(words) and (
            is_option(words[position]) or words[position].text[:1] == "+"
        ):
            if words[position].text in _JOBS:
                position += 1
                position += position < len(words) and _is_number(words[position])
                continue
            name, equals, _ = words[position].literal.partition("=")
            value = words[position].after(len(name) + 1)
            position += 1
            if name == "--":
                break
            if not equals and name in f"{self.valued} {self.folder}".split():
                value = words[position] if position < len(words) else value
                position += 1
            if value.text == "-":  # it reads its tasks from what it is piped
                raise Unreadable
            if name in ("-f", "--file", "--justfile", "--taskfile") and self.recipes:
                call.uses([value], Use.RUN)
            elif name in self.folder.split():
                call.enter(value)
            else:
                call.mentions([value])
        return words[position:]

    def _task(self, call: Call, words: Sequence[Argument], lead: list[str]) -> Outcome:
        if not words:
            return Kind.TESTS  # it lists the tasks
        name = words[0].literal
        if re.search(r"\.([cm]?[jt]sx?)$", name):
            return run_file(call, words, *lead)
        if name in PROGRAMS and self.tasks < 2 and name not in _CHECKING:
            return _command(call, words, lead)  # it falls back on a program of that name
        names, rest = [name], words[1:]
        while self.tasks > 1 and (rest := self._past_options(call, rest)):
            names.append(rest[0].literal)
            rest = rest[1:]
        call.mentions(words[1:])
        settings = [each for each in names if "=" in each]
        names = [each for each in names if "=" not in each]
        call.offer(*lead, *names)
        if any(re.search(r"[;&|`$]", each) or unknown.is_command_line(each) for each in settings):
            return Kind.INLINE_CODE
        grave = gravest(unknown.judged_by_words(names), _kind_of_flags(words[1:]))
        if all(_is_check(each) for each in names):
            return gravest(Kind.TESTS, grave)
        call.arguments = rest
        call.uses(map(Argument, self.recipes.split()), Use.RUN)
        return gravest(Kind.PROJECT_CODE, grave, unknown.judged_by_arguments(call))


def _is_number(word: Argument) -> bool:
    return word == ONE_NAME or word.text.isdigit()


def _is_check(task: str) -> bool:
    return task == "clean" or bool(_CHECKING.intersection(unknown.parts_of(task)))


def _command(call: Call, words: Sequence[Argument], verb: list[str]) -> Outcome:
    if words and words[0].text.endswith(".py"):
        return run_file(call, words, *verb)
    return Wrapped(words, Kind.TESTS, lead=(call.program, *verb))


def _kind_of_options(call: Call) -> Kind | None:
    if any(argument.may_split for argument in call.arguments):
        raise Unreadable
    if any(_TAKES_A_COMMAND.match(text) for text in call.texts):
        return Kind.INLINE_CODE
    installs = _INSTALLS.get(call.program)
    return Kind.INSTALL if installs and any(map(installs.match, call.texts)) else None


def _kind_of_flags(words: Sequence[Argument]) -> Kind:
    """A test's name may be any word, but an option such as `--push` says what is done."""
    flags = [word.text for word in words if word.text.startswith("--")]
    kinds = [unknown.judged_by_words([flag]) for flag in flags]
    return gravest(Kind.READS, *(kind for kind in kinds if kind in (Kind.PUSH, Kind.INSTALL)))


def _checker(call: Call) -> Kind:
    call.mentions(call.arguments)
    return _kind_of_options(call) or Kind.TESTS


def _fetching_runner(call: Call) -> Outcome:
    """npx and its like install a program that the project lacks."""
    given = call.read(
        "-yq -p= --yes --quiet --package= --no --no-install --offline --bun", stops=True
    )
    lead = (call.program,)
    if given.has("-y -p --yes --package") or not given.operands:
        return Kind.INSTALL
    if given.has("--no --no-install --offline"):
        return Wrapped(given.operands, Kind.TESTS, lead)
    # A project that calls a well-known tool this way nearly always has it, but a person decides.
    package, *rest = given.operands
    if (program := _PROGRAM_OF.get(package.literal, package.text)) in _PROJECTS_OWN:
        return Wrapped([Argument(program), *rest], Kind.PROJECT_CODE, lead)
    return Kind.INSTALL


def _bun(call: Call) -> Outcome:
    if call.texts[:1] == ("x",):
        call.program, call.arguments = "bunx", call.arguments[1:]
        return _fetching_runner(call)
    if {"-e", "-p", "--print", "-"}.intersection(call.texts[:2]) or call.texts[:1] == ("exec",):
        return Kind.INLINE_CODE
    return _BUN(call)


def _just(call: Call) -> Outcome:
    return Kind.INLINE_CODE if "-c" in call.texts else _JUST(call)


_JUST = Tool(tasks=2, valued="-f --justfile", folder="-d", recipes="justfile Justfile .justfile")
_BUN = Tool(
    checks="test build outdated why pm+ls",
    installs="a pm ci audit+fix",
    runs_task="run",
    tasks=1,
    valued="--filter -F",
    folder="--cwd",
    recipes="package.json",
)
_PYTHON_PROJECT = Tool(
    checks="build check show tree list version test fmt env+info env+list",
    installs="lock",
    runs_command="run",
    folder="-C --directory",
)
_JAVA = "-x --exclude-task --tests -pl --projects -P -T -f --console"
_JAVASCRIPT_TOOLS = {
    "biome": Tool(checks="check lint format ci"),
    "playwright cypress": Tool(checks="test run"),
    "next nuxt nuxi vite astro ng svelte-kit": Tool(
        checks="build lint check test typecheck sync", alone=Kind.PROJECT_CODE
    ),
    "turbo lerna": Tool(runs_task="run", tasks=2, valued="--filter -F --scope --concurrency"),
    "nx": Tool(
        checks="show graph", runs_task="run run-many affected", tasks=1, valued="-p --projects"
    ),
    "prisma": Tool(checks="generate validate format"),
}
_TOOLS: dict[str, Reader] = {
    _CHECKERS: _checker,
    **_JAVASCRIPT_TOOLS,
    "npx bunx": _fetching_runner,
    "uvx pipx pnpx": lambda _: Kind.INSTALL,
    "npm": Tool(
        checks="test t list ls why explain outdated view info show audit help pack root prefix",
        installs="ci exec audit+fix it cit install-test clean-install in ins isntall",
        runs_task="run run-script",
        valued="-w --workspace --loglevel",
        folder="--prefix -C",
        recipes="package.json",
    ),
    "pnpm": Tool(
        checks="test t list ls why outdated view info audit help pack root",
        installs="it install-test approve-builds setup patch ci audit+fix",
        runs_task="run run-script",
        runs_command="exec",
        tasks=1,
        valued="--filter -F --reporter --loglevel --workspace-concurrency",
        folder="-C --dir",
        recipes="package.json",
    ),
    "yarn": Tool(
        checks="test list why outdated info audit help pack workspaces+list",
        installs="plugin workspaces",
        selects="workspace",
        recipes="package.json",
        runs_task="run",
        runs_command="exec",
        tasks=1,
        folder="--cwd",
        alone=Kind.INSTALL,
    ),
    "bun": _bun,
    "deno": Tool(
        checks="test check lint fmt bench doc info coverage compile",
        installs="cache",
        runs_task="task",
        runs_file="run",
        valued="-c --config",
        recipes="deno.json deno.jsonc package.json",
        alone=Kind.INLINE_CODE,
    ),
    "make gmake ninja": Tool(
        tasks=2,
        valued="-f --file",
        folder="-C --directory",
        recipes="Makefile makefile GNUmakefile",
    ),
    "just": _just,
    "task": Tool(
        tasks=2, valued="-t --taskfile", folder="-d --dir", recipes="Taskfile.yml Taskfile.yaml"
    ),
    "rake": Tool(tasks=2, valued="-f", recipes="Rakefile"),
    "mage": Tool(tasks=2, folder="-d", recipes="magefile.go"),
    "invoke": Tool(tasks=2, recipes="tasks.py"),
    "mise": Tool(
        checks="tasks ls list current doctor which where version",
        installs="u plugins settings tasks+add tasks+run tasks+edit",
        runs_task="run r",
        runs_command="exec x",
        tasks=1,
        folder="-C --cd",
        recipes="mise.toml .mise.toml",
    ),
    "uv": Tool(
        checks="build tree version format pip+list pip+show pip+freeze pip+check pip+tree "
        "python+list python+find lock+--check",
        installs="pip tool python venv lock",
        runs_command="run",
        valued="--package --extra --group -p --python --only-group --no-group",
        folder="--directory --project",
    ),
    "poetry pdm hatch pipenv rye pixi": _PYTHON_PROJECT,
    "pip": Tool(checks="list show freeze check", installs="download wheel"),
    "nvm fnm": Tool(checks="use list ls current which", installs="run exec"),
    "conda mamba micromamba brew gem rustup pyenv rbenv asdf": Tool(
        checks="list ls info show search which current versions", installs="tap reinstall run exec"
    ),
    "tox nox": Tool(checks="run r list", valued="-e -s -k -p", tasks=1),
    "ruff": Tool(checks="check format rule version"),
    "coverage": Tool(checks="run report html xml json combine"),
    "pre-commit prek lefthook": Tool(checks="run"),
    "mkdocs mdbook hugo jekyll": Tool(checks="build test"),
    "cargo": Tool(
        checks="test t build b check c clippy fmt doc bench nextest tree metadata clean fix audit "
        "deny llvm-cov tarpaulin expand version insta+test",
        installs="binstall vendor",
        valued="--color -Z",
    ),
    "go": Tool(
        checks="test build vet fmt list doc version fix clean mod+verify mod+graph mod+why "
        "tool+cover env+GOPATH env+GOROOT env+GOOS env+GOARCH env+GOVERSION env+GOMODCACHE "
        "env+GOFLAGS env+GOBIN env+GOCACHE env+GOMOD",
        installs="mod+download mod+tidy mod+vendor",
        folder="-C",
    ),
    "golangci-lint": Tool(checks="run fmt version linters"),
    "gradle gradlew sbt lein": Tool(
        checks="tasks dependencies", tasks=2, valued=_JAVA, folder="-p"
    ),
    "mvn mvnw": Tool(checks="dependency:tree", tasks=2, valued=_JAVA),
    "dotnet": Tool(checks="test build format clean list", installs="tool workload"),
    "bundle": Tool(checks="check list show info outdated", runs_command="exec", alone=Kind.INSTALL),
    "rails": Tool(checks="test t routes", tasks=1, takes_code="r c db"),
    "composer": Tool(
        checks="validate show outdated audit dump-autoload",
        recipes="composer.json",
        installs="require",
        runs_task="run run-script",
        runs_command="exec",
        tasks=1,
    ),
    "mix": Tool(checks="test compile format credo dialyzer", installs="deps.get deps.update"),
    "swift zig dart flutter cabal stack dune gleam bazel bazelisk buf meson": Tool(
        checks="test build analyze format fmt lint check compile runtest query", installs="pub"
    ),
    "cmake": Tool(valued="-S -B -G -D --build --target --config --preset"),
    "xcodebuild": Tool(
        tasks=2, valued="-scheme -project -workspace -destination -configuration -sdk -target"
    ),
}
PROGRAMS: dict[str, Reader] = by_name(_TOOLS)
_PROJECTS_OWN = {*_CHECKERS.split(), *by_name(_JAVASCRIPT_TOOLS), "tsx", "ts-node"}
_PROGRAM_OF = {"@biomejs/biome": "biome", "@playwright/test": "playwright"}
_WITH_RECIPES = {**PROGRAMS, "bun": _BUN, "just": _JUST}
# For each task runner, the files that say what its tasks do.
RECIPES = {
    name: tool.recipes.split()
    for name, tool in _WITH_RECIPES.items()
    if isinstance(tool, Tool) and tool.recipes
}
