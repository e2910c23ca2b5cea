"""What a Loader does so that its batches suit PyTorch's use of the GPU."""

from collections.abc import Mapping
from typing import Any

import torch

from headrace._native import Tensor


def starts_gpu_late(options: Mapping[str, Any]) -> bool:
    """Until PyTorch has started CUDA, the program may still fork or choose its GPU. A GPU that does
    not exist is an error at once, though."""
    kind, _, ordinal = str(options.get("device")).lower().partition(":")
    if (kind != "cuda" and not options.get("pin_memory")) or torch.cuda.is_initialized():
        return False
    count: int = torch.cuda.device_count()
    return count > (int(ordinal) if ordinal.isdecimal() else 0)


def name_streams(batch: Mapping[str, Any], options: Mapping[str, Any]) -> None:
    """The caller's work on a batch may outlast the batch."""
    pinned = options.get("pin_memory")
    if not pinned and options.get("device") is None:
        return
    tensor = next((value for value in batch.values() if isinstance(value, Tensor)), None)
    if tensor is None:
        return
    if tensor.device != "cpu":
        tensor.use_stream(torch.cuda.current_stream(tensor.device).cuda_stream)
    elif pinned:
        tensor.use_stream(torch.cuda.current_stream().cuda_stream)
        # Prefetchers copy on a stream of their own, which PyTorch tells only its own allocator.
        tensor._use_all_streams()
