# make corpus [INPUT='raw/*.csv' OPTIONS='--text review']   raw files -> build/corpus
# make train                                                word vectors and a generator
# make demo                                                 real Chinese text, in three minutes
# make test, make lint
# make bench DATA=folder [BENCH=--full]                     see docs/benchmarks.md

PYTHON ?= python3
VENV ?= .venv
OUT ?= build
DATA ?= ../shared/data

BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
CORPUSMILL := "$(BIN)/corpusmill"
CORPUS := $(OUT)/corpus
DEMO := $(OUT)/demo

.PHONY: corpus train demo test lint bench

# The shell gets INPUT as a value, never as code. It is one path, or several paths and globs.
export CORPUSMILL_INPUT := $(value INPUT)
corpus: $(VENV)/with-base
	@if [ -z "$${CORPUSMILL_INPUT}$(if $(OPTIONS),given)" ]; then set -- --recipe samples/recipe.toml; \
	elif (IFS=; set -- $$CORPUSMILL_INPUT; [ -e "$$1" ]) || [ -e "$$CORPUSMILL_INPUT" ]; then \
		set -- "$$CORPUSMILL_INPUT"; \
	else set -f; set -- $$CORPUSMILL_INPUT; fi; \
	$(CORPUSMILL) build "$$@" --out "$(CORPUS)" \
		$(if $(filter --append,$(OPTIONS)),,--overwrite) $(OPTIONS)

# It trains on the corpus that is there, and on the samples only if none was ever asked for.
train: $(VENV)/with-train $(if $(value INPUT)$(OPTIONS),corpus,$(if $(wildcard $(CORPUS)),,corpus))
	$(CORPUSMILL) train word2vec "$(CORPUS)" --out "$(OUT)/word2vec"
	$(CORPUSMILL) train generator "$(CORPUS)" --out "$(OUT)/generator"
	$(CORPUSMILL) similar "$(OUT)/word2vec"
	$(CORPUSMILL) generate "$(OUT)/generator"

demo: $(VENV)/with-demo
	"$(BIN)/python" examples/demo_data.py "$(DEMO)"
	@printf '\n== A month of news becomes a corpus\n'
	$(CORPUSMILL) build "$(DEMO)/news.txt" --out "$(DEMO)/news" --overwrite
	$(CORPUSMILL) inspect "$(DEMO)/news" --html "$(DEMO)/report.html"
	@printf '\n== Word vectors\n'
	$(CORPUSMILL) train word2vec "$(DEMO)/news" --out "$(DEMO)/vectors"
	$(CORPUSMILL) similar "$(DEMO)/vectors" 上海 --top 5
	$(CORPUSMILL) similar "$(DEMO)/vectors" 教师 --top 5
	@printf '\n== A classifier of reviews\n'
	$(CORPUSMILL) build "$(DEMO)/reviews-train.csv" --text review --label label \
		--out "$(DEMO)/reviews" --overwrite
	$(CORPUSMILL) train classifier "$(DEMO)/reviews" --out "$(DEMO)/classifier"
	$(CORPUSMILL) evaluate "$(DEMO)/classifier" "$(DEMO)/reviews-test.csv" --text review --errors 0
	@printf '\n== A language model writes news\n'
	$(CORPUSMILL) train generator "$(DEMO)/news" --epochs 1 --max-minutes 0.75 --out "$(DEMO)/generator"
	$(CORPUSMILL) generate "$(DEMO)/generator" --prompt 今年以来 --temperature 0.7 --seed 1 \
		--count 3 --max-tokens 60
	@printf '\nThe corpus report is %s\n' "$(DEMO)/report.html"

test: $(VENV)/with-dev
	OMP_WAIT_POLICY=passive "$(BIN)/pytest" -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/with-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

bench: $(VENV)/with-bench
	"$(BIN)/python" -m benchmarks "$(DATA)" $(BENCH)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv "$(VENV)"

# One stamp for each extra that is installed.
$(VENV)/with-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -c constraints.txt \
		-e ".$(if $(filter base,$*),,[$*])"
	@touch "$@"
