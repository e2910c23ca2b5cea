"""Normalizers, pre-tokenizers and patterns, each against that of Hugging Face's `tokenizers`.

The model here gives the bytes of each word and then END, so the ids show what it was handed.
"""

import base64
import itertools
import json
import random
import re
import struct
import unicodedata

import numpy as np
import pytest

from tests.support.tokenizer_cases import (
    BYTE_TOKENS,
    PATTERNS,
    SENTENCES,
    assert_same_ids,
    model_file,
    our_ids,
    random_texts,
    tokenizers,
)

END = "\x02\x03"
EVERY = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
# The planes in which neighbours differ.
VARIED = EVERY[: 0x20000 - 0x800] + "".join(map(chr, range(0xE0000, 0xE0200)))
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
MARKS = [*"\u0301\u0316\u0323\u0327\u0334\u0344\u0345\u05b0\u093c\u094d\u0f73\u3099\U0001d165"]
ODD = [
    *MARKS,
    *"\u1100\u1161\u11a7\u11a8가각\u0b47\u0b3e\u200d\u0600\u0915©İǆﬃ¨Å▁²\u017f\u212a\x01\x85\u200b",
]
TEXTS = SENTENCES + random_texts(1, 400, ODD)


def part(kind, **members):
    return {"type": kind, **members}


def replace(pattern, content, kind="Regex"):
    return part("Replace", pattern={kind: pattern}, content=content)


def split(pattern, behavior="Isolated", invert=False, kind="Regex"):
    return part("Split", pattern={kind: pattern}, behavior=behavior, invert=invert)


def metaspace(scheme, splits=True, replacement="▁"):
    return part("Metaspace", replacement=replacement, prepend_scheme=scheme, split=splits)


def byte_level(prefix, regex):
    return part("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def bert(*values):
    names = ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]
    return part("BertNormalizer", **dict(zip(names, values, strict=True)))


def precompiled(data):
    return part("Precompiled", precompiled_charsmap=base64.b64encode(data).decode())


def character_map(mapping):
    """SentencePiece's double array, with a block of 256 units for each node."""
    units, replacements, blocks = {0: 256 << 10}, b"", {b"": 256}
    for key, value in mapping.items():
        key = key.encode()
        for size in range(1, len(key) + 1):
            place = blocks[key[: size - 1]] ^ key[size - 1]
            block = blocks.setdefault(key[:size], 256 * (len(blocks) + 1))
            units.setdefault(place, (place ^ block) << 10 | key[size - 1])
        units[place] |= 1 << 8
        units[block] = 1 << 31 | len(replacements)
        replacements += value.encode() + b"\0"
    count = 256 * (len(blocks) + 1)
    trie = struct.pack(f"<{count}I", *(units.get(place, 0) for place in range(count)))
    return struct.pack("<I", len(trie)) + trie + replacements


SMALL_MAP = precompiled(
    character_map(
        {"\x01": "", "\u200b": "", "\r": " ", "\n": " ", "ﬃ": "ffi", "¨": " \u0308", "e\u0301": "é"}
        | {"\u0301": "'", "©": "(c)", "\u0915": "k", "\u1161": "a", "가": "ga", "\u0600": "#"}
    )
)


def config(normalizers=(), splitters=()):
    vocabulary = {token: byte for byte, token in enumerate(BYTE_TOKENS)}
    return {
        "normalizer": part("Sequence", normalizers=list(normalizers)),
        "pre_tokenizer": part("Sequence", pretokenizers=list(splitters)),
        "model": part(
            "BPE", vocab=vocabulary, merges=[], byte_fallback=True, end_of_word_suffix=END
        ),
    }


