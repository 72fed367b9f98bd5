"""The store of compiled code: one checksummed file per key, written atomically.

Numba's own cache notices changes to a function's own file only, numbers its files from an unlocked
index, and raises when nothing is writable. Here a key covers every kernel source, so stale code is
never served, and a damaged file or an unwritable folder costs one compilation.
"""

import contextlib
import hashlib
import os
import sys
import uuid
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs

_CHECKSUM_SIZE = hashlib.sha256().digest_size


def read(key: str) -> bytes | None:
    """The bytes stored under `key`, unless they are missing or damaged."""
    try:
        stored = _path(key).read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def write(key: str, payload: bytes) -> None:
    """Store `payload` under `key`, if the disk allows."""
    path = _path(key)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # private: it holds pickles
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            partial.unlink()


def _path(key: str) -> Path:
    root = os.environ.get("FASTCLF_CACHE_DIR") or platformdirs.user_cache_dir("fastclf")
    return Path(root, _BUILD, hashlib.sha256(key.encode()).hexdigest())


def _build_name() -> str:
    """A hash of the toolchain's versions and of every kernel source."""
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    digest = hashlib.sha256(repr(versions).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


# Taken on import: an upgrade under a running process must not file old code under the new name.
_BUILD = _build_name()
