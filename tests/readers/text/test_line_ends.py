"""What a carriage return without a line feed means."""

import gzip
import random

import pytest

from tests.support.samples import read, read_clean

ORDERS = [{}, {"shuffle": True, "buffer_size": 64}, {"shuffle": True, "shuffle_mode": "global"}]


def saved(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def test_pairs_stay_in_step(tmp_path):
    left, right = ["one", "two\r more", "three", "four"], ["1", "2", "3", "4\r more"]
    paths = [
        saved(tmp_path / f"{n}.txt", "\n".join(it) + "\n") for n, it in enumerate([left, right])
    ]
    samples = read(paths, names=["a", "b"])
    assert (samples.texts("a"), samples.texts("b")) == (left, right)
    assert "carriage return at offset 7 is taken as part of its line" in samples.note()
    assert read_clean(paths, names=["a", "b"], format="text(line_ends=lf)") == samples
    assert len(read_clean(paths, names=["a", "b"], format="text(line_ends=any)")["a"]) == 5


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "order"), [*(("a", it) for it in ORDERS), ("a.gz", ORDERS[1])])
def test_lines_and_their_numbers_are_the_same_in_any_order(tmp_path, end, name, order):
    rng = random.Random(1)
    stray = ["".join(rng.choices("ab\r", k=rng.randrange(40))) + "." for _ in range(2000)]
    lines = ["a clean line"] * 500 + stray
    path = saved(tmp_path / name, end.join(lines))
    samples = read(path, meta=True, **order)
    found = dict(zip(samples.texts("_key"), samples.texts(), strict=True))
    assert found == {f"{path}:{n + 1}": line for n, line in enumerate(lines)}
    assert "text(line_ends=lf)" in samples.note()


@pytest.mark.parametrize("name", ["a", "a.gz"])
def test_a_file_of_carriage_returns_has_lines(tmp_path, name):
    lines = [str(n) for n in range(3000)]
    assert read_clean(saved(tmp_path / name, "\r".join(lines) + "\r")).texts() == lines


def test_mixed_ends_all_end_lines(tmp_path):
    path = saved(tmp_path / "a", "a\nb\r\nc\rd\ne\nf\n")
    samples = read(path)
    assert samples.texts() == list("abcdef")
    assert "is taken as the end of a line" in samples.note()
    assert read_clean(path, format="text(line_ends=any)") == samples
    assert read_clean(path, format="text(line_ends=lf)").texts() == ["a", "b", "c\rd", "e", "f"]


def test_rows_that_python_wrote_on_windows(tmp_path):
    path = saved(tmp_path / "a.csv", "a,b\r\r\n" + "1,2\r\r\n" * 9)
    assert read_clean(path, "csv")["x"] == [[1, 2]] * 9


def test_an_index_serves_only_its_own_line_ends(headrace, tmp_path):
    path = saved(tmp_path / "a.txt", "line\n" * 2000 + "a\rb\n")
    for stored in ("lf", "any"):
        headrace("index", path, beside=True, format=f"text(line_ends={stored})")
        for ends, count in [("auto", 2001), ("lf", 2001), ("any", 2002)]:
            assert len(read(path, format=f"text(line_ends={ends})", **ORDERS[2])["data"]) == count
