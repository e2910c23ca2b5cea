"""Seeded columns of every Arrow type, and the fields that pyarrow's values make of them."""

import pytest

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")

FILL = 1
WORDS = ["", "a", "twelve bytes", "thirteen byte", "größer als ein Wort " * 3]
NUMBERS = [pa.bool_(), pa.float16(), pa.float32(), pa.float64()] + [
    pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)
]
TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
BINARIES = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(3)]
LISTS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 2)]


def draw_type(rng, depth):
    choice = rng.randrange(5) if depth else 0
    if choice < 2:
        return rng.choice(NUMBERS + TEXTS + BINARIES)
    if choice == 2:
        return pa.struct({name: draw_type(rng, depth - 1) for name in "ab"})
    return rng.choice(LISTS)(draw_type(rng, depth - 1))


def draw_value(rng, kind):
    if rng.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {member.name: draw_value(rng, member.type) for member in kind}
    if kind.num_fields:
        count = getattr(kind, "list_size", rng.randrange(4))
        return [draw_value(rng, kind.value_type) for _ in range(count)]
    if kind in NUMBERS:
        return kind.to_pandas_dtype()(rng.randrange(2 if kind == pa.bool_() else 100))
    if kind == pa.binary(3):
        return rng.randbytes(3)
    return rng.choice(WORDS) if kind in TEXTS else rng.choice(WORDS).encode()


def is_fixed(kind, path):
    if pa.types.is_struct(kind):
        return is_fixed(kind[path[0]].type, path[1:])
    return is_fixed(kind.value_type, path) if pa.types.is_fixed_size_list(kind) else kind in NUMBERS


def leaves(kind):
    if pa.types.is_struct(kind):
        return [(member.name, *path) for member in kind for path in leaves(member.type)]
    return leaves(kind.value_type) if kind.num_fields else [()]


def expect(value, kind, path):
    """What one leaf of a value becomes."""
    if pa.types.is_struct(kind):
        return expect(value and value[path[0]], kind[path[0]].type, path[1:])
    if kind in NUMBERS:
        return FILL if value is None else value
    if not kind.num_fields:
        return list(value.encode() if isinstance(value, str) else value or b"")
    if value is None:
        value = [None] * kind.list_size if is_fixed(kind, path) else []
    return [expect(item, kind.value_type, path) for item in value]


def encode(rng, array):
    if array.type in (pa.string(), pa.int64(), pa.large_binary(), pa.float32()):
        return rng.choice([pc.dictionary_encode, pc.run_end_encode, lambda same: same])(array)
    return array


def draw_table(rng, column_count):
    """In batches that are slices, one of them empty. Also gives each column's plain type."""
    kinds = {f"c{i}": draw_type(rng, 3) for i in range(column_count)}
    columns = {}
    for name, kind in kinds.items():
        whole = encode(rng, pa.array([draw_value(rng, kind) for _ in range(90)], kind))
        columns[name] = whole.slice(rng.randrange(20), 70)
    batch = pa.record_batch(columns)
    return pa.Table.from_batches([batch.slice(3, 20), batch.slice(9, 0), batch.slice(11)]), kinds


def expected_fields(table, kinds):
    """Each field's rows, as nested lists."""
    return {
        ".".join((name, *path)): [expect(value, kind, path) for value in table[name].to_pylist()]
        for name, kind in kinds.items()
        for path in leaves(kind)
    }


def as_lists(arrays):
    """What the fixture `dump` gave, in that form."""

    def plain(items):
        return [plain(item) for item in items] if isinstance(items, list) else items.tolist()

    return {name: plain(arrays.rows(name)) for name in arrays if ".lod" not in name}
