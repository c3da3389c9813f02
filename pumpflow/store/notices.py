"""A line of text about a unit. Only units with something to say have a file, so all are read in one listing."""

from contextlib import suppress
from pathlib import Path

from pumpflow.store.files import entries_in, remove, write_bytes


def post(board: Path, unit: str, text: str) -> None:
    """Put a unit's notice up. An empty text takes it down."""
    if text:
        write_bytes(board / f"{unit}.txt", text.encode(errors="backslashreplace"))
    else:
        remove(board / f"{unit}.txt")


def notices(board: Path) -> dict[str, str]:
    found = {}
    for name in entries_in(board, ".txt"):
        with suppress(FileNotFoundError):  # it was taken down just now
            found[name.removesuffix(".txt")] = (board / name).read_bytes().decode(errors="replace")
    return found
