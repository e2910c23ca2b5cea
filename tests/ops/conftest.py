from tests.executor.conftest import run

__all__ = ["run"]
