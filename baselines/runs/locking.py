"""One writer to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

LOCK = ".hetero-mazes.lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out of `folder`. The lock dies with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise OSError(f"cannot lock {folder}; is something running there?") from None
    with held:
        try:
            yield
        finally:
            with suppress(PermissionError):  # Windows keeps a file that is open
                (folder / LOCK).unlink(missing_ok=True)
