"""The decorators that compile kernels, and the cache that keeps them between runs."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from riskrace\.([\w.]+) import", re.MULTILINE)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no index."""
    outer = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    folder = _cache_root() / _fingerprint(Path(function.__code__.co_filename))
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = outer  # type: ignore[attr-defined]


def inlined(function: Function) -> Function:
    """Compile a helper that only kernels call. It may not allocate, and so counts no references."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


@cache
def _cache_root() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home / "riskrace")
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="riskrace-kernels-"))
    return root


@cache
def _fingerprint(file: Path) -> str:
    """A hash of a module and of the modules it imports from: numba misses edits to a callee in another file."""
    source = file.read_bytes()
    imported = (_PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source))
    parts = "".join(_fingerprint(path) for path in imported if path.is_file())
    return hashlib.sha256(source + parts.encode()).hexdigest()[:16]
