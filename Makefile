VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint bench bench-xgrammar clean

run: $(VENV)/.has-base
	@$(BIN)/gramdec run --grammar json.ebnf

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n 2

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict gramdec tui

# Meta's package is wanted only for its Llama 3 tokenizer file.
bench: $(VENV)/.has-bench
	@sh .ci/install $(VENV) --no-deps 'llama-models>=0.3,<0.4'
	$(BIN)/python -m tests.benchmarks.run $(ARGS)

# XGrammar brings torch, so it joins the benchmark only on request.
bench-xgrammar: $(VENV)/.has-bench
	@sh .ci/install $(VENV) 'xgrammar>=0.2.9,<0.3'
	@$(MAKE) bench

$(VENV)/.has-%: pyproject.toml
	@sh .ci/install $(VENV) -e '.$(if $(filter base,$*),,[$*])'
	@touch $@

clean:
	rm -rf $(VENV) build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache
