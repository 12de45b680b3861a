"""Mutation testing. `make mutate` runs this in a copy of the tree, with only loopback."""

import argparse
import json
import re
import sys
import time
import tomllib
from collections import Counter, defaultdict
from hashlib import sha256
from importlib import import_module
from math import inf, prod
from pathlib import Path

from tests.mutation import trials
from tests.mutation.mutants import mutants_of

AREAS = [
    "gate",
    "adapters/sayso_adapters/discord/wire/signature.py",
    "adapters/sayso_adapters/network",
    "adapters/sayso_adapters/network.redaction.py",
    "client/sayso/elevation",
]
TESTS = [
    *(f"tests/{name}/test_*.py" for name in ("gate", "api", "link", "store", "inbox", "operator")),
    *(f"tests/{name}/test_*.py" for name in ("discord", "contract")),
    *(f"tests/agents/test_{name}.py" for name in ("aap", "shell_policies", "starter_policy")),
    "tests/agents/test_respelling.py",
    "tests/faults/test_clock.py",
    f"{trials.ELEVATION_TESTS}*.py",
]
SECONDS_IF_EXPLAINED = 3  # of tests; any other mutant meets all that reach it
PACKAGES = ("sayso_gate", "sayso_config", "sayso_adapters", "sayso_bot", "sayso", "tests")


def files_in(*paths):
    return [
        str(f) for p in map(Path, paths) for f in sorted(p.rglob("*.py") if p.is_dir() else [p])
    ]


class Run:
    def __init__(self, options):
        self.options = options
        self.state = {"traces": {}, "killers": {}}  # a survivor's killer is ""
        if options.state.exists():
            self.state = json.loads(options.state.read_text())
        self.killers = self.state["killers"]
        listed = tomllib.loads(Path(__file__).with_name("reasons.toml").read_text())
        self.explained = {f"{place}: {text}" for place in listed for text in listed[place]}
        self.mutants = [m for path in files_in(*options.paths) for m in mutants_of(path)]
        self.due = [m for m in self.mutants if not options.survivors or self.is_open(m)]
        self.test_files = sorted(str(path) for glob in TESTS for path in Path().glob(glob))
        self.kills = defaultdict(Counter)
        for mutant in self.mutants:
            self.count(mutant)

    def is_open(self, mutant):
        return not self.killers.get(mutant.name) and mutant.name not in self.explained

    def count(self, mutant):
        for near in (mutant.place, mutant.path):
            self.kills[near][self.killers.get(mutant.name)] += 1

    def load(self):
        self.state = json.loads(self.options.state.read_text())
        self.killers = self.state["killers"]
        self.tests = {k: v for t in self.state["traces"].values() for k, v in t["tests"].items()}
        self.new = set(self.state["new"])
        self.seconds = {name: test["seconds"] for name, test in self.tests.items()}

    def save(self):
        draft = self.options.state.with_suffix(".new")
        draft.write_text(json.dumps(self.state))
        draft.replace(self.options.state)

    def trace(self, items):
        """Unless a source has changed, a rerun traces only the test files that have."""
        old = self.state["traces"] if self.options.survivors else {}
        sources = b"".join(Path(f).read_bytes() for f in files_in(*AREAS))
        sums = {f: sha256(sources + Path(f).read_bytes()).hexdigest() for f in self.test_files}
        traces = {f: old[f] for f in sums if old.get(f, {}).get("sum") == sums[f]}

        def work(file, finish):
            chosen = [item for name, item in items.items() if name.startswith(f"{file}::")]
            trials.trace(chosen, files_in(*AREAS), finish)

        for file, tests in trials.in_forks([f for f in sums if f not in traces], work):
            traces[file] = {"sum": sums[file], "tests": tests}
        known = {name for file in self.state["traces"].values() for name in file["tests"]}
        self.state["new"] = [n for file in traces.values() for n in file["tests"] if n not in known]
        self.state["traces"] = traces
        self.save()
        self.load()

    def tests_for(self, mutant):
        """Those that reach it: first the ones that killed it or its neighbours, then the quick."""
        is_elevation = "elevation" in mutant.path

        def reaches(name):
            reached = self.tests[name]["reached"]
            if is_elevation and not name.startswith(trials.ELEVATION_TESTS):
                return False
            if mutant.lines is not None:
                return any(line in mutant.lines for line in reached.get(mutant.place, ()))
            return any(place.startswith(users) for place in (name, *reached))

        def promise(name):
            near = 4 * self.kills[mutant.place][name] + min(self.kills[mutant.path][name], 3)
            is_new = name in self.new  # and so, likely, written for a survivor
            return name != self.killers.get(mutant.name), cost[name] / (1 + 3 * near + 30 * is_new)

        users = () if mutant.lines is not None else users_of(mutant, self.test_files)
        cost, alike = {}, Counter()
        for name in sorted(filter(reaches, self.tests), key=self.seconds.get):
            # A test that takes a new way through the function, or the file, is likelier to tell.
            reached = self.tests[name]["reached"]
            in_function = frozenset(reached.get(mutant.place, ()))
            in_file = frozenset(
                (k, n) for k in reached if k.startswith(mutant.path) for n in reached[k]
            )
            kinds = (in_function, in_file, name.split("[")[0])
            alike.update(kinds)
            cost[name] = (self.seconds[name] + 0.02) * prod(alike[kind] for kind in kinds) ** 0.5
        chosen, spent = [], 0
        most = SECONDS_IF_EXPLAINED if mutant.name in self.explained else self.options.seconds
        for name in sorted(cost, key=promise):
            if spent < most:
                chosen.append(name)
                spent += self.seconds[name]
        return chosen

    def attack(self, mutants, work):
        for done, (mutant, killer) in enumerate(trials.in_forks(mutants, work), 1):
            self.killers[mutant.name] = trials.OUT_OF_TIME if killer is None else killer
            self.count(mutant)
            if self.is_open(mutant):
                print(f"[{done}/{len(mutants)}] survived {mutant.name}", file=sys.stderr)
            if done % 50 == 0:
                self.save()
        self.save()

    def in_functions(self, _job, finish):
        def use(session, items):
            def work(mutant, finish):
                try:
                    trials.swap_in(mutant)
                except ValueError:
                    print(f"Cannot be applied: {mutant.name}", file=sys.stderr)
                    finish("")
                chosen = [items[name] for name in self.tests_for(mutant) if name in items]
                session.attack(chosen, self.seconds, finish)

            import_sources()
            trials.functions()
            self.trace(items)
            self.attack([m for m in self.due if m.lines is not None], work)
            finish(True)

        trials.Session(use).run(self.test_files)

    def at_import(self, mutant, finish):
        names = self.tests_for(mutant)

        def use(session, items):
            # A case that is named after the mutated value has another name now.
            session.attack([items[name] for name in names if name in items], self.seconds, finish)

        if not names:
            finish("")
        trials.swap_at_import(mutant)
        trials.Session(use).run(sorted({name.split("::")[0] for name in names}))
        finish("(fails at import)")

    def control(self, _job, finish):
        """Finishes with the killers that fail even with no mutant, and so prove nothing."""

        def use(session, items):
            def work(name, finish):
                session.attack([items[name]], self.seconds, finish)

            import_sources()
            names = {self.killers[mutant.name] for mutant in self.due} & items.keys()
            finish([name for name, failed in trials.in_forks(names, work) if failed != ""])

        trials.Session(use).run(self.test_files)

    def discount(self, false_killers):
        for name in false_killers:
            print(f"Its kills do not count, since it fails unmutated: {name}")
            self.state["traces"][name.split("::")[0]]["tests"].pop(name)
        self.killers.update({m: "" for m, name in self.killers.items() if name in false_killers})
        self.save()

    def report(self):
        print(f"\n{'':50}{'mutants':>12}{'killed':>12}{'explained':>12}{'unexplained':>12}")
        for area in [*AREAS, ""]:
            if mutants := [m for m in self.mutants if m.path.startswith(area)]:
                killed = sum(bool(self.killers.get(m.name)) for m in mutants)
                left = sum(map(self.is_open, mutants))
                counts = (len(mutants), killed, len(mutants) - killed - left, left)
                print(f"{area or 'all':50}" + "".join(f"{count:12}" for count in counts))
        alive = {m.name for m in self.mutants if not self.killers.get(m.name)}
        paths = tuple(self.options.paths)
        faults = [f"No test and no reason: {m.name}" for m in self.mutants if self.is_open(m)]
        faults += [
            f"A reason, but no such survivor: {name}"
            for name in sorted(self.explained - alive)
            if name.startswith(paths)
        ]
        hung = sum(self.killers.get(m.name) == trials.OUT_OF_TIME for m in self.mutants)
        print(f"Of the killed, {hung} hung or crashed.", *faults, sep="\n")
        return bool(faults)


