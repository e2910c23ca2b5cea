"""The values of ops, against NumPy and PyTorch. Gradients are in test_gradients.c."""

import numpy as np
import pytest

from tests.executor import fluid

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


@pytest.fixture
def check(run):
    """Runs one op on arrays by slot, and compares its outputs by slot."""

    def check_op(kind, inputs, expected, lod=None, version=None, **attributes):
        variables = [fluid.variable(name, array) for name, array in inputs.items()]
        variables += [fluid.variable(name + "_out") for name in expected]
        slots = {name: name for name in inputs}, {name: name + "_out" for name in expected}
        program = fluid.program(variables, [fluid.op(kind, *slots, **attributes)], version)
        feeds = inputs | ({"X.lod0": np.array(lod)} if lod else {})
        got = run(program, feeds, *(f"--fetch={name}_out" for name in expected))
        for name, values in expected.items():
            assert got[name + "_out"].shape == tuple(values.shape), (kind, name)
            np.testing.assert_allclose(got[name + "_out"], values, rtol=2e-5, atol=2e-5)

    return check_op


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_functions_of_elements(check):
    x = floats(3, 5)
    check("relu", {"X": x}, {"Out": x.clip(0)})
    check("tanh", {"X": x}, {"Out": np.tanh(x)})
    check("sigmoid", {"X": x}, {"Out": 1 / (1 + np.exp(-x))})
    check("square", {"X": x}, {"Out": x * x})
    check("scale", {"X": x}, {"Out": (x + 2) * 3}, scale=3.0, bias=2.0, bias_after_scale=False)
    check("cast", {"X": 5 * x}, {"Out": (5 * x).astype(np.int32)}, out_dtype=2)
    check("dropout", {"X": x}, {"Out": x * 0.75}, dropout_prob=0.25, is_test=1)
    check("reshape2", {"X": x}, {"Out": x.reshape(3, 1, 5)}, shape=[0, 1, -1])
    check("increment", {"X": np.array([2**60])}, {"Out": np.array([2**60 + 2])}, step=2.0)


def test_limited_activations(check):
    x = np.float32([*np.linspace(-8, 8, 65), np.nan])
    check("relu6", {"X": x}, {"Out": x.clip(0, 6)}, threshold=6.0)
    check("hard_swish", {"X": x}, {"Out": x * (x + 3).clip(0, 6) / 6}, scale=6.0, offset=3.0)
    check("hard_sigmoid", {"X": x}, {"Out": (x / 5 + 0.5).clip(0, 1)})
    check("hard_sigmoid", {"X": x}, {"Out": (x / 2 + 0.25).clip(0, 1)}, slope=0.5, offset=0.25)


def test_flattening(check):
    x = floats(2, 3, 4, 5)
    for start, stop, shape in [(1, -1, (2, 60)), (0, 3, 120), (-3, 2, (2, 12, 5)), (2, 2, x.shape)]:
        expected = {"Out": x.reshape(shape)}
        check("flatten_contiguous_range", {"X": x}, expected, start_axis=start, stop_axis=stop)


@pytest.mark.parametrize(
    ("dtype", "value"), [("int64", 2**60 + 1), ("float64", 0.1), ("float32", -np.inf)]
)
def test_a_constant_keeps_the_digits_of_its_text(run, dtype, value):
    given = {"dtype": fluid.TYPES[dtype], "value": float(value), "str_value": str(value)}
    op = fluid.op("fill_constant", {}, {"Out": "x"}, shape=[3], **given)
    assert (
        run(fluid.program([fluid.variable("x")], [op]), {}, "--fetch=x")["x"].tolist()
        == [value] * 3
    )


@pytest.mark.parametrize(
    ("shape", "axis", "aligned"),
    [((2, 3, 4), -1, (2, 3, 4)), ((4,), -1, (4,)), ((3, 1), 1, (3, 1)), ((2,), 0, (2, 1, 1))],
)
def test_broadcasting(check, shape, axis, aligned):
    x, y = floats(2, 3, 4), floats(*shape)
    functions = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
    for name, function in functions.items():
        expected = {"Out": function(x, y.reshape(aligned))}
        check(f"elementwise_{name}", {"X": x, "Y": y}, expected, axis=axis)
    check("less_than", {"X": x, "Y": y}, {"Out": x < y.reshape(aligned)}, axis=axis)


