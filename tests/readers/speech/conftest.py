from tests.readers.annotations.conftest import own_folder, said

__all__ = ["own_folder", "said"]
