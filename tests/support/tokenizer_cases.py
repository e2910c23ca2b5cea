"""Tokenizers and texts, and comparing our ids with those of Hugging Face's `tokenizers`."""

# ruff: noqa: RUF001

import contextlib
import functools
import gettext
import json
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from headrace import Reader

tokenizers = pytest.importorskip("tokenizers")
pyarrow = pytest.importorskip("pyarrow")

ROOT = Path(__file__).resolve().parents[2]

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]


def model_file(name, file="tokenizer.json"):
    """The path of a file of a pretrained model. Skips the test if it cannot be had."""
    hub = pytest.importorskip("huggingface_hub")
    try:
        return Path(hub.hf_hub_download(name, file))
    except OSError as error:  # The hub's errors are of this kind.
        pytest.skip(f"needs a pretrained model: {type(error).__name__}")


# ---- Texts ----

SENTENCES = [
    "It's 9:45, and we'LL see 1234567 birds... DON'T they've   left?\r\n\r\n\tI'm sure.  ",
    "Œuvre déjà vue : l’été à Besançon coûte 12,50 €. Größe, Straße, ẞ; İstanbul'da ılık.",
    "Tiếng Việt có nhiều dấu, va\u0300 ca\u0301c da\u0302\u0301u co\u0301 the\u0302\u0309 rời.",
    "Вчера шёл дождь, а сегодня её ждёт солнце. Ο ΔΡΟΜΟΣ προς τη θάλασσα είναι μακρύς.",
    "今天下午三点，我们在图书馆门口见。𠮷野家で「ラーメン」を食べた。ｶﾞｲﾄﾞ ＡＢＣ１２３ ㍿",
    "내일은 비가 올 것 같습니다. \u1112\u1161\u11ab\u1100\u1173\u11af ㅋㅋㅋ",
    "ذَهَبَ الوَلَدُ إلى المدرسة عام ٢٠٢٤، ﷺ. می\u200cخواهم بروم. הַיֶּלֶד הלך לבית הספר.",
    "बच्चे क्षेत्र में खेल रहे हैं। ১২৩ আমি বই পড়ি। நான் வீட்டுக்குச் செல்கிறேன். അവന്\u200d വന്നു.",
    "วันนี้อากาศดีมากน้ำใส ສະບາຍດີ ខ្ញុំស្រឡាញ់ မင်္ဂလာပါ བཀྲ་ཤིས་བདེ་ལེགས།",
    "Բարի լույս։ გამარჯობა! ሰላም ለዓለም። ᏣᎳᎩ ᠮᠣᠩᠭᠣᠯ ⵜⴰⵎⴰⵣⵉⵖⵜ 𐌰𐌱𐌲 𐐀𐐨",
    "👩🏽\u200d🚀 ❤\ufe0f 🇳🇿🇫🇷 1\ufe0f\u20e3 ½ x² Ⅻ ﬁ ™ 𝒻𝓪𝐧𝕔𝗒",
    "a\u00a0b\u2003c\u3000d\u00ade\ufeff\x00\x7f\ufffd",
    "https://example.org/a_b?q=1%20&r=[2]#top <b>me@example.org</b> $3.50 ##ing ▁x Ġy <0x41>",
    "",
    " ",
    "\n",
]


@functools.cache
def translations():
    """Messages in all languages that the system's catalogs of two programs have, if any."""
    texts = []
    for name in ("apt", "glib20"):
        for path in sorted(Path("/usr/share/locale").glob(f"*/LC_MESSAGES/{name}.mo")):
            # Python cannot read the headers of a few.
            with path.open("rb") as file, contextlib.suppress(IndexError, ValueError):
                texts.append(" ".join(list(gettext.GNUTranslations(file)._catalog.values())[1:30]))
    return texts


@functools.cache
def real_texts():
    """Prose, code, and many scripts."""
    files = ["docs/architecture.md", "docs/tables.md", "io/text/json_tape.c", "tests/conftest.py"]
    parts = [part for file in files for part in (ROOT / file).read_text("utf-8").split("\n\n\n")]
    return SENTENCES + parts + translations()


