"""headrace.torch.Loader in a plain loop and under Lightning."""

import pickle

import numpy as np
import pytest
from headrace import Reader

torch = pytest.importorskip("torch")
Loader = pytest.importorskip("headrace.torch").Loader
origins = pytest.importorskip("headrace._torch_origins")._origins

SHUFFLED = {"shuffle": True, "batch_size": 30}


def epoch_of(path, epoch):
    reader = Reader(path, **SHUFFLED)
    reader.set_epoch(epoch)
    return [batch["data"].tolist() for batch in reader]


def test_dicts_and_tuples(photos):
    chain = "decode_jpeg | center_crop(8) | normalize(imagenet, dtype=bfloat16)"
    loader = Loader(photos, chain, batch_size=5, meta=True)
    batch = next(iter(loader))
    assert (batch["image"].dtype, batch["image"].shape) == (torch.bfloat16, (5, 3, 8, 8))
    assert batch["_key"][0].endswith("cat/0.jpg")
    assert (len(loader), loader.classes, loader.stats().batches) == (3, ["cat", "dog"], 1)
    label, image, valid = next(
        iter(Loader(photos, chain, batch_size=5, fields=["label", "image", "_valid"]))
    )
    assert torch.equal(image, batch["image"])
    assert (label.tolist(), valid.tolist()) == ([0] * 5, [True] * 5)
    sharded = next(iter(Loader(photos, chain, world_size=1)))
    assert valid.dtype == sharded["_valid"].dtype
    with pytest.raises(KeyError, match="image, label"):
        next(iter(Loader(photos, chain, fields=["photo"])))
    with pytest.raises(KeyError, match="did you mean 'label'"):
        next(iter(Loader(photos, chain, fields=["labels"])))


def test_no_copy_is_made(numbers):
    tensor = next(iter(Reader(numbers)))["data"]
    assert torch.from_dlpack(tensor).data_ptr() == tensor.numpy().ctypes.data


def test_ragged_fields_go_to_embedding_bags_and_nested_tensors(sequences):
    path, rows = sequences
    ((ids,),) = Loader(path, "ints", batch_size=10, fields=["ids"])
    bag = torch.nn.EmbeddingBag(20, 3, mode="sum")
    wanted = torch.stack([bag.weight[row].sum(0) for row in rows])
    assert torch.allclose(bag(*ids.to("cpu").bags()), wanted)
    assert [row.tolist() for row in ids.nested().unbind()] == rows


def test_ragged_fields_as_lists_of_views(sequences):
    path, rows = sequences
    loader = Loader(path, "ints", batch_size=10, ragged="list", fields=["ids", "_valid"])
    ((ids, valid),) = pickle.loads(pickle.dumps(loader))
    assert ([each.tolist() for each in ids], len(valid)) == (rows, 10)
    assert len({each.untyped_storage().data_ptr() for each in ids}) == 1
    assert loader.sample(3)[0].tolist() == rows[3]
    with pytest.raises(ValueError, match='ragged is "list" or None'):
        Loader(path, ragged=True)


def test_lists_of_text_bytes_masks_and_lists():
    pa = pytest.importorskip("pyarrow")
    columns = {
        "name": ["caf\u00e9", ""],
        "file": [b"\xff\xd8", b"\x89PNG"],
        "captions": [[], ["one", "two"]],
        "words": [[[1], [], [2, 3]], []],
        "number": [4, 5],
    }
    loader = Loader(pa.table(columns), batch_size=2, ragged="list")
    (batch,) = loader
    batch["words"] = [[word.tolist() for word in words] for words in batch["words"]]
    assert {**batch, "number": batch["number"].tolist()} == columns
    sample = loader.sample(1)
    assert (sample["name"], sample["captions"], sample["words"]) == ("", ["one", "two"], [])

    masks = [list(np.ones((count, 2, 3), np.uint8)) for count in (1, 0, 2)]
    (batch,) = Loader([{"masks": each} for each in masks], batch_size=3, ragged="list")
    assert [each.shape for each in batch["masks"]] == [(1, 2, 3), (0, 2, 3), (2, 2, 3)]


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"fields": ["_valid", "image"]},
        {"model_inputs": {"targets": {"pixels": "image"}}},
        {"ragged": "list", "meta": True},
    ],
)
def test_show_draws_any_batch_that_is_still_held(photos, form):
    chain = "decode_image | center_crop(8)"
    loader, reader = (
        Loader(photos, chain, batch_size=4, **form),
        Reader(photos, chain, batch_size=4),
    )
    for batch, plain in zip(list(loader), reader, strict=True):
        assert loader.show(batch).png == reader.show(plain).png
    assert loader.show(loader.sample(5)).png == reader.show(reader.sample(5)).png
    assert loader.show(next(iter(loader.reader))).png == reader.show(samples=4).png


