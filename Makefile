# The first Python of 3.11 or later on the PATH. To choose one: make PYTHON=/path/to/python
PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
LINT := lint
QUICK := not java and not cluster

.PHONY: demo test quick test-oldest quick-oldest lint setup test-tools

demo: setup
	$(BIN)/mrscale run quickstart

# Hadoop leaves the cores idle a third of the time, and the quick tests use that. They report last.
test: setup test-tools $(LINT)
	nice -n 19 $(BIN)/pytest -m '$(QUICK)' >$(VENV)/quick.log 2>&1 & \
	$(BIN)/pytest -m 'not ($(QUICK))'; slow=$$?; \
	wait $$!; quick=$$?; cat $(VENV)/quick.log; exit $$((slow + quick))

# Needs no Java and starts no cluster.
quick: $(VENV)/.installed $(LINT)
	$(BIN)/pytest -m '$(QUICK)'

# On the lowest version that pyproject.toml allows of each dependency.
test-oldest quick-oldest:
	$(MAKE) $(@:-oldest=) VENV=.venv/oldest LINT= \
		PINS="$$(sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml | xargs)"

# Tests that need one of these skip without it, and say so. Only root can run most of them.
TEST_PACKAGES := chromium docker.io debootstrap iproute2 iptables openssh-client python3-simgrid
test-tools:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		missing=$$(for package in $(TEST_PACKAGES); do \
			dpkg -s $$package >/dev/null 2>&1 || echo $$package; done); \
		! command -v dockerd >/dev/null || missing=$$(echo "$$missing" | grep -vx docker.io); \
		[ -z "$$missing" ] || { apt-get update -q && DEBIAN_FRONTEND=noninteractive \
			apt-get install -qy --no-install-recommends $$missing; }; \
	fi

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(VENV)/.installed
	$(BIN)/mrscale setup

$(VENV)/.installed: pyproject.toml
	@test -n "$(PYTHON)" || { echo "mrscale needs Python 3.11 or later. Install it with" \
		"'sudo apt-get install python3.11-venv' or 'brew install python@3.11'." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]' $(PINS)
	@touch $@
