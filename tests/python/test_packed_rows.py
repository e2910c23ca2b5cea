"""Packed rows through a Loader, against what `transformers` makes of the same documents."""

import importlib
import json
import random

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
Loader = importlib.import_module("headrace.torch").Loader

LENGTH = 32


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """One batch whose rows have padding, and the documents of each row."""
    rng, documents = random.Random(0), []
    for number in range(9):
        ids = [rng.randrange(1, 50) for _ in range(rng.randint(11, 20))]
        labels = [-100] * (number % 3) + ids[number % 3 :]
        documents.append({"input_ids": ids, "labels": labels, "number": number})
    path = tmp_path_factory.mktemp("packed") / "a.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in documents))
    (batch,) = Loader(path, "json", pack="whole", pack_length=LENGTH, batch_size=9)
    assert (batch["_segments"] == 0).any(dim=1).sum() > 1
    return batch, [[documents[n] for n in row] for row in batch["number"].nested().unbind()]


def test_a_batch_is_the_flattening_collators_with_padding_as_a_sequence(packed):
    batch, rows = packed
    sequences = []
    for row in rows:
        gap = LENGTH - sum(len(each["labels"]) for each in row)
        sequences += [*row, {"input_ids": [0] * gap, "labels": [-100] * gap}][
            : len(row) + bool(gap)
        ]
    theirs = transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)(sequences)
    for own, name in (("input_ids",) * 2, ("labels",) * 2, ("_positions", "position_ids")):
        assert batch[own].view(1, -1).tolist() == theirs[name].tolist()
    torch.testing.assert_close(batch["_cu_seqlens"], theirs["cu_seq_lens_q"])
    flash = importlib.import_module("transformers.modeling_flash_attention_utils")
    (derived, _), _ = flash.prepare_fa_kwargs_from_position_ids(batch["_positions"])
    torch.testing.assert_close(batch["_cu_seqlens"], derived)


def test_a_model_keeps_the_documents_of_a_row_apart(packed):
    batch, rows = packed
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=50, num_hidden_layers=1, initializer_range=0.5, **sizes
    )
    model = transformers.LlamaForCausalLM(config)

    def summed_loss(ids, labels, **more):
        ids, labels = torch.as_tensor(ids), torch.as_tensor(labels)
        return model(ids, labels=labels, num_items_in_batch=1, use_cache=False, **more).loss.item()

    alone = sum(summed_loss([each["input_ids"]], [each["labels"]]) for row in rows for each in row)
    together = summed_loss(batch["input_ids"], batch["labels"], position_ids=batch["_positions"])
    assert together == pytest.approx(alone, rel=1e-5)
    assert summed_loss(batch["input_ids"], batch["labels"]) != pytest.approx(alone, rel=1e-3)