def test_products_and_reductions(check):
    x, y = floats(2, 3, 4), floats(2, 5, 4)
    flat = y.reshape(4, 10)
    check("mul", {"X": x, "Y": flat}, {"Out": x @ flat}, x_num_col_dims=2)
    check("matmul_v2", {"X": x, "Y": y}, {"Out": x @ y.swapaxes(1, 2)}, trans_y=True)
    check("matmul", {"X": x, "Y": x}, {"Out": x.swapaxes(1, 2) @ x / 2}, transpose_X=1, alpha=0.5)
    check("mean", {"X": x}, {"Out": x.mean().reshape(1)})
    check("reduce_sum", {"X": x}, {"Out": x.sum((0, 2))}, dim=[0, -1])
    check("reduce_mean", {"X": x}, {"Out": x.mean(1, keepdims=True)}, dim=[1], keep_dim=True)
    check("softmax", {"X": x}, {"Out": softmax(x, 1)}, axis=1)
    tall, wide = floats(1100, 300) / 8, floats(300, 400) / 8  # spread over the pool
    check("mul", {"X": tall, "Y": wide}, {"Out": tall @ wide})


def test_losses_and_accuracy(check):
    x, labels = floats(6, 4), np.array([[1], [0], [3], [2], [2], [1]])
    p, soft = softmax(x), softmax(floats(6, 4))
    loss = -np.log(np.take_along_axis(p, labels, 1))
    check(
        "softmax_with_cross_entropy", {"Logits": x, "Label": labels}, {"Loss": loss, "Softmax": p}
    )
    check("cross_entropy2", {"X": p, "Label": labels}, {"Y": loss * (labels != 2)}, ignore_index=2)
    mixed = -(soft * np.log(p)).sum(1, keepdims=True)
    check("cross_entropy", {"X": p, "Label": soft}, {"Y": mixed}, soft_label=True)
    logistic = np.logaddexp(0, x) - x * soft
    check("sigmoid_cross_entropy_with_logits", {"X": x, "Label": soft}, {"Out": logistic})
    best = np.argsort(-x)[:, :2]
    check("top_k", {"X": x}, {"Out": np.take_along_axis(x, best, 1), "Indices": best}, k=2)
    share = np.array([(best == labels).any(1).mean()])
    check("accuracy", {"Indices": best, "Label": labels}, {"Accuracy": share})


def test_sequences_and_tables(check):
    x, lod, ids = floats(6, 2), [0, 3, 4, 6], np.array([[1, 5], [0, 1]])
    parts = np.split(x, lod[1:-1])
    ways = {
        "AVERAGE": lambda rows: rows.mean(0),
        "SUM": lambda rows: rows.sum(0),
        "SQRT": lambda rows: rows.sum(0) / len(rows) ** 0.5,
        "MAX": lambda rows: rows.max(0),
        "FIRST": lambda rows: rows[0],
        "LAST": lambda rows: rows[-1],
    }
    for name, pool in ways.items():
        check("sequence_pool", {"X": x}, {"Out": np.array([*map(pool, parts)])}, lod, pooltype=name)
    padded = [np.pad(rows, ((0, 3 - len(rows)), (0, 0)), constant_values=7) for rows in parts]
    expected = {"Out": np.array(padded), "Length": np.diff(lod)}
    check("sequence_pad", {"X": x, "PadValue": np.float32([7])}, expected, lod)
    rows = x[ids] * (ids != 5)[..., None]
    check("lookup_table_v2", {"W": x, "Ids": ids}, {"Out": rows}, padding_idx=5)


def test_optimisers(check):
    p, g, m, v = floats(4, 3), floats(4, 3), floats(4, 3), floats(4, 3) ** 2
    given = {"Param": p, "Grad": g, "LearningRate": np.float32([0.1])}
    check("sgd", given, {"ParamOut": p - 0.1 * g})
    velocity = 0.5 * m + g
    expected = {"ParamOut": p - 0.1 * (g + 0.5 * velocity), "VelocityOut": velocity}
    check("momentum", given | {"Velocity": m}, expected, mu=0.5, use_nesterov=True)
    given |= {
        "Moment1": m,
        "Moment2": v,
        "Beta1Pow": np.float32([0.81]),
        "Beta2Pow": np.float32([0.9]),
    }
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    stepped = p - 0.1 * 0.1**0.5 / 0.19 * m / (np.sqrt(v) + 1e-8)
    check("adam", given, {"ParamOut": stepped, "Moment1Out": m, "Moment2Out": v})


