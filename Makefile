PYTHON ?= python3
VENV ?= .venv
NAME ?= compare
BIN := $(VENV)/bin
DEMO := work_dirs/vitpose_demo
comma := ,
METADATA := requirements.txt setup.cfg setup.py

.PHONY: demo test lint browser install benchmark

demo: install
	$(BIN)/mim train mmvitpose configs/vitpose_demo.py --resume
	$(BIN)/mim test mmvitpose configs/vitpose_demo.py --checkpoint "$$(cat $(DEMO)/last_checkpoint)" \
		--work-dir $(DEMO)/test

test: lint browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

# The explanation page's tests need Chromium, and skip without it. A bare Debian container gets it.
browser:
	-if ! command -v chromium && [ "$$(id -u)" = 0 ] && command -v apt-get; then \
		apt-get update && apt-get install --yes --no-install-recommends chromium; \
	fi

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(VENV)/.runtime

benchmark: $(VENV)/.dev $(VENV)/peers
	$(BIN)/python -m benchmarks.$(NAME) $(ARGS)

# mmpose's own ViTPose needs mmpretrain, which breaks mmdet's import. So it is kept apart.
$(VENV)/peers: | $(VENV)/.base
	$(BIN)/pip install --no-deps --target $@ mmpretrain==1.2.0 einops 'importlib-metadata<9' mat4py zipp

# From Python 3.12 on, xtcocotools has no wheel, and it does not declare what its build needs.
$(VENV)/.base:
	$(PYTHON) -m venv $(VENV)
	if $(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then \
		$(BIN)/pip install numpy cython 'setuptools<81' wheel && \
		$(BIN)/pip install --no-build-isolation xtcocotools; \
	fi
	touch $@

# mim finds a package by joining site-packages and its top_level.txt. An editable install is
# not there, so the file gets the checkout's absolute path.
define install_checkout
	$(BIN)/pip install -e '$(1)'
	for info in $(VENV)/lib/python*/site-packages/mmvitpose-*.dist-info; do \
		echo "$$PWD/mmvitpose" > "$$info/top_level.txt"; \
	done
endef

$(VENV)/.runtime: $(VENV)/.base $(METADATA)
	$(call install_checkout,.)
	touch $@

$(VENV)/.dev: $(VENV)/.base $(METADATA)
	$(call install_checkout,.[dev$(comma)hub])
	touch $(VENV)/.runtime $@
