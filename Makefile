PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: run plan test lint acceptance

run: .venv/installed
	$(BIN)/bikecast run

plan: .venv/installed
	$(BIN)/bikecast example town
	$(BIN)/bikecast run --config town/bikecast.toml

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --threads 2

acceptance: .venv/installed
	$(BIN)/pytest -m acceptance -n 2 --durations=10

# uv installs much faster than pip, but does not know of a mirror that pip is set up for.
.venv/installed: .python-version pyproject.toml requirements.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e . \
		|| $(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@
