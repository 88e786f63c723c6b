ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALL ?= $(BIN)/pip install
QUICK_START := example_notebooks/1_quick_start.ipynb

.PHONY: lab demo test lint notebooks

lab: .venv/has-examples
	$(BIN)/jupyter lab --allow-root --LabApp.default_url=/lab/tree/$(QUICK_START)

demo: export MPLBACKEND = agg
demo: .venv/has-examples
	$(BIN)/ipython --quick $(QUICK_START)

test: .venv/has-test
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Run the example notebooks again, and save them with their pictures.
notebooks: .venv/has-test
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.store_widget_state=False \
		--ExecutePreprocessor.record_timing=False $(wildcard example_notebooks/*.ipynb)

.venv/has-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --editable ".[$*]"
	$(BIN)/python -c "open('$@', 'w').close()"
