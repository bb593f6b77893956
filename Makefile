# Thin wrappers round the `stylerec` command. Every target first installs what it needs into .venv.
BIN := .venv/bin
SITE := .venv/.site
READY := .venv/.ready
INSTALL := .tools/bin/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints .venv/pins.txt

.PHONY: book pages test demo reproduce further bench scale lint lab install
.NOTPARALLEL:

book: $(SITE)
	$(BIN)/stylerec status >/dev/null 2>&1 || $(MAKE) --no-print-directory pages
	$(BIN)/stylerec build

pages: $(READY)
	$(BIN)/stylerec run --stale --publish --out outputs/book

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
	$(INSTALL) --editable ".[bench]"
	$(BIN)/python tests/benchmarks/peers.py
	$(BIN)/python tests/benchmarks/models.py
	$(BIN)/python tests/benchmarks/calls.py

scale: $(READY)
	$(BIN)/python tests/benchmarks/scale.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/actionlint .github/workflows/*.yml

lab: $(READY)
	$(BIN)/jupyter-lab --ServerApp.root_dir=. notebooks/00_start.ipynb

install: $(READY)

# Any python3 will do. Inside this folder, pyenv would insist on the one in .python-version.
.tools/.ready: tools/requirements.txt
	cd / && python3 -m venv --clear "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet --requirement $<
	touch $@

# New pins get a new environment; new ranges only need uv to look again.
.venv/pins.txt: environment.yml | .tools/.ready
	rm -rf .venv
	.tools/bin/python tools/environment.py .venv

$(SITE): .venv/pins.txt pyproject.toml | .tools/.ready
	$(INSTALL) --group site
	$(INSTALL) --no-deps --editable .
	touch $@

$(READY): $(SITE)
	$(INSTALL) --editable ".[dev,lab]"
	touch $@
