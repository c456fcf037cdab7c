"""Compile the Cython modules; everything else about the package is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add would round differently from the reference on some processors.
# Square roots are only vectorised where they need not set errno; their values stay the same.
GCC_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
FLAGS = ["/O2", "/fp:precise"] if sys.platform == "win32" else GCC_FLAGS
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

extensions = [
    Extension(
        ".".join(path.with_suffix("").parts[1:]),
        [path.as_posix()],
        language="c++",
        include_dirs=[path.parent.as_posix()],
        depends=[header.as_posix() for header in path.parent.glob("*.h")],
        extra_compile_args=FLAGS,
    )
    for path in sorted(Path("src").rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        extensions, build_dir="build", include_path=["src"], compiler_directives=DIRECTIVES
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
