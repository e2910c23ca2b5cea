"""What Whisper and a CTC model get from a chain, beside what their own processors give them."""

import importlib
import json
import random
import re

import numpy as np
import pytest
from headrace import DataWarning, Reader

torch = pytest.importorskip("torch")
soundfile = pytest.importorskip("soundfile")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")
example = importlib.import_module("examples.transcribe")

WHISPER = "openai/whisper-tiny"
UTTERANCES = "*-000[0-3].flac"  # a few, to keep the test short
TEXTS = ["HELLO THERE", "IT'S A FINE DAY", "NO"]
READ = "json | read_file(in=path) | decode_audio(rate=16000)"


def download(name, *patterns):
    try:
        return hub.snapshot_download(name, allow_patterns=["*.json", "*.txt", *patterns])
    except OSError as error:  # The hub's errors are of this kind.
        pytest.skip(f"needs a pretrained model: {type(error).__name__}")


@pytest.fixture
def utterances(tmp_path):
    """A manifest, and the waveforms that it names."""
    rng, waves = np.random.default_rng(0), []
    with (tmp_path / "m.jsonl").open("w") as file:
        for number, text in enumerate(TEXTS):
            waves.append(rng.uniform(-0.3, 0.4, 700 * len(text)).astype(np.float32))
            soundfile.write(tmp_path / f"{number}.wav", waves[-1], 16000, "FLOAT")
            print(json.dumps({"path": f"{number}.wav", "text": text}), file=file)
    return tmp_path / "m.jsonl", waves


def only_batch(source, chain):
    with Reader(source, chain, batch_size=1000) as reader:
        (batch,) = reader
    return batch


def ignoring_padding(encoded):
    return np.where(encoded["attention_mask"], encoded["input_ids"], -100)


@pytest.fixture
def one_thread():
    """On a busy machine, PyTorch's threads mostly wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("one_thread")
def test_whisper_transcribes_as_with_its_own_processor(real_data):
    folder = real_data("audio/librispeech/237/134500")
    name = download(WHISPER, "*.safetensors")
    ours = dict(example.transcribe(f"{folder}/{UTTERANCES}", name, "en"))

    processor = transformers.WhisperProcessor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    waves = [soundfile.read(path, dtype="float32")[0] for path in sorted(folder.glob(UTTERANCES))]
    features = processor(waves, sampling_rate=16000, return_tensors="pt").input_features
    theirs = processor.batch_decode(
        model.generate(features, language="en"), skip_special_tokens=True
    )
    assert list(ours.values()) == theirs

    spoken = (folder / "237-134500.trans.txt").read_text().lower().split()
    heard = [word.strip(".,?!") for word in " ".join(theirs).lower().split()]
    assert np.isin(heard, spoken).mean() > 0.85


def test_whisper_gets_the_features_and_labels_of_its_processor(utterances):
    manifest, waves = utterances
    name = download(WHISPER)
    batch = only_batch(
        manifest,
        f'{READ} | log_mel(80, seconds=30) | tokenize("{name}", in=text, out=labels, special=false,'
        ' bos=["<|de|>", "<|transcribe|>", "<|notimestamps|>"], eos="<|endoftext|>")'
        " | pad_sequence(value=-100)",
    )
    processor = transformers.WhisperProcessor.from_pretrained(name)
    processor.tokenizer.set_prefix_tokens(language="de", task="transcribe")
    features = processor(waves, sampling_rate=16000, return_tensors="np").input_features
    np.testing.assert_allclose(batch["features"].numpy(), features, atol=1e-4)
    # The model puts <|startoftranscript|> before the labels itself.
    labels = ignoring_padding(processor.tokenizer(TEXTS, padding=True))[:, 1:]
    assert batch["labels"].numpy().tolist() == labels.tolist()


def test_wav2vec2_gets_the_values_mask_and_labels_of_its_processor(utterances):
    manifest, waves = utterances
    name = download("facebook/wav2vec2-base-960h")
    batch = only_batch(
        manifest,
        f'{READ} | normalize_utterance | tokenize("{name}", in=text, out=labels)'
        " | pad_sequence(in=[audio, labels], mask=attention_mask)",
    )
    processor = transformers.Wav2Vec2Processor.from_pretrained(name)
    theirs = processor.feature_extractor(
        waves, sampling_rate=16000, padding=True, return_attention_mask=True, return_tensors="np"
    )
    np.testing.assert_allclose(batch["audio"].numpy(), theirs["input_values"], atol=1e-5)
    assert np.array_equal(batch["attention_mask"].numpy(), theirs["attention_mask"])
    encoded = processor.tokenizer(TEXTS, padding=True, return_attention_mask=True)
    assert batch["labels"].numpy().tolist() == ignoring_padding(encoded).tolist()
    assert batch["labels_length"].numpy().ravel().tolist() == list(map(len, TEXTS))


@pytest.mark.parametrize("markers", [["<unk>", "<pad>", "<s>", "</s>"], ["[UNK]", "[PAD]"]])
def test_a_vocabulary_of_characters_gives_the_ids_of_transformers(tmp_path, markers):
    tokens = [*"abü語\"\\'|", *markers]
    path = tmp_path / "vocab.json"
    path.write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    theirs = transformers.Wav2Vec2CTCTokenizer(
        str(path), unk_token=markers[0], pad_token=markers[1]
    )
    rng = random.Random(0)
    pieces = [*tokens, *"   aabbA?\t<[", "\N{COMBINING ACUTE ACCENT}"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(9))) for _ in range(400)]
    (tmp_path / "m.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    with pytest.warns(DataWarning, match="some characters are not in the vocabulary"):
        batch = only_batch(tmp_path / "m.jsonl", f'json(text) | tokenize("{path}") | pad_sequence')
    lengths = batch["ids_length"].numpy().ravel()
    for text, ids, length in zip(texts, batch["ids"].numpy(), lengths, strict=True):
        assert ids[:length].tolist() == theirs(text)["input_ids"], repr(text)


@pytest.mark.parametrize(
    ("refused", "message", "mended", "ids"),
    [
        ({"|": 0, "a": 1, "ab": 2}, 'its token "ab" is not one character', "|\na\nab\n", [2, 1]),
        ({"a": 0, "b": 1}, 'it lacks "|"', '{"a": 0, "b": 1, "|": 2}', [0, 1, 2, 0]),
        (
            {"eng": {"a": 0, "b": 1, "|": 2}, "ell": {"|": 0}},
            'it has a vocabulary for each language, such as "eng"',
            '{"a": 0, "b": 1, "|": 2}',
            [0, 1, 2, 0],
        ),
    ],
)
def test_another_vocabulary_is_refused_with_advice_that_works(
    tmp_path, refused, message, mended, ids
):
    (tmp_path / "vocab.json").write_text(json.dumps(refused))
    (tmp_path / "a.txt").write_text("ab a\n")
    with pytest.raises(ValueError, match=re.escape(f"vocab.json: {message}")):
        only_batch(tmp_path / "a.txt", f'tokenize("{tmp_path}")')
    (tmp_path / "mended").write_text(mended)
    batch = only_batch(tmp_path / "a.txt", f'tokenize("{tmp_path}/mended")')
    assert batch["ids"].numpy().tolist() == ids