def users_of(mutant, test_files):
    """Where a value that is set at import may matter: its file, and the files that use that."""
    name, module = mutant.scope.split(".")[0], Path(mutant.path).stem
    importing = re.compile(rf"^from sayso.*\b{module}\b", re.MULTILINE)
    return (
        mutant.path,
        *(path for path in files_in(*AREAS) if name in Path(path).read_text()),
        *(path for path in test_files if importing.search(Path(path).read_text())),
    )


def import_sources():
    """The program imports some only when it needs them."""
    for path in files_in(*AREAS, "adapters", "bot/sayso_bot/cli"):
        module = path.split("/", 1)[1].removesuffix(".py").replace("/", ".")
        import_module(module.removesuffix(".__init__"))


def import_libraries():
    """Each fork then has only the project's own modules to import."""
    for module in ("tests.conftest", "tests.discord.conftest", "tests.link.test_guarded"):
        import_module(module)
    import_sources()
    for name in list(sys.modules):
        if name.split(".")[0] in PACKAGES and not name.startswith("tests.mutation"):
            del sys.modules[name]


def main():
    parser = argparse.ArgumentParser(prog="make mutate", description=__doc__)
    parser.add_argument("paths", nargs="*", default=AREAS)
    parser.add_argument("--survivors", action="store_true", help="only the last unexplained ones")
    parser.add_argument("--seconds", type=float, default=inf, help="at most, for one mutant")
    parser.add_argument("--state", type=Path, required=True)
    options, began = parser.parse_args(), time.monotonic()
    if Path("/proc/net/route").read_text().count("\n") > 1 or Path(".git").exists():
        sys.exit("A mutant may have lost its guards. Run this with `make mutate`.")
    run = Run(options)
    import_libraries()
    if [done for _, done in trials.in_forks(["functions"], run.in_functions)] != [True]:
        sys.exit("The tests could not be collected.")
    run.load()
    run.attack([mutant for mutant in run.due if mutant.lines is None], run.at_import)
    [(_, false_killers)] = trials.in_forks(["control"], run.control)
    run.discount(false_killers)
    failed = run.report()
    print(f"It took {time.monotonic() - began:.0f} s.")
    return failed


if __name__ == "__main__":
    sys.exit(main())