def test_random_numbers(run):
    names = ["uniform", "normal", "dropped"]
    ops = [
        fluid.op("uniform_random", {}, {"Out": "uniform"}, shape=[40000], min=2.0, max=4.0),
        fluid.op("gaussian_random", {}, {"Out": "normal"}, shape=[40000], mean=1.0, std=3.0),
        fluid.op("dropout", {"X": "uniform"}, {"Out": "dropped"}, dropout_prob=0.25),
    ]
    program = fluid.program([fluid.variable(name) for name in names], ops)
    got = run(program, {}, "--seed=1", *(f"--fetch={name}" for name in names))
    uniform, normal, dropped = (got[name] for name in names)
    seen = [uniform.min(), uniform.max(), normal.mean(), normal.std(), 4 * (dropped == 0).mean()]
    np.testing.assert_allclose(seen, [2, 4, 1, 3, 1], atol=0.05)


@pytest.mark.parametrize(
    ("stride", "padding", "dilation", "groups"),
    [([1, 1], [0, 0], [1, 1], 1), ([2, 3], [2, 1], [1, 2], 2), ([1, 2], [5, 0], [3, 1], 4)],
)
def test_convolution(check, torch, stride, padding, dilation, groups):
    arrays = {
        "Input": floats(9, 4, 9, 8),
        "Filter": floats(8, 4 // groups, 3, 2),
        "Bias": floats(8),
    }
    expected = torch.conv2d(*map(torch.tensor, arrays.values()), stride, padding, dilation, groups)
    window = {"strides": stride, "paddings": padding, "dilations": dilation}
    check("conv2d", arrays, {"Output": expected}, groups=groups, **window)
    if groups == 4:
        check("depthwise_conv2d", arrays, {"Output": expected}, groups=groups, **window)


def test_same_padding_drops_dilations_as_in_paddle(check, torch):
    arrays = {"Input": floats(2, 2, 6, 5), "Filter": floats(3, 2, 3, 3)}
    expected = {"Output": torch.conv2d(*map(torch.tensor, arrays.values()), padding=1)}
    check("conv2d", arrays, expected, padding_algorithm="SAME", dilations=[2, 2])


def test_pooling_and_batch_norm(check, torch):
    functional, x = torch.nn.functional, floats(3, 2, 8, 7)
    images = torch.tensor(x)
    window = {"ksize": [3, 2], "strides": [2, 2], "paddings": [1, 0]}
    arguments = images, *window.values()
    for expected, attributes in [
        (functional.max_pool2d(*arguments), {"pooling_type": "max"}),
        (
            functional.max_pool2d(*arguments, ceil_mode=True),
            {"pooling_type": "max", "ceil_mode": 1},
        ),
        (functional.avg_pool2d(*arguments), {"pooling_type": "avg", "exclusive": False}),
        (
            functional.avg_pool2d(*arguments, ceil_mode=True),
            {"pooling_type": "avg", "exclusive": False, "ceil_mode": True, "version": 3003001},
        ),
        (
            functional.avg_pool2d(*arguments, ceil_mode=True, divisor_override=6),
            {"pooling_type": "avg", "exclusive": False, "ceil_mode": True, "version": 1008005},
        ),
        (functional.avg_pool2d(*arguments, count_include_pad=False), {"pooling_type": "avg"}),
        (functional.adaptive_avg_pool2d(images, (3, 2)), {"pooling_type": "avg", "adaptive": True}),
        (images.amax((2, 3), keepdim=True), {"pooling_type": "max", "global_pooling": True}),
    ]:
        check("pool2d", {"X": x}, {"Out": expected}, **window, **attributes)
    given = {"Mean": floats(2), "Variance": floats(2) ** 2, "Scale": floats(2), "Bias": floats(2)}
    for training in (False, True):
        y = functional.batch_norm(images, *map(torch.tensor, given.values()), training)
        running = given["Variance"] + training * 0.1 * (x.var((0, 2, 3)) - given["Variance"])
        expected = {"Y": y, "VarianceOut": running}
        check("batch_norm", {"X": x} | given, expected, is_test=not training)
        check("batch_norm", {"X": x} | given, expected, is_test=True, trainable_statistics=training)
