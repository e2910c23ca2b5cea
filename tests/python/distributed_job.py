"""distributed_job.py FOLDER NAME [--resume] [--die]: a training job for torchrun.

It fits a line to FOLDER/*.tfrecord at a global batch of 12, and writes what it saw to NAME.json.
"""

import itertools
import json
import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed.nn  # examples/pretrain.py says why
from headrace.torch import Loader
from torch import distributed

GLOBAL_BATCH, EPOCHS = 12, 2
CHECKPOINT_STEP, LAST_STEP_ALIVE = 15, 18


def from_all_ranks(value):
    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values


def open_loader(folder, **options):
    return Loader(
        f"{folder}/*.tfrecord",
        "ints",
        fields=["ids", "_valid"],
        batch_size=GLOBAL_BATCH // int(os.environ["WORLD_SIZE"]),
        on_error="skip",
        on_skip=lambda message: None,
        **options,
    )


def train(loader, checkpoint, resumes, dies):
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    steps = []
    if resumes:
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        loader.load_state_dict(saved["loader"])
        steps = saved["steps"]
    for epoch in range(loader.reader.epoch, EPOCHS):
        loader.set_epoch(epoch)
        for ids, valid in loader:
            x = ids.values[:, None] / 142
            errors = (model(x) - 2 * x)[:, 0] ** 2 * valid
            optimiser.zero_grad()
            (errors.sum() * distributed.get_world_size() / GLOBAL_BATCH).backward()
            optimiser.step()
            steps.append(sorted(itertools.chain(*from_all_ranks(ids.values[valid].tolist()))))
            if dies and len(steps) == CHECKPOINT_STEP and distributed.get_rank() == 0:
                state = {"model": model.state_dict(), "loader": loader.state_dict()}
                torch.save({**state, "steps": steps}, checkpoint)
            if dies and len(steps) == LAST_STEP_ALIVE:
                os.kill(os.getpid(), signal.SIGKILL)
    return {"steps": steps, "weights": [weight.item() for weight in model.parameters()]}


def evaluate(folder):
    counts = torch.zeros(2, dtype=torch.int64)
    for batch in Loader(folder / "evaluation.npy", batch_size=4):
        counts += torch.stack([batch["_valid"].sum(), batch["data"][batch["_valid"]].sum()])
    distributed.all_reduce(counts)
    return counts.tolist()


def main(folder, name, *flags):
    # This loader is made before the process group, and the others after it.
    loader = open_loader(folder, shuffle=True, shuffle_mode="global")
    distributed.init_process_group("gloo")
    report = train(loader, folder / "checkpoint.pt", "--resume" in flags, "--die" in flags)
    report["buffer"] = train(open_loader(folder, shuffle=True), None, False, False)["steps"]
    report["counts"] = from_all_ranks(sum(1 for _ in open_loader(folder)))
    report["evaluated"] = evaluate(folder)
    if distributed.get_rank() == 0:
        (folder / f"{name}.json").write_text(json.dumps(report))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
