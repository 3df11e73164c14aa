PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo cluster-demo quick-test test test-sql lint bench

demo: .venv/has-dodo
	$(BIN)/python examples/make_feed.py build/feed 2025-03-31
	$(BIN)/dodo suggest build/feed --null offline

cluster-demo: .venv/has-ray
	$(BIN)/python -m examples.cluster_demo

quick-test: .venv/has-test
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

# Tests have bounds checks. The second run has none, as users get the kernels, and the oldest Numba allowed.
OLDEST := PYTHONPATH=$(CURDIR)/build/numba-0.62 NUMBA_BOUNDSCHECK=0
test: .venv/has-test build/dbt/bin/dbt build/numba-0.62
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/kernels $(BIN)/dodo compile
	$(BIN)/pytest --numprocesses 2 --dist loadfile
	$(OLDEST) NUMBA_CACHE_DIR=build/kernels $(BIN)/dodo compile
	$(OLDEST) $(BIN)/pytest --numprocesses 2 -m 'exactness and not slow'

# Needs Java for Spark, and mysqld on the PATH: micromamba create -p DIR -c conda-forge mysql-server
test-sql: .venv/has-test .venv/has-engines
	DODO_ALL_ENGINES=1 $(BIN)/pytest tests/sql/test_queries.py tests/sql/test_same_verdicts.py tests/sorting

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(BENCH)

# dbt has its own environment, since it pins libraries that DODO uses. Later releases download a parser.
build/dbt/bin/dbt:
	$(PYTHON) -m venv build/dbt
	build/dbt/bin/pip install --quiet --only-binary :all: 'dbt-core>=1.10,<1.12' dbt-duckdb

# With the llvmlite and NumPy that it needs. They take the place of those in .venv when they are on the path.
build/numba-0.62: | .venv/has-dodo
	$(BIN)/pip install --quiet --only-binary :all: --target $@ 'numba==0.62.*'

.venv/has-dodo: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: .venv/has-dodo
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
