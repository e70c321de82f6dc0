import contextlib
import json

import pytest

from kvclass.errors import Invalid
from kvclass.jobs.client import sha256
from kvclass.jobs.worker.cache import Cache


class Source:
    def __init__(self):
        self.stored, self.fetched = {}, []

    def put(self, data):
        self.stored[sha256(data)] = data
        return sha256(data)

    def version(self, files):
        listed = [
            {"path": path, "sha256": self.put(data), "executable": False}
            for path, data in files.items()
        ]
        return self.put(json.dumps({"handler": list(files)[:1], "file": listed}).encode())

    def fetch(self, sha):
        self.fetched.append(sha)
        return self.stored[sha]


@pytest.fixture
def source():
    return Source()


@pytest.fixture
def new_cache(source, tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(contextlib.closing(Cache(tmp_path / "c", source.fetch)))


def test_only_what_changed_is_fetched(source, new_cache, tmp_path):
    first = new_cache().ready(source.version({"1.py": b"a", "lib/b": b"b"}))
    assert len(source.fetched) == 3
    second = source.version({"1.py": b"a", "lib/b": b"new"})
    assert (new_cache().ready(second).folder / "lib/b").read_bytes() == b"new"
    assert source.fetched[3:] == [second, sha256(b"new")]
    assert (first.folder / "lib/b").read_bytes() == b"b"
    assert (tmp_path / "c").stat().st_mode & 0o777 == 0o700


def test_damage_is_found_on_reuse(source, new_cache, tmp_path):
    cache, version = new_cache(), source.version({"1.py": b"good"})
    folder = cache.ready(version).folder
    assert cache.ready(version).folder == folder
    (folder / "1.py").write_bytes(b"evil")
    (tmp_path / "c/file" / sha256(b"good")).write_bytes(b"evil")
    folder = cache.ready(version).folder
    assert (folder / "1.py").read_bytes() == b"good"
    (folder / "json.py").touch()
    assert not (cache.ready(version).folder / "json.py").exists()


def test_wrong_bytes_are_refused(source, new_cache, tmp_path):
    version = source.version({"1.py": b"good"})
    source.stored[sha256(b"good")] = b"evil"
    with pytest.raises(Invalid, match="another SHA-256"):
        new_cache().ready(version)
    assert [path.name for path in (tmp_path / "c/file").iterdir()] == [version]


@pytest.mark.parametrize("path", ["../out", "a/../../out", "{tmp}/out", "", "a//b", "a\0"])
def test_a_path_must_stay_in_the_folder(source, new_cache, tmp_path, path):
    with pytest.raises(Invalid, match="does not stay"):
        new_cache().ready(source.version({path.format(tmp=tmp_path): b"x"}))
    assert not list(tmp_path.rglob("out"))


def test_a_folder_that_others_can_change_is_refused(new_cache, tmp_path):
    (tmp_path / "c").mkdir()
    (tmp_path / "c").chmod(0o777)
    with pytest.raises(Invalid, match="others can change"):
        new_cache()
