"""The stand-in driver of mock_cuda.h, for tests that play a framework's part in a new process."""

import ctypes
from contextlib import contextmanager
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[3] / "build/tests/queues/device/libcuda.so.1"
DEFAULT_STREAM = 1
NON_BLOCKING = 1
COUNTS = """failure version architecture live streams modules last_gpu refused started allocations
    bytes_to_host"""


class Controls(ctypes.Structure):
    _fields_ = [("failing", ctypes.c_char_p), *((name, ctypes.c_int) for name in COUNTS.split())]


class Driver:
    """Make it before the library first asks for a GPU."""

    def __init__(self):
        self.library = ctypes.CDLL(str(LIBRARY))
        self.controls = Controls.in_dll(self.library, "mock_cuda")

    def call(self, name, *arguments):
        result = getattr(self.library, name)(*arguments)
        assert result == 0, f"{name} gave {result}"

    def set_device(self, ordinal):
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 100 + ordinal)
        self.call("cuCtxPushCurrent_v2", context)

    @contextmanager
    def on_device(self, ordinal):
        self.set_device(ordinal)
        yield
        self.call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))

    def new_stream(self):
        stream = ctypes.c_void_p()
        self.call("cuStreamCreate", ctypes.byref(stream), NON_BLOCKING)
        return stream.value

    def destroy_stream(self, stream):
        self.call("cuStreamDestroy_v2", ctypes.c_void_p(stream))

    @contextmanager
    def capture(self, stream):
        """Fails if anything spoils the capture."""
        self.call("cuStreamBeginCapture_v2", ctypes.c_void_p(stream), 0)
        yield
        self.call("cuStreamEndCapture", ctypes.c_void_p(stream), ctypes.byref(ctypes.c_void_p()))

    def read_late(self, stream, capsule):
        """Reads the first eight bytes of a DLPack capsule's tensor."""
        pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
        pointer_of.argtypes = [ctypes.py_object, ctypes.c_char_p]
        pointer_of.restype = ctypes.POINTER(ctypes.c_void_p)
        data = ctypes.c_void_p(pointer_of(capsule, b"dltensor")[0])
        self.library.mock_cuda_read_late(ctypes.c_void_p(stream), data, ctypes.c_size_t(8))

    def torn_reads(self):
        return self.library.mock_cuda_torn_reads()
