# A short front for CMake, which does the building.
#
#   make           builds build/takt and build/libtakt.so
#   make run       also downloads a model and streams an answer; MODEL= and PROMPT= choose
#   make test      runs every test; PYTEST= passes arguments to pytest
#   make install   into PREFIX, under DESTDIR
#   make lint, make format, make clean
#
# Each first installs any packages that it needs and the machine lacks.

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MODEL ?= HuggingFaceTB/SmolLM2-360M-Instruct
PROMPT ?= In three sentences, why do machines need regular maintenance?

# Passed through the environment, so that quotes and dollar signs arrive as they were typed.
override MODEL := $(value MODEL)
override PROMPT := $(value PROMPT)
export MODEL PROMPT

CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
C_FILES = $(shell find include src tests examples bench -name '*.[ch]' 2>/dev/null | sort)
BENCH_PYTHON = $(shell find bench -name '*.py' 2>/dev/null)

.PHONY: all run test install lint format clean test-tools lint-tools
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@$(CONFIGURE)
	@$(COMPILE) --target takt takt_cli

run: all
	$(BUILD)/takt run -- "$$MODEL" "$$PROMPT"

test: test-tools
	$(COMPILE)
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS)
	TAKT_BUILD=$(BUILD) .venv/bin/python -m pytest $(PYTEST)

install:
	@scripts/install-packages build
	@$(CONFIGURE) -DCMAKE_INSTALL_PREFIX="$(PREFIX)"
	@$(COMPILE) --target takt takt_cli
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD)

lint: lint-tools
	scripts/check-layers
	clang-format-19 --dry-run --Werror $(C_FILES)
	shellcheck .ci/run scripts/*
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	$(if $(BENCH_PYTHON),.venv/bin/mypy)
	run-clang-tidy-19 -quiet -p $(BUILD) -j $(JOBS)

format: lint-tools
	clang-format-19 -i $(C_FILES)
	.venv/bin/ruff check --select I --fix
	.venv/bin/ruff format

clean:
	rm -rf $(BUILD)

test-tools:
	@scripts/install-packages build test
	@scripts/make-venv
	@$(CONFIGURE) -DTAKT_TESTS=ON

lint-tools: test-tools
	@scripts/install-packages lint
