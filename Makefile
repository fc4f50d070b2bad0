PROFILE ?= quick

ENV := $(CURDIR)/.conda
BIN := .conda/bin
STAMP := .conda/.built
# The report needs no torch, so it has a small environment of its own until the full one is there.
READER := $(if $(wildcard $(STAMP)),.conda,.conda-report)
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
export PATH := $(ENV)/bin:$(PATH)
export PYTHONNOUSERSITE := 1
# Some shells set NAME themselves, so it counts only when it is given to make.
NAMED := $(if $(filter command,$(origin NAME)),--name "$$NAME")

.DEFAULT_GOAL := help
.PHONY: help env figures gallery probes report prose lab test check pin lint benchmark

help: ## list these targets
	@awk -F':.*## ' '/^[a-z]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' Makefile

env: $(STAMP) ## build the environment in .conda/ (other targets do so when they need to)

# Builds the folder $(1) from the file $(2), unless it was built from the same. A failed build leaves the old one.
define build
@test -n "$(CONDA)" || { \
  echo "No micromamba, mamba or conda is on PATH. Install one, then run make again:"; \
  echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; exit 1; } >&2
@cmp -s $(2) $(1)/.environment.yml || { \
  echo "Building the environment in $(1)/ ($(3))"; \
  if [ -f $(1)/.built ]; then rm -rf $(1).old; mv $(1) $(1).old; else rm -rf $(1); fi; \
  if "$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/$(1)" --file $(2); \
  then cp $(2) $(1)/.environment.yml; rm -rf $(1).old; \
  elif [ -d $(1).old ]; then rm -rf $(1); mv $(1).old $(1); \
    echo "The environment could not be brought up to date, so the old one is used this time." >&2; \
  else rm -rf $(1); \
    echo "The environment could not be built. Check the network and the free disk, then run make again." >&2; exit 1; \
  fi; }
endef

$(STAMP): environment.yml pyproject.toml
	$(call build,.conda,environment.yml,a few minutes and about 4 GB)
	@# The figures use one of these ten fonts, and the others take 320 MB.
	@rm -f .conda/fonts/NotoSansMonoCJK* .conda/fonts/NotoSansCJK[hkst]*
	$(BIN)/python -m pip install --quiet --no-index --no-deps --no-build-isolation --root-user-action=ignore -e .
	@! cmp -s environment.yml .conda/.environment.yml || touch $@

.conda-report/.built: environment-report.yml
	$(call build,.conda-report,environment-report.yml,about a minute and 1 GB)
	@! cmp -s $< $(@D)/.environment.yml || touch $@

figures: $(STAMP) ## run the notebooks: [PROFILE=paper] [MODEL=name] [NAME=run] [ONLY=02,06] [FORCE=1] [SCHEDULER=address]
	@$(BIN)/bert-geometry figures --profile "$$PROFILE" $(NAMED) $(if $(MODEL),--model "$$MODEL") \
	  $(if $(ONLY),--only "$$ONLY") $(if $(filter-out 0,$(FORCE)),--force) $(if $(SCHEDULER),--scheduler "$$SCHEDULER")
report: $(if $(wildcard $(STAMP)),,.conda-report/.built) ## build a site from the executed notebooks and the manual: [PROFILE=paper] [MODEL=name] [NAME=run] [FORCE=1]
	@$(READER)/bin/python -m helpers.cli report --profile "$$PROFILE" $(NAMED) $(if $(MODEL),--model "$$MODEL") \
	  $(if $(filter-out 0,$(FORCE)),--force)

prose: $(if $(wildcard $(STAMP)),,.conda-report/.built) ## carry edited Markdown into the committed notebooks of outputs/paper/
	@$(READER)/bin/python -m helpers.cli prose --profile paper

figures report: export PROFILE := $(PROFILE)

gallery: $(STAMP) ## map the eight Wikipedia words of outputs/paper/atlas/ again
	$(BIN)/python -c "from helpers.atlas.command import make_gallery; make_gallery()"

probes: $(STAMP) ## train the probes that come with the package again, and score them
	$(BIN)/python tests/benchmarks/train_probes.py
	$(BIN)/python -c "from helpers.explorer import store_sentences; store_sentences()"

lab: $(STAMP) ## open JupyterLab at the first notebook
	$(BIN)/jupyter lab notebooks/00_start_here.ipynb

test: $(STAMP) ## run the tests
	$(BIN)/pytest

check: $(STAMP) ## run the notebooks that changed, in quick, and compare their metrics with the pinned ones
	$(BIN)/bert-geometry figures
	$(BIN)/pytest -q -m notebooks tests/notebooks/test_pinned.py

pin: $(STAMP) ## pin the metrics that outputs/quick/ has now
	$(BIN)/python tests/notebooks/test_pinned.py

lint: $(STAMP) ## check style, types, the direction of imports and the workflow
	$(BIN)/ruff check helpers tests notebooks
	$(BIN)/ruff format --check helpers tests notebooks
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/actionlint .github/workflows/ci.yml

benchmark: $(STAMP) ## time the encoder against the alternatives (installs them); run it alone
	$(BIN)/python -m pip install --quiet --no-build-isolation --root-user-action=ignore -e '.[benchmark]'
	$(BIN)/python tests/benchmarks/speed.py
	$(BIN)/python tests/benchmarks/precision.py
