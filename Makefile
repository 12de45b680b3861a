PYTHON ?= python3
PYTHON_312 ?= python3.12
# Without cached bytecode, each of the many processes that tests start compiles sayso anew.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check
# It lies in the package, so that `saysod install` has it however sayso was installed.
LIBRARIES := bot/sayso_bot/install/requirements.txt
COMPILE := PATH="$$PATH:$(BIN)" uv pip compile --quiet \
	--universal --python-version 3.11 --generate-hashes --no-header --no-annotate
HASS := .real/home-assistant
AGENTS := .real/agents
SRT := .real/sandbox-runtime
# The lock is complete. Without --no-deps, an old pip looks up a package with extras afresh, unpinned.
install-locked = $(1)/bin/python $(PIP) --no-deps --require-hashes -r $(2) && \
	$(1)/bin/python $(PIP) --no-deps --no-build-isolation --editable .

.PHONY: run test real-programs prove bench mutate lint lock
.PHONY: test-real test-servers test-start test-hooks test-linux test-home-assistant test-door test-browser test-postgres

run: .venv/run.installed
	@$(BIN)/saysod trial

test: .venv/dev.installed
	$(BIN)/pytest -n auto

# The same on another Python, which micromamba fetches: `make test-python-3.14`.
test-python-%: .real/python-%/installed
	$(<D)/bin/pytest -n auto

.PRECIOUS: .real/python-%/installed
.real/python-%/installed: requirements/dev.txt pyproject.toml
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D))/base -c conda-forge python=$*
	$(@D)/base/bin/python -m venv $(@D)
	$(call install-locked,$(@D),$<)
	@touch $@

# The longest come first, for `make -j2`.
test-real: test-servers test-start test-hooks test-linux test-home-assistant test-door test-browser test-postgres

# Installed first, they let the real tests start in that order.
real-programs: .real/ntfy/bin/ntfy $(HASS)/installed $(AGENTS)/installed

# Needs chromium and nginx.
test-browser: .venv/dev.installed
	$(BIN)/pytest -m real tests/real/browser

# Needs root, nginx, iproute2 and git.
test-servers: .venv/dev.installed .real/ntfy/bin/ntfy
	$(BIN)/pytest -m real -k 'not home_assistant' \
		--ignore tests/linux --ignore tests/door --ignore tests/start --ignore tests/hooks \
		--ignore tests/real/browser

# Needs root, bubblewrap and the programs that `.ci/run` installs.
test-door: .venv/dev.installed
	tests/support/own_network.sh $(BIN)/pytest -m real tests/door

# Needs root, bubblewrap, ssh and Node 20 or later. The real agents get no network but loopback.
test-start: .venv/dev.installed $(AGENTS)/installed
	tests/support/throwaway.sh tests/support/own_network.sh $(BIN)/pytest -m real tests/start

# The same agents with a hook alone. Needs root and Node 20 or later.
test-hooks: .venv/dev.installed $(AGENTS)/installed
	tests/support/throwaway.sh tests/support/own_network.sh $(BIN)/pytest -m real tests/hooks

# The tests that reach the store through the service, again on a real PostgreSQL.
test-postgres: .venv/dev.installed
	$(BIN)/pytest -n auto --postgres tests/gate tests/api tests/store tests/inbox tests/contract \
		tests/link/test_door.py tests/discord/test_delivery.py tests/discord/test_escalation.py \
		tests/agents/test_aap.py --ignore tests/store/test_sqlite.py

# Needs Linux, with user namespaces and iproute2. ONLY="gate/sayso_gate/cards" mutates just that;
# ONLY=--survivors tries again what the last run left with no test and no reason.
mutate: .venv/dev.installed
	tests/mutation/run.sh $(ONLY)

