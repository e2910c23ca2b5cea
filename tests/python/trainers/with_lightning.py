"""Jobs for test_trainers.py."""

import warnings

import lightning
import pytest
import torch
import torchmetrics
from headrace import DataWarning
from headrace.torch import Loader
from lightning.pytorch.loops import _FitLoop

from tests.python.trainers import loaders
from tests.python.trainers.loaders import open_loader, plain_run, ranks, valid_ids


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.mean = torchmetrics.MeanMetric()
        self.seen = []

    def training_step(self, batch):
        self.seen.append(valid_ids(batch))
        return (self.weight * batch["id"].sum() / 100 - 1) ** 2

    def validation_step(self, batch):
        ids, valid = batch
        self.mean.update(ids.float(), weight=valid.float())
        self.log("mean", self.mean)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


class SaveEverywhere(lightning.pytorch.callbacks.Checkpoint):
    """Where ModelCheckpoint can. A file's name starts with the batches so far."""

    def __init__(self, folder):
        self.folder, self.paths = folder, []

    def save(self, trainer, model, hook):
        self.paths.append(self.folder / f"{len(model.seen)} {hook}.ckpt")
        trainer.save_checkpoint(self.paths[-1])

    def on_train_batch_end(self, trainer, model, *_):
        if not trainer.fit_loop._should_accumulate():
            self.save(trainer, model, "batch")

    def on_validation_end(self, trainer, model):
        self.save(trainer, model, "validation")

    def on_train_epoch_end(self, trainer, model):
        self.save(trainer, model, "epoch")


def make_trainer(**settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    strategy = "ddp" if ranks() > 1 else "auto"
    return lightning.Trainer(
        accelerator="cpu",
        devices=ranks(),
        strategy=strategy,
        num_sanity_val_steps=0,
        **quiet,
        **settings,
    )


def fit(folder, kind, settings, checkpoint=None, saver=None):
    model = Model()
    saving = {"callbacks": [saver]} if saver else {"enable_checkpointing": False}
    trainer = make_trainer(accumulate_grad_batches=2, **saving, **settings)
    validation = open_loader(folder, "few", fields=["id", "_valid"])
    trainer.fit(model, open_loader(folder, kind), validation, ckpt_path=checkpoint)
    return model.seen


def resume_everywhere(folder, output, kind, settings):
    warnings.filterwarnings("error", "this version of Lightning")
    saver = SaveEverywhere(output)
    unbroken = fit(folder, kind, settings, saver=saver)
    assert unbroken == plain_run(open_loader(folder, kind), len(unbroken))
    for path in saver.paths:
        done = int(path.name.split()[0])
        if done < len(unbroken):
            rest = fit(folder, kind, settings, path)
            assert rest == unbroken[done:], (path.name, rest, unbroken[done:])
    return len(unbroken), len(saver.paths)


def endless(folder, output, resumes):
    if resumes:
        return fit(folder, "endless", {"max_steps": 6}, output / "6 batch.ckpt")
    return fit(folder, "endless", {"max_steps": 6}, saver=SaveEverywhere(output))[6:]


def evaluate(folder, kinds):
    return [mean_of(folder, kind) for kind in kinds]


def mean_of(folder, kind):
    loader = open_loader(folder, kind, fields=["id", "_valid"])
    return make_trainer(enable_checkpointing=False).validate(Model(), loader, verbose=False)[0][
        "mean"
    ]


def wrong_share(folder):
    trainer = make_trainer(enable_checkpointing=False, max_steps=1)
    with pytest.warns(DataWarning, match=r"share of rank 0 of 1, but this process is rank \d of 2"):
        trainer.fit(Model(), open_loader(folder, "length", shard="none"))


def other_versions(folder, output):
    """As if a version had other names for its private parts."""
    wanted = plain_run(open_loader(folder, "no length"), 5)

    def assert_warns_and_trains():
        with pytest.warns(DataWarning, match="a resumed run may repeat or miss batches"):
            seen = fit(folder, "no length", {"max_epochs": 1}, saver=SaveEverywhere(output))
        assert seen == wanted

    for name in ("setup_data", "on_advance_start", "on_save_checkpoint"):
        method = getattr(_FitLoop, name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(method, "__code__", method.__code__.replace(co_name="renamed"))
            assert_warns_and_trains()
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(lightning.Trainer, "distributed_sampler_kwargs")
        assert_warns_and_trains()


class Subclass(Loader):
    def __iter__(self):
        return super().__iter__()

    def state_dict(self):
        return super().state_dict()


def resume_a_subclass(folder, output):
    loaders.Loader = Subclass
    return resume_everywhere(folder, output, "no length", {"max_steps": 4})


def resume_under_the_older_name(folder, output):
    """The package pytorch_lightning is a copy of the same code."""
    import pytorch_lightning

    lightning.Trainer = pytorch_lightning.Trainer
    Model.__bases__ = (pytorch_lightning.LightningModule,)
    SaveEverywhere.__bases__ = (pytorch_lightning.callbacks.Checkpoint,)
    return resume_everywhere(folder, output, "length", {"max_steps": 6})


def golden(folder, output, stored):
    """The state in a checkpoint, and the batches that follow the stored one."""
    unbroken = fit(folder, "endless", {"max_steps": 3}, saver=SaveEverywhere(output))
    loop = torch.load(output / "4 batch.ckpt")["loops"]["fit_loop"]
    (written,) = loop["state_dict"]["combined_loader"]
    loader = open_loader(folder, "endless")
    loader.load_state_dict(stored or written)
    assert plain_run(loader, 2) == unbroken[4:]
    return written


def first_batch_after_an_epoch(folder, output, compat_level):
    fit(folder, "no length", {"max_epochs": 1}, saver=SaveEverywhere(output))
    model, loader = Model(), open_loader(folder, "no length", compat_level=compat_level)
    trainer = make_trainer(enable_checkpointing=False, max_epochs=2)
    trainer.fit(model, loader, ckpt_path=output / "5 epoch.ckpt")
    return plain_run(open_loader(folder, "no length"), 10).index(model.seen[0])
