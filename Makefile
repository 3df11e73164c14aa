PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo cluster-demo quick-test test lint bench

demo: .venv/has-dodo
	@mkdir -p build
	$(BIN)/python examples/make_orders.py build/export.csv --messy
	$(BIN)/dodo suggest build/export.csv --null k.A.

cluster-demo: .venv/has-ray
	$(BIN)/python -m examples.cluster_demo

quick-test: .venv/has-test
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

# Tests have bounds checks. The second run tests the kernels as users get them.
test: .venv/has-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile
	NUMBA_BOUNDSCHECK=0 $(BIN)/pytest --numprocesses 2 -m 'exactness and not slow'

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(BENCH)

.venv/has-dodo: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: .venv/has-dodo
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
