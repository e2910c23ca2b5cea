"""What the user should know about the data, as Python's warnings."""

import os
import sys
import warnings

PACKAGE = os.path.dirname(__file__) + os.sep


class DataWarning(UserWarning):
    """A file was ignored, a record skipped, or something about the data had to be guessed."""


def warn(message: str) -> None:
    """Points at the user's line, however deep in this package the call is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


class Warner:
    """Gives each warning once."""

    def __init__(self) -> None:
        self.given: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self.given:
            self.given.add(message)
            warn(message)
