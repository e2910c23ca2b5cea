"""Trains a tiny language model on a mixture of Parquet and gzipped JSON Lines, under torchrun.

    torchrun --nproc-per-node 4 pretrain.py books.parquet web.jsonl.gz tokenizer.json run/

Both sources have a column `text`. Stop it at any time, and start it again on 1, 2, 4 or 8 ranks: it
goes on from its last checkpoint, with the batches of an unbroken run. Each step prints its loss and
a hash of its global batch.
"""

import argparse
import json
import os
import zlib
from pathlib import Path
from typing import Any

import headrace
import torch

# PyTorch would import this after the process group is made, and the module would then keep the
# group alive. One of gloo's threads that is still at work when Python exits aborts the process.
import torch.distributed.nn
from headrace.torch import Loader
from torch import distributed, nn

VIRTUAL_RANKS, GLOBAL_BATCH, LENGTH, WIDTH = 8, 16, 64, 32


class TinyModel(nn.Module):  # type: ignore[misc]
    """One layer of attention, in which a token sees only the earlier ones of its own document."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.layer = nn.TransformerEncoderLayer(WIDTH, 1, 4 * WIDTH, dropout=0, batch_first=True)
        self.head = nn.Linear(WIDTH, vocabulary)

    def forward(self, ids: torch.Tensor, positions: torch.Tensor, segments: torch.Tensor) -> Any:
        later = torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu(1)
        hidden = later | (segments[:, :, None] != segments[:, None, :])
        return self.head(self.layer(self.tokens(ids) + self.positions(positions), hidden))


def vocabulary_size(tokenizer: Path) -> int:
    described = json.loads(tokenizer.read_bytes())
    added = [token["id"] + 1 for token in described["added_tokens"]]
    return max([len(described["model"]["vocab"]), *added])


def open_loader(books: Path, web: Path, tokenizer: Path) -> Loader:
    tokenize = f"tokenize({json.dumps(str(tokenizer), ensure_ascii=False)}, in=text) | select(ids)"
    return Loader(
        [books, web],
        source_chains=[tokenize, f"json(text) | {tokenize}"],
        weights=[0.3, 0.7],
        weights_by="ids",
        shuffle=True,
        pack="cut",
        pack_length=LENGTH,
        epochs="forever",
        virtual_ranks=VIRTUAL_RANKS,
        batch_size=GLOBAL_BATCH // distributed.get_world_size(),
    )


def loss_of(model: nn.Module, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    ids, positions = batch["ids"].long(), batch["_positions"]
    logits = model(ids, positions, batch["_segments"])[:, :-1]
    # The last token of a document does not predict the first of the next.
    targets = ids[:, 1:].masked_fill(positions[:, 1:] == 0, -100)
    total = nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
    return total / targets.numel()


def from_all_ranks(value: Any) -> list[Any]:
    values: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values


def report(step: int, loss: torch.Tensor, ids: torch.Tensor) -> None:
    losses, rows = zip(*from_all_ranks((loss.item(), ids.numpy().tobytes())), strict=True)
    if distributed.get_rank() == 0:
        mean, digest = sum(losses) / len(losses), zlib.crc32(b"".join(rows))
        print(f"step {step}: loss {mean:.4f}, batch {digest:08x}", flush=True)


def save(path: Path, step: int, model: nn.Module, optimiser: Any, loader: Loader) -> None:
    data = headrace.join_states(from_all_ranks(loader.state_dict()))
    if distributed.get_rank() == 0:
        state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save({**state, "data": data, "step": step}, path.with_suffix(".partial"))
        os.replace(path.with_suffix(".partial"), path)


def train(args: argparse.Namespace) -> None:
    """The model holds the process group too, so it must be gone before that is destroyed."""
    torch.manual_seed(0)
    model = nn.parallel.DistributedDataParallel(TinyModel(vocabulary_size(args.tokenizer)))
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    loader = open_loader(args.books, args.web, args.tokenizer)

    args.folder.mkdir(parents=True, exist_ok=True)
    checkpoint, done = args.folder / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        loader.load_state_dict(saved["data"])
        done = saved["step"]

    for step, batch in zip(range(done + 1, args.steps + 1), loader, strict=False):
        loss = loss_of(model, batch)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        if step % args.save_every == 0:
            save(checkpoint, step, model, optimiser, loader)
        report(step, loss, batch["ids"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("books", "web", "tokenizer", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--save-every", type=int, default=20)
    args = parser.parse_args()

    distributed.init_process_group("gloo")
    train(args)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
