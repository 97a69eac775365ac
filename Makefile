PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: lint
# mypy and import-linter do not follow setuptools' folder mapping, so they get a copy laid out as installed.
lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree && cp -Rp atticd build/tree && cp -Rp protocol engine build/tree/atticd
	cd build/tree && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p atticd
	cd build/tree && $(abspath $(BIN))/lint-imports --config ../../pyproject.toml --no-cache
