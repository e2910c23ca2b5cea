"""Jobs for test_trainers.py."""

import warnings

import accelerate
import pytest
import torch
from headrace import DataWarning
from headrace.accelerate import prepare

from tests.python.trainers.loaders import open_loader, plain_run, rank, valid_ids


def train(folder, kind, output=None, checkpoint=None, epoch=0, batches=10):
    """Saves after each step and each epoch. Gives the batches, the steps and the last weight."""
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    torch.manual_seed(0)
    model = torch.nn.Linear(1, 1)
    model, optimizer = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.1))
    loader = prepare(accelerator, open_loader(folder, kind))
    if checkpoint:
        accelerator.load_state(checkpoint)
    seen, steps = [], []
    while len(seen) < batches:
        if kind != "endless":
            loader.set_epoch(epoch)
        for batch in loader:
            with accelerator.accumulate(model):
                accelerator.backward(model(batch["id"][:, None] / 30).square().mean())
                optimizer.step()
                optimizer.zero_grad()
            seen.append(valid_ids(batch))
            if accelerator.sync_gradients:
                steps.append(len(seen))
                if output:
                    accelerator.save_state(output / f"{len(seen)} {epoch}")
            if len(seen) == batches:
                break
        else:
            epoch += 1
            if output:
                accelerator.save_state(output / f"{len(seen)} {epoch}")
    accelerator.wait_for_everyone()
    return seen, steps, [weight.item() for weight in model.parameters()]


def resume_everywhere(folder, output, kind):
    unbroken, steps, weights = train(folder, kind, output)
    assert unbroken == plain_run(open_loader(folder, kind), 10)
    # An epoch's last batch makes a step of its own.
    assert steps == ([2, 4, 6, 8, 10] if kind == "endless" else [2, 4, 5, 7, 9, 10])
    checkpoints = sorted(output.iterdir())
    for path in checkpoints:
        done, epoch = map(int, path.name.split())
        rest, _, last = train(folder, kind, None, path, epoch, 10 - done)
        assert (rest, last) == (unbroken[done:], weights), path.name
    return len(checkpoints)


def endless(folder, output, resumes):
    if resumes:
        return train(folder, "endless", None, output / "4 0", batches=6)[0]
    return train(folder, "endless", output)[0][4:]


def evaluate(folder, kinds):
    return [gathered(folder, kind) for kind in kinds]


def gathered(folder, kind):
    accelerator = accelerate.Accelerator(cpu=True)
    loader = prepare(accelerator, open_loader(folder, kind, fields=["id"]))
    gather, found = accelerator.gather_for_metrics, []
    with warnings.catch_warnings(action="error", category=DataWarning):
        for (ids,) in loader:
            both = gather({"id": ids, "pair": (torch.stack([ids, -ids], 1),)})
            assert both["pair"][0].tolist() == [[n, -n] for n in both["id"].tolist()]
            assert gather([str(n) for n in ids.tolist()]) == [str(n) for n in both["id"].tolist()]
            assert len(gather(torch.ones(()).repeat(6 // accelerator.num_processes))) == len(
                both["id"]
            )
            assert gather(torch.ones(())).numel() == accelerator.num_processes
            found += both["id"].tolist()
    # A DataLoader's loop is served as before.
    others = accelerator.prepare(torch.utils.data.DataLoader(range(7), batch_size=2))
    assert [n for batch in others for n in gather(batch).tolist()] == list(range(7))
    return found


def refusals(folder, output):
    accelerator = accelerate.Accelerator(cpu=True)
    for options in ({"shard": "none"}, {"rank": 1 - rank(), "world_size": 2}, {"world_size": 4}):
        with pytest.raises(ValueError, match=rf"but this process is rank {rank()} of 2"):
            prepare(accelerator, open_loader(folder, "length", **options))
    for name in ("split_batches", "dispatch_batches"):
        config = accelerate.DataLoaderConfiguration(**{name: True})
        with pytest.raises(ValueError, match=f"{name} would have no effect"):
            prepare(
                accelerate.Accelerator(cpu=True, dataloader_config=config),
                open_loader(folder, "length"),
            )
    with pytest.raises(TypeError, match="not a list"):
        prepare(accelerator, [])
    accelerator.save_state(output)
    accelerator.wait_for_everyone()

    loader = prepare(accelerator, open_loader(folder, "length", shard="auto", fields=["id"]))
    with pytest.raises(FileNotFoundError, match="Loader 1 has no state to go on from"):
        accelerator.load_state(output)
    with pytest.raises(AttributeError, match="leave that call out"):
        accelerate.skip_first_batches(loader, 2)
    with pytest.warns(DataWarning, match="some rows are padding"):
        list(loader)
    with pytest.raises(ValueError, match="rank 0 gathers 6 items for a batch of 3 rows"):
        [accelerator.gather_for_metrics(ids.repeat(2)) for (ids,) in loader]
    with pytest.raises(ValueError, match="repeats samples"):
        for batch in prepare(accelerator, open_loader(folder, "own sampler")):
            accelerator.gather_for_metrics(batch)


def save_on_one_process(folder, output):
    """Many programs do, and it must not wait for the others."""
    accelerator = accelerate.Accelerator(cpu=True)
    first, second = (prepare(accelerator, open_loader(folder, kind)) for kind in ("length", "few"))
    loop = iter(first)
    next(loop)
    if accelerator.is_main_process:
        accelerator.save_state(output)
    accelerator.wait_for_everyone()
    wanted = [valid_ids(batch) for batch in loop], [valid_ids(batch) for batch in second]
    accelerator.load_state(output)
    assert ([valid_ids(batch) for batch in first], [valid_ids(batch) for batch in second]) == wanted
