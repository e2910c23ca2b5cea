"""Writes Fluid programs from the format's description, independently of the library."""

import struct

import numpy as np

TYPES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6, "uint8": 20}


def varint(value):
    value &= 2**64 - 1
    low = bytes([value & 0x7F | 0x80]) if value > 0x7F else bytes([value])
    return low + varint(value >> 7) if value > 0x7F else low


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(name, value):
    if isinstance(value, list):
        kind, number = (5, 8) if isinstance(value[0], str) else (3, 6)
    else:
        kind, number = {int: (0, 3), float: (1, 4), str: (2, 5), bool: (6, 10)}[type(value)]
    return field(1, name) + field(2, kind) + field(number, value)


def op(kind, inputs, outputs, **attributes):
    def slots(given):
        return [field(1, slot) + field(2, names) for slot, names in given.items()]

    attrs = field(4, [attribute(name, value) for name, value in attributes.items()])
    return field(1, slots(inputs)) + field(2, slots(outputs)) + field(3, kind) + attrs


def described(dtype, shape):
    return field(1, TYPES[dtype.name]) + field(2, list(shape))


def variable(name, like=None, *, persistable=False, batched=False):
    """Without an array to be like, its type is left open."""
    kind = field(1, 7)
    if like is not None:
        shape = (-1, *like.shape[1:]) if batched else like.shape
        kind += field(3, field(1, described(like.dtype, shape)))
    return field(1, name) + field(2, kind) + field(3, persistable)


def program(variables, ops, version=None):
    """`version` is Paddle's, such as 3003001."""
    block = field(1, field(1, 0) + field(2, -1) + field(3, variables) + field(4, ops))
    return block + (field(4, field(1, version)) if version else b"")


def tensor(array):
    description = described(array.dtype, array.shape)
    return bytes(16) + struct.pack("<i", len(description)) + description + array.tobytes()


def read_tensors(data):
    """The float32 tensors of a combined file of parameters, flat."""
    tensors = []
    while data:
        (length,) = struct.unpack_from("<i", data, 16)
        description, data = data[22 : 20 + length], data[20 + length :]
        count = int(np.prod(list(description[1::2])))  # sizes below 128 take one byte
        tensors.append(np.frombuffer(data, "<f4", count).copy())
        data = data[4 * count :]
    return tensors
