"""Ops of programs that Fluid or Paddle saved. Each program computes "out" from nothing."""

from pathlib import Path

from tests.compat.corrections import correct
from tests.executor import fluid

PADDLE_3 = 3003001
SHAPES = {"x": [2, 2, 5, 5], "w": [2, 2, 3, 3], "v": [2], "u": [2], "rate": [1]}
NORM = {"X": "x", "Scale": "v", "Bias": "v", "Mean": "v", "Variance": "u"}
STATISTICS = {name: name for name in ("MeanOut", "VarianceOut", "SavedMean", "SavedVariance")}


def program(kind, inputs, outputs, version=None, **attributes):
    ops = [
        fluid.op("uniform_random", {}, {"Out": name}, shape=shape, min=0.5, seed=seed)
        for seed, (name, shape) in enumerate(SHAPES.items(), 1)
    ]
    ops.append(fluid.op(kind, inputs, outputs, **attributes))
    variables = [fluid.variable(name) for name in {**SHAPES, **dict.fromkeys(outputs.values())}]
    return fluid.program(variables, ops, version)


def pool(version):
    window = {"ksize": [2, 2], "strides": [2, 2], "ceil_mode": True, "exclusive": False}
    return program("pool2d", {"X": "x"}, {"Out": "out"}, version, pooling_type="avg", **window)


def conv(**attributes):
    return program("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "out"}, **attributes)


def norm(**attributes):
    return program("batch_norm", NORM, {"Y": "out", **STATISTICS}, is_test=True, **attributes)


def momentum(decay):
    inputs = {"Param": "v", "Grad": "u", "Velocity": "u", "LearningRate": "rate"}
    given = {"mu": 0.9, "regularization_method": "l2_decay", "regularization_coeff": decay}
    return program("momentum", inputs, {"ParamOut": "out", "VelocityOut": "velocity"}, **given)


# Paddle's result is the release's, since the attribute has no effect there.
UNCHANGED = {
    "fluid-pool": pool(None),
    "no-decay": momentum(0.0),
    "relu-without-onednn": norm(fuse_with_relu=True, use_mkldnn=False),
}
WRONG = {
    "paddle-pool": pool(PADDLE_3),
    "same-dilated": conv(padding_algorithm="SAME", dilations=[2, 2]),
    "trainable-statistics": norm(trainable_statistics=True),
    "all-digits": program(
        "fill_constant", {}, {"Out": "out"}, shape=[1], dtype=3, value=2.0**24, str_value="16777217"
    ),
}
REFUSED = {"decay": momentum(0.1), "fused-relu": conv(fuse_relu=True, use_mkldnn=True)}
PROGRAMS = UNCHANGED | WRONG | REFUSED
RUNS = {name: f"run programs/{name} --fetch out -o OUT" for name in PROGRAMS}


def make(data: Path) -> None:
    (data / "programs").mkdir()
    for name, content in PROGRAMS.items():
        (data / "programs" / name).write_bytes(content)


for kind in ("command", "released command"):
    for name in WRONG:
        correct(f"{kind}: {RUNS[name]}", ["written"], "It was not Paddle's. See ops/test_ops.py.")
    for name in REFUSED:
        correct(
            f"{kind}: {RUNS[name]}",
            ["status", "written"],
            "An attribute that changes the result was ignored. See executor/test_models.py.",
        )
