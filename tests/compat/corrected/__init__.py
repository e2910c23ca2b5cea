"""Every way in which today's results differ from the release's, on purpose: one module an area.

Only a wrong result may be corrected, a doubtful input may gain a note, and a refused one may be
read. A module writes its own inputs, declares its readers as cases.py does, and names the aspects
that differ as the failing test prints them. It says what was wrong, and which test holds the new
result:

    def make(data: Path) -> None:
        write(data / "gaps.csv", "a,b\\n1,\\n")

    case("csv with gaps", "gaps.csv", "csv")
    correct("python: csv with gaps", ["batches"], "Empty cells read as 0. See test_csv.py.")

A reader that the release refuses is declared with `failing`. A correction fails the test if its
aspect does not differ, and the case's other aspects are still held.
"""

import importlib
import pkgutil
from types import ModuleType


def modules() -> list[ModuleType]:
    """Importing them declares their cases and corrections."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [importlib.import_module(f"{__name__}.{name}") for name in names]
