# A short front for CMake, which does the building.
#
#   make              builds build/takt and build/libtakt.so
#   make run          also downloads a model and streams an answer; MODEL= and PROMPT= choose
#   make test         tests this machine's build; CTEST= and PYTEST= pass arguments on
#   make windows      cross-builds build/windows/takt.exe and takt.dll; make arm64 does likewise
#   make package      writes the .deb, tarball, zip and .nupkg files to DIST
#   make test-ports   tests those: Arm64 under QEMU, Windows under Wine, .NET, pip, and deploy/
#   make bench-gpu    measures a GPU on a 27B model; GPU_FLAGS= passes arguments to bench/gpu.py
#   make install      into PREFIX, under DESTDIR
#   make lint, make format, make clean
#
# Each first installs any packages that it needs and the machine lacks.

BUILD ?= build
DIST ?= dist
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
WINDOWS_BUILD = $(BUILD)/windows
PORT_TESTS = $(wildcard $(patsubst %,tests/test_%.py,other_cpus windows* dotnet* packages deploy))

CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
CROSS_CONFIGURE = cmake -S . -G Ninja --log-level=WARNING $(CMAKE_FLAGS) -DTAKT_TESTS=ON
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
C_FILES = $(shell find include src tests examples bench -name '*.[ch]' 2>/dev/null | sort)

.PHONY: all run test arm64 windows package test-ports bench-gpu install lint lint-ports format clean
.PHONY: vulkan-tools test-tools lint-tools
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@$(CONFIGURE)
	@$(COMPILE) --target products

run: all
	$(BUILD)/takt run -- "$$MODEL" "$$PROMPT"

test: test-tools
	$(COMPILE)
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS) $(CTEST)
	TAKT_BUILD=$(BUILD) .venv/bin/python -m pytest -n $(JOBS) --maxprocesses 4 $(PYTEST)

arm64:
	@scripts/install-packages build ports
	@scripts/make-arm64-root $(ARM64_BUILD)/root
	@$(CROSS_CONFIGURE) -B $(ARM64_BUILD) -DCMAKE_TOOLCHAIN_FILE=cmake/arm64.cmake \
		-DCMAKE_SYSROOT=$(abspath $(ARM64_BUILD))/root
	cmake --build $(ARM64_BUILD) --parallel $(JOBS) --target products check_kernels

windows:
	@scripts/install-packages build ports
	@scripts/make-windows-root $(WINDOWS_BUILD)/root
	@$(CROSS_CONFIGURE) -B $(WINDOWS_BUILD) -DCMAKE_TOOLCHAIN_FILE=cmake/windows.cmake
	cmake --build $(WINDOWS_BUILD) --parallel $(JOBS)

package: vulkan-tools all arm64 windows
	packaging/make_packages.py --build $(BUILD) --output $(DIST)

test-ports: test-tools package
	@scripts/install-packages deploy
	$(COMPILE)
	TAKT_BUILD=$(BUILD) TAKT_PORTS=1 TAKT_DIST=$(DIST) TAKT_NUPKG=$$(ls $(DIST)/*.nupkg) \
		.venv/bin/python -m pytest $(PORT_TESTS) tests/test_python.py::test_pip_installs_it_from_a_clone

bench-gpu: test-tools
	$(COMPILE) --target products time_step
	.venv/bin/python bench/gpu.py --build $(BUILD) $(GPU_FLAGS)

install:
	@scripts/install-packages build
	@$(CONFIGURE) -DCMAKE_INSTALL_PREFIX="$(PREFIX)"
	@$(COMPILE) --target products
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD)

lint: lint-tools
	scripts/check-layers
	clang-format-19 --dry-run --Werror $(C_FILES)
	shellcheck .ci/run scripts/*
	shellcheck --shell=bash packaging/completion/takt.bash
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	run-clang-tidy-19 -quiet -p $(BUILD) -j $(JOBS) '^(?!.*/shaders\.c$$)'

# The code that only the ports compile.
lint-ports: arm64 windows
	@scripts/install-packages lint
	run-clang-tidy-19 -quiet -p $(ARM64_BUILD) -j $(JOBS) src/kernels/arm src/kernels/dispatch.c
	run-clang-tidy-19 -quiet -p $(WINDOWS_BUILD) -j $(JOBS) 'win32' tests/windows

format: lint-tools
	clang-format-19 -i $(C_FILES)
	.venv/bin/ruff check --select I --fix
	.venv/bin/ruff format

clean:
	rm -rf $(BUILD)

vulkan-tools:
	@scripts/make-vulkan

test-tools: vulkan-tools
	@scripts/install-packages build test
	@scripts/make-venv
	@$(CONFIGURE) -DTAKT_TESTS=ON

lint-tools: test-tools
	@scripts/install-packages lint
