"""Runs a function on some processes. All are forks of one that has imported the frameworks."""

import gc
import importlib
import multiprocessing
import os
import tempfile
import traceback
import warnings
from multiprocessing.connection import wait

FRAMEWORKS = ["torch", "accelerate", "lightning", "transformers"]
SLOW_IMPORTS = ["torch._dynamo", "transformers.trainer", "transformers.models.llama.modeling_llama"]


def as_rank(job, arguments, rank, ranks, store, pipe):
    # The frameworks collect garbage at each run, and would copy every page of the parent for it.
    gc.freeze()
    try:
        import torch

        torch.set_num_threads(1)
        warnings.simplefilter("ignore")
        os.environ |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        if ranks > 1:
            os.environ |= dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank))
            os.environ |= dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], str(ranks))
            os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
            os.environ |= {"GLOO_SOCKET_IFNAME": "lo"}
            torch.distributed.init_process_group("gloo", store, rank=rank, world_size=ranks)
        module, name = job.split(".")
        function = getattr(importlib.import_module(f"tests.python.trainers.{module}"), name)
        outcome = None, function(*arguments)
        if ranks > 1:
            torch.distributed.barrier()
    except BaseException:
        outcome = traceback.format_exc(), None
    pipe.send(outcome)


def launch(ranks, job, *arguments):
    """What the function "module.name" of this folder returns on each rank."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*FRAMEWORKS, *SLOW_IMPORTS, "pytest"])
    processes, waiting, results = [], {}, [None] * ranks
    with tempfile.TemporaryDirectory() as folder:
        try:
            for rank in range(ranks):
                reading, writing = context.Pipe(duplex=False)
                given = (job, arguments, rank, ranks, f"file://{folder}/store", writing)
                processes.append(context.Process(target=as_rank, args=given))
                processes[-1].start()
                writing.close()
                waiting[reading] = rank
            while waiting:
                ready = wait(waiting, timeout=600)
                assert ready, f"ranks {list(waiting.values())} hang"
                for pipe in ready:
                    rank = waiting.pop(pipe)
                    failure, results[rank] = pipe.recv()
                    assert not failure, f"rank {rank}: {failure}"
        finally:
            for process in processes:
                process.kill()
                process.join()
    return results
