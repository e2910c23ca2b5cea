"""Jobs for test_trainers.py."""

import json

import pytest
import torch
import transformers
from headrace import Field, Step
from headrace.torch import Loader
from headrace.transformers import Trainer

from tests.python.trainers.loaders import CHAIN, open_loader, plain_run, ranks

LABELLED = [
    CHAIN,
    Step(lambda n: (n, n), inputs=["id"], outputs={"id": Field("int64"), "label": Field("int64")}),
]


class Model(torch.nn.Module):
    """Its logits are the ids, and its loss is their mean until it has trained."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = []

    def forward(self, id, labels):
        if self.training:
            self.seen.append(id.tolist())
        kept = torch.nn.functional.dropout(torch.ones(()), 0.5, self.training)
        return {"loss": (self.weight * labels * kept).mean(), "logits": id}


def make_trainer(output, model=None, given=None, **settings):
    quiet = {"report_to": "none", "disable_tqdm": True, "logging_strategy": "no"}
    settings = {"save_strategy": "no", "optim": "sgd", "learning_rate": 0.01, **quiet, **settings}
    args = transformers.TrainingArguments(str(output), use_cpu=True, **settings)
    trainer = Trainer(model or Model(), args, **given or {})
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


class CountBatches(transformers.TrainerCallback):
    def __init__(self):
        self.at_save = {}

    def on_save(self, args, state, control, model, **_):
        self.at_save[state.global_step] = len(model.seen)


def train(folder, output, kind, checkpoint=None, callbacks=(), **settings):
    given = {"train_dataset": open_loader(folder, kind, LABELLED), "callbacks": list(callbacks)}
    given["eval_dataset"] = open_loader(folder, "few", LABELLED)
    settings = {"max_steps": 7, "gradient_accumulation_steps": 2, **settings}
    trainer = make_trainer(output, None, given, eval_strategy="steps", eval_steps=2, **settings)
    trainer.train(checkpoint and str(checkpoint))
    trainer.accelerator.wait_for_everyone()
    return trainer.model.seen, trainer.model.weight.item()


def resume_everywhere(folder, output, kind, strategy):
    count = CountBatches()
    saving = {"save_strategy": strategy, "save_steps": 1}
    unbroken, weight = train(folder, output, kind, callbacks=[count], **saving)
    assert unbroken == plain_run(open_loader(folder, kind), len(unbroken))
    del count.at_save[7]
    for step, done in count.at_save.items():
        resumed = train(folder, output, kind, output / f"checkpoint-{step}")
        assert resumed == (unbroken[done:], weight), step
    return list(count.at_save.values())


class CutEpochs(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        control.should_epoch_stop = state.global_step % 2 == 0


def resume_twice_in_cut_epochs(folder, output):
    saving = {"save_strategy": "steps", "save_steps": 1, "callbacks": [CutEpochs()]}
    unbroken = train(folder, output / "a", "no length", **saving)[0]
    assert unbroken[4] == plain_run(open_loader(folder, "no length"), 6)[5]
    assert (
        train(folder, output / "b", "no length", output / "a/checkpoint-2", **saving)[0]
        == unbroken[4:]
    )
    assert (
        train(folder, output / "c", "no length", output / "b/checkpoint-3", **saving)[0]
        == unbroken[6:]
    )


def endless(folder, output, resumes):
    if resumes:
        return train(folder, output, "endless", output / "checkpoint-3")[0]
    return train(folder, output, "endless", save_strategy="steps", save_steps=3)[0][6:]


def evaluate(folder, output, kinds):
    return [gathered(folder, output, kind) for kind in kinds]


def gathered(folder, output, kind):
    loader, found = open_loader(folder, kind, LABELLED), []

    def note(results, compute_result=True):
        assert results.predictions.tolist() == results.label_ids.tolist()
        found.extend(results.predictions.tolist())
        return {"count": len(found)} if compute_result else None

    trainer = make_trainer(output, None, {"compute_metrics": note}, batch_eval_metrics=True)
    assert trainer.evaluate({"one": loader})["eval_one_count"] == len(found)
    by_batch = found.copy()
    found.clear()
    trainer = make_trainer(output, None, {"compute_metrics": note, "eval_dataset": loader})
    loss = trainer.evaluate()["eval_loss"]
    assert found == by_batch
    assert loss == pytest.approx(sum(found) / len(found))
    if kind != "short" or ranks() == 1:
        assert trainer.predict(loader).predictions.tolist() == by_batch
    return by_batch


def language_model(folder, output):
    """One step over 7 rows, in which one of two ranks has a batch of nothing but padding."""
    chain = "ints(out=input_ids) | pad_sequence(4, mask=attention_mask)"
    fields = dict.fromkeys(["input_ids", "labels"], Field("int64", [4]))

    def label(ids, mask):
        return ids, ids * mask - 100 * (1 - mask)

    chain = [chain, Step(label, inputs=["input_ids", "attention_mask"], outputs=fields)]
    loader = Loader(folder / "sentences.txt", chain, batch_size=6 // ranks())
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 16}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_attention_heads=1, **sizes))
    settings = {"gradient_accumulation_steps": 2, "learning_rate": 1.0, "max_steps": 1}
    trainer = make_trainer(output, model, {"train_dataset": loader}, **settings)
    trainer.train()
    return model.lm_head.weight.flatten().tolist()


class Detector(Model):
    def forward(self, id, labels):
        return super().forward(id, torch.stack([each["boxes"].sum() for each in labels]))


def targets(folder, output):
    names = {"id": "id", "labels": {"boxes": "boxes"}}
    fields = {"id": Field("int64"), "boxes": Field("int64", [None, 1], ragged=True)}
    chain = [CHAIN, Step(lambda n: (n, [[1]] * (n + 1)), inputs=["id"], outputs=fields)]
    trainer = make_trainer(output, Detector(), eval_do_concat_batches=False)
    found = trainer.predict(open_loader(folder, "plain", chain, model_inputs=names))
    return [len(each["boxes"]) for batch in found.label_ids for each in batch]


class Packed(Model):
    def forward(self, id, labels, _cu_seqlens):
        assert _cu_seqlens[-1] == id.numel()
        return {"loss": (self.weight * labels).mean(), "logits": id}


def packed(folder, output):
    """The rows stay together with their offsets, and those that are padding are not gathered."""
    fields = dict.fromkeys(["id", "labels"], Field("int64", ragged=True))
    chain = ["ints", Step(lambda ids: (ids, ids), inputs=["ids"], outputs=fields)]
    packing = {"pack": "cut", "pack_length": 4, "batch_size": 4, "last_batch": "pad"}
    loader = Loader(folder / "sentences.txt", chain, **packing)
    trainer = make_trainer(output, Packed(), {"train_dataset": loader}, max_steps=3)
    trainer.train()
    return trainer.predict(loader).predictions.flatten().tolist()


def refusals(folder, output):
    def refuses(error, words, loader=None, given=None, checkpoint=None, **settings):
        given = {
            "train_dataset": loader or open_loader(folder, "length", LABELLED),
            **(given or {}),
        }
        with pytest.raises(error, match=words):
            make_trainer(output, None, given, max_steps=3, **settings).train(checkpoint)

    refuses(ValueError, "share of rank 0 of 2", open_loader(folder, "length", world_size=2))
    refuses(ValueError, "batch_size, which decides, is 6", per_device_train_batch_size=4)
    refuses(ValueError, "data_collator has no effect", given={"data_collator": list})
    for name, value in {
        "auto_find_batch_size": True,
        "data_seed": 1,
        "dataloader_drop_last": True,
        "dataloader_num_workers": 2,
        "eval_use_gather_object": True,
        "train_sampling_strategy": "group_by_length",
    }.items():
        refuses(ValueError, f"{name} has no effect", **{name: value})
    refuses(TypeError, "by name", open_loader(folder, "length", fields=["id"]))
    refuses(TypeError, "'id' is ragged", open_loader(folder, "length", "ints(out=id)"))
    refuses(
        ValueError,
        "takes id, labels.* has ids; give the Loader model_inputs",
        open_loader(folder, "length", "ints"),
    )
    loader = open_loader(folder, "length", LABELLED)
    refuses(ValueError, "one of its own", loader, {"eval_dataset": loader}, eval_on_start=True)
    with pytest.raises(ValueError, match="leave out its epochs"):
        make_trainer(output).evaluate(open_loader(folder, "endless"))
    with pytest.raises(ValueError, match="not be in the data's order"):
        make_trainer(output).predict(open_loader(folder, "length", virtual_ranks=2))

    saving = {"save_strategy": "steps", "save_steps": 1, "per_device_train_batch_size": 6}
    unbroken = train(folder, output, "length", max_steps=2, **saving)[0]
    saved = output / "checkpoint-1"
    refuses(ValueError, "no whole number", checkpoint=str(saved), gradient_accumulation_steps=3)
    refuses(ValueError, "shuffle", open_loader(folder, "plain", LABELLED), checkpoint=str(saved))
    path = saved / "headrace_0_rank_0.json"
    for text in ("{", json.dumps(json.loads(path.read_text()) | {"version": 2})):
        path.write_text(text)
        refuses(ValueError, "damaged, or of a later version", checkpoint=str(saved))
    path.unlink()
    refuses(FileNotFoundError, "ignore_data_skip=True", checkpoint=str(saved))
    assert train(folder, output, "length", saved, ignore_data_skip=True)[0][:4] == unbroken


def other_versions(folder, output):
    """As if a version lacked a method, or had it and went another way."""
    theirs = transformers.Trainer
    train(folder, output, "length", max_steps=1, save_strategy="steps", save_steps=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(theirs, "_save_rng_state")
        with pytest.raises(RuntimeError, match="does not call _save_rng_state"):
            train(folder, output, "length")
    for name, method in {
        "_init_training_state": theirs._init_training_state,
        "_run_epoch": theirs._run_epoch,
        "get_resumed_dataloader": lambda self, loader, batches: loader,
    }.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Trainer, name, method)
            with pytest.raises(RuntimeError, match=f"does not call {name}"):
                train(folder, output, "length", output / "checkpoint-1")
    with pytest.MonkeyPatch.context() as patch:
        fixed = property(lambda self: self.accelerator.gather, lambda self, value: None)
        patch.setattr(Trainer, "gather_function", fixed, raising=False)
        trainer = make_trainer(output)
        with pytest.raises(RuntimeError, match="does not call gather_function"):
            trainer.evaluate(open_loader(folder, "few", LABELLED))


def ask_for_the_loader_again(folder, output):
    """As a subclass does that wants its length for a schedule."""

    def create_scheduler(self, *rest, **named):
        assert len(self.get_train_dataloader()) == 5
        return transformers.Trainer.create_scheduler(self, *rest, **named)

    Trainer.create_scheduler = create_scheduler
    unbroken, weight = train(folder, output, "length", save_strategy="steps", save_steps=4)
    assert train(folder, output, "length", output / "checkpoint-4") == (unbroken[7:], weight)


def data_sets_beside_loaders(folder, output):
    rows = [{"id": n, "labels": n} for n in range(9)]
    given = {"train_dataset": rows, "eval_dataset": open_loader(folder, "few", LABELLED)}
    saving = {"save_strategy": "steps", "save_steps": 1, "max_steps": 2, "data_seed": 1}
    make_trainer(output, None, given, **saving).train()
    trainer = make_trainer(output, None, given, **saving)
    trainer.train(str(output / "checkpoint-1"))
    assert list(map(len, trainer.model.seen)) == [1]
    assert trainer.predict(rows).predictions.tolist() == list(range(9))


class Unlabelled(Model):
    def forward(self, id):
        return super().forward(id, id)


def golden(folder, output, stored):
    """What is written today, and whether the stored file goes on as the run did."""

    def run(checkpoint=None):
        given = {"train_dataset": open_loader(folder, "length")}
        trainer = make_trainer(
            output, Unlabelled(), given, max_steps=9, save_strategy="steps", save_steps=7
        )
        trainer.train(checkpoint)
        return trainer.model.seen

    unbroken, path = run(), output / "checkpoint-7" / "headrace_0_rank_0.json"
    written = path.read_text()
    path.write_text(stored or written)
    assert run(str(path.parent)) == unbroken[7:]
    return written
