PROFILE ?= quick

ENV := $(CURDIR)/.conda
BIN := .conda/bin
STAMP := .conda/.built
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
export PATH := $(ENV)/bin:$(PATH)
export PYTHONNOUSERSITE := 1

.DEFAULT_GOAL := help
.PHONY: help env figures report lab test lint benchmark

help: ## list these targets
	@awk -F':.*## ' '/^[a-z]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' Makefile

env: $(STAMP) ## build the environment in .conda/ (other targets do so when they need to)

$(STAMP): environment.yml pyproject.toml
	@test -n "$(CONDA)" || { \
	  echo "No micromamba, mamba or conda is on PATH. Install one, then run make again:"; \
	  echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; exit 1; } >&2
	@cmp -s environment.yml .conda/.environment.yml || { \
	  echo "Building the environment in .conda/ (a few minutes, about 8 GB)"; rm -rf .conda && \
	  "$(CONDA)" env create --yes --quiet --prefix "$(ENV)" --file environment.yml && \
	  cp environment.yml .conda/.environment.yml; }
	$(BIN)/python -m pip install --quiet --no-index --no-deps --no-build-isolation --root-user-action=ignore -e .
	@touch $@

figures: $(STAMP) ## run the notebooks: [PROFILE=paper] [MODEL=name] [ONLY=02,06] [FORCE=1] [SCHEDULER=address]
	@$(BIN)/bert-geometry figures --profile "$$PROFILE" $(if $(MODEL),--model "$$MODEL") \
	  $(if $(ONLY),--only "$$ONLY") $(if $(filter-out 0,$(FORCE)),--force) $(if $(SCHEDULER),--scheduler "$$SCHEDULER")
report: $(STAMP) ## build a site from the executed notebooks: [PROFILE=paper] [MODEL=name]
	@$(BIN)/bert-geometry report --profile "$$PROFILE" $(if $(MODEL),--model "$$MODEL")

figures report: export PROFILE := $(PROFILE)

lab: $(STAMP) ## open the notebooks in JupyterLab
	$(BIN)/jupyter lab notebooks

test: $(STAMP) ## run the tests
	$(BIN)/pytest

lint: $(STAMP) ## check style, types, the direction of imports and the workflow
	$(BIN)/ruff check helpers tests notebooks
	$(BIN)/ruff format --check helpers tests notebooks
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/actionlint .github/workflows/ci.yml

benchmark: $(STAMP) ## time the encoder against the alternatives (installs minicons); run it alone
	$(BIN)/python -m pip install --quiet --no-build-isolation --root-user-action=ignore -e '.[benchmark]'
	$(BIN)/python tests/benchmarks/speed.py
	$(BIN)/python tests/benchmarks/precision.py
