"""Fine-tunes SmolLM2-135M-Instruct on packed chats, from JSON Lines or Parquet.

    pip install torch transformers
    python fine_tune_chats.py chats.jsonl --save tuned/

Each row holds whole chats. Their positions start again at 0, which tells the model where each
begins, so the loss is the same as if they were given one at a time.
"""

import argparse
import itertools

import torch
from headrace import Chat
from headrace.torch import Loader
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chats", nargs="+")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--length", type=int, default=1024, help="the tokens of a row")
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--save", help="a folder for the tuned model")
    args = parser.parse_args()

    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    model.to(device).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=args.learning_rate)

    loader = Loader(
        args.chats,
        [Chat(tokenizer, max_length=args.length), "select(ids, labels)"],
        pack="whole",
        pack_length=args.length,
        batch_size=args.batch_size,
        shuffle=True,
        device=device,
    )
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, batch in enumerate(itertools.islice(batches, args.steps), start=1):
        # With an attention mask or a cache, a chat would see those before it in its row.
        loss = model(
            input_ids=batch["ids"],
            position_ids=batch["_positions"].long(),
            labels=batch["labels"],
            use_cache=False,
        ).loss
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        print(f"step {step}: loss {loss.item():.6f}")

    if args.save:
        model.save_pretrained(args.save)
        tokenizer.save_pretrained(args.save)


if __name__ == "__main__":
    main()
