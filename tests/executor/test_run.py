"""`headrace run`, on published models and on programs of our own."""

import numpy as np
import pytest

from tests.executor import fluid

ONE = np.float32([1])
# Counts the steps in `count`, which its startup program sets to 0.
COUNT = fluid.variable("count", ONE, persistable=True)
STARTUP = fluid.program([COUNT], [fluid.op("fill_constant", {}, {"Out": "count"}, shape=[1])])
INCREMENT = fluid.op("increment", {"X": "count"}, {"Out": "count"})


@pytest.fixture
def counting(tmp_path):
    """The words that run a counter, followed by some ops."""

    def words(*ops):
        (tmp_path / "startup").write_bytes(STARTUP)
        (tmp_path / "main").write_bytes(fluid.program([COUNT], [INCREMENT, *ops]))
        return "run", tmp_path / "main", "--startup", tmp_path / "startup"

    return words


def test_fit_a_line(run, dump, real_data):
    model = real_data("fluid/fit_a_line_2018")
    rows = dump(
        real_data("fluid/recordio_fluid_generated/uci_test.plain.recordio"),
        parser_chain="lod_tensors(x, y, batched=true)",
    )
    (ones,) = run(model, {"x": np.ones((1, 13), np.float32)}).values()
    (prices,) = run(model, {"x": rows["x"]}).values()
    got = [*ones[0], *prices[:3, 0], ((prices - rows["y"]) ** 2).mean()]
    np.testing.assert_allclose(
        got, [10.158021, 13.272383, 14.098997, 19.018288, 20.528152], atol=1e-4
    )


def test_lenet(run, real_data):
    images = np.full((2, 1, 28, 28), -1, np.float32)
    images[0, 0, 4:24, 13:15] = images[1, 0, 6:8, 7:21] = 1
    for row in range(8, 24):
        images[1, 0, row, 19 - (row - 8) // 2 :][:2] = 1
    model = real_data("fluid/mnist_lenet")
    assert run(model, {"img": images})["fc_0.tmp_2"][1, 7] == pytest.approx(0.997639, abs=1e-5)
    logits = [
        [-10.4029, 14.3683, -8.3360, -4.1844, -1.4849, -2.4654, -9.4706, -3.1649, -0.2509, -2.9951],
        [-9.1905, -11.9008, 9.8724, 9.2154, -19.6078, -18.219, -35.4093, 16.3507, 1.3457, 6.0489],
    ]
    got = run(model, {"img": images}, "--fetch=fc_0.tmp_1")["fc_0.tmp_1"]
    np.testing.assert_allclose(got, logits, atol=2e-4)


def test_paddle_2_model_agrees_with_pytorch(run, real_data):
    model, torch = real_data("fluid/simple_2x"), pytest.importorskip("torch")
    tensors = fluid.read_tensors((model / "model.pdiparams").read_bytes())
    mean, offset, scale, variance, weights = map(torch.tensor, tensors)
    image = np.random.default_rng(0).standard_normal((2, 3, 224, 224), np.float32)
    maps = torch.conv2d(torch.tensor(image), weights.reshape(32, 3, 3, 3), stride=2, padding=1)
    expected = torch.nn.functional.batch_norm(maps, mean, variance, scale, offset).relu()
    (got,) = run(model, {"image": image}).values()
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_an_op_that_we_lack_is_named(headrace, real_data):
    folder = real_data("fluid/ctr_train_program")
    words = "run", folder / "main_program", "--startup", folder / "startup_program"
    assert "unknown op 'data_norm'" in headrace(*words, status=2).stderr
    assert "  data_norm(" in headrace(*words, show="text").stdout


def test_steps_are_written_and_profiled(headrace, counting, tmp_path):
    report = headrace.json(*counting(), "-o", tmp_path, fetch="count", steps=3, profile=True)
    assert np.load(tmp_path / "count.npy").tolist() == [1, 2, 3]
    assert report["fetches"][0]["first_values"] == [3]
    calls = {entry["name"]: entry["calls"] for entry in report["profile"]}
    assert calls == {"fill_constant": 1, "increment": 3}


def test_files_need_permission(headrace, counting, tmp_path):
    saved = tmp_path / "parameters"
    saved.mkdir()
    words = counting(fluid.op("save", {"X": "count"}, {}, file_path=str(saved / "count")))
    assert "may not write" in headrace(*words, status=2).stderr
    headrace(*words, steps=4, allow_write=saved)
    report = headrace.json(*counting(), parameters=saved, fetch="count")
    assert report["fetches"][0]["first_values"] == [5]


def test_bad_feeds_and_programs_are_named(headrace, tmp_path):
    program = fluid.program([fluid.variable("x", ONE)], [])
    (tmp_path / "whole").write_bytes(program)
    (tmp_path / "cut").write_bytes(program[:-3])
    np.save(tmp_path / "x.npy", np.float64([1]))
    done = headrace("run", tmp_path / "whole", feed=f"x={tmp_path}/x.npy", status=2)
    assert "feed 'x': got float64[1], but it is declared as float32[1]" in done.stderr
    assert "cut off" in headrace("run", tmp_path / "cut", status=1).stderr


def test_visualdl_reads_our_log(headrace, counting, tmp_path):
    visualdl = pytest.importorskip("visualdl")
    logs = tmp_path / "logs"
    tags = ["train/loss", "other" * 40]
    ops = [fluid.op("print", {"In": "count"}, {}, logdir=str(logs), tag=tag) for tag in tags]
    headrace(*counting(*ops), steps=200, allow_write=logs)
    (path,) = logs.iterdir()
    reader = visualdl.LogReader(file_path=str(path))
    for tag in tags:
        scalars = reader.get_data("scalar", tag)
        assert [(each.id, each.value) for each in scalars] == [(i, i + 1) for i in range(200)]
        assert abs(scalars[0].timestamp / 1000 - path.stat().st_mtime) < 100


def test_list_shows_ops_and_the_blas_kernel(headrace):
    listing = headrace.json("list", "ops")
    assert listing["blas_kernel"]
    assert {"read", "conv2d", "while"} <= {entry["name"] for entry in listing["entries"]}
