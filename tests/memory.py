"""What a refusal costs."""

import tracemalloc

import pytest


def peak_of_refusal(call, cause):
    """The most bytes that `call` holds at once, on its way to a `ValueError` that names `cause`."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=cause):
            call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
