# Every target works in .venv, which it creates and fills first if need be.
#
#   PYTHON       the interpreter to start from. If it has torch, .venv sees and uses that one.
#   TORCH_INDEX  install torch from this index instead, e.g. PyTorch's index of CPU builds
#   PYTEST_ARGS  more arguments for pytest

PYTHON ?= python3
TORCH ?= torch==2.13.0

RUN := .venv/bin/python
PIP := $(RUN) -m pip install --quiet
HAS_TORCH := -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))'
# Installs the package's dependencies and one extra's, without building the package.
INSTALL_EXTRA = $(RUN) -c 'import setuptools; d = setuptools.Distribution(); d.parse_config_files(); print(*d.install_requires, *d.extras_require["$(1)"], sep="\n")' > .venv/$(1).txt \
	&& $(PIP) --requirement .venv/$(1).txt
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
CXX_SOURCES = $(shell find $(wildcard benchmarks csrc examples tests) \
	-name '*.h' -o -name '*.cpp' -o -name '*.asc')

.PHONY: demo test stress check-install lint format build libraries clean

demo: build
	$(RUN) -m ascend_ops demo

# Idle OpenMP threads would otherwise spin on the other worker's core.
test: build .venv/.has-test
	OMP_WAIT_POLICY=PASSIVE $(RUN) -m pytest $(IN_PARALLEL) $(PYTEST_ARGS)

stress: build .venv/.has-test
	$(RUN) -m pytest tests/stress --long $(PYTEST_ARGS)

check-install: .venv/.has-torch
	$(RUN) tests/check_install.py

lint: .venv/.has-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	@.venv/bin/clang-format --dry-run --Werror $(CXX_SOURCES)

format: .venv/.has-lint
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format
	@.venv/bin/clang-format -i $(CXX_SOURCES)

build: libraries .venv/.has-package

# These need no torch, so `make -j` compiles them while pip installs it.
libraries: .venv/.has-tools
	$(RUN) setup.py --quiet build_ext --inplace

clean:
	rm -rf .venv build dist ascend_ops/lib ascend_ops.egg-info

# --system-site-packages would miss a torch that is itself in a virtual environment.
# This setuptools satisfies torch too, so pip does not replace it under a running build.
.venv/.has-tools:
	$(PYTHON) -m venv .venv
	@if [ -z '$(TORCH_INDEX)' ] && $(PYTHON) $(HAS_TORCH); then \
		echo "Using the torch that $(PYTHON) has."; \
		$(PYTHON) -c 'import sys; print(*sys.path[1:], sep="\n")' \
			> "$$($(RUN) -c 'import site; print(site.getsitepackages()[0])')/outer.pth"; \
	fi
	$(PIP) 'setuptools>=77.0.3' 'ninja>=1.13'
	@touch $@

.venv/.has-torch: .venv/.has-tools
	$(RUN) $(HAS_TORCH) || $(PIP) '$(TORCH)' $(if $(TORCH_INDEX),--index-url '$(TORCH_INDEX)')
	@touch $@

.venv/.has-package: .venv/.has-torch pyproject.toml | libraries
	$(PIP) --no-build-isolation --editable .
	$(RUN) -c 'from ascend_ops._sim import launcher; launcher.install_torch_npu()'
	@touch $@

.venv/.has-test: .venv/.has-torch pyproject.toml
	$(call INSTALL_EXTRA,test)
	@touch $@

.venv/.has-lint: .venv/.has-test
	$(call INSTALL_EXTRA,lint)
	@touch $@
