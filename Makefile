PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
AGENT := runs/demo.safetensors
SEARCHER := runs/demo-search.safetensors
# The shell reads GRAPH from the environment, so that any file name stays one word.
export GRAPH
graph = $(if $(value GRAPH),"$$GRAPH" $(OPTIONS))

.PHONY: demo test test-bounds test-rllib lint docs bench

demo: $(VENV)/.train
	$(if $(graph),@$(BIN)/clustergym cluster $(graph) --agent louvain --json > /dev/null)
	$(BIN)/clustergym train LouvainCluster-v0 --algo sb3-dqn --output $(AGENT)
	$(BIN)/clustergym evaluate $(AGENT) $(graph)
	$(BIN)/clustergym train LouvainSearch-v0 --algo sb3-dqn --steps 30000 --output $(SEARCHER)
	$(BIN)/clustergym evaluate $(SEARCHER) $(graph)

test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

# Every array access in compiled code is checked.
test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q

# RLlib pins an older Gymnasium, so it gets an environment of its own.
test-rllib: $(VENV)/.test
	$(PYTHON) -m venv $(VENV)/rllib
	grep -E '^(torch|ray)==' constraints.txt > $(VENV)/rllib/constraints.txt
	$(VENV)/rllib/bin/python -m pip install --quiet --constraint $(VENV)/rllib/constraints.txt --editable ".[rllib]"
	RLLIB_PYTHON=$(VENV)/rllib/bin/python $(BIN)/pytest -q tests/test_rllib.py

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.test
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.bench

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/.%
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
