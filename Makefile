# A short front for CMake, which does the building.
#
#   make              builds build/takt and build/libtakt.so
#   make run          also downloads a model and streams an answer; MODEL= and PROMPT= choose
#   make test         tests this machine's build; PYTEST= passes arguments to pytest
#   make test-ports   tests the Arm64 build on emulated cores, and installing with pip
#   make install      into PREFIX, under DESTDIR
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

ARM64_BUILD = $(BUILD)/arm64

CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
C_FILES = $(shell find include src tests examples bench -name '*.[ch]' 2>/dev/null | sort)

.PHONY: all run test test-ports lint-ports arm64-tools install lint format clean test-tools lint-tools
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

test-ports: arm64-tools
	$(COMPILE) --target takt takt_cli
	cmake --build $(ARM64_BUILD) --parallel $(JOBS) --target takt_cli check_kernels
	TAKT_BUILD=$(BUILD) TAKT_PORTS=1 .venv/bin/python -m pytest tests/test_arm.py tests/test_python.py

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
	.venv/bin/mypy
	run-clang-tidy-19 -quiet -p $(BUILD) -j $(JOBS)

# The code that only the ports compile.
lint-ports: lint-tools arm64-tools
	run-clang-tidy-19 -quiet -p $(ARM64_BUILD) -j $(JOBS) src/kernels/arm src/kernels/dispatch.c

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

arm64-tools: test-tools
	@scripts/install-packages ports
	@scripts/make-arm64-root $(ARM64_BUILD)/root
	@cmake -S . -B $(ARM64_BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) -DTAKT_TESTS=ON \
		-DCMAKE_TOOLCHAIN_FILE=cmake/arm64.cmake -DCMAKE_SYSROOT=$(abspath $(ARM64_BUILD))/root
