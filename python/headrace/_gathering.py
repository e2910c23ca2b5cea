"""Gathers the rows of all processes' batches, without padding and in the order of the data."""

from collections.abc import Sequence
from typing import Any

import torch
from accelerate.utils import gather, gather_object, recursively_apply

PADDING = -1


class Rows:
    """Where each row of a process's batch stood in the reader's batch, or PADDING."""

    def __init__(self, places: Sequence[int], batch_size: int | None = None) -> None:
        self.places = list(places)
        # People gather `loss.repeat(batch_size)` for a short batch too.
        self.batch_size = batch_size
        self._of_all: list[list[int]] | None = None

    def gather(self, data: Any, as_objects: bool = False) -> Any:
        if as_objects or not holds_only_tensors(data):
            parts = gather_object([list(data)])
            return [parts[rank][row] for rank, row in self._order([len(part) for part in parts])]
        return recursively_apply(self._gather_tensor, data)

    def _gather_tensor(self, tensor: torch.Tensor) -> torch.Tensor:
        if tensor.ndim == 0:
            return gather(tensor)
        sizes = gather(torch.tensor([len(tensor)], device=tensor.device)).tolist()
        order, longest = self._order(sizes), max(sizes)
        if len(tensor) < longest:
            filler = tensor.new_zeros(longest - len(tensor), *tensor.shape[1:])
            tensor = torch.cat([tensor, filler])
        return gather(tensor)[[rank * longest + row for rank, row in order]]

    def _order(self, sizes: Sequence[int]) -> list[tuple[int, int]]:
        """The rank and row of each item to keep. It is the same on all ranks, as is a refusal."""
        if self._of_all is None:
            self._of_all = gather_object([self.places])
        ranks = list(enumerate(zip(sizes, self._of_all, strict=True)))
        if all(size in (len(places), self.batch_size) for _, (size, places) in ranks):
            # Rank r has the positions r, r + ranks, and so on.
            found = sorted(
                (place, rank, row)
                for rank, (size, places) in ranks
                for row, place in enumerate(places[:size])
                if place != PADDING
            )
            return [(rank, row) for _, rank, row in found]
        order: list[tuple[int, int]] = []
        for rank, (size, places) in ranks:
            if PADDING not in places:
                order += [(rank, row) for row in range(size)]
            elif set(places) != {PADDING}:
                raise ValueError(
                    f"rank {rank} gathers {size} items for a batch of {len(places)} rows, some of "
                    "which are padding, so these cannot be left out; gather one item for each row, "
                    'or give the Loader last_batch="short"'
                )
        return order


def holds_only_tensors(data: Any) -> bool:
    """An empty list is taken for one of objects, such as a rank with no rows has."""
    try:
        recursively_apply(lambda tensor: tensor, data, error_on_other_type=True)
    except TypeError:
        return False
    return not isinstance(data, list) or bool(data)
