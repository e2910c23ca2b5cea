import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def said(headrace):
    """`said(SOURCE...)` gives the notes and the error of reading an epoch, which must end so."""

    def run(*sources, fails=False, **flags):
        done = headrace("dump", *sources, "-o", "out", status=None, **flags)
        assert done.returncode in ((1, 2) if fails else (0,)), done.stderr
        return done.stderr

    return run
