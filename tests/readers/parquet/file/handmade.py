"""Parquet files put together by hand, in forms that no writer of today makes."""

import struct

INT32, INT64, BYTE_ARRAY = 1, 2, 6
REQUIRED, OPTIONAL, REPEATED = range(3)
MAP, MAP_KEY_VALUE, LIST = 1, 2, 3
PLAIN, RLE, RLE_DICTIONARY = 0, 3, 8


class Long(int):
    """Thrift's i64, where a plain int is its i32."""


TYPES = {int: 5, Long: 6, bytes: 8, str: 8, list: 9, dict: 12}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """The compact protocol. A dict is a struct, by the numbers of its fields."""
    if isinstance(value, int):
        return varint(2 * value if value >= 0 else -2 * value - 1)
    if isinstance(value, dict):
        given = [(number, field) for number, field in value.items() if field is not None]
        return b"".join(bytes([TYPES[type(v)]]) + thrift(k) + thrift(v) for k, v in given) + b"\0"
    if isinstance(value, list):
        kind = TYPES[type(value[0]) if value else dict]
        return bytes([0xF0 | kind]) + varint(len(value)) + b"".join(map(thrift, value))
    text = value.encode() if isinstance(value, str) else value
    return varint(len(text)) + text


def leaf(name, repetition=REQUIRED, kind=INT32, converted=None):
    return [{1: kind, 3: repetition, 4: name, 6: converted}]


def group(name, repetition, *children, converted=None):
    head = {3: repetition, 4: name, 5: len(children), 6: converted}
    return [head, *(element for child in children for element in child)]


def page(values, *levels, size=None):
    """Each of `levels` has a run for each value. Empty ones are left out."""
    runs = [b"".join(bytes([2, level]) for level in each) for each in levels if each]
    body = b"".join(struct.pack("<I", len(each)) + each for each in runs)
    body += struct.pack(f"<{len(values)}i", *values)
    count = max(len(each) for each in (values, *levels))
    header = {1: 0, 2: size or len(body), 3: len(body), 5: {1: count, 2: PLAIN, 3: RLE, 4: RLE}}
    return thrift(header) + body


def dictionary_pages(value):
    """A dictionary of that value alone, and a page that names it once."""
    indices = bytes([0, 2])
    dictionary = thrift({1: 2, 2: 4, 3: 4, 7: {1: 1, 2: PLAIN}}) + struct.pack("<i", value)
    header = {1: 0, 2: len(indices), 3: len(indices), 5: {1: 1, 2: RLE_DICTIONARY, 3: RLE, 4: RLE}}
    return dictionary + thrift(header) + indices


def with_footer(content, footer):
    return content + footer + struct.pack("<I", len(footer)) + b"PAR1"


def parquet(columns, chunks, rows, values=None, codec=0, pairs=None):
    """One row group. `chunks` has the pages of each leaf, with `values` levels in each."""
    content, placed = b"PAR1", []
    for pages in chunks:
        sizes = {5: Long(values or rows), 6: Long(len(pages)), 7: Long(len(pages))}
        metadata = {1: INT32, 2: [PLAIN], 3: ["a"], 4: codec, **sizes, 9: Long(len(content))}
        placed.append({2: Long(0), 3: metadata})
        content += pages
    groups = [{1: placed, 2: Long(len(content)), 3: Long(rows)}]
    footer = {1: 1, 2: group("schema", None, *columns), 3: Long(rows), 4: groups}
    footer[5] = pairs and [{1: key, 2: value} for key, value in pairs.items()]
    return with_footer(content, thrift(footer))
