"""Writes parsers/tokenizer/unicode/tables.c. Run it with the tests' Python, from the root.

The parts of Hugging Face's `tokenizers` follow different versions of Unicode, and ids must be the
same as theirs. So each property is read off the part that uses it, by what it does to text.
"""

import struct
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

TARGET = Path("parsers/tokenizer/unicode/tables.c")
# The other planes are unassigned or private, so their first and last code points stand for them.
CODES = [
    *range(0xD800),
    *range(0xE000, 0x40001),
    *range(0xE0000, 0xE1001),
    *(0xF0000, 0xFFFFD, 0xFFFFE, 0x100000, 0x10FFFD, 0x10FFFE),
]
TEXT = "".join(map(chr, CODES))

# These three are in the order of their enums in unicode.h.
CATEGORIES = (
    "Cn Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co"
)
GRAPHEMES = (
    "other control prepend spacing extend conjunct linker joiner consonant picture l v t lv lvt"
)
TRAITS = "numeric punctuation word control nonspacing mark capital nfd nfkd combining second nfc"

NAMED_SETS = (
    "Word Alphabetic Uppercase Lowercase Han Hiragana Katakana Hangul Latin Greek Cyrillic "
    "Arabic Hebrew Devanagari Thai Lao Khmer Myanmar"
)
ACUTE, JOINER, KA, VIRAMA = "\u0301", "\u200d", "\u0915", "\u094d"
SEPARATOR = "\U00050000"


def kept(normalizer: normalizers.Normalizer) -> set[int]:
    return set(map(ord, normalizer.normalize_str(TEXT)))


def matching(members: str) -> set[int]:
    return kept(normalizers.Replace(Regex(f"[^{members}]+"), ""))


def each(normalizer: normalizers.Normalizer, texts: Iterable[str]) -> list[str]:
    joined: str = normalizer.normalize_str(SEPARATOR.join(texts))
    return joined.split(SEPARATOR)


def changes(normalizer: normalizers.Normalizer) -> dict[int, str]:
    results = zip(CODES, each(normalizer, TEXT), strict=True)
    return {code: result for code, result in results if result != chr(code)}


def set_apart(splitter: pre_tokenizers.PreTokenizer, neighbour: str) -> set[int]:
    """The characters that are split from a neighbour on both sides."""
    pieces = splitter.pre_tokenize_str(neighbour + neighbour.join(TEXT) + neighbour)
    return {ord(piece) for piece, _ in pieces if len(piece) == 1 and piece != neighbour}


def categories() -> dict[int, int]:
    found = dict.fromkeys(CODES, 0)
    names = CATEGORIES.split()
    for number, name in enumerate(names[1:], 1):
        found |= dict.fromkeys(matching(rf"\p{{{name}}}"), number)
    return found | dict.fromkeys(matching(r"\s&&\p{Cc}"), len(names))


def cluster_counter() -> normalizers.Normalizer:
    """Gives an x for each cluster of under six bytes, and for each character of longer ones."""
    units = [0] * 1024
    units[0] = 256 << 10
    for byte in range(2, 256):
        units[256 ^ byte] = (256 ^ byte ^ 512) << 10 | 1 << 8 | byte
    units[512] = 1 << 31
    return normalizers.Precompiled(struct.pack("<1025I", 4096, *units) + b"x\0")


def graphemes() -> dict[int, int]:
    counter = cluster_counter()

    def counting(count: int, before: str, after: str, among: Iterable[int]) -> set[int]:
        codes = list(among)
        # U+0001 ends a cluster, and is left as it is.
        text = "\1".join(before + chr(code) + after for code in codes)
        results = zip(codes, counter.normalize_str(text).split("\1"), strict=True)
        return {code for code, result in results if len(result) == count}

    def joining(before: str, after: str, among: Iterable[int]) -> set[int]:
        """Those with which the last character and an accent are part of a long cluster."""
        return counting(len(before + after) + 2, before, after + ACUTE, among)

    codes = [code for code in CODES if 0x7F <= code < 0x20000 or 0xE0000 <= code <= 0xE1000]
    attached = counting(1, "a", "", codes)
    free = [code for code in codes if code not in attached]
    extend = joining("©", JOINER + "©", attached)
    prepend = joining("", "©", free)
    bases = [code for code in free if code not in prepend]
    syllables = range(0xAC00, 0xD7A4)
    jamo = joining("\u1100", "\u11a8", bases) - set(syllables)
    leading = joining("", "\u1100", bases)
    vowels = jamo - leading
    kinds = {
        "control": counting(2, "", ACUTE * 2, free) | set(range(0x20)),
        "prepend": prepend,
        "spacing": attached,
        "extend": extend,
        "conjunct": joining(KA + VIRAMA, KA, attached),
        "linker": joining(KA, KA, attached),
        "joiner": {ord(JOINER)},
        "consonant": joining("", VIRAMA + KA, bases),
        "picture": joining("", JOINER + "©", bases),
        "l": leading,
        "t": joining("", "\u11a8", bases),
        "v": vowels & joining("", "\u1161", bases),
        "lvt": set(syllables),
        "lv": set(syllables[::28]),
    }
    names = GRAPHEMES.split()
    return {code: names.index(name) for name, members in kinds.items() for code in members}