# The long runs of what `make test` and `make test-real` only sample. Needs root and bubblewrap.
prove: .venv/dev.installed
	KILLS=200 $(BIN)/pytest -m real -rP tests/faults/test_kills.py
	MODEL_HISTORIES=500 $(BIN)/pytest tests/gate/test_model.py
	FUZZ=20 $(BIN)/pytest -m 'real or not real' tests/hostile
	FUZZ=20 $(BIN)/pytest tests/door/test_parsers.py tests/door/test_git_hostile.py tests/door/test_graphql.py
	KILLS=200 tests/support/own_network.sh $(BIN)/pytest -m real -rP tests/door/test_kills.py
	SESSIONS=200 tests/support/throwaway.sh tests/support/own_network.sh \
		$(BIN)/pytest -m real -rP tests/start/test_random_sessions.py

# About forty minutes. PARTS="compare waiting" runs some of it.
# The part `door` needs root, bubblewrap, nginx, curl and micromamba.
bench: .venv/dev.installed .real/onedoor/installed .real/mitmproxy/installed $(SRT)/installed
	$(BIN)/python -m bench $(PARTS)

.real/onedoor/installed .real/mitmproxy/installed: .real/%/installed: requirements/%.txt
	$(PYTHON_312) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(SRT)/installed: requirements/sandbox-runtime/package.json requirements/sandbox-runtime/package-lock.json
	rm -rf $(SRT) && mkdir -p $(SRT) && cp $^ $(SRT)
	micromamba create --quiet --yes --prefix $(abspath $(SRT))/env -c conda-forge nodejs=24 ripgrep socat
	cd $(SRT) && PATH="$$PWD/env/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund --silent
	@touch $@

# Needs root, sudo, bubblewrap and libseccomp.
test-linux: .venv/dev.installed
	tests/support/throwaway.sh $(BIN)/pytest -m real tests/linux

# Needs g++ and micromamba. Home Assistant would reach out to the network, so it gets only
# loopback; without the multicast route it cannot send pushes.
test-home-assistant: .venv/dev.installed $(HASS)/installed
	unshare -rn sh -c 'ip link set lo up && ip route add 224.0.0.0/4 dev lo && \
		exec $(BIN)/pytest -m real -k home_assistant'

$(HASS)/installed: requirements/home-assistant.txt
	@command -v micromamba >/dev/null || { \
		echo "Install micromamba: it fetches the Python 3.14 that Home Assistant needs." >&2; exit 1; }
	rm -rf $(HASS)
	micromamba create --quiet --yes --prefix $(abspath $(HASS))/env -c conda-forge python=3.14 pip
	$(HASS)/env/bin/python -m pip install --quiet --disable-pip-version-check --no-deps -r $<
	@touch $@

# With install scripts off, two of the programs have to be linked from their native packages.
$(AGENTS)/installed: requirements/agents/package.json requirements/agents/package-lock.json
	rm -rf $(AGENTS) && mkdir -p $(AGENTS)/bin && cp $^ $(AGENTS)
	cd $(AGENTS) && npm ci --ignore-scripts --no-audit --no-fund --silent
	cd $(AGENTS)/bin && ln -s ../node_modules/.bin/codex ../node_modules/.bin/gemini . && \
		ln -s $$(ls ../node_modules/@anthropic-ai/claude-code-linux-*/claude | grep -v musl) . && \
		ln -s $$(ls ../node_modules/opencode-linux-*/bin/opencode | grep -v -e musl -e baseline) .
	@touch $@

.real/ntfy/bin/ntfy:
	@command -v micromamba >/dev/null || { \
		echo "The ntfy tests need micromamba on PATH, to install the server." >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.real/ntfy" -c conda-forge ntfy=2.21.0

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run after changing a dependency. Existing pins stay; LOCK_FLAGS=--upgrade moves them.
lock: | $(BIN)/pip
	@command -v uv >/dev/null || $(BIN)/python $(PIP) uv
	$(COMPILE) pyproject.toml --group build $(LOCK_FLAGS) --all-extras -o requirements/dev.txt
	$(COMPILE) pyproject.toml --extra postgres --constraints requirements/dev.txt -o $(LIBRARIES)
	$(COMPILE) --group build --constraints requirements/dev.txt -o requirements/run.txt
	echo '-r ../$(LIBRARIES)' >>requirements/run.txt

.venv/run.installed: $(LIBRARIES)
.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv ..."
	@$(call install-locked,.venv,$<)
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "sayso needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -m venv .venv
