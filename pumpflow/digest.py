"""The short hashes that name derived files and tell whether their inputs have changed."""

import hashlib
from pathlib import Path


def digest(*parts: object) -> str:
    """A hash of buffers by their bytes, and of anything else by its `repr`."""
    whole = hashlib.sha256()
    for part in parts:
        whole.update(part if isinstance(part, bytes | memoryview) else repr(part).encode())
        whole.update(b"\0")
    return whole.hexdigest()[:20]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
