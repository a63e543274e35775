PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SERVERS := build/servers

.PHONY: run test test-slow test-cluster lint install weights servers bench bench-peers bench-serving pins

# Sweep both models on the generated demo set. ARGS goes to `kinetune sweep`.
run: $(INSTALLED)
	@$(BIN)/kinetune sweep $(ARGS)

test: lint weights
	$(BIN)/pytest -m 'not slow and not cluster' $(ARGS)

test-slow: weights
	$(BIN)/pytest -m slow $(ARGS)

# In a network of its own, which leads nowhere. Linux only.
test-cluster: $(INSTALLED) servers
	PATH="$$PATH:$(CURDIR)/$(SERVERS)/bin" unshare --net --map-root-user $(BIN)/pytest -m cluster tests/cluster $(ARGS)

servers: $(SERVERS)/installed

$(SERVERS)/installed:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(SERVERS)" --channel conda-forge \
		seaweedfs=4.18 postgresql=18 etcd=3.4 kubernetes-server=1.34 kubernetes-client=1.34
	@touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Every feature through every interface; it rewrites docs/interfaces.md. Like all benchmarks, it needs an idle machine.
bench: $(INSTALLED)
	$(BIN)/python benchmarks/interfaces.py

# Needs KINETUNE_TEST_DATA, and hours. aeon wants an older numba, hence a second environment.
bench-peers: install
	set -e; for name in engine search; do $(BIN)/python benchmarks/$$name.py; done
	$(PYTHON) -m venv build/peers
	build/peers/bin/pip install --quiet --quiet --editable '.[bench]'
	rm -rf build/champions
	set -e; for name in sweep accuracy paper robustness streaming fit size_search scale transfer transfer_speed; do \
		build/peers/bin/python benchmarks/$$name.py; done

# Needs KINETUNE_TEST_DATA and wrk.
bench-serving: export KINETUNE_HOME = $(CURDIR)/build/serving
bench-serving: $(INSTALLED)
	rm -rf "$$KINETUNE_HOME"
	$(BIN)/kinetune sweep --data "$$KINETUNE_TEST_DATA/utd-mhad"
	$(BIN)/python benchmarks/serving.py

install: $(INSTALLED) weights

# Downloads only what is not there yet.
weights: $(INSTALLED)
	@$(BIN)/kinetune weights

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kinetune needs Python 3.11 or newer; try make PYTHON=python3.12")'
	@echo "Installing into .venv; the first time takes a few minutes"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --quiet --constraint constraints.txt --editable '.[cluster,dev]'
	@touch $@

# Pin what .venv holds now. Local builds such as +cpu are on no index, so their suffix goes.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
