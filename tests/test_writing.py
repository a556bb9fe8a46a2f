import errno
import os
import stat
from pathlib import Path

import pytest

from hetero_mazes import writing
from hetero_mazes.writing import MANIFEST, outputs, require_replaceable, write_text
from tests.full_disk import full_disk

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def publish(folder, files, force=False):
    with outputs(folder, force) as drafts:
        for name, text in files.items():
            (drafts / name).parent.mkdir(exist_ok=True)
            (drafts / name).write_text(text)


def test_a_full_disk_keeps_the_old_file_and_names_it(tmp_path):
    write_text(tmp_path / "a", "old")
    with full_disk(after=10), pytest.raises(OSError, match="too large") as caught:
        write_text(tmp_path / "a", "new" * 10)
    assert caught.value.filename == str(tmp_path / "a")
    assert contents(tmp_path) == {"a": "old"}


@posix_only
def test_the_file_is_flushed_before_it_counts_and_the_folder_after(tmp_path, monkeypatch):
    def fsync(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, file.exists()))

    file, flushed = tmp_path / "a", []
    monkeypatch.setattr(os, "fsync", fsync)
    write_text(file, "new")
    assert flushed == [(file.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


@posix_only
def test_a_link_and_a_mode_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "out" / "link"
    link.parent.mkdir()
    link.symlink_to(real)
    publish(link.parent, {"link": "first"})
    real.chmod(0o640)
    publish(link.parent, {"link": "second"})
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("second", 0o640)


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(tmp_path / "pipe", "text")
        assert reader.read() == "text"


def test_a_reader_on_windows_is_waited_for_but_not_for_ever(tmp_path, monkeypatch):
    def replace(draft, target):
        if next(is_open):
            raise PermissionError(errno.EACCES, "Access is denied", str(draft))
        os.rename(draft, target)  # noqa: PTH104

    monkeypatch.setattr(writing, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(Path, "replace", replace)
    is_open = iter([True, True, False, True, True, True])
    write_text(tmp_path / "a", "first")
    with pytest.raises(PermissionError, match=r"a'$"):
        write_text(tmp_path / "a", "second")
    assert contents(tmp_path) == {"a": "first"}


def test_our_own_files_are_replaced_even_after_the_folder_has_moved(tmp_path):
    publish(tmp_path / "old", {"a": "1", "sub/b": "1"})
    publish(tmp_path / "old", {"c": "1"})
    folder = (tmp_path / "old").rename(tmp_path / "new")
    require_replaceable([folder / "a", folder / "sub/b", folder / "absent"])
    publish(folder, {"a": "2", "sub/b": "2"})
    assert contents(folder).keys() == {"a", "sub/b", "c", MANIFEST}
    assert contents(folder).items() > {"a": "2", "sub/b": "2", "c": "1"}.items()


def test_one_edited_or_foreign_file_stops_them_all_unless_forced(tmp_path):
    publish(tmp_path, {"ours": "1", "edited": "1"})
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "foreign").write_text("mine")
    before, new = contents(tmp_path), dict.fromkeys(["ours", "edited", "foreign", "sub/new"], "2")
    with pytest.raises(FileExistsError, match=r"edited, \S*foreign: .*--force"):
        publish(tmp_path, new)
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == len(before)
    publish(tmp_path, new, force=True)
    assert contents(tmp_path).items() > new.items()


def test_a_file_that_already_has_the_new_content_becomes_ours(tmp_path):
    (tmp_path / "a").write_text("1")
    publish(tmp_path, {"a": "1"})
    publish(tmp_path, {"a": "2"})
    assert contents(tmp_path)["a"] == "2"


def test_a_version_that_the_user_has_put_back_is_theirs(tmp_path):
    publish(tmp_path, {"a": "1"})
    publish(tmp_path, {"a": "2"})
    (tmp_path / "a").write_text("1")
    with pytest.raises(FileExistsError):
        require_replaceable([tmp_path / "a"])


@pytest.mark.parametrize("damage", ["", "[]", '{"a": 1}'])
def test_a_damaged_manifest_vouches_for_nothing(tmp_path, damage):
    publish(tmp_path, {"a": "1"})
    (tmp_path / MANIFEST).write_text(damage)
    with pytest.raises(FileExistsError):
        publish(tmp_path, {"a": "2"})


@pytest.mark.parametrize("name", ["folder", "file/b"])
def test_not_even_force_swaps_a_file_and_a_folder(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("mine")
    with pytest.raises(OSError, match="is in the way"):
        publish(tmp_path, {"a": "1", name: "1"}, force=True)
    assert contents(tmp_path) == {"file": "mine"}


def test_a_crash_between_moves_leaves_both_versions_ours(tmp_path, monkeypatch):
    def rename(draft, target):
        if target.name == "b":
            raise KeyboardInterrupt
        draft.replace(target)

    publish(tmp_path, {"a": "1", "b": "1"})
    with monkeypatch.context() as patch:
        patch.setattr(writing, "_rename", rename)
        with pytest.raises(KeyboardInterrupt):
            publish(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path).items() > {"a": "2", "b": "1"}.items()
    publish(tmp_path, {"a": "3", "b": "3"})
    assert contents(tmp_path).items() > {"a": "3", "b": "3"}.items()
