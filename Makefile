# onnxruntime and scikit-image have no build for Python 3.15 yet.
PYTHON ?= python$(file < .python-version)
VENV ?= .venv
# `gpu` on a box with an NVIDIA card: the two FAISS packages overwrite each other.
FAISS ?= cpu
WORKERS ?= 2
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --editable

.PHONY: demo test lint

demo: $(VENV)/.demo
	$(BIN)/sidelong demo $(if $(MODELS),--models-dir "$(MODELS)")

test: $(VENV)/.dev
	bash tools/get_servers.sh
	OMP_NUM_THREADS=1 $(if $(MODELS),SIDELONG_MODELS_DIR="$(MODELS)") $(BIN)/pytest -n $(WORKERS) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[$(FAISS),$*]"
	touch $@
