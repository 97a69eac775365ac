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

.PHONY: test-apps
# The makers' latest releases, in a network namespace that has only loopback. Needs Linux and Node 20 or newer.
test-apps:
	npm install --prefix build/apps --no-audit --no-fund --loglevel error \
		@anthropic-ai/claude-code@latest @openai/codex@latest @google/gemini-cli@latest @github/copilot@latest
	PATH="$(abspath build/apps/node_modules/.bin):$$PATH" unshare --map-root-user --net \
		sh -c 'ip link set lo up && $(BIN)/pytest -m apps tests/real_apps'

.PHONY: bench-hook
bench-hook:
	$(BIN)/python -m bench.hook
