"""Settings that make a process of judgewatch's own quicker. A program that imports it keeps its own."""

import gc
import os


def tune() -> None:
    """Call this before NumPy is imported."""
    # Searching the libraries' own objects for garbage would take a quarter of a short command's time.
    gc.set_threshold(100_000)
    # The matrices are small, and idle threads spin for longer than the work takes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
