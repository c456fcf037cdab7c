PYTHON ?= python3
SOURCES := pyproject.toml setup.py $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test environment lowest docs benchmark fuzz

demo:
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet ".[lab,report,server]"
	.venv-demo/bin/posegauge demo

environment: .venv/installed

.venv/installed: $(SOURCES)
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[test]"
	touch $@

test: environment
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/python -m compileall -q src
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The oldest Python and dependencies that pyproject.toml allows, with current test tools. The oldest
# sleap-io cannot write the tests' NWB labels with pynwb 4, and the oldest h5py cannot read two
# cases that a newer one wrote.
LOWEST_PYTHON ?= python3.10
lowest:
	$(LOWEST_PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	echo "pynwb<4" > .venv-lowest/limits.txt
	.venv-lowest/bin/uv pip compile --quiet --python .venv-lowest --resolution lowest-direct \
		--constraints .venv-lowest/limits.txt \
		--extra all --extra docs --output-file .venv-lowest/pins.txt pyproject.toml
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest \
		--constraints .venv-lowest/pins.txt ".[test]"
	.venv-lowest/bin/pytest --numprocesses auto --maxprocesses 4 \
		-k "not screen-sleap-project-root and not sleap-val-is-training-frame"

# The API is read from the source, so nothing is compiled.
docs:
	$(PYTHON) -m venv .venv-docs
	.venv-docs/bin/pip install --quiet uv
	.venv-docs/bin/uv pip install --quiet --python .venv-docs --extra docs -r pyproject.toml
	.venv-docs/bin/mkdocs build

# BENCHMARKS may name some of those in benchmarks/__main__.py.
benchmark:
	$(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/pip install --quiet ".[benchmark]"
	.venv-benchmark/bin/python -m benchmarks $(BENCHMARKS)

# The fast reader against the general one, built with GCC's sanitizers in a place of its own.
FUZZ_SECONDS ?= 900
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-wrapv
fuzz:
	$(PYTHON) -m venv .venv-fuzz
	.venv-fuzz/bin/pip install --quiet --upgrade numpy msgspec Cython setuptools
	CFLAGS="$(SANITIZE)" CXXFLAGS="$(SANITIZE)" LDFLAGS="$(SANITIZE)" .venv-fuzz/bin/python setup.py \
		--quiet build --force --build-base build/fuzz --build-lib build/fuzz/lib
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH=build/fuzz/lib \
		.venv-fuzz/bin/python -m tests.io.formats.fuzzing $(FUZZ_SECONDS)