@pytest.fixture(autouse=True)
def oracle_on_one_thread(monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")


@pytest.fixture
def words_of(tmp_path):
    def run(content, texts):
        path = tmp_path / "tokenizer.json"
        path.write_text(json.dumps(content))
        return [row.astype(np.uint8).tobytes().decode() for row in our_ids(path, texts)]

    return run


@pytest.fixture
def check(words_of):
    """Asks the oracle's part itself, which is much quicker than to have it make ids."""

    def run(texts, normalizer=None, splitter=None):
        content = config(filter(None, [normalizer]), filter(None, [splitter]))
        oracle = tokenizers.Tokenizer.from_str(json.dumps(content))
        for text, ours in zip(texts, words_of(content, texts), strict=True):
            if normalizer:
                words = [oracle.normalizer.normalize_str(text)]
            else:
                words = [word for word, _ in oracle.pre_tokenizer.pre_tokenize_str(text)]
            theirs = "".join(word + END for word in words if word)
            if ours != theirs:
                pairs = zip(ours + "a", theirs + "b", strict=False)
                at = next(i for i, (a, b) in enumerate(pairs) if a != b)
                near = slice(max(at - 8, 0), at + 8)
                given = str(normalizer or splitter)[:200]
                pytest.fail(f"{given} on {text[:40]!a}: {ours[near]!a}, not {theirs[near]!a}")

    return run


def label(component):
    return re.sub(r"\W+", "-", " ".join(map(str, component.values())))[:60]


# ---- Normalizers ----

FORMS = [part(form) for form in ("NFC", "NFD", "NFKC", "NFKD")]
BY_CHARACTER = [*map(part, ("Lowercase", "StripAccents", "Nmt")), bert(True, True, None, True)]
NORMALIZERS = [
    *FORMS,
    *BY_CHARACTER,
    part("ByteLevel"),
    SMALL_MAP,
    part("Prepend", prepend="▁"),
    *(part("Strip", strip_left=a, strip_right=b) for a, b in [(True, False), (False, True)]),
    replace(" ", "▁", "String"),
    replace("  ", "", "String"),
    replace(" {2,}", " "),
    replace(r"\p{L}\p{M}*", "a text of over sixteen bytes"),
]
BERTS = [bert(*values) for values in itertools.product([False, True], repeat=4)]
AT_THE_START = [replace("(?<!\n)^", "▁"), replace("", "-", "String")]


@pytest.mark.parametrize("normalizer", NORMALIZERS + BERTS + AT_THE_START, ids=label)
def test_a_normalizer_on_random_strings(check, normalizer):
    check(TEXTS, normalizer)


@pytest.mark.parametrize("normalizer", FORMS + BY_CHARACTER, ids=label)
def test_a_normalizer_on_every_code_point(check, normalizer):
    check([EVERY], normalizer)


def test_strip_on_every_space(check):
    spaces = [character for character in VARIED if unicodedata.category(character)[0] == "Z"]
    texts = [f"{c}a{c}" for c in [*spaces, *EVERY[:0xA1], *"\u180e\u200b\ufeff"]]
    check(texts, part("Strip", strip_left=True, strip_right=True))


def test_the_order_of_every_mark(check):
    marks = [character for character in VARIED if unicodedata.category(character) in "Mn Mc Me Cn"]
    long_run = "".join(random.Random(2).choices(MARKS, k=50_000))
    check(["a\u0345".join(mark + "\u0334" for mark in marks), "a" + long_run], part("NFC"))


def test_every_composition(check):
    apart = tokenizers.normalizers.NFD().normalize_str("|".join(VARIED))
    pairs = [unicodedata.decomposition(character).split() for character in VARIED]
    pairs = [[chr(int(code, 16)) for code in p] for p in pairs if len(p) == 2 and "<" not in p[0]]
    firsts, seconds = (sorted(set(side)) for side in zip(*pairs, strict=True))
    # The last of each are of later versions of Unicode, which compose them.
    crossed = itertools.product(
        [*firsts, *"가각\u1100\U000105d2"], [*seconds, *"\u1161\u11a7\u11a8"]
    )
    check([apart, "".join(map("".join, crossed))], part("NFC"))


@pytest.mark.parametrize(
    "context",
    [
        "e{}",
        "{}\u0301\u0301",
        "{}©\u0301",
        "©{}\u200d©\u0301",
        "{}\u200d©\u0301",
        "\u0915\u094d{}\u0915\u0301",
        "\u0915{}\u0915\u0301",
        "{}\u094d\u0915\u0301",
        "{}\u1161\u0301",
        "{}\u11a8\u0301",
        "\u1100{}\u0301",
    ],
    ids=ascii,
)
def test_grapheme_clusters_around_each_kind_of_character(check, context):
    mapping = dict.fromkeys("e©\u0301\u0915\u1161\u11a8\u1100가각", "x")
    # Of the long ranges of ideographs and syllables, a few are enough.
    characters = re.sub(
        "[\u3500-\u9f00\uad00-\ud700\ue100-\uf800\U00017000-\U0001ac00]", "", VARIED
    )
    check(["\1".join(map(context.format, characters))], precompiled(character_map(mapping)))


def test_a_real_character_map(check):
    normalizer = json.loads(model_file("google-t5/t5-small").read_text("utf-8"))["normalizer"]
    check([VARIED, "\u0301".join(VARIED), *TEXTS], normalizer)


# ---- Pre-tokenizers ----

BY_CLASS = [
    *map(part, ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")),
    part("Digits", individual_digits=True),
]
SPLITTERS = [
    *BY_CLASS,
    part("Digits", individual_digits=False),
    *(part("Punctuation", behavior=behavior) for behavior in BEHAVIORS),
    *(part("CharDelimiterSplit", delimiter=delimiter) for delimiter in " é"),
    part("FixedLength", length=3),
    part("FixedLength"),
    *(byte_level(prefix, regex) for prefix in (False, True) for regex in (False, True)),
    *(metaspace(s, splits) for s in ("always", "first", "never") for splits in (False, True)),
    *(metaspace("always", True, replacement) for replacement in " aé𐐀"),
    part("Metaspace", replacement="▁", add_prefix_space=True, str_rep="▁"),
    *(
        split(pattern, behavior, invert, kind)
        for pattern, kind in [(" ", "String"), (r"\s|e*", "Regex")]
        for behavior in BEHAVIORS
        for invert in (False, True)
    ),
]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=label)
def test_a_pre_tokenizer_on_random_strings(check, splitter):
    check([*TEXTS, "".join(TEXTS)], splitter=splitter)


@pytest.mark.parametrize("splitter", BY_CLASS, ids=label)
def test_a_pre_tokenizer_on_every_code_point(check, splitter):
    # The others meet the remaining planes in the tests of whole tokenizers.
    check([EVERY if splitter["type"] == "Whitespace" else VARIED], splitter=splitter)


def test_the_old_spelling_of_no_prefix(words_of):
    old = part("Metaspace", replacement="_", add_prefix_space=False)
    assert words_of(config(splitters=[old]), ["a b"]) == [f"a{END}_b{END}"]


def random_sequence(rng):
    """Ends with Metaspace's `first`, which asks what is left of the text's first character."""
    splitters = rng.choices(SPLITTERS, k=rng.randrange(3))
    splitters += rng.choice([[], [part("FixedLength", length=1)]])
    normalizers = rng.choices(NORMALIZERS, k=rng.randrange(4))
    return config(normalizers, [*splitters, metaspace("first", replacement="#")])


def test_random_sequences_of_both():
    rng = random.Random(3)
    texts = ["".join(rng.choices([*ODD, *"  ae中.1"], k=rng.randrange(1, 6))) for _ in range(120)]
    for _ in range(60):
        assert_same_ids(random_sequence(rng), texts)


# ---- Patterns ----

MODEL_PATTERNS = {
    "deepseek3": r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?"""
    r"[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    "deepseek": "\\s?[A-Za-zµÀ-ÖØ-öø-ƺ\u0391-\u03a1Σ-ϵ𐐀-𐑏]+|\\s+$|[一-龥\u0800-一가-\ud7ff]+"
    "|\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-。]+",
    "bloom": " ?[^(\\s|[.,!?…。\uff0c、।\u06d4،])]+",
    "falcon": "[0-9][0-9][0-9]",
    "clip": r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]"
    r"|[^\s\p{L}\p{N}]+",
    "tekken": r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    "tiktoken": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    "kimi": r"[\p{Han}]+|[\p{Lu}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lo}\p{M}&&[^\p{Han}]]+",
    "thousands": r"\d{1,3}(?=(?:\d{3})*\b)",
    **PATTERNS,
}


@pytest.mark.parametrize("fuse", ["0", "1"])
@pytest.mark.parametrize("name", MODEL_PATTERNS)
def test_the_pattern_of_a_model(check, monkeypatch, name, fuse):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    check([*TEXTS, "".join(TEXTS)], splitter=split(MODEL_PATTERNS[name]))


@pytest.mark.parametrize("name", ["deepseek", "tekken", "tiktoken", "thousands"])
def test_a_text_so_long_that_its_steps_are_counted(check, name):
    check([("".join(TEXTS) * 10)[: 2**15 + 1]], splitter=split(MODEL_PATTERNS[name]))


CATEGORIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn"
)
SCRIPTS = (
    "Han Hiragana Katakana Hangul Latin Greek Cyrillic Arabic Hebrew Devanagari Thai Lao Khmer"
)


def runs_of(names):
    return "|".join(rf"\p{{{name}}}+" for name in names.split())


def test_the_category_of_every_code_point(check):
    check([EVERY], splitter=split(runs_of(CATEGORIES)))


@pytest.mark.parametrize(
    "pattern",
    [
        runs_of(SCRIPTS + " Myanmar"),
        runs_of("LC L M N P S Z C"),
        runs_of("Upper Lower Alpha Alnum"),
        r"\w+|\s+",
        r"[\w]+|[[:punct:]]+",
        r"\d+|\h+|(?i:[a-z]+)",
    ],
)
def test_other_classes_on_the_varied_planes(check, pattern):
    check([VARIED], splitter=split(pattern))


ANCHORS = r"\A \z \Z \b \B (?<=a|\s\s) (?<!é) (?i) (?m)"
OPENINGS = "( (?: (?> (?= (?! (?i: (?m: (?-i: (?<name>"
ESCAPES = r"\n \s \S \w \W \d \. \p{^Ll} \x{1F600}"
REPEATS = "? * + ?? *? +? ?+ *+ ++ {2} {1,2} {,2} {2,} {2}? {1,2}? {1,2}+"


def random_pattern(rng, depth=0):
    def term():
        roll = rng.random()
        if roll < 0.12:
            return rng.choice([*"^$", *ANCHORS.split()])
        if roll < 0.3 and depth < 2:
            opening = rng.choice(OPENINGS.split())
            atom = opening + random_pattern(rng, depth + 1) + ")"
        elif roll < 0.5:
            members = r"a a-s K é \n - ^ \] \s \S \W \p{Lu} \P{L} [^a] && [:digit:] \x20 \u4e2d"
            atom = f"[{rng.choice(['', '^'])}{''.join(rng.choices(members.split(), k=3))}]"
        else:
            atom = rng.choice([*"aaskA é中.1{", *ESCAPES.split()])
        return atom + (rng.choice(REPEATS.split()) if rng.random() < 0.4 else "")

    choices = ("".join(term() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))
    return "|".join(choices)


def compare_random_patterns(check, seed, count):
    """Returns how many were compared. The others are refused by us or by the oracle."""
    rng = random.Random(seed)
    texts = ["".join(rng.choices("aaaAsSk\u017f\u212aßé中😀²11  \n\n.-{", k=12)) for _ in range(40)]
    compared = 0
    for _ in range(count):
        pattern = random_pattern(rng)
        try:
            tokenizers.Regex(pattern)
        except Exception:  # The oracle has no narrower kind.
            continue
        try:
            check(texts, replace(pattern, "<>"))
            compared += 1
        except ValueError as error:
            assert "the pattern has" in str(error), pattern
    return compared


@pytest.mark.parametrize("pattern", [r"(?>.+\n.|\S\d)\n", r"(?:.+\n.|\S\d)?+\n"])
def test_an_atomic_group_cuts_off_its_alternatives_from_every_start(check, pattern):
    check(["aa{1\n b"], replace(pattern, "<>"))


def test_random_patterns_match_alike_or_are_refused(check):
    assert compare_random_patterns(check, 4, 300) > 180


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(a)\1", "back-reference"),
        (r"a\X", r"escape .* at byte 1"),
        (r"\p{Tifinagh}", "property .*Tifinagh"),
        ("(?i:é)", "beyond ASCII"),
        ("(?i:ss)", "ss, st"),
        ("(?x) a", "kind of group"),
        ("(?:a?)+", "may be empty"),
        ("a{2,1}", "kind of repeat"),
        ("(?<=a+)b", "lookbehind"),
        ("[a", "not closed"),
        ("(" * 33 + ")" * 33, "over 32 deep"),
    ],
    ids=lambda text: ascii(text[:16]),
)
def test_a_pattern_that_cannot_be_carried_over_is_refused(words_of, pattern, cause):
    with pytest.raises(ValueError, match=f"Split.*{cause}"):
        words_of(config(splitters=[split(pattern)]), ["a"])


# ---- Bad input ----


def test_a_pattern_that_backtracks_without_end_makes_a_bad_record(words_of):
    with pytest.raises(ValueError, match=r'backtracks .* on "aaaa'):
        words_of(config(splitters=[split("(?:a|aa)+$")]), ["a" * 80 + "!"])


def test_a_pattern_that_looks_far_ahead_for_each_match_has_a_limit_for_each_text(words_of):
    content = config(splitters=[split("a(?=a*+$)")])
    # Each of these takes over half of the limit.
    assert words_of(content, ["a" * 33_000] * 2) == [f"a{END}" * 33_000] * 2
    with pytest.raises(ValueError, match=r'steps for a text.* on "aaaa'):
        words_of(content, ["a" * 1_000_000])


def test_a_repeated_group_takes_a_word_of_a_megabyte(words_of):
    word = "ab" * 500_000
    assert words_of(config(splitters=[split("(?:ab|c)+")]), [word + " "]) == [f"{word}{END} {END}"]


@pytest.mark.parametrize(
    ("component", "cause"),
    [
        (part("UnicodeScripts"), "UnicodeScripts"),
        (part("FixedLength", length=0), "length must be"),
        (metaspace("always", replacement="ab"), "one character"),
        (metaspace("first") | {"add_prefix_space": False}, "prepend_scheme is not never"),
        (part("Split", pattern={}), "String or a Regex"),
    ],
)
def test_a_bad_pre_tokenizer_is_refused(words_of, component, cause):
    with pytest.raises(ValueError, match=cause):
        words_of(config(splitters=[component]), ["a"])


ONE_KEY = character_map({"a": "é"})


@pytest.mark.parametrize(
    ("component", "cause"),
    [
        (part("Precompiled", precompiled_charsmap="a b"), "not base64"),
        (precompiled(ONE_KEY[:100]), "cut off"),
        (precompiled(ONE_KEY[:-2]), "not UTF-8"),
        (precompiled(struct.pack("<2I", 4, 1 << 20)), 'damaged at "a"'),
        (precompiled(ONE_KEY.replace(b"\0\0\0\x80", b"\1\0\0\x80")), 'damaged at "a"'),
        (precompiled(ONE_KEY.replace(b"\0\0\0\x80", b"\4\0\0\x80")), 'damaged at "a"'),
        (precompiled(character_map({"a": "b" * 50_000})), "longer than"),
        (replace("a", "b" * 50_000), "longer than"),
    ],
    ids=range(8),
)
def test_a_hostile_normalizer_is_an_error(words_of, component, cause):
    with pytest.raises(ValueError, match=cause):
        words_of(config([component]), ["a" * 100_000])
