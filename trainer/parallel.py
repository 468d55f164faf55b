"""Using the cores for whole fits, one each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def one_thread_per_fit() -> threadpool_limits:
    """NumPy and SciPy each bring a thread pool, and on small products the two only get in each other's way.

    It also keeps the order of sums, and so the model, the same for any number of cores.
    """
    return threadpool_limits(limits=1, user_api="blas")


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fit") as pool:
        return list(pool.map(function, items))
