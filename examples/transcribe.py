"""Transcribes a folder of recordings, of up to 30 seconds each, with Whisper.

pip install torch transformers
python transcribe.py recordings/
"""

import argparse
from collections.abc import Iterator

import torch
from headrace.torch import Loader
from transformers import AutoTokenizer, WhisperForConditionalGeneration


def transcribe(source: str, name: str, language: str) -> Iterator[tuple[str, str]]:
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32).to(device)
    chain = f"decode_audio(rate=16000) | log_mel({model.config.num_mel_bins}, seconds=30)"
    for batch in Loader(source, chain, batch_size=8, meta=True, device=device):
        ids = model.generate(batch["features"], language=language)
        texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
        yield from zip(batch["_key"], texts, strict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", help="a folder or a glob")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--language", default="en")
    args = parser.parse_args()
    for key, text in transcribe(args.recordings, args.model, args.language):
        print(f"{key}\t{text.strip()}")


if __name__ == "__main__":
    main()
