"""Files to batches of LoDTensors on native threads, so that training never waits for data."""

import atexit
import os

from headrace import _native
from headrace._chat import Chat
from headrace._fields import Field
from headrace._native import DataError, Tensor
from headrace._option_types import ReaderOptions
from headrace._options import Context
from headrace._picture import Picture
from headrace._reader import Reader, join_states
from headrace._stats import SourceStats, Stats
from headrace._steps import Step
from headrace._warnings import DataWarning

__all__ = [
    "Chat",
    "Context",
    "DataError",
    "DataWarning",
    "Field",
    "Picture",
    "Reader",
    "ReaderOptions",
    "SourceStats",
    "Stats",
    "Step",
    "Tensor",
    "get_include",
    "join_states",
    "low_level_reader",
]
__version__: str = _native.version

low_level_reader = Reader


def get_include() -> str:
    """The folder for `cc -I`, which holds headrace/plugin.h and the other headers."""
    return os.path.join(os.path.dirname(__file__), "include")


# The library's threads must stop calling Python before it is taken apart.
atexit.register(_native.close_all)
