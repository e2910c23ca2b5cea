"""Building, loading and running programs from Python."""

import contextlib
import os
import signal
import sys
import threading

import numpy as np
import pytest
from headrace import Reader
from headrace.executor import Executor, LoDArray, Program, Scope

from tests.support.waiting import simulate_latency, wait_until

RNG = np.random.default_rng(0)
X = RNG.normal(size=(64, 3)).astype(np.float32)
Y = X @ np.float32([[1], [-2], [3]]) + 4
BATCH = 16


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    np.save(folder / "x.npy", X)
    np.save(folder / "y.npy", Y)
    return [folder / "x.npy", folder / "y.npy"]


def regression(files=None):
    """The program, its prediction, its loss and its reader."""
    program, reader = Program(), None
    x, y = program.var("x", [None, 3]), program.var("y", [None, 1], np.float32)
    if files:
        reader = program.op("open_files", file_names=files, options=["names=x", "names=y"])
        reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=BATCH)
        program.op("read", {"Reader": reader}, {"Out": [x, y]})
    guess = program.fc(x, 1, name="line")
    error = program.op("elementwise_sub", {"X": guess, "Y": y})
    return program, guess, program.op("mean", {"X": program.op("square", {"X": error})}), reader


def started(program, **options):
    executor = Executor(seed=1, threads=1, **options)
    assert executor.run(program.startup) == {}
    return executor


def test_values_and_gradients_are_numpys():
    program, guess, loss, _ = regression()
    program.append_backward(loss)
    executor, weight = started(program), np.float32([[1], [2], [3]])
    executor.scope["line.w_0"] = weight
    gradient = program.gradient("line.w_0")
    feed = {"x": np.asfortranarray(X), "y": Y.tolist()}
    out = executor.run(program, feed, [guess, loss, gradient])
    executor.run(program, {"x": -X, "y": Y}, [guess, loss, gradient])
    assert np.allclose(out[guess], X @ weight, atol=1e-5)
    assert out[loss].item() == pytest.approx(np.mean((X @ weight - Y) ** 2))
    assert np.allclose(np.from_dlpack(out[gradient]), 2 * X.T @ (X @ weight - Y) / 64, atol=1e-4)


def test_numpy_a_reader_and_reader_ops_train_alike(files):
    def train(way):
        program, _, loss, reader = regression(files if way == "ops" else None)
        program.minimize(loss, learning_rate=0.1)
        executor = started(program, profile=True)
        feeds = {
            "numpy": [{"x": X[i : i + BATCH], "y": Y[i : i + BATCH]} for i in range(0, 64, BATCH)],
            "reader": Reader(files, names=["x", "y"], batch_size=BATCH),
            "ops": [{}] * 4,
        }[way]
        for _ in range(30):
            for feed in feeds:
                executor.run(program, feed)
            if reader:
                with pytest.raises(EOFError):
                    executor.run(program)
                executor.scope.reset_reader(reader)
        assert executor.profile()["mean"][0] == 120
        return executor.scope["line.w_0"].tolist()

    weights = train("numpy")
    assert weights == train("reader") == train("ops")
    assert np.allclose(weights, [[1], [-2], [3]], atol=1e-3)


def test_sequences_keep_their_lod():
    program = Program()
    vectors = program.embedding(
        program.var("ids", [None, 1], "int64", lod_levels=1), 9, 2, name="e"
    )
    sums = program.op("sequence_pool", {"X": vectors}, pooltype="SUM")
    executor = started(program)
    out = executor.run(program, {"ids": LoDArray([[1], [2], [8]], [[0, 2, 3]])}, [vectors, sums])
    table = executor.scope["e.w_0"]
    assert out[vectors].lod[0].tolist() == [0, 2, 3]
    assert np.allclose(out[sums], [table[1] + table[2], table[8]])


def test_programs_parameters_and_models_are_saved_and_loaded(tmp_path):
    program, guess, loss, _ = regression()
    program.minimize(loss, "adam")
    executor = started(program)
    wanted = executor.run(program.prune(guess, for_test=True), {"x": X}, guess)[guess].tolist()
    program.save(tmp_path / "program")
    executor.scope.save_parameters(program, tmp_path / "parameters", combined=True)
    executor.scope.save_model(program, tmp_path / "model", "x", guess)

    loaded, scope = Program.load(tmp_path / "program"), Scope()
    scope.load_parameters(loaded, tmp_path / "parameters")
    out = Executor().run(loaded, {"x": X, "y": Y}, guess, scope=Scope(scope))
    assert out[guess].tolist() == wanted
    assert "adam" in str(loaded)
    assert loaded.graphviz().startswith("digraph")

    other = Executor()
    (result,) = other.run(other.scope.load_model(tmp_path / "model"), [X]).values()
    assert result.tolist() == wanted


def test_a_loaded_program_reads_only_what_it_is_allowed(files, tmp_path):
    program = regression(files)[0]
    program.startup.save(tmp_path / "startup")
    program.save(tmp_path / "main")

    def first_rows(executor):
        executor.run(Program.load(tmp_path / "startup"))
        return executor.run(Program.load(tmp_path / "main").prune("y"), fetch="y")["y"].tolist()

    with pytest.raises(ValueError, match="read"):
        first_rows(Executor())
    assert first_rows(Executor(readable=files[0].parent)) == Y[:BATCH].tolist()