def test_show_refuses_what_it_would_not_draw_and_keeps_no_batch(photos):
    loader = Loader(photos, "decode_image | center_crop(8)", batch_size=4)
    batch = next(iter(loader))
    for changed in ({**batch, "image": batch["image"].flip(2)}, batch["image"][:2], {}):
        with pytest.raises(TypeError, match="just as the loader gave it"):
            loader.show(changed)
    assert torch.equal(pickle.loads(pickle.dumps(batch))["image"], batch["image"])
    key = id(batch["image"])
    assert key in origins
    del batch, changed
    assert key not in origins


def test_epochs_states_and_copies(numbers):
    loader, other = Loader(numbers, **SHUFFLED), Loader(numbers, **SHUFFLED)
    loader.sampler.set_epoch(4)
    next(iter(loader))
    other.load_state_dict(loader.state_dict())
    assert [batch["data"].tolist() for batch in other] == epoch_of(numbers, 4)[1:]
    assert [batch["data"].tolist() for batch in loader] == epoch_of(numbers, 5)
    copy = pickle.loads(pickle.dumps(loader))
    assert [batch["data"].tolist() for batch in copy] == epoch_of(numbers, 0)


def test_a_mixture_with_its_states_and_copies(sequences):
    path, rows = sequences
    mixture = {"source_chains": ["ints", "ints | scale(-1) | cast(int64)"], "weights": [1, 1]}
    loader = Loader([path, path], **mixture, batch_size=4, fields=["ids", "_source"], meta=True)

    def documents(batches):
        return [row.tolist() for ids, _ in batches for row in ids.nested().unbind()]

    expected = [[sign * number for number in row] for row in rows for sign in (1, -1)]
    assert next(iter(loader))[1].tolist() == [0, 1, 0, 1]
    assert [source.samples for source in loader.stats().sources] == [2, 2]
    copy = pickle.loads(pickle.dumps(loader))
    assert documents(copy) == expected
    copy.load_state_dict(loader.state_dict())
    assert documents(copy) == expected[4:]


def test_it_follows_a_process_group_that_starts_later(numbers):
    loader, alone = Loader(numbers, **SHUFFLED), Loader(numbers, shard="none")
    loader.set_epoch(2)
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        batch = next(iter(loader))
        assert batch["data"][batch["_valid"]].tolist() == epoch_of(numbers, 2)[0]
        assert "_valid" not in next(iter(alone))
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"on_error": "skip"}], ids=["len", "no len"])
def test_lightning_trains_validates_and_resumes(numbers, tmp_path, options):
    lightning = pytest.importorskip("lightning")
    trained, validated = [], []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))

        def training_step(self, batch):
            trained.append(batch["data"].tolist())
            return self.weight**2

        def validation_step(self, batch):
            validated.extend(batch[0].tolist())

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    def fit(epochs, checkpoint=None):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(
            max_epochs=epochs, accelerator="cpu", default_root_dir=tmp_path, **quiet
        )
        loaders = (
            Loader(numbers, **SHUFFLED, **options),
            Loader(numbers, fields=["data"], batch_size=30),
        )
        trainer.fit(Model(), *loaders, ckpt_path=checkpoint)
        return trainer.checkpoint_callback.best_model_path

    checkpoint = fit(2)
    assert validated == [*range(60), *range(100), *range(100)]
    fit(4, checkpoint)
    epochs = [trained[start : start + 4] for start in range(0, len(trained), 4)]
    assert epochs == [epoch_of(numbers, epoch) for epoch in range(4)]
    assert validated[-100:] == list(range(100))
