"""Machine code on disk. Whatever goes wrong here, the worst result is that a kernel is compiled again.

A kernel has one file for each signature, which a new version of its source replaces. The file starts with a
checksum of that source and of its own contents, so a stale file and a damaged one fail the same test.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize

from rl_envs.jit.fingerprints import Fingerprint

PREFIX = "kernel-"
MAX_FILES = 1000  # in a folder: room for every learner, and a limit to what renamed kernels leave behind


class DiskCache(caching.NullCache):
    """Takes the place of Numba's cache, which follows one source file and raises if its files are damaged."""

    def __init__(self, function: Any, source: Fingerprint, options: dict[str, Any]) -> None:
        self.function, self.source, self.options = function, source, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()  # sets up the run-time library that the code is linked against
        with contextlib.suppress(Exception):
            checksum, _, contents = self._path(signature, context).read_bytes().partition(b"\n")
            if checksum == self._checksum(contents):
                return self._format.rebuild(context, pickle.loads(contents))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses mean nothing to another process
            return
        with contextlib.suppress(Exception):
            path = self._path(signature, result.target_context)
            contents = serialize.dumps(self._format.reduce(result))
            self._format.locator.ensure_cache_path()
            _replace(path, self._checksum(contents) + b"\n" + contents)
            _prune(path.parent)

    @functools.cached_property
    def _format(self) -> Any:
        """Numba's choice of folder and its way of storing code. It raises if no folder is writable."""
        return caching.CompileResultCacheImpl(self.function)

    def _path(self, signature: Any, context: Any) -> Path:
        # Whatever can be in use side by side needs its own file, including machines that share a folder.
        machine = context.codegen().magic_tuple(), sys.version_info[:2]
        variant = self.function.__module__, signature, self.source.classes, self.options, machine
        name = f"{PREFIX}{self.function.__name__}-{hashlib.sha256(str(variant).encode()).hexdigest()[:16]}"
        return Path(self._format.locator.get_cache_path(), f"{name}.nbc")

    def _checksum(self, contents: bytes) -> bytes:
        return hashlib.sha256(_compiler() + self.source.digest.encode() + contents).hexdigest().encode()


@functools.cache
def _compiler() -> bytes:
    """A digest of what turns source into machine code: the libraries, and this package."""
    versions = f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode()
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(versions + b"".join(file.read_bytes() for file in files)).digest()


def _replace(path: Path, contents: bytes) -> None:
    """Write a file in one move, so that another process sees all of it or none."""
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    files = list(folder.glob(f"{PREFIX}*.nbc*"))
    if len(files) > MAX_FILES:
        for file in sorted(files, key=lambda file: file.stat().st_mtime)[:-MAX_FILES]:
            file.unlink(missing_ok=True)