def test_a_python_thread_feeds_a_queue(capsys):
    program = Program()
    queue = program.op("create_queue", capacity=2)
    program.op("dequeue", {"Queue": queue}, {"Out": program.var("n", [1], "int64")})
    program.op("print", {"In": "n"}, message="got")
    halves = program.op(
        "scale", {"X": program.op("cast", {"X": "n"}, out_dtype="float32")}, scale=0.5
    )
    executor = started(program)

    def produce():
        for n in range(20):
            executor.scope.push(queue, [n])
        executor.scope.close_queue(queue)

    thread, seen = threading.Thread(target=produce), []
    thread.start()
    with pytest.raises(EOFError):
        while True:
            seen.append(executor.run(program, fetch=halves)[halves].item())
    thread.join()
    assert seen == [n / 2 for n in range(20)]
    assert capsys.readouterr().out.count("got") == 20


def test_a_checkpoint_goes_on_exactly(files, tmp_path):
    def trainer():
        program, _, loss, _ = regression(files)
        program.minimize(loss, "adam", learning_rate=0.1)
        executor = started(program)
        return program, executor, lambda: executor.run(program, fetch=loss)[loss].item()

    program, executor, step = trainer()
    first = step()
    executor.save_checkpoint(program, tmp_path / "saved")
    rest = [step() for _ in range(3)]
    program, executor, step = trainer()
    executor.load_checkpoint(program, tmp_path / "saved")
    assert [step() for _ in range(3)] == rest != [first] * 3
    with pytest.raises(EOFError):
        step()

    scope = Scope()
    executor.run(program.startup, scope=scope)
    executor.load_checkpoint(program, tmp_path / "saved", scope=scope)
    executor.save_checkpoint(program, tmp_path / "again", scope=scope)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "saved").read_bytes()
    other = regression(files)[0]
    with pytest.raises(ValueError, match="saved: it is of a program with other parameters"):
        started(other).load_checkpoint(other, tmp_path / "saved")
    with pytest.raises(FileNotFoundError):
        executor.load_checkpoint(program, tmp_path / "absent")


@contextlib.contextmanager
def handling(number, handler, meanwhile):
    before = signal.signal(number, handler)
    thread = threading.Thread(target=meanwhile)
    thread.start()
    try:
        yield
    finally:
        thread.join()
        signal.signal(number, before)


@contextlib.contextmanager
def ended_by_ctrl_c():
    def is_running():
        frame = sys._current_frames()[threading.main_thread().ident]
        return frame.f_code is Executor.run.__code__ and "takes_ctrl_c" in frame.f_locals

    def press():
        wait_until(is_running)
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.default_int_handler
    with handling(signal.SIGINT, handler, press), pytest.raises(KeyboardInterrupt):
        yield


def reading_a_queue(capacity, batch_size):
    program = Program()
    queue = program.op("create_queue", capacity=capacity)
    reader = program.op("create_py_reader", {"blocking_queue": queue})
    reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=batch_size)
    program.op("read", {"Reader": reader}, {"Out": program.var("n", [None], "int64")})
    return program, queue, started(program)


def test_ctrl_c_ends_a_read_which_loses_no_item():
    program, queue, executor = reading_a_queue(capacity=2, batch_size=2)
    executor.scope.push(queue, [1])
    with ended_by_ctrl_c():
        executor.run(program)
    executor.scope.push(queue, [2])
    assert executor.run(program, fetch="n")["n"].tolist() == [1, 2]


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGINT])
def test_a_handler_of_the_users_never_sees_a_run_half_done(number):
    program, queue, executor = reading_a_queue(capacity=1, batch_size=3)
    events = []

    def feed():
        executor.scope.push(queue, [1])
        executor.scope.push(queue, [2])  # This waits until the run has taken the first.
        os.kill(os.getpid(), number)
        simulate_latency(0.1)  # The run asks several times whether it should stop.
        events.append("last item")
        executor.scope.push(queue, [3])

    with handling(number, lambda *_: events.append("handler"), feed):
        assert executor.run(program, fetch="n")["n"].tolist() == [1, 2, 3]
    assert events == ["last item", "handler"]


@pytest.mark.parametrize("prints", [False, True])
def test_ctrl_c_ends_a_loop(prints, capsys):
    program = Program()
    turns = program.var("turns", [1])
    count = program.op("fill_constant", shape=[1], value=0.0)
    again = program.op("less_than", {"X": count, "Y": turns})
    program.begin_block()
    program.op("increment", {"X": count}, {"Out": count})
    program.op("less_than", {"X": count, "Y": turns}, {"Out": again})
    if prints:
        program.op("print", {"In": count})
    program.op("while", {"Condition": again}, sub_block=program.end_block())
    executor = started(program)
    with ended_by_ctrl_c():
        executor.run(program, {turns: [np.inf]})
    assert executor.run(program, {turns: [3.0]}, count)[count].item() == 3


def test_mistakes_raise(tmp_path):
    program, guess, *_ = regression()
    executor, program = started(program), program.prune(guess)
    for value in (X.astype(np.float64), X[:, :2], LoDArray(X, [[0, 99]])):
        with pytest.raises(ValueError, match="x"):
            executor.run(program, {"x": value}, guess)
    for value in (X.astype(">f4"), X.astype(np.complex64), ["text"], LoDArray(X, [[0.5]])):
        with pytest.raises(TypeError):
            executor.run(program, {"x": value}, guess)
    with pytest.raises(KeyError, match="nothing"):
        executor.scope["nothing"]
    with pytest.raises(FileNotFoundError):
        Program.load(tmp_path / "missing")
    with pytest.raises(TypeError, match="activation"):
        program.fc("x", 1, activation="relu")
    with pytest.raises(ValueError, match="relu"):
        program.op("rellu", {"X": "x"})