def code_points(stride=1):
    """Every character, between letters and spaces. The planes that hold no letters come in plain
    runs, of which `stride` keeps a part."""
    lettered = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200)]
    rest = [*range(0x34000, 0xE0000, stride), *range(0xE0200, 0x110000, stride)]
    texts = []
    for codes, size, joints in ((lettered, 64, ["a", " ", "", "B "]), (rest, 24, [""])):
        for at in range(0, len(codes), size):
            joint = joints[at // size % len(joints)]
            texts.append(joint.join(map(chr, codes[at : at + size])))
    return texts


def random_texts(seed, count, extra=()):
    """Short strings of parts that meet at the edges of rules. `extra` adds such parts."""
    rng = random.Random(seed)
    characters = sorted(set("".join(SENTENCES)))
    parts = [*" " * 6, *"\n\n\r\t.,'-_/aeistAS019", "  ", "'s", "'LL", "the", "ing", "é", "中"]
    parts += [*extra, *extra]

    def part():
        return rng.choice(parts if rng.random() < 0.75 else characters)

    return ["".join(part() for _ in range(rng.randrange(24))) for _ in range(count)]


# ---- Small tokenizers with the pipelines of models that cannot be downloaded ----

CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
OPENER, SYMBOLS = r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+"
PATTERNS = {
    "llama3": rf"{CONTRACTIONS}|{OPENER}\p{{L}}+|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|{SPACES}",
    "qwen": rf"{CONTRACTIONS}|{OPENER}\p{{L}}+|\p{{N}}|{SYMBOLS}[\r\n]*|{SPACES}",
    "o200k": rf"{OPENER}{UPPER}*{LOWER}+{CONTRACTIONS}?|{OPENER}{UPPER}+{LOWER}*{CONTRACTIONS}?"
    rf"|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n/]*|{SPACES}",
}
PIPELINES = ["llama2", "llama2_metaspace", *PATTERNS]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def train(tokenizer, special, **options):
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=2500, special_tokens=special, show_progress=False, **options
    )
    tokenizer.train_from_iterator([text[:400] for text in real_texts()] + SENTENCES, trainer)
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", tokenizer.token_to_id("<s>"))]
    )
    return json.loads(tokenizer.to_str())


@functools.cache
def trained_json(pipeline):
    from tokenizers import Regex, Tokenizer, models, normalizers
    from tokenizers import pre_tokenizers as splitters

    if pipeline in PATTERNS:
        tokenizer = Tokenizer(models.BPE(ignore_merges=pipeline != "qwen"))
        if pipeline == "qwen":
            tokenizer.normalizer = normalizers.NFC()
        split = splitters.Split(Regex(PATTERNS[pipeline]), "isolated")
        mapping = splitters.ByteLevel(add_prefix_space=False, use_regex=False)
        tokenizer.pre_tokenizer = splitters.Sequence([split, mapping])
        alphabet = splitters.ByteLevel.alphabet()
        return json.dumps(train(tokenizer, ["<s>", "</s>"], initial_alphabet=alphabet))

    # SentencePiece trains on words, but then encodes a whole text as one.
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = splitters.Metaspace()
    config = train(tokenizer, ["<unk>", "<s>", "</s>", *BYTE_TOKENS], limit_alphabet=500)
    del config["added_tokens"][3:]
    if pipeline == "llama2_metaspace":
        config["pre_tokenizer"] |= {"prepend_scheme": "first", "split": False}
    else:
        prepend = {"type": "Prepend", "prepend": "▁"}
        replace = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
        config["normalizer"] = {"type": "Sequence", "normalizers": [prepend, replace]}
        config["pre_tokenizer"] = None
    return json.dumps(config)


def trained(pipeline):
    """The content of a tokenizer.json, as a new dict, with one of PIPELINES."""
    return json.loads(trained_json(pipeline))


# ---- Comparing ----


def our_ids(path, texts, options="", **reader_options):
    """An array of ids for each text. `options` are those of the step, such as "special=false"."""
    chain = f"tokenize({json.dumps(str(path))}{options and ', '}{options})"
    table = pyarrow.table({"text": pyarrow.array(texts, pyarrow.string())})
    rows = []
    with Reader(table, chain, **{"batch_size": 256, "threads": 1, **reader_options}) as reader:
        for batch in reader:
            rows += np.split(batch["ids"].numpy().copy(), batch["ids"].lod[0][1:-1])
    return rows


def assert_same_ids(tokenizer, texts, special=True, split_special=False, **reader_options):
    """`tokenizer` is the path of a tokenizer.json, its content as a dict, or a `Tokenizer`."""
    with tempfile.TemporaryDirectory() as folder:
        path = tokenizer
        if not isinstance(tokenizer, (str, Path)):
            path = Path(folder, "tokenizer.json")
            content = json.dumps(tokenizer) if isinstance(tokenizer, dict) else tokenizer.to_str()
            path.write_text(content, "utf-8")
        oracle = tokenizers.Tokenizer.from_file(str(path))
        options = f"special={special}, split_special={split_special}".lower()
        rows = our_ids(path, texts, options, **reader_options)
    oracle.encode_special_tokens = split_special
    for text, row in zip(texts, rows, strict=True):
        # One at a time, since a batch may be padded to its longest.
        ours = row.tolist()
        theirs = oracle.encode_batch_fast([text], add_special_tokens=special)[0].ids
        if ours != theirs:
            pairs = enumerate(zip([*ours, None], [*theirs, None], strict=False))
            at = next(at for at, (one, other) in pairs if one != other)
            near = slice(max(at - 3, 0), at + 5)
            tokens = [[(i, oracle.id_to_token(i)) for i in ids[near]] for ids in (ours, theirs)]
            pytest.fail(f"{text[:300]!a}\nat id {at}:\nours   {tokens[0]}\ntheirs {tokens[1]}")
