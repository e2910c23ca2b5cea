"""Python code that the library calls, and the way back for its exceptions."""

from collections.abc import Iterable

from headrace._native import DataError

MOST_KEPT = 64
MOST_CHARACTERS = 300


class Callback:
    """A failure travels through the library as text, in order with the batches. The callback keeps
    the exception until that text arrives."""

    def __init__(self) -> None:
        self.failures: dict[str, BaseException] = {}

    def failed(self, error: BaseException) -> bytes:
        words = " ".join(str(error).split())[:MOST_CHARACTERS]
        if not isinstance(error, DataError):
            words = f"{type(error).__name__}: {words}".removesuffix(": ")
        encoded = words.encode(errors="backslashreplace")
        # Bad content may be skipped, and then never arrives. Ctrl-C has a quicker way.
        if len(self.failures) < MOST_KEPT and not isinstance(error, DataError | KeyboardInterrupt):
            self.failures.setdefault(encoded.decode(), error)
        return encoded


def original(reported: Exception, callbacks: Iterable[Callback]) -> BaseException | None:
    """The exception behind the library's report, with the report as a note."""
    failures: dict[str, BaseException] = {}
    for callback in callbacks:
        failures |= callback.failures
        callback.failures = {}
    matches = [words for words in failures if words in str(reported)]
    if not matches:
        return None
    error = failures[max(matches, key=len)]
    error.add_note(f"headrace: {reported}")
    return error
