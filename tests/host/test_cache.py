import errno
import os

import pytest

from kvclass.host.cache import Cache


@pytest.fixture
def cache(cache_folder):
    filled = Cache(str(cache_folder))
    filled.write("enc", "web1", b"answer")
    return filled


@pytest.fixture
def copy(cache, cache_folder):
    [path] = cache_folder.iterdir()
    return path


def test_any_name_has_its_own_file_in_the_folder(cache, cache_folder):
    names = ["../up", "/root", "..", "a%2fb", "a/b", "É", "é", "é" * 127, "é" * 126 + "x", "\udcff"]
    for number, name in enumerate(names):
        cache.write("enc", name, b"%d" % number)
    assert [int(cache.read("enc", name)[0]) for name in names] == list(range(len(names)))
    assert len(list(cache_folder.iterdir())) == len(names) + 1
    assert list(cache_folder.parent.iterdir()) == [cache_folder]


def test_a_reader_of_the_old_copy_is_not_disturbed(cache, copy):
    with copy.open("rb") as old:
        cache.write("enc", "web1", b"newer")
        assert old.read().endswith(b"answer")
    assert cache.read("enc", "web1")[0] == b"newer"


def test_a_cut_copy_is_not_used(cache, copy):
    copy.write_bytes(copy.read_bytes()[:-1])
    with pytest.raises(OSError, match="damaged"):
        cache.read("enc", "web1")


def test_a_renamed_copy_is_not_used(cache, copy):
    copy.rename(copy.with_name(copy.name.replace("web1", "web2")))
    with pytest.raises(OSError, match="damaged"):
        cache.read("enc", "web2")


def test_a_copy_that_others_can_change_is_not_used(cache, copy):
    copy.chmod(0o666)
    with pytest.raises(PermissionError):
        cache.read("enc", "web1")
    cache.write("enc", "web1", b"answer")
    assert copy.stat().st_mode & 0o777 == 0o600


def test_a_copy_of_another_user_is_not_used(cache, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(PermissionError, match="another user"):
        cache.read("enc", "web1")


def test_a_link_is_neither_read_nor_written_through(cache, copy, tmp_path):
    target = copy.rename(tmp_path / "elsewhere")
    copy.symlink_to(target)
    with pytest.raises(OSError, match="symbolic link"):
        cache.read("enc", "web1")
    cache.write("enc", "web1", b"newer")
    assert target.read_bytes().endswith(b"answer")


def test_a_full_disk_leaves_no_outdated_copy(cache, cache_folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        cache.write("enc", "web1", b"newer")
    assert list(cache_folder.iterdir()) == []


@pytest.mark.parametrize("count", [2, 100])
def test_of_many_copies_none_is_replaced_until_all_are_on_disk(cache, copy, monkeypatch, count):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        cache.write_all("enc", {f"web{n}": b"newer" for n in range(count)})
    assert list(copy.parent.iterdir()) == [copy]
    assert cache.read("enc", "web1")[0] == b"answer"
