"""Models in the form in which Paddle 3 writes them, with reader ops in the place of their feeds."""

import numpy as np
import pytest
from headrace.executor import Executor
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from tests.executor import fluid

CHAIN = "decode_image | center_crop(12) | normalize(imagenet)"
HINTS = {"use_onednn": False, "onednn_data_type": "", "with_quant_attr": False}
WINDOW = {"data_format": "NCHW", "padding_algorithm": "EXPLICIT"}


def windows(x, size, stride, fill=0.0):
    padded = np.pad(x, [(0, 0)] * 2 + [(size // 2,) * 2] * 2, constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


class Network:
    """Writes each op, and computes its result with NumPy in float64."""

    def __init__(self, **inputs):
        self.rng, self.parameters, self.ops = np.random.default_rng(0), {}, []
        self.values = {name: array.astype(np.float64) for name, array in inputs.items()}
        self.variables = [
            fluid.variable(name, array, batched=True) for name, array in inputs.items()
        ]
        for column, name in reversed(list(enumerate(inputs))):
            self.ops.append(fluid.op("feed", {"X": "feed"}, {"Out": name}, col=column))

    def parameter(self, *shape, low=-0.5):
        name = f"w_{len(self.parameters)}"
        array = self.rng.uniform(low, low + 1, shape).astype(np.float32)
        self.parameters[name] = self.values[name] = array
        self.variables.append(fluid.variable(name, array, persistable=True))
        return name

    def add(self, kind, inputs, value, slot="Out", others=None, **attributes):
        name = f"{kind}_{len(self.ops)}.tmp_0"
        self.values[name] = value
        self.variables.append(fluid.variable(name, value.astype(np.float32), batched=True))
        self.ops.append(
            fluid.op(kind, inputs, {slot: name} | (others or {}), **attributes, **HINTS)
        )
        return name

    def conv_bn(self, x, filters, size, stride=1, depthwise=False):
        channels = self.values[x].shape[1]
        weights = self.parameter(filters, 1 if depthwise else channels, size, size)
        formula = "nchwij,coij->nchw" if depthwise else "nchwij,ocij->nohw"
        maps = np.einsum(formula, windows(self.values[x], size, stride), self.values[weights])
        window = WINDOW | {
            "strides": [stride] * 2,
            "paddings": [size // 2] * 2,
            "dilations": [1, 1],
        }
        kind, groups = ("depthwise_conv2d", channels) if depthwise else ("conv2d", 1)
        x = self.add(kind, {"Filter": weights, "Input": x}, maps, "Output", groups=groups, **window)
        given = {slot: self.parameter(filters) for slot in ("Bias", "Mean")}
        given |= {slot: self.parameter(filters, low=0.5) for slot in ("Scale", "Variance")}
        bias, mean, scale, variance = (self.values[name][:, None, None] for name in given.values())
        return self.add(
            "batch_norm",
            given | {"MomentumTensor": [], "X": x},
            (maps - mean) / np.sqrt(variance + 1e-3) * scale + bias,
            "Y",
            {"MeanOut": given["Mean"], "VarianceOut": given["Variance"]},
            data_layout="NCHW",
            epsilon=1e-3,
            is_test=True,
            trainable_statistics=False,
            use_global_stats=True,
        )

    def relu(self, x):
        return self.add("relu", {"X": x}, self.values[x].clip(0))

    def plus(self, x, y):
        return self.add(
            "elementwise_add", {"X": x, "Y": y}, self.values[x] + self.values[y], axis=-1
        )

    def save(self, folder, result):
        ops = [*self.ops, fluid.op("fetch", {"X": result}, {"Out": "fetch"}, col=0)]
        folder.mkdir()
        (folder / "model.pdmodel").write_bytes(fluid.program(self.variables, ops))
        tensors = (fluid.tensor(self.parameters[name]) for name in sorted(self.parameters))
        (folder / "model.pdiparams").write_bytes(b"".join(tensors))
        return folder, self.values[result]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for i in range(5):
        (folder / "ab"[i // 3]).mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (14, 16, 3), np.uint8)).save(
            folder / "ab"[i // 3] / f"{i}.png"
        )
    return folder


@pytest.fixture(scope="module")
def resnet(dump, photos, tmp_path_factory):
    """The model's folder, and its scores for the photos."""
    net = Network(x=dump(photos, parser_chain=CHAIN)["image"])
    x = net.relu(net.conv_bn("x", 4, 7, 2))
    window = WINDOW | {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]}
    largest = windows(net.values[x], 3, 2, -np.inf).max((4, 5))
    x = net.add("pool2d", {"X": x}, largest, pooling_type="max", **window)
    x = net.relu(net.plus(net.conv_bn(net.relu(net.conv_bn(x, 4, 3)), 4, 3, depthwise=True), x))
    x = net.relu(net.plus(net.conv_bn(x, 6, 3, 2), net.conv_bn(x, 6, 1, 2)))
    means = net.values[x].mean((2, 3), keepdims=True)
    x = net.add(
        "pool2d", {"X": x}, means, pooling_type="avg", adaptive=True, ksize=[1, 1], **WINDOW
    )
    x = net.add("flatten_contiguous_range", {"X": x}, means[..., 0, 0], start_axis=1, stop_axis=3)
    weights = net.parameter(6, 3)
    x = net.add("matmul_v2", {"X": x, "Y": weights}, net.values[x] @ net.values[weights])
    return net.save(tmp_path_factory.mktemp("resnet") / "model", net.plus(x, net.parameter(3)))


@pytest.fixture
def adder(tmp_path):
    """An executor, and a loaded model that adds its inputs a, b and c."""
    net, executor = Network(**dict.fromkeys("abc", np.float32([0]))), Executor(threads=1)
    folder, _ = net.save(tmp_path / "model", net.plus(net.plus("a", "b"), "c"))
    return executor, executor.scope.load_model(folder)


def only(results):
    (tensor,) = results.values()
    return tensor.numpy()


@pytest.mark.parametrize("batch_size", [1, 2, 5])
def test_the_command_reads_a_source(run, resnet, photos, batch_size):
    flags = f"--source={photos}", f"--parser-chain={CHAIN} | select(image)"
    (got,) = run(resnet[0], {}, *flags, f"--batch-size={batch_size}").values()
    assert np.ptp(resnet[1], axis=0).max() > 0.1
    np.testing.assert_allclose(got, resnet[1], rtol=0, atol=1e-4)


def test_the_command_takes_options_and_names_mistakes(headrace, resnet, photos):
    flags = {"source": photos, "parser_chain": f"{CHAIN} | rename(image=x)"}
    assert headrace.json("run", resnet[0], **flags, reader_option="limit=3")["steps"] == 3
    assert headrace.json("run", resnet[0], **flags, steps=2)["steps"] == 2
    for mistake, words in [
        ({"batch_size": 2}, "--batch-size needs --source"),
        (flags | {"feed": "x.npy"}, "--feed cannot come with it"),
        (flags | {"parser_chain": CHAIN}, "2 tensors for 1 variables"),
    ]:
        assert words in headrace("run", resnet[0], **mistake, status=2).stderr


def test_read_replaces_the_feed_and_may_take_more(resnet, photos):
    executor = Executor(threads=1)
    model = executor.scope.load_model(resnet[0])
    reader = model.op("open_files", file_names=photos)
    reader = model.op("create_parser_reader", {"UnderlyingReader": reader}, parser_chain=CHAIN)
    reader = model.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=5)
    outputs = {"Out": ["x", model.var("label", [None], "int64")]}
    model.op("read", {"Reader": reader}, outputs, replace_feeds=True)
    executor.run(model.startup)
    np.testing.assert_allclose(only(executor.run(model)), resnet[1], rtol=0, atol=1e-4)
    with pytest.raises(EOFError):
        executor.run(model)
    executor.scope.reset_reader(reader)
    assert only(executor.run(model, fetch="label")).tolist() == [0, 0, 0, 1, 1]


def test_without_outputs_the_feeds_go_by_column(adder):
    executor, model = adder
    queue = model.op("create_queue", capacity=1)
    model.op("dequeue", {"Queue": queue})
    executor.run(model.startup)
    executor.scope.push(queue, [1.0], [2.0], [3.0])
    assert [each.item() for each in executor.run(model, fetch=list("abc")).values()] == [1, 2, 3]
    with pytest.raises(ValueError, match="no feed op to replace"):
        model.op("dequeue", {"Queue": queue})


def test_other_feeds_stay_and_items_come_in_the_order_of_adding(adder):
    executor, model = adder
    queue = model.op("create_queue", capacity=2)
    for name in "ba":
        model.op("dequeue", {"Queue": queue}, {"Out": name}, replace_feeds=True)
    executor.run(model.startup)
    for value in 1.0, 2.0:
        executor.scope.push(queue, [value])
    assert [each.item() for each in executor.run(model, [[3.0]], list("abc")).values()] == [2, 1, 3]


def test_named_outputs_alone_leave_the_feeds_in_place(adder):
    executor, model = adder
    queue = model.op("create_queue", capacity=1)
    model.op("dequeue", {"Queue": queue}, {"Out": "a"})
    executor.run(model.startup)
    executor.scope.push(queue, [50.0])
    assert only(executor.run(model, [[1.0], [2.0], [3.0]])).tolist() == [6]


def test_a_custom_reader_moves_up_with_read(adder):
    executor, model = adder
    queue = model.op("create_queue", capacity=1)
    reader = model.op("create_py_reader", {"blocking_queue": queue})
    model.begin_block()
    names = {"source_var_names": model.var("item", [None])}
    names["sink_var_names"] = model.op("square", {"X": "item"})
    below = {"UnderlyingReader": reader}
    reader = model.op("create_custom_reader", below, sub_block=model.end_block(), **names)
    reader = model.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=1)
    model.op("read", {"Reader": reader}, {"Out": "b"}, replace_feeds=True)
    executor.run(model.startup)
    executor.scope.push(queue, [3.0])
    assert only(executor.run(model, [[10.0], [100.0]])).tolist() == [119]


def test_a_json_program_is_refused_with_advice(headrace, tmp_path):
    (tmp_path / "net.pdiparams").touch()
    (tmp_path / "config.json").write_text("{}")
    assert "one *.pdmodel; this has 0" in headrace("run", tmp_path, status=None).stderr
    (tmp_path / "net.json").write_text('{"base_code":{"magic":"pir"}}')
    for path in tmp_path, tmp_path / "net.json":
        message = headrace("run", path, status=1).stderr
        assert "net.json: JSON programs" in message
        assert "FLAGS_enable_pir_api=0" in message


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("adam", "amsgrad", True),
        ("batch_norm", "data_layout", "NCDHW"),
        ("batch_norm", "fuse_with_relu", True),
        ("conv2d", "data_format", "NHWC"),
        ("conv2d", "fuse_activation", "relu"),
        ("conv2d", "padding_algorithm", "REFLECT"),
        ("depthwise_conv2d", "fuse_relu_before_depthwise_conv", True),
        ("elementwise_add", "Scale_out", 0.5),
        ("fill_constant", "str_value", "1j"),
        ("hard_swish", "offset", 2.0),
        ("load", "seek", 8),
        ("matmul", "head_number", 2),
        ("matmul_v2", "fused_transpose_X", [1, 0]),
        ("momentum", "regularization_method", "l2_decay"),
        ("pool2d", "data_format", "NHWC"),
        ("pool2d", "pooling_type", "lp"),
        ("reduce_sum", "out_dtype", 3),
        ("relu6", "threshold", 5.0),
        ("softmax_with_cross_entropy", "use_softmax", False),
        ("uniform_random", "diag_num", 2),
    ],
)
def test_a_value_that_is_not_implemented_is_named(headrace, tmp_path, kind, name, value):
    slots = {
        "batch_norm": ["X", "Scale", "Bias", "Mean", "Variance"],
        "conv2d": ["Input", "Filter"],
        "pool2d": ["X"],
    }.get(kind, [])
    attributes = {"pooling_type": "max", "shape": [1], name: value}
    attributes |= {"use_mkldnn": True, "regularization_coeff": 0.1}
    op = fluid.op(kind, dict.fromkeys(slots, "x"), {"Out": "x"}, **attributes)
    (tmp_path / "program").write_bytes(fluid.program([fluid.variable("x")], [op]))
    assert f"attribute {name}: '" in headrace("run", tmp_path / "program", status=2).stderr
