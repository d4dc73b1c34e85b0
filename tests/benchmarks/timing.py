"""What the speed benchmarks share. Each benchmark module has `rows(smoke) -> Iterator[Row]`."""

import statistics
import time
import tracemalloc
from functools import cache
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    """One ratio, with both sides measured in the same run.

    `kind` says what the ratio is:
      "speed"   the peer's time over ours; `target` is the least it should be
      "bound"   the same, but the peer had not finished when it was stopped
      "cost"    our time over that of `against`; `target` is the most it should be
      "share"   our arithmetic rate over the machine's matrix-product rate
      "time", "memory"   growth when the size named in `against` is ten times as large
      "usage"   not a ratio: an amount, in the unit that `against` names
    """

    kind: str
    work: str
    against: str
    ratio: float
    target: float | None = None
    detail: str = ""


def timed(work):
    """The result of one call, and its CPU seconds."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def race(contenders, repeats=7):
    """Median CPU seconds of each named callable.

    A first call, not timed, compiles. The contenders then take turns, so that a drift in the
    machine's speed falls on all of them. A JAX callable must block until its result is ready.
    """
    seconds = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    for _ in range(repeats):
        for name, work in contenders.items():
            start = time.process_time()
            work()
            seconds[name].append(time.process_time() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


@cache
def matmul_rate(dtype):
    """Floating-point operations a second in a product of two large square matrices."""
    size = 1536
    a = np.random.default_rng(0).standard_normal((size, size)).astype(dtype)
    b, out = a.copy(), np.empty_like(a)
    return 2 * size**3 / race({"matmul": lambda: np.matmul(a, b, out=out)})["matmul"]


def peak_memory(work):
    """The most bytes that NumPy and Python hold at once for a call of `work`."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
