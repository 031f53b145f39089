"""Pools of worker processes."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

import psutil
from loky import ProcessPoolExecutor
from tqdm import tqdm

from bacon_core.memory import tune_memory

MAX_JOBS = 1024

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _serve(parent_id: int) -> None:
    """Leave Ctrl-C to the parent, and end if the parent is killed outright."""

    def watch() -> None:
        # On Windows a process keeps its parent's number after that parent has died.
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    tune_memory()
    # tqdm's own lock is a semaphore, which Python reports as leaked once its worker is killed.
    tqdm.set_lock(threading.RLock())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """A process started in here never sees Ctrl-C, and we see it only once it has started."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    resource_tracker.ensure_running()  # Its own start would unblock the signal.
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


class _Pool(ProcessPoolExecutor):
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with _ctrl_c_postponed():  # This is where workers start.
            return super().submit(function, *arguments)


def process_pool(jobs: int, idle_seconds: float | None = None) -> ProcessPoolExecutor:
    """`jobs` single-threaded workers that cannot outlive us, nor `idle_seconds` without work."""
    # A daemon, such as a Dask worker, may have no children lest it orphan them. Ours end with it.
    multiprocessing.current_process().daemon = False
    with _ctrl_c_postponed():
        return _Pool(
            jobs, timeout=idle_seconds, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
        )
