# Thin wrappers round the `stylerec` command. Every target creates .venv first if it is missing.
BIN := .venv/bin
READY := .venv/.ready
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

.PHONY: book test demo reproduce further bench scale lint lab install
.NOTPARALLEL:

book: $(READY)
	$(BIN)/jupytext --quiet --sync notebooks/*.py
	$(BIN)/stylerec run --stale --publish
	$(BIN)/stylerec build

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist worksteal

demo: $(READY)
	$(BIN)/stylerec run --preset demo --out outputs/demo
	$(BIN)/stylerec build --from outputs/demo

reproduce: $(READY)
	$(BIN)/stylerec reproduce

further: $(READY)
	$(BIN)/stylerec reproduce --further

bench: $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python tests/benchmarks/peers.py
	$(BIN)/python tests/benchmarks/models.py

scale: $(READY)
	$(BIN)/python tests/benchmarks/scale.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
ifneq ($(CONDA),)
	$(BIN)/actionlint .github/workflows/*.yml
endif

lab: $(READY)
	$(BIN)/jupyter-lab notebooks

install: $(READY)

# New pins get a new environment; new ranges only need pip to look again.
.venv/.created: environment.yml
	rm -rf .venv
ifeq ($(CONDA),)
	python3 -m venv .venv
else
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.venv" --file environment.yml
endif
	touch $@

$(READY): .venv/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --editable ".[dev,lab]"
	touch $@
