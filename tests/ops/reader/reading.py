"""The arguments of a Reader as reader ops, and what either gives, in a form that compares."""

import ctypes
import itertools
import math

from headrace import Reader
from headrace._options import settings
from headrace.executor import Executor, Program

# An epoch that never ends is left after so many batches.
ENDLESS = 12


def bytes_of(tensor):
    if tensor.dtype != "bfloat16":
        return memoryview(tensor).tobytes()
    # Only DLPack has this type. Its struct starts with the address of the elements.
    signature = ctypes.PYFUNCTYPE(
        ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
    )
    capsule = tensor.__dlpack__()
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")[0]
    return ctypes.string_at(address, 2 * math.prod(tensor.shape))


def plain(tensor):
    """Its type, shape, offsets and bytes. A Reader gives `_key` as a list."""
    if isinstance(tensor, list):
        keys = [key.encode() for key in tensor]
        ends = list(itertools.accumulate(map(len, keys), initial=0))
        return "uint8", (ends[-1],), [ends], b"".join(keys)
    offsets = [level.tolist() for level in tensor.lod]
    return tensor.dtype, tensor.shape, offsets, bytes_of(tensor)


def plain_batches(batches, options):
    most = ENDLESS if options.get("epochs") == "forever" else None
    taken = itertools.islice(batches, most)
    return [{name: plain(tensor) for name, tensor in batch.items()} for batch in taken]


def read_directly(options):
    """Two epochs."""
    passes = options.get("epochs", 1)
    with Reader(**options) as reader:
        first = plain_batches(reader, options)
        reader.set_epoch(1 if passes == "forever" else passes)
        return [first, plain_batches(reader, options)]


def add_one_op(program, options):
    """`threads` is the executor's, and `device` a double buffer's."""
    options = dict(options)
    sources = options.pop("sources", None) or [options.pop("source")]
    device, _ = options.pop("device", None), options.pop("threads", None)
    texts = [name.encode() + b"=" + value for name, value in settings(options)]
    reader = program.op("open_files", file_names=sources, **({"options": texts} if texts else {}))
    return decorate(program, reader, "double_buffer", place=device) if device else reader


def decorate(program, reader, name, **attributes):
    return program.op(f"create_{name}_reader", {"UnderlyingReader": reader}, **attributes)


def add_decorators(program, options):
    """With an op for each option that has one, and for each step."""
    rest, ops = dict(options), []
    if rest.pop("shuffle", False):
        ops += [("shuffle", {name: rest.pop(name) for name in ("buffer_size", "seed")})]
    steps = filter(None, rest.pop("parser_chain", "").split(" | "))
    ops += [("parser", {"parser_chain": step}) for step in steps]
    if "batch_size" in rest:
        attributes = {"batch_size": rest.pop("batch_size")}
        if rest.get("last_batch") == "drop":
            del rest["last_batch"]
        elif not rest.keys() & {"batch_tokens", "batch_seconds"}:
            attributes["discard_leftover"] = False
        ops += [("batch", attributes)]
    if isinstance(rest.get("epochs"), int):
        ops += [("multi_pass", {"pass_num": rest.pop("epochs")})]
    ops += [("double_buffer", {"place": rest.pop("device", "AUTO")})]
    reader = add_one_op(program, rest)
    for name, attributes in ops:
        reader = decorate(program, reader, name, **attributes)
    return reader


class Reading:
    """A program that reads the fields of `like`, a plain batch."""

    def __init__(self, add_readers, options, like):
        self.options, self.fields = options, list(like)
        self.main = Program()
        self.reader = add_readers(self.main, options)
        for name, (dtype, shape, offsets, _) in like.items():
            self.main.var(name, [None] * len(shape), dtype, lod_levels=len(offsets))
        self.main.op("read", {"Reader": self.reader}, {"Out": self.fields})
        self.startup = self.main.startup

    def save_and_load(self, folder):
        self.startup.save(folder / "startup")
        self.main.save(folder / "main")
        self.startup, self.main = Program.load(folder / "startup"), Program.load(folder / "main")

    def start(self, **rights):
        """With a new executor and scope."""
        self.executor = Executor(threads=self.options.get("threads", 2), **rights)
        self.executor.run(self.startup)
        return self

    def __iter__(self):
        try:
            while True:
                yield self.executor.run(self.main, fetch=self.fields)
        except EOFError:
            return

    def rest(self):
        return plain_batches(self, self.options)

    def next_epoch(self):
        self.executor.scope.reset_reader(self.reader)
        return self.rest()

    def two_epochs(self):
        return [self.rest(), self.next_epoch()]
