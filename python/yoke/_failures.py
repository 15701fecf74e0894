"""What an exception in a child means for its batch and for its GPU."""

import contextlib
import gc
import re
import sys
import traceback
from dataclasses import dataclass

from yoke._core import Failure

MOST_HEADLINE_CHARACTERS = 1000
MOST_TRACEBACK_CHARACTERS = 8000
# From libraries that have no type for it: PyTorch on a CPU, cuBLAS, cuDNN, JAX and ONNX Runtime.
OUT_OF_MEMORY = re.compile(
    "out of memory|can't allocate memory|_ALLOC_FAILED|RESOURCE_EXHAUSTED|Failed to allocate memory"
)


@dataclass
class Report:
    failure: Failure
    headline: str
    traceback: str


def report_of(error: BaseException) -> Report:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == "yoke":
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    headline = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
    return Report(
        Failure.out_of_memory if is_out_of_memory(error) else Failure.raised,
        encodable(headline[:MOST_HEADLINE_CHARACTERS]),
        encodable(text[-MOST_TRACEBACK_CHARACTERS:]),
    )


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__:
        return True
    return not isinstance(error, ValueError | LookupError) and bool(
        OUT_OF_MEMORY.search(str(error))
    )


def free_memory() -> None:
    """Call once the exception is gone, since its frames hold the batch's tensors."""
    gc.collect()
    with contextlib.suppress(Exception):
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        if cupy := sys.modules.get("cupy"):
            cupy.get_default_memory_pool().free_all_blocks()


def is_gpu_poisoned() -> bool:
    """After an illegal address or a failed assertion, every later CUDA call of a process fails."""
    try:
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        if cupy := sys.modules.get("cupy"):
            cupy.cuda.runtime.deviceSynchronize()
    except Exception:
        return True
    return False
