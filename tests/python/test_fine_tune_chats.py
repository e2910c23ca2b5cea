"""The example that fine-tunes SmolLM2, beside transformers on one chat at a time."""

import importlib
import json
import re
import sys

import pytest

from tests.support.tokenizer_cases import model_file

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
example = importlib.import_module("examples.fine_tune_chats")

RATE = 1e-5
CHATS = [
    [("system", "Be brief."), ("user", "2 + 2?"), ("assistant", "4")],
    [
        ("system", "Rhyme."),
        ("user", "Cat"),
        ("assistant", "Hat"),
        ("user", "Dog"),
        ("assistant", "Fog"),
    ],
    [("user", "Name a colour."), ("assistant", "Teal, or grün.")],
    [("system", "Be kind."), ("user", "Hi"), ("assistant", "Hello, friend!")],
]
MARKED = (
    "{% if message['role'] == 'assistant' %}{{ '<|im_start|>assistant\n' }}{% generation %}"
    "{{ message['content'] + '<|im_end|>' }}{% endgeneration %}{{ '\n' }}{% continue %}{% endif %}"
)


def prepared(tokenizer, chat):
    """The model's own template has no marks for the assistant's part, so they are put in."""
    turn = "{{'<|im_start|>' + message['role']"
    marked = tokenizer.chat_template.replace(turn, MARKED + turn)
    options = {"return_tensors": "pt", "return_dict": True}
    ids = tokenizer.apply_chat_template(chat, **options)["input_ids"]
    mask = tokenizer.apply_chat_template(
        chat, chat_template=marked, return_assistant_tokens_mask=True, **options
    )["assistant_masks"]
    return ids, ids.masked_fill(mask == 0, -100)


def losses_one_at_a_time(chats, steps):
    tokenizer = transformers.AutoTokenizer.from_pretrained(example.MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(example.MODEL, dtype=torch.float32)
    optimiser = torch.optim.AdamW(model.parameters(), lr=RATE)
    pairs = [prepared(tokenizer, chat) for chat in chats]
    counts = [int((labels != -100).sum()) for _, labels in pairs]
    for step in range(1, steps + 1):
        loss = sum(
            model(input_ids=ids, labels=labels).loss * count / sum(counts)
            for (ids, labels), count in zip(pairs, counts, strict=True)
        )
        yield loss.item()
        if step < steps:
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


def test_packed_chats_give_the_losses_of_chats_one_at_a_time(tmp_path, monkeypatch, capsys):
    model_file(example.MODEL, "model.safetensors")
    chats = [[{"role": role, "content": text} for role, text in chat] for chat in CHATS]
    path = tmp_path / "chats.jsonl"
    path.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    # All four chats fit into the two rows of one batch, so each step sees them all.
    options = ["--steps=2", "--batch-size=2", "--length=80", f"--learning-rate={RATE}"]
    monkeypatch.setattr(sys, "argv", ["fine_tune_chats.py", str(path), *options])
    torch.set_num_threads(1)
    example.main()
    ours = [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]
    theirs = list(losses_one_at_a_time(chats, 2))
    print(f"packed {ours}, one at a time {theirs}")
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert ours[1] < ours[0] - 0.05
