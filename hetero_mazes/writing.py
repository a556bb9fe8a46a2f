"""Writing files: whole or not at all, and never over somebody's work.

`replacing` and `write_text` give the first promise. `outputs` and `output_file` give both: they
replace a file only if we wrote it and nobody has changed it since.
"""

import errno
import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

MANIFEST = ".hetero-mazes.json"  # in an output folder: the hashes of the files that we wrote there
RETRY_SECONDS = (0.01, 0.03, 0.1, 0.3, 1.0)
_MOST_NAMED = 5

Manifest = dict[str, list[str]]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` once it is whole and on the disk."""
    if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
        yield path
        return
    target = Path(os.path.realpath(path))  # so that a link stays a link
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.draft")
    try:
        with _reported_as(path, draft):
            yield draft
            _flush_file(draft)
            if target.exists():
                shutil.copymode(target, draft)
            _rename(draft, target)
            _flush_folder(target.parent)
    finally:
        with suppress(OSError):  # which would hide the first error
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, with the same line ends on every system."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


@contextmanager
def outputs(folder: Path, force: bool = False) -> Iterator[Path]:
    """Gives an empty folder to fill, whose files then move to the same places in `folder`.

    If one would replace somebody's work, this raises `FileExistsError` and moves none.
    """
    folder.mkdir(parents=True, exist_ok=True)
    drafts = folder / f".{secrets.token_hex(4)}.draft"
    try:
        with _reported_as(folder, drafts):
            drafts.mkdir()
            yield drafts
            _publish(drafts, folder, force)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


@contextmanager
def output_file(path: Path, force: bool = False) -> Iterator[Path]:
    """`outputs` for one file. The draft has the same name, so its ending can set the format."""
    with outputs(path.parent, force) as drafts, _reported_as(path, drafts / path.name):
        yield drafts / path.name


def require_replaceable(paths: Iterable[Path], force: bool = False) -> None:
    """Raise `FileExistsError` if any of `paths` holds what we did not write, unless `force`."""
    foreign = []
    for path in paths:
        _require_place_for_a_file(path)
        if not force and path.exists() and not _is_ours(path):
            foreign.append(str(path))
    if foreign:
        rest = f" and {len(foreign) - _MOST_NAMED} more" if len(foreign) > _MOST_NAMED else ""
        raise FileExistsError(
            f"will not replace {', '.join(foreign[:_MOST_NAMED])}{rest}: not written by us, or "
            "changed since; write somewhere else, or pass --force (force=True in Python)"
        )


def _require_place_for_a_file(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "A folder is in the way of this file", str(path))
    if file := next(filter(Path.is_file, path.parents), None):
        raise NotADirectoryError(errno.ENOTDIR, "A file is in the way of this folder", str(file))


def _publish(drafts: Path, folder: Path, force: bool) -> None:
    files = sorted(filter(Path.is_file, drafts.rglob("*")))
    new = {file.relative_to(drafts).as_posix(): file_hash(file) for file in files}
    old = {name: file_hash(folder / name) for name in new if (folder / name).is_file()}
    changed = [name for name in new if new[name] != old.get(name)]
    require_replaceable((folder / name for name in changed), force)
    for name in changed:
        _flush_file(drafts / name)  # a full disk may show only now
    # Until the last move either version may be in place, and a crash must leave both ours.
    either = {name: [new[name], old[name]] for name in changed if name in old}
    _update_manifest(folder, {name: [new[name]] for name in new} | either)
    for name in changed:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft:
            shutil.move(drafts / name, draft)  # a link may lead to another disk
    if either:
        _update_manifest(folder, {name: [new[name]] for name in new})


def _is_ours(path: Path) -> bool:
    path = path.parent.resolve() / path.name
    recorded = [
        digest
        for folder in path.parents  # any of them may have been the output folder
        for digest in _read_manifest(folder).get(path.relative_to(folder).as_posix(), ())
    ]
    return bool(recorded) and path.is_file() and file_hash(path) in recorded


def _read_manifest(folder: Path) -> Manifest:
    try:
        return TypeAdapter(Manifest).validate_python(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError):
        return {}  # without a sound record, no file counts as ours


def _update_manifest(folder: Path, hashes: Manifest) -> None:
    kept = {name: own for name, own in _read_manifest(folder).items() if (folder / name).exists()}
    write_text(folder / MANIFEST, json.dumps(kept | hashes, indent=1, sort_keys=True) + "\n")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _reported_as(path: Path, draft: Path) -> Iterator[None]:
    """Make an error name `path`. It would name the draft, or on a full disk nothing."""
    try:
        yield
    except OSError as error:
        if error.errno is not None:
            named = Path(str(error.filename or draft))
            if named.is_relative_to(draft):
                error.filename = str(path / named.relative_to(draft))
        raise


def _flush_file(path: Path) -> None:
    with path.open("rb+") as file:  # Windows flushes only what is open for writing
        os.fsync(file.fileno())


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot flush a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _rename(draft: Path, target: Path) -> None:
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):  # Windows refuses while somebody reads the target
            draft.replace(target)
            return
        time.sleep(seconds)
    draft.replace(target)
