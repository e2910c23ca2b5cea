"""Starts the `headrace` command that lies in the package."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "headrace"), ["headrace", *sys.argv[1:]])


if __name__ == "__main__":
    main()
