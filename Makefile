PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check docs lock

demo: .venv/ready
	@$(BIN)/moothall jury "How should we fix the slow orders page before the sale?" \
		-o "cache: Put a Redis cache in front of the orders query" \
		-o "index: Add a database index on customer_id" \
		--criterion "time saved" --criterion "ready before the sale" --criterion "fresh data" \
		-f examples/slow-orders-page.md -m local --seed 1

test: check
	$(BIN)/pytest -q -n auto --maxprocesses 4 -rs

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/ready
	$(BIN)/python docs/reference.py

# requirements.txt pins what the tests run on, at the latest releases. Users' installs resolve from the bounds in pyproject.toml.
lock: .venv/ready
	$(BIN)/uv export --upgrade --quiet --all-extras --no-hashes --no-emit-project --no-header --no-annotate -o requirements.txt

.venv/ready: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or newer is needed: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	touch $@
