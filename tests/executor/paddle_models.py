"""`paddle_models.py FOLDER NAME...` has Paddle save models and say what they give for INPUTS.

A NAME is a key of MODELS, and may end in "-static". The inputs are FOLDER/NAME.in.npy. The model
goes to FOLDER/NAME/, and its results to FOLDER/NAME.out.npz.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle.nn import functional
from paddle.vision import models


class Corners(paddle.nn.Layer):
    """Attributes that the usual models leave alone."""

    def __init__(self):
        super().__init__()
        self.filters = self.create_parameter([4, 3, 3, 2])
        self.norm = paddle.nn.BatchNorm2D(3, use_global_stats=False)

    def forward(self, x):
        window = {"kernel_size": [3, 4], "stride": [2, 3], "ceil_mode": True}
        return (
            functional.conv2d(x, self.filters, padding="SAME", stride=2),
            functional.conv2d(x, self.filters, padding="SAME", dilation=2),
            functional.conv2d(x, self.filters, padding="VALID", dilation=2),
            functional.conv2d(x, self.filters, padding=[0, 1, 2, 3], stride=[1, 2]),
            functional.avg_pool2d(x, **window, padding=1, exclusive=False),
            functional.avg_pool2d(x, **window, padding=[1, 0, 0, 1], exclusive=False),
            functional.avg_pool2d(x, **window, padding=1),
            functional.avg_pool2d(x, 4, 3, padding="SAME", exclusive=False),
            functional.max_pool2d(x, **window, padding=1),
            functional.max_pool2d(x, 3, 2, padding="SAME"),
            functional.adaptive_avg_pool2d(x, [3, 17]),
            self.norm(x),
            paddle.flatten(x, 1, 2),
            paddle.full([1], 2**40 + 1, "int64"),
        )


MODELS = {
    "lenet": models.LeNet,
    "resnet18": models.resnet18,
    "resnet50": models.resnet50,
    "vgg11": lambda: models.vgg11(batch_norm=True, num_classes=10),
    "mobilenet_v1": models.mobilenet_v1,
    "mobilenet_v2": models.mobilenet_v2,
    "mobilenet_v3": models.mobilenet_v3_small,
    "corners": Corners,
}
RNG = np.random.default_rng(0)


def trained(name, inputs):
    """With the statistics of the inputs, which keep the outputs near 1, and with uneven biases."""
    model = MODELS[name]()
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.set_value(
                parameter.numpy() + RNG.uniform(-0.2, 0.2, parameter.shape).astype("f4")
            )
    for layer in model.sublayers():
        if hasattr(layer, "_momentum"):
            layer._momentum = 0.0
    with paddle.no_grad():
        model(paddle.to_tensor(inputs))
    model.eval()
    return model


def save_layer(name, inputs, prefix):
    model = trained(name, inputs)
    results = model(paddle.to_tensor(inputs))
    paddle.jit.save(model, prefix, [paddle.static.InputSpec([None, *inputs.shape[1:]], name="x")])
    return [each.numpy() for each in (results if isinstance(results, tuple) else [results])]


def save_static(name, inputs, prefix):
    weights = trained(name, inputs).state_dict()
    weights = {key: value.numpy() for key, value in weights.items()}
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        model = MODELS[name]()
        model.eval()
        x = paddle.static.data("x", [None, *inputs.shape[1:]])
        scores = model(x)
    executor = paddle.static.Executor()
    executor.run(startup)
    for key, each in model.state_dict().items():
        tensor = paddle.static.global_scope().find_var(each.name).get_tensor()
        tensor.set(weights[key], paddle.CPUPlace())
    paddle.static.save_inference_model(prefix, [x], [scores], executor, program=main)
    results = executor.run(main, {"x": inputs}, [scores])
    paddle.disable_static()
    return results


if __name__ == "__main__":
    paddle.seed(0)
    folder = Path(sys.argv[1])
    for word in sys.argv[2:]:
        save = save_static if word.endswith("-static") else save_layer
        given = np.load(folder / f"{word}.in.npy")
        results = save(word.removesuffix("-static"), given, str(folder / word / "model"))
        np.savez(folder / f"{word}.out.npz", *results)
