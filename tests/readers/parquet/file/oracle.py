"""What headrace must give for a table that pyarrow has read, and tables drawn at random."""

import datetime
import decimal
import itertools

import numpy as np
import pyarrow as pa

FILL = 1
MOST_LEVELS = 4


class Field:
    """Rows as nested lists, in which numbers are their bits, so that NaNs and zeros compare."""

    def __init__(self, rows, dtype, levels=0, shape=()):
        self.rows, self.dtype, self.levels, self.shape = rows, np.dtype(dtype), levels, shape

    def null(self):
        return [] if self.levels else bits(np.full(self.shape, FILL, self.dtype))


def bits(array):
    return array.view(f"u{array.itemsize}").tolist()


def leaf(array):
    kind = array.type
    if pa.types.is_null(kind):
        numbers = np.full(len(array), FILL, "f4")
    elif pa.types.is_decimal(kind):
        numbers = np.array([FILL if v is None else float(v) for v in array.to_pylist()], "f8")
    elif pa.types.is_boolean(kind):
        numbers = array.fill_null(True).to_numpy(zero_copy_only=False)
    elif pa.types.is_primitive(kind):
        dtype = f"i{kind.byte_width}" if pa.types.is_temporal(kind) else kind.to_pandas_dtype()
        raw = array.view(pa.type_for_alias(f"uint{kind.bit_width}"))
        numbers = raw.fill_null(bits(np.array(FILL, dtype))).to_numpy().view(dtype)
    else:
        texts = [v.encode() if isinstance(v, str) else v or b"" for v in array.to_pylist()]
        return Field([list(text) for text in texts], "u1", 1)
    return Field(bits(numbers), numbers.dtype)


def in_lists(array, items):
    is_shape = pa.types.is_fixed_size_list(array.type) and not items.levels
    shape = (array.type.list_size, *items.shape) if is_shape else items.shape
    field = Field([], items.dtype, items.levels + (not is_shape), shape)
    rest = iter(items.rows)
    for size in array.value_lengths().to_pylist():
        field.rows.append(field.null() if size is None else list(itertools.islice(rest, size)))
    return field


def fields_of(name, array):
    if isinstance(array, pa.ExtensionArray):
        return fields_of(name, array.storage)
    if pa.types.is_dictionary(array.type):
        return fields_of(name, array.dictionary_decode())
    if pa.types.is_map(array.type):
        return fields_of(name, pa.ListArray.from_arrays(array.offsets, array.values))
    if pa.types.is_struct(array.type):
        members = zip(array.type, array.flatten(), strict=True)
        return {k: v for m, a in members for k, v in fields_of(f"{name}.{m.name}", a).items()}
    if array.type.num_fields:
        return {k: in_lists(array, v) for k, v in fields_of(name, array.flatten()).items()}
    return {name: leaf(array)}


def assert_equal(dumped, table):
    """`dumped` has the arrays of `headrace dump`, with FILL for nulls."""
    want = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        for chunk in column.chunks:
            for key, field in fields_of(name, chunk).items():
                if key in want:
                    want[key].rows += field.rows
                elif field.levels <= MOST_LEVELS:
                    want[key] = field
    assert {name for name in dumped if ".lod" not in name} == set(want)
    for name, field in want.items():
        assert (dumped[name].dtype, dumped[name].shape[1:]) == (field.dtype, field.shape), name
        rows = bits(dumped[name])
        for level in reversed(range(field.levels)):
            rows = [rows[a:b] for a, b in itertools.pairwise(dumped[f"{name}.lod{level}"].tolist())]
        assert rows == field.rows, name


INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
# All three writers have these.
COMMON = [
    *INTEGERS,
    *(pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.binary(), pa.date32()),
    *(pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.time64("us")),
    *(pa.decimal128(4, 1), pa.decimal128(18, 0), pa.decimal128(38, 18), pa.decimal128(38, 33)),
]
WORDS = ["", "a", "prefix and more", "prefix and less", "größer als ein Wort " * 3]


def draw_type(rng, leaves, wrappers, depth=3):
    """`wrappers` make a type around the types that they draw with their argument."""
    if not depth or rng.random() < 0.45:
        return rng.choice(leaves)
    return rng.choice(wrappers)(lambda: draw_type(rng, leaves, wrappers, depth - 1))


def draw_number(rng, kind):
    if pa.types.is_decimal(kind):
        whole = rng.randrange(10 ** rng.randint(1, kind.precision)) * rng.choice((1, -1))
        return decimal.Decimal(f"{whole}e{-kind.scale}")
    if pa.types.is_floating(kind):
        special = rng.choice((0.0, -0.0, np.inf, np.nan))
        return kind.to_pandas_dtype()(rng.gauss(0, 100) if rng.random() < 0.9 else special)
    if pa.types.is_date(kind):
        return datetime.date.fromordinal(rng.randrange(700_000, 750_000))
    if pa.types.is_temporal(kind):
        return rng.randrange(86_400) * (1000 if kind.unit == "ns" else 1)
    limits = np.iinfo(kind.to_pandas_dtype())
    return rng.randint(limits.min, limits.max) >> rng.choice((0, kind.bit_width - 3))


def draw_value(rng, kind, nulls):
    if pa.types.is_null(kind) or rng.random() < nulls:
        return None
    if pa.types.is_dictionary(kind):
        return rng.choice(WORDS)
    if pa.types.is_struct(kind):
        return {member.name: draw_value(rng, member.type, nulls) for member in kind}
    if pa.types.is_map(kind):
        return [(key, draw_value(rng, kind.item_type, nulls)) for key in WORDS[: rng.randrange(3)]]
    if kind.num_fields:
        count = getattr(kind, "list_size", rng.randrange(4))
        return [draw_value(rng, kind.value_type, nulls) for _ in range(count)]
    if pa.types.is_boolean(kind):
        return rng.random() < 0.3
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return draw_number(rng, kind)
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    return rng.choice(WORDS) + rng.choice(("", str(rng.random())))


def draw_table(rng, kinds, rows):
    fields, arrays = [], []
    for number, kind in enumerate(kinds):
        nulls = rng.choice((0, 0, 0.02, 0.3, 0.9))
        # Few values make runs, and dictionaries that pay.
        choices = [draw_value(rng, kind, nulls) for _ in range(rng.choice((1, 9, 90)))]
        arrays.append(pa.array(rng.choices(choices, k=rows), kind))
        is_nullable = bool(nulls) or pa.types.is_null(kind) or rng.random() < 0.5
        fields.append(pa.field(f"c{number}", kind, is_nullable))
    return pa.table(arrays, pa.schema(fields))