def traits() -> dict[int, int]:
    everything = set(CODES)
    canonical = changes(normalizers.NFD())
    compatible = changes(normalizers.NFKD())
    # U+0345 has the highest combining class and U+0334 the lowest, so any other passes one.
    simple = [chr(code) for code in CODES if code not in canonical]
    texts = [f"\u0345{character}\u0334" for character in simple]
    ordered = zip(texts, each(normalizers.NFD(), texts), strict=True)
    composed = zip(canonical, each(normalizers.NFC(), canonical.values()), strict=True)
    composites = [code for code, result in composed if result == chr(code)]
    spaces = matching(r"\s")
    sets = {
        "numeric": set_apart(pre_tokenizers.Digits(individual_digits=True), "a"),
        "punctuation": set_apart(pre_tokenizers.Punctuation(), "a"),
        "word": everything - spaces - set_apart(pre_tokenizers.Whitespace(), "a"),
        "control": everything - spaces - kept(normalizers.BertNormalizer(True, False, False, False))
        | {0x0B, 0x0C, 0x85},
        "nonspacing": {
            code
            for code, result in changes(
                normalizers.BertNormalizer(False, False, True, False)
            ).items()
            if not result and code not in canonical
        },
        "mark": everything - kept(normalizers.StripAccents()),
        "capital": set(changes(normalizers.Lowercase())),
        "nfd": set(canonical),
        "nfkd": {code for code, result in compatible.items() if result != canonical.get(code)},
        "nfc": set(canonical) - set(composites),
        "combining": {ord(text[1]) for text, result in ordered if result[0] != "\u0345"},
        "second": {ord(part) for code in composites for part in canonical[code][1:]},
    }
    found = dict.fromkeys(CODES, 0) | graphemes()
    for bit, name in enumerate(TRAITS.split(), 4):
        for code in sets[name]:
            found[code] |= 1 << bit
    return found


def runs(value_of: Callable[[int], int]) -> Iterator[tuple[int, int]]:
    last = None
    for code in CODES:
        if value_of(code) != last:
            last = value_of(code)
            yield code, last


def lowercase_runs() -> Iterator[str]:
    """What to add to a capital. A run passes over the characters that are none."""
    last = None
    for code, lower in changes(normalizers.Lowercase()).items():
        if ord(lower[0]) - code != last:
            last = ord(lower[0]) - code
            yield f"{{{code},{last}}}"


def array(declaration: str, items: Iterable[str]) -> str:
    lines = textwrap.fill(", ".join(items), 100, initial_indent="    ", subsequent_indent="    ")
    return f"{declaration}[] = {{\n{lines}\n}};\n"


def table(kind: str, name: str, items: Iterable[str]) -> str:
    count = f"const size_t hr_{name}_count = HR_COUNT(hr_{name}s);\n"
    return array(f"const {kind} hr_{name}s", items) + count


def run_table(name: str, values: dict[int, int]) -> str:
    items = (f"{{{code},{value}}}" for code, value in runs(values.__getitem__))
    return table("hr_unicode_run", name, items)


def named_sets() -> Iterator[str]:
    for name in NAMED_SETS.split():
        edges = [code for code, _ in runs(matching(rf"\p{{{name}}}").__contains__)][1:]
        yield array(f"static const uint32_t {name.lower()}", map(str, edges))
    names = NAMED_SETS.lower().split()
    yield table("hr_named_set", "named_set", (f'{{"{n}",{n},HR_COUNT({n})}}' for n in names))


def main() -> None:
    head = f"""\
/* Written by scripts/unicode_tables.py, from tokenizers {tokenizers.__version__}. Do not edit.
 * The properties are those of the Unicode Character Database, copyright Unicode, Inc., which is
 * under the Unicode License v3: https://www.unicode.org/license.txt */
#include "parsers/tokenizer/unicode/tables.h"

// clang-format off"""
    parts = [
        head,
        run_table("category_run", categories()),
        run_table("trait_run", traits()),
        table("hr_unicode_run", "lowercase_run", lowercase_runs()),
        *named_sets(),
    ]
    TARGET.write_text("\n".join(parts) + "// clang-format on\n", "utf-8")


if __name__ == "__main__":
    main()
