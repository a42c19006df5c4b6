PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-hosts lint

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/headway demo

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses auto

AGENTS := tests_hosts/node_modules/ready

$(AGENTS): tests_hosts/package.json
	npm install --prefix tests_hosts --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel error
	touch $@

# The real agent CLIs, in a network namespace that has nothing but loopback. Linux only.
test-hosts: $(READY) $(AGENTS)
	unshare --net $$([ $$(id -u) = 0 ] || echo --map-root-user) \
		$(BIN)/pytest --quiet --numprocesses 2 --override-ini pythonpath=tests_hosts tests_hosts

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
